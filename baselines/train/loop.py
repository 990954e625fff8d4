"""The one training loop: epochs, validation, early stopping and checkpoints."""

import math
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from filelock import FileLock, Timeout

from ...core.errors import SpanmillError
from ...core.progress import SILENT, Progress
from ...core.records import Example, stable_id
from ..data.batches import shuffled_batches
from ..data.examples import digest, refuse_generated
from ..data.features import Features
from ..hardware import Hardware, explaining_memory
from ..model_folder import Epoch, ModelFolder, TrainingRun
from ..models import READERS
from ..models.encoder import answers_questions, freeze, load_encoder
from ..predictor import Predictor
from ..scoring import evaluate
from ..settings import QUICK_LAYERS, Settings, default_encoder
from .learner import Learner

SECONDS_BETWEEN_CHECKPOINTS = 120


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
    refuse_generated(valid, "valid")
    hardware, home = hardware or Hardware(), ModelFolder(Path(folder))
    accelerator = processes(hardware)
    progress = progress if accelerator.is_main_process else SILENT
    settings = with_encoder(_with_earlier_encoder(settings, home), examples, hardware)
    data = stable_id(digest(examples), digest(valid), *map(digest, first))
    run = TrainingRun(settings=settings, data=data, trained_first=[*map(len, first)])
    if (earlier := _earlier_run(home, run)) and earlier.finished:
        return earlier
    start = settings
    for number, other in enumerate(first, 1):
        stage = home.first / f"dataset-{number}"
        train(other, stage, start.changed(epochs=settings.first_epochs), hardware=hardware, progress=progress)
        start = settings.changed(start_from=str(stage.resolve()))
    with explaining_memory():
        with accelerator.local_main_process_first():  # One download.
            predictor = untrained(start, hardware, accelerator)
        training, validation = (
            _featurised(predictor, split, name, progress) for name, split in (("train", examples), ("valid", valid))
        )
        if not any(features.tags.any() for features in training):
            raise SpanmillError("No training example that can be read has a span. Train on labelled examples.")
        predictor.reader.prepare(training)
        with _locked(home, accelerator):
            return _Loop(run, home, predictor, accelerator, progress, training, validation).finish()


def _featurised(predictor: Predictor, examples: Sequence[Example], name: str, progress: Progress) -> list[Features]:
    readable, unread = predictor.featurise(progress.track(f"Tokenising {name}", examples, len(examples)))
    for warning in unread:
        progress.warn(warning)
    return readable


