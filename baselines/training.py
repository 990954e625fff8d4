"""The one training loop: steps, validation, early stopping and checkpoints, on one process or several."""

import math
import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object

from ..core.errors import SpanmillError
from ..core.progress import SILENT, Progress
from ..core.records import Example, stable_id
from .datasets import digest, refuse_generated
from .features import Batch, Features, shuffled_batches
from .hardware import Hardware, explaining_memory
from .model_folder import Epoch, ModelFolder, TrainingRun
from .models import READERS
from .models.encoder import answers_questions, freeze, load_encoder
from .predictor import Predictor
from .scoring import evaluate, require_labels
from .settings import QUICK_LAYERS, Settings, default_encoder

SECONDS_BETWEEN_CHECKPOINTS = 120
MAX_GRADIENT_NORM = 1.0

Shard = tuple[list[Batch], float]
"""One process's part of a batch, divided into passes through the model, with the weight of each example's loss."""


def train(
    examples: Sequence[Example],
    folder: Path | str,
    settings: Settings,
    *,
    valid: Sequence[Example] = (),
    first: Sequence[Sequence[Example]] = (),
    hardware: Hardware | None = None,
    progress: Progress = SILENT,
) -> TrainingRun:
    """Train a reader into `folder`. The same call resumes a run that was stopped, and skips one that finished.

    Without `valid`, the last epoch's weights are kept. The datasets in `first` are trained on before, in turn.
    """
    if not examples:
        raise SpanmillError("There are no examples to train on. Give a release, or a dataset file that holds some.")
    require_labels([*examples, *valid])
    refuse_generated(valid, "valid")
    hardware, home = hardware or Hardware(), ModelFolder(Path(folder))
    accelerator = _accelerator(hardware)
    progress = progress if accelerator.is_main_process else SILENT
    earlier = home.read_run() if home.record.exists() else None
    if not earlier and (home.weights.exists() or home.encoder.exists()):
        raise SpanmillError(f"{folder} holds a model that spanmill did not train. Choose another --out.")
    start = settings = with_encoder(settings, examples, hardware, earlier and earlier.settings)
    data = stable_id(digest(examples), digest(valid), *map(digest, first))
    if earlier:
        changes = [f"{name}={value}" for name, value in earlier.settings if getattr(settings, name) != value]
        if changes or earlier.data != data:
            other = ", ".join(changes) or "other examples"
            raise SpanmillError(f"{folder} holds a run with {other}. Choose another --out, or delete that folder.")
        if earlier.finished:
            return earlier
    for number, dataset in enumerate(first, 1):
        stage = home.path / "first" / f"dataset-{number}"
        train(dataset, stage, start.changed(epochs=settings.first_epochs), hardware=hardware, progress=progress)
        start = settings.changed(start_from=str(stage.resolve()))
    with explaining_memory():
        with accelerator.local_main_process_first():  # One download.
            predictor = untrained(start, hardware)
        splits = {}
        for name, split in (("train", examples), ("valid", valid)):
            splits[name], warnings = predictor.featurise(progress.track(f"Tokenising {name}", split, len(split)))
            for warning in warnings:
                progress.warn(warning)
        if not any(features.tags.any() for features in splits["train"]):
            raise SpanmillError("No training example that can be read has a span. Train on labelled examples.")
        run = TrainingRun(settings=settings, data=data, trained_first=[*map(len, first)])
        with home.lock() if accelerator.is_main_process else nullcontext():
            return _fit(run, home, predictor, splits["train"], splits["valid"], progress)


