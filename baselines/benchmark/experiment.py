"""The training runs of a benchmark. Each run's predictions are saved, so that a benchmark can resume."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import plural
from ...core.progress import SILENT, Progress
from ...core.records import Example, stable_id
from ..datasets import digest, refuse_generated
from ..hardware import Hardware
from ..predictions import Predictions, read_predictions, write_predictions
from ..scoring import describe_mismatch
from ..settings import Settings, parse_settings

# The settings that may differ between models. All others form the training budget, which every model shares.
PER_MODEL = ("decoding", "relations", "interaction_layers", "sentence_head", "sentence_weight", "without", "blind")
_READS_IN_A_TRAINING_PASS = 3  # The backward pass costs about twice the forward one.


@dataclass
class Experiment:
    """Train on `train`, choose each run's epoch on `valid` or else keep its last, and answer `test`."""

    splits: Mapping[str, Sequence[Example]]
    folder: Path
    budget: Settings
    models: Sequence[str]
    """The models' names, each perhaps with settings of its own: `listreader:without=graph`."""
    seeds: int = 3
    blind: bool = True
    swap: bool = True
    curve: bool = False
    """These three test `first_reader`: without a question, with another question, and with less training data."""
    sweep: int | None = None
    """The most interaction layers to try ListReader with."""
    hardware: Hardware = field(default_factory=Hardware)
    progress: Progress = SILENT
    first: Sequence[Sequence[Example]] = ()
    """Other datasets, which each run is trained on first."""

    def __post_init__(self) -> None:
        if self.seeds < 1:
            raise SpanmillError(f"seeds={self.seeds}: a benchmark needs at least one run of each model.")
        self.seed_list = list(range(self.budget.seed, self.budget.seed + self.seeds))
        self.swept = {n: f"listreader:interaction_layers={n}" for n in range(self.sweep + 1 if self.sweep else 0)}
        rows = {model: self.settings(model) for model in self.models}
        able = (name for name, it in rows.items() if it.model != "sse" and it.without != "spans" and not it.blind)
        self.first_reader = next(able, None)
        """The first model that reads the question and can give several spans."""
        self.curve_sizes = [len(self.splits["train"]) // divisor for divisor in (4, 2) if self.curve]
        if self.curve and not self.first_reader:
            raise SpanmillError("A learning curve needs a reader that finds several spans. Add tase to --models.")
        if absent := " or ".join(name for name in ("train", "test") if not self.splits[name]):
            raise SpanmillError(
                f"A benchmark needs train and test examples, and there are none in {absent}. Release more examples."
            )
        if 0 in self.curve_sizes:
            raise SpanmillError("A learning curve needs 4 training examples or more. Leave out --curve.")
        refuse_generated(self.splits["test"], "test")

    def settings(self, model: str) -> Settings:
        """The settings of one model, which is written like `toast:decoding=tag`."""
        name, *pairs = model.split(":")
        own = parse_settings(pairs)
        if shared := [key for key in own if key not in PER_MODEL]:
            raise SpanmillError(
                f"{model}: a model of its own can set only {', '.join(PER_MODEL)}. Give {shared[0]} to all with --set."
            )
        return self.budget.changed(model=name, **own)

    def announce_duration(self) -> None:
        """Tell the user how long the unfinished runs will take. A run on fewer examples takes as many steps."""
        from ..model_folder import ModelFolder
        from ..training import seconds_to_train

        train, valid, test = (self.splits[name] for name in ("train", "valid", "test"))
        models = [*self.models, *self.swept.values()]
        runs: list[tuple[str, int | None]] = [(model, None) for model in models]
        if reader := self.first_reader:
            runs += [(f"{reader}:blind=true", None)] * self.blind + [(reader, size) for size in self.curve_sizes]
        paths = {self._run_folder(model, size, seed) for model, size in runs for seed in self.seed_list}
        if left := sum(not (home.record.exists() and home.read_run().finished) for home in map(ModelFolder, paths)):
            settings = self.settings(models[0])
            read = settings.epochs * len(valid) + len(test)
            more = settings.first_epochs * sum(map(len, self.first)) + read / _READS_IN_A_TRAINING_PASS
            seconds = seconds_to_train(train, settings, self.hardware) * (1 + more / (settings.epochs * len(train)))
            minutes = plural(math.ceil(left * seconds / 60), "minute")
            self.progress.tell(
                f"The table needs {plural(left, 'training run')}: about {minutes} "
                f"on {self.hardware}. You can stop it at any time, and the same command goes on."
            )

    def predictions(self, model: str, seed: int, test: Sequence[Example], size: int | None = None) -> Predictions:
        """The answers to `test`, after training on all the training examples or on `size` of them."""
        from ..predictor import Predictor  # A benchmark of language models alone needs no torch.
        from ..training import train

        settings, home, examples = self.settings(model), self._run_folder(model, size, seed), self.splits["train"]
        if size is not None:
            # The number of steps stays the same, so the curve shows the effect of more data, not of more training.
            steps = settings.epochs * settings.steps_in_an_epoch(len(examples))
            settings = settings.changed(min_steps=max(steps, settings.min_steps))
            examples = sorted(examples, key=lambda example: stable_id(example.context))[:size]
        trained = settings.changed(seed=seed, decoding=self.budget.decoding)
        valid, hardware, progress = self.splits["valid"], self.hardware, self.progress
        run = train(examples, home, trained, valid=valid, first=self.first, hardware=hardware, progress=progress)
        # Every later run takes this one's encoder, which may be an earlier spanmill's default.
        self.budget = self.budget.changed(encoder=run.settings.encoder, layers=run.settings.layers)

        path = home / f"test-{digest(test)[:8]}-{settings.decoding}.jsonl"
        if not path.exists():
            predictor = Predictor.load(home, decoding=settings.decoding, hardware=hardware)
            write_predictions(predictor.predict(test, progress), path)
        found, _ = read_predictions(InputFile(path), test)
        if mismatch := describe_mismatch([example.id for example in test], found):
            raise SpanmillError(f"{path} is damaged. {mismatch} Delete it to predict again.")
        return found

    def _run_folder(self, model: str, size: int | None, seed: int) -> Path:
        """A run's folder. Rows that differ only in their decoding share it."""
        settings = self.settings(model)
        own = settings.model_dump(include=set[str](PER_MODEL) - {"decoding"}, exclude_defaults=True)
        parts = (f"{key}={value}" for key, value in (own | {"examples": size}).items() if value is not None)
        return self.folder / "-".join([settings.model, *parts, f"seed{seed}"]).lower()

    def caption(self) -> str:
        budget, encoder = self.budget, Path(self.budget.encoder)
        name = encoder.resolve().name if encoder.is_dir() else budget.encoder  # A card shows no local path.
        layers = f"first {budget.layers} layers" if budget.layers else "all layers"
        frozen = f", the lowest {budget.frozen_layers} frozen" if budget.frozen_layers else ""
        steps = f" (at least {budget.min_steps} steps)" if budget.min_steps else ""
        spread = f"Mean ± standard deviation of {self.seeds} seeds" if self.seeds > 1 else "One seed"
        first = plural(sum(map(len, self.first)), "example")
        before = f" Trained first on {first} of other datasets." if self.first else ""
        return (
            f"{spread}. Encoder {name}, {layers}{frozen}; epochs {budget.epochs}{steps}, "
            f"batch size {budget.batch_size}, rate {budget.rate:g}, {budget.decoding} decoding for taggers.{before}"
        )