def seconds_to_train(examples: Sequence[Example], settings: Settings, hardware: Hardware) -> float:
    """An estimate for `train`, from one timed step on a batch of middling length."""
    accelerator, size = processes(hardware), settings.batch_size
    with explaining_memory():
        predictor = untrained(with_encoder(settings, examples, hardware), hardware, accelerator)
        ordered = sorted(examples, key=lambda example: len(example.context))
        batch, _ = predictor.featurise(ordered[max(len(ordered) - size, 0) // 2 :][:size])
        if not batch:
            return 0
        predictor.reader.prepare(batch)
        learner = Learner(predictor, accelerator, total_steps=2)
        learner.step(learner.shard(batch[:1]), 0)  # The first step allocates the optimizer's state.
        started = time.monotonic()
        learner.step(learner.shard(batch), 1)
    return (
        (time.monotonic() - started) * settings.steps_in_an_epoch(len(examples)) * settings.epoch_count(len(examples))
    )


def processes(hardware: Hardware) -> Accelerator:
    """This process, with the others that `accelerate launch` started. `Hardware` sees to the precision."""
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)  # As ablations leave some.
    return Accelerator(cpu=hardware.kind == "cpu", mixed_precision="no", kwargs_handlers=[unused])


def untrained(settings: Settings, hardware: Hardware, accelerator: Accelerator) -> Predictor:
    """New heads on the pretrained encoder, or on the model to start from. Heads that it has too are taken over."""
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


def _with_earlier_encoder(settings: Settings, home: ModelFolder) -> Settings:
    """A run keeps the encoder that it began with, though a later spanmill may choose another by default."""
    if settings.start_from or not home.record.exists():
        return settings
    earlier = home.read_run().settings
    if settings.encoder not in ("", earlier.encoder):
        return settings
    is_default = settings.layers is None and earlier.layers == QUICK_LAYERS
    return settings.changed(encoder=earlier.encoder, layers=earlier.layers if is_default else settings.layers)


def with_encoder(settings: Settings, examples: Sequence[Example], hardware: Hardware) -> Settings:
    """The settings with the encoder and its number of layers decided."""
    if not settings.start_from:
        encoder = settings.encoder or default_encoder(examples, settings.larger_encoder or hardware.kind != "cpu")
        layers = settings.layers
        if layers is None:  # What an encoder knows of questions lies in its last layers.
            layers = 0 if answers_questions(encoder) else QUICK_LAYERS
        return settings.changed(encoder=encoder, layers=layers)
    earlier = ModelFolder(Path(settings.start_from)).read_run().settings
    if (earlier.model == "qanet") != (settings.model == "qanet"):
        raise SpanmillError(
            f"{settings.model} cannot start from {earlier.model}: qanet has no encoder layers to share."
        )
    return settings.changed(encoder=earlier.encoder, layers=earlier.layers, attention_dropout=earlier.attention_dropout)


def _earlier_run(home: ModelFolder, run: TrainingRun) -> TrainingRun | None:
    """What the folder holds, which must be this very run."""
    if not home.record.exists():
        if home.weights.exists() or home.encoder.exists():
            raise SpanmillError(f"{home.path} holds a model that spanmill did not train. Choose another --out.")
        return None
    earlier = home.read_run()
    then = earlier.settings
    changes = [f"{name}={getattr(then, name)}" for name, value in run.settings if getattr(then, name) != value]
    if changes or earlier.data != run.data:
        other = ", ".join(changes) or "other examples"
        raise SpanmillError(f"{home.path} holds a run with {other}. Choose another --out, or delete that folder.")
    return earlier


@contextmanager
def _locked(home: ModelFolder, accelerator: Accelerator) -> Iterator[None]:
    home.path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home.path / ".lock", timeout=0)
    try:
        if accelerator.is_main_process:
            lock.acquire()
    except Timeout as error:
        raise SpanmillError(f"Another process is training in {home.path}. Wait, or choose another --out.") from error
    try:
        yield
    finally:
        lock.release()