def _fit(
    run: TrainingRun,
    home: ModelFolder,
    predictor: Predictor,
    examples: list[Features],
    valid: list[Features],
    progress: Progress,
) -> TrainingRun:
    """The training loop. All processes take every step and make the same decisions, but only the main one writes."""
    settings, reader, task = run.settings, predictor.reader, f"Training {home.path.name}"
    epochs, epoch_steps = settings.epoch_count(len(examples)), settings.steps_in_an_epoch(len(examples))
    reader.prepare(examples)
    learner = Learner(predictor, total := epochs * epoch_steps)
    accelerator, is_main = learner.accelerator, learner.accelerator.is_main_process
    if home.checkpoint.exists():
        run = home.load_checkpoint(reader, learner.optimizer, learner.scaler)
    run.hardware = str(predictor.hardware) + f", {accelerator.num_processes} processes" * accelerator.use_distributed
    accelerator.wait_for_everyone()
    if is_main:
        home.begin(run, reader, predictor.tokenizer)

    saved_at, best = time.monotonic(), {}  # The best weights wait for a checkpoint, since a save takes seconds.
    while (epoch := len(run.epochs)) < epochs and not run.stops_early:
        taken = run.steps - epoch * epoch_steps
        batches = shuffled_batches(examples, settings.batch_size, settings.seed, epoch)[taken:]
        for done, shard in enumerate(predictor.hardware.prefetch(learner.shard, batches), taken + 1):
            started = time.monotonic()
            run.loss_so_far += learner.step(shard, run.steps)
            run.steps += 1
            run.seconds += time.monotonic() - started
            minutes_left = math.ceil(run.seconds / run.steps * (total - run.steps) / 60)
            detail = f"epoch {epoch + 1}/{epochs}, loss {run.loss_so_far / done:.3f}, {minutes_left} min left"
            progress.update(task, run.steps, total, detail)
            if is_main and time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
                home.save_weights(best)
                home.save_checkpoint(run, reader, learner.optimizer, learner.scaler)
                saved_at = time.monotonic()
        figures = learner.validate(valid, progress) if valid else {}
        if run.end_epoch(Epoch(train_loss=run.loss_so_far / epoch_steps, **figures)) and is_main:
            best = {name: weight.to("cpu", copy=True) for name, weight in reader.state_dict().items()}

    run.finished = True
    progress.update(task, run.steps, run.steps)
    if is_main:
        home.save_weights(best)
        home.write_run(run)
        home.checkpoint.unlink(missing_ok=True)
        if run.trained_first:
            shutil.rmtree(home.path / "first")
    accelerator.wait_for_everyone()
    return run


class Learner:
    """A reader with its AdamW optimizer. New layers may have a higher rate, and only matrices have weight decay."""

    def __init__(self, predictor: Predictor, total_steps: int) -> None:
        reader, hardware, settings = predictor.reader, predictor.hardware, predictor.reader.settings
        self.predictor, self.accelerator, self.total_steps = predictor, _accelerator(hardware), total_steps
        if hardware.gradient_checkpointing:
            reader.checkpoint_gradients()
        self.model = self.accelerator.prepare_model(reader, device_placement=False)
        groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
        for name, weight in reader.named_parameters():
            if weight.requires_grad:
                factor = 1 if name.startswith("encoder.") else settings.head_rate_factor * reader.rate_factor
                decay = settings.weight_decay if weight.ndim > 1 else 0
                groups.setdefault((settings.rate * factor, decay), []).append(weight)
        options = [{"params": own, "peak": peak, "weight_decay": decay} for (peak, decay), own in groups.items()]
        self.optimizer = torch.optim.AdamW(options, fused=True)
        # From the default of 2**16, a short run would lose its first steps to overflow.
        self.scaler = torch.GradScaler(hardware.kind, init_scale=2**10, enabled=hardware.number_format == "fp16")

    def shard(self, examples: Sequence[Features]) -> Shard:
        own = self._own(examples)
        # Gradients are averaged over processes, and one with no shard must still take part.
        weight = self.accelerator.num_processes / len(examples) if own else 0
        return self.predictor.batches(own or examples[:1]), weight

    def step(self, shard: Shard, number: int) -> float:
        """Learn from one batch, and return its mean loss. The result depends on `number`, never on a restart."""
        (passes, weight), reader, accelerator, losses = shard, self.predictor.reader, self.accelerator, []
        torch.manual_seed(hash((reader.settings.seed, number, accelerator.process_index)))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_share(reader.settings, number, self.total_steps)
        self.model.train()
        for batch in passes:
            with nullcontext() if batch is passes[-1] else accelerator.no_sync(self.model):
                on_device = batch.to(reader.encoder.device)
                with self.predictor.hardware.autocast():
                    loss = weight * reader.loss(self.model(on_device), on_device).sum()
                self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        mean = accelerator.reduce(torch.stack(losses).sum(), "mean")
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        # Last, since this is where the CPU waits for the device.
        if not math.isfinite(loss := mean.item()):  # pyright: ignore[reportAttributeAccessIssue]
            raise SpanmillError(f"The loss is {loss} at step {number + 1}. Use a lower --rate, or --precision fp32.")
        return loss

    def validate(self, valid: Sequence[Features], progress: Progress) -> dict[str, float]:
        """The loss and F1 on the valid examples, as fields of an `Epoch`."""
        own = self._own(valid)
        read = progress.track("Validating", self.predictor.run(self.predictor.batches(own), with_loss=True), len(own))
        results = gather_object([(each.features.example, each.prediction, each.scores["loss"].item()) for each in read])
        examples, predictions, losses = zip(*results, strict=True)
        gold = [replace(example, id=str(number)) for number, example in enumerate(examples)]  # Real ids may repeat.
        scores = evaluate(gold, {str(number): found for number, found in enumerate(predictions)}, resamples=0)
        return {"valid_loss": fmean(losses)} | {f"valid_{key}": scores[key] for key in ("exact_match_f1", "overlap_f1")}

    def _own(self, examples: Sequence[Features]) -> Sequence[Features]:
        return examples[self.accelerator.process_index :: self.accelerator.num_processes]


