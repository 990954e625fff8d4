"""Training a benchmark's readers, and keeping their predictions so that it can resume."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.output import plural
from ...core.progress import Progress
from ...core.records import Example, stable_id
from ..data.examples import digest
from ..hardware import Hardware
from ..predictions import Predictions, read_predictions, write_predictions
from ..scoring import describe_mismatch
from ..settings import Settings
from .plan import VARIABLE, Plan

_READS_IN_A_TRAINING_PASS = 3  # The backward pass costs about twice the forward one.


@dataclass
class Runner:
    splits: Mapping[str, Sequence[Example]]
    first: Sequence[Sequence[Example]]
    plan: Plan
    folder: Path
    hardware: Hardware
    progress: Progress

    def announce_duration(self) -> None:
        """Say how long the runs that are not finished will take. A run on fewer examples has as many steps."""
        plan, train = self.plan, self.splits["train"]
        trainings: list[tuple[str, int | None]] = [(model, None) for model in plan.models]
        trainings += [(f"listreader:interaction_layers={depth}", None) for depth in plan.sweep]
        if reader := plan.first_reader:
            trainings += [(f"{reader}:blind=true", None)] * plan.blind
            trainings += [(reader, size) for size in plan.curve_sizes(len(train))]
        if not trainings:
            return
        from ..model_folder import ModelFolder
        from ..train.loop import seconds_to_train

        names = {
            _run_name(plan.settings(model).changed(seed=seed), size)
            for model, size in trainings
            for seed in plan.seed_list
        }
        homes = (ModelFolder(self.folder / name) for name in names)
        if left := sum(not (home.record.exists() and home.read_run().finished) for home in homes):
            settings = plan.settings(trainings[0][0])
            learnt = settings.epochs * len(train)
            read = settings.epochs * len(self.splits.get("valid", ())) + len(self.splits["test"])
            more = settings.first_epochs * sum(map(len, self.first)) + read / _READS_IN_A_TRAINING_PASS
            minutes = left * seconds_to_train(train, settings, self.hardware) * (1 + more / learnt) / 60
            self.progress.tell(
                f"The table needs {plural(left, 'training run')}: about {plural(math.ceil(minutes), 'minute')} "
                f"on {self.hardware}. You can stop it at any time, and the same command goes on."
            )

    def predictions(self, model: str, test: Sequence[Example], size: int | None = None) -> list[Predictions]:
        """Each seed's answers to `test`, after training on all the training examples or on `size` of them."""
        from ..train.loop import train  # A benchmark of language models alone needs no torch.

        settings, examples = self.plan.settings(model), self.splits["train"]
        if size is not None:
            # As many steps as with all of them, so that the curve shows what examples add, and not what time does.
            steps = settings.epochs * settings.steps_in_an_epoch(len(examples))
            settings = settings.changed(min_steps=max(steps, settings.min_steps))
            examples = sorted(examples, key=lambda example: stable_id(example.context))[:size]
        runs = []
        for seed in self.plan.seed_list:
            # Rows that differ only in their decoding share their training.
            trained = settings.changed(seed=seed, decoding=self.plan.budget.decoding)
            home = self.folder / _run_name(trained, size)
            valid, hardware, progress = self.splits.get("valid", ()), self.hardware, self.progress
            run = train(examples, home, trained, valid=valid, first=self.first, hardware=hardware, progress=progress)
            # Every later run takes this one's encoder, which may be an earlier spanmill's default.
            budget = self.plan.budget.changed(encoder=run.settings.encoder, layers=run.settings.layers)
            self.plan = replace(self.plan, budget=budget)
            runs.append(self._saved_predictions(home, test, settings.decoding))
        return runs

    def _saved_predictions(self, home: Path, test: Sequence[Example], decoding: str) -> Predictions:
        from ..predictor import Predictor

        path = home / f"test-{digest(test)[:8]}-{decoding}.jsonl"
        if not path.exists():
            predictor = Predictor.load(home, decoding=decoding, hardware=self.hardware)
            write_predictions(predictor.predict(test, self.progress), path)
        found = read_predictions(InputFile(path), test)[0]
        if mismatch := describe_mismatch([example.id for example in test], found):
            raise SpanmillError(f"{path} is damaged. {mismatch} Delete it to predict again.")
        return found


def _run_name(settings: Settings, size: int | None) -> str:
    own = settings.model_dump(include=set[str](VARIABLE) - {"decoding"}, exclude_defaults=True)
    own |= {} if size is None else {"examples": size}
    return "-".join([settings.model, *(f"{key}={value}" for key, value in own.items()), f"seed{settings.seed}"]).lower()


def with_other_questions(test: Sequence[Example]) -> list[Example] | None:
    """Each example with a question that is not its own: one on the same passage, if any. None if all ask the same."""
    asked: dict[str, dict[str, None]] = {}
    for example in test:
        asked.setdefault(example.context, {})[example.question] = None
    everywhere, chance = list(dict.fromkeys(example.question for example in test)), random.Random(0)
    if len(everywhere) < 2:
        return None

    def swapped(example: Example) -> Example:
        here = list(asked[example.context])
        pair = chance.sample(here if len(here) > 1 else everywhere, 2)
        return replace(example, question=next(question for question in pair if question != example.question))

    return [*map(swapped, test)]