@dataclass
class _Loop:
    """Every process takes every step and reaches the same decisions; only the main one writes."""

    run: TrainingRun
    home: ModelFolder
    predictor: Predictor
    accelerator: Accelerator
    progress: Progress
    training: list[Features]
    validation: list[Features]

    def __post_init__(self) -> None:
        self.settings = self.run.settings
        self.epoch_steps = self.settings.steps_in_an_epoch(len(self.training))
        self.epoch_count = self.settings.epoch_count(len(self.training))
        self.learner = Learner(self.predictor, self.accelerator, self.epoch_count * self.epoch_steps)
        self.task = f"Training {self.home.path.name}"
        self.saved_at = time.monotonic()
        self.unsaved_best: dict[str, torch.Tensor] = {}  # Small sets have many short epochs, and a save takes seconds.

    def finish(self) -> TrainingRun:
        self._begin()
        while len(self.run.epochs) < self.epoch_count and not self._stops_early():
            self._train_epoch()
            self._close_epoch()
        self.run.finished = True
        self.progress.update(self.task, self.run.steps, self.run.steps)
        if self.accelerator.is_main_process:
            self._save_best()
            self.home.write_run(self.run)
            self.home.checkpoint.unlink(missing_ok=True)
            if self.run.trained_first:
                shutil.rmtree(self.home.first)
        self.accelerator.wait_for_everyone()
        return self.run

    def _begin(self) -> None:
        if self.home.checkpoint.exists():
            self.run, loss_scale = self.home.load_checkpoint(self.predictor.reader, self.learner.optimizer)
            if loss_scale:
                self.learner.scaler.load_state_dict(loss_scale)
        count = self.accelerator.num_processes
        self.run.hardware = str(self.predictor.hardware) + f", {count} processes" * (count > 1)
        self.accelerator.wait_for_everyone()
        if self.accelerator.is_main_process:
            self.home.remove_half_written()
            self.home.write_run(self.run)
            self.home.describe_encoder(self.predictor.reader, self.predictor.tokenizer)

    def _train_epoch(self) -> None:
        run, epoch, total = self.run, len(self.run.epochs), self.learner.total_steps
        batches = shuffled_batches(self.training, self.settings.batch_size, self.settings.seed, epoch)
        taken = run.steps - epoch * self.epoch_steps
        for done, shard in enumerate(self.predictor.hardware.prefetch(self.learner.shard, batches[taken:]), taken + 1):
            started = time.monotonic()
            run.loss_so_far += self.learner.step(shard, run.steps)
            run.steps += 1
            run.seconds += time.monotonic() - started
            minutes_left = math.ceil(run.seconds / run.steps * (total - run.steps) / 60)
            detail = f"epoch {epoch + 1}/{self.epoch_count}, loss {run.loss_so_far / done:.3f}, {minutes_left} min left"
            self.progress.update(self.task, run.steps, total, detail)
            if self.accelerator.is_main_process and time.monotonic() - self.saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
                self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        learner = self.learner
        self._save_best()
        self.home.save_checkpoint(self.run, self.predictor.reader, learner.optimizer, learner.scaler.state_dict())
        self.saved_at = time.monotonic()

    def _save_best(self) -> None:
        if self.unsaved_best:
            self.home.save_weights(self.unsaved_best)
            self.unsaved_best = {}

    def _close_epoch(self) -> None:
        """Score the epoch, and keep its weights if they are the best so far."""
        run = self.run
        run.epochs.append(self._score(run.loss_so_far / self.epoch_steps))
        run.loss_so_far = 0
        if not run.kept_epoch or self._sort_key(run.epochs[-1]) >= self._sort_key(run.epochs[run.kept_epoch - 1]):
            run.kept_epoch = len(run.epochs)
            if self.accelerator.is_main_process:
                weights = self.predictor.reader.state_dict()
                self.unsaved_best = {name: weight.to("cpu", copy=True) for name, weight in weights.items()}

    def _score(self, train_loss: float) -> Epoch:
        if not self.validation:
            return Epoch(train_loss=train_loss)
        shard = self.validation[self.accelerator.process_index :: self.accelerator.num_processes]
        read = self.predictor.read(self.predictor.passes(shard), with_loss=True)
        read = self.progress.track("Validating", read, len(shard))
        results = gather_object([(features.example, prediction, loss) for features, prediction, _, loss in read])
        examples, predictions, losses = zip(*results, strict=True)
        gold = [replace(example, id=str(number)) for number, example in enumerate(examples)]  # Their own may repeat.
        scores = evaluate(gold, {str(number): found for number, found in enumerate(predictions)}, resamples=0)
        return Epoch(
            train_loss=train_loss,
            valid_loss=fmean(losses),
            valid_exact_match_f1=scores["exact_match_f1"],
            valid_overlap_f1=scores["overlap_f1"],
        )

    def _sort_key(self, epoch: Epoch) -> tuple[float, ...]:
        """Larger is better. Of equals the later wins, so with nothing to go by the last is kept."""
        if epoch.valid_loss is None or self.settings.choose_by == "last":
            return ()
        if self.settings.choose_by == "loss":
            return (-epoch.valid_loss,)
        return (epoch.valid_exact_match_f1 or 0, epoch.valid_overlap_f1 or 0, -epoch.valid_loss)

    def _stops_early(self) -> bool:
        run = self.run
        return run.steps >= self.settings.min_steps and len(run.epochs) - run.kept_epoch >= self.settings.patience