def rate_share(settings: Settings, step: int, total_steps: int) -> float:
    """The learning-rate schedule, as a share of the peak rate: linear warm-up, then linear decay or a constant."""
    rising = int(settings.warmup * total_steps)
    if step < rising:
        return (step + 1) / rising
    return 1.0 if settings.schedule == "constant" else (total_steps - step) / (total_steps - rising)


def seconds_to_train(examples: Sequence[Example], settings: Settings, hardware: Hardware) -> float:
    """An estimate of how long `train` takes, from one timed step on a batch of median length."""
    size, steps = settings.batch_size, settings.steps_in_an_epoch(len(examples)) * settings.epoch_count(len(examples))
    with explaining_memory():
        predictor = untrained(with_encoder(settings, examples, hardware), hardware)
        ordered = sorted(examples, key=lambda example: len(example.context))
        batch, _ = predictor.featurise(ordered[max(len(ordered) - size, 0) // 2 :][:size])
        if not batch:
            return 0
        predictor.reader.prepare(batch)
        learner = Learner(predictor, total_steps=2)
        learner.step(learner.shard(batch[:1]), 0)  # The first step allocates the optimizer's state.
        started = time.monotonic()
        learner.step(learner.shard(batch), 1)
    return (time.monotonic() - started) * steps


def untrained(settings: Settings, hardware: Hardware) -> Predictor:
    """A reader at the start of training: the pretrained encoder or the `start_from` model, plus any new heads."""
    accelerator = _accelerator(hardware)
    if settings.start_from:
        earlier, tokenizer = ModelFolder(Path(settings.start_from)).load()
        encoder, learnt = earlier.encoder, earlier.state_dict()
    else:
        encoder, tokenizer, learnt = load_encoder(settings)
    freeze(encoder, settings)
    if hardware.kind == "mps" and settings.frozen_layers and settings.attention_dropout:
        encoder.enable_input_require_grads()  # MPS has attention with dropout only where there is a gradient.
    torch.manual_seed(settings.seed)
    reader = READERS[settings.model](encoder, settings)
    reader.load_state_dict(learnt, strict=False)
    device = accelerator.device if accelerator.num_processes > 1 else hardware.kind
    return Predictor(reader.to(device), tokenizer, hardware)


def with_encoder(
    settings: Settings, examples: Sequence[Example], hardware: Hardware, earlier: Settings | None = None
) -> Settings:
    """The settings with the default encoder and number of layers filled in.

    A run that began with the `earlier` settings keeps their encoder, though a later spanmill may have another default.
    """
    if settings.start_from:
        start = ModelFolder(Path(settings.start_from)).read_run().settings
        if (start.model == "qanet") != (settings.model == "qanet"):
            raise SpanmillError(
                f"{settings.model} cannot start from {start.model}: qanet has no encoder layers to share."
            )
        return settings.changed(encoder=start.encoder, layers=start.layers, attention_dropout=start.attention_dropout)
    larger = settings.larger_encoder or hardware.kind != "cpu"
    encoder = settings.encoder or (earlier and earlier.encoder) or default_encoder(examples, larger)
    if (layers := settings.layers) is None:  # A QA encoder keeps all layers, as the last ones find answers.
        was_cut = earlier and (earlier.encoder, earlier.layers) == (encoder, QUICK_LAYERS)
        layers = QUICK_LAYERS if was_cut or not answers_questions(encoder) else 0
    return settings.changed(encoder=encoder, layers=layers)


def _accelerator(hardware: Hardware) -> Accelerator:
    """The accelerator that joins the processes of `accelerate launch`. Precision is left to `Hardware`."""
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)  # Ablations leave some unused.
    return Accelerator(cpu=hardware.kind == "cpu", mixed_precision="no", kwargs_handlers=[unused])
