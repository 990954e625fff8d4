"""The figures that papers give for a multi-span dataset, counted in one pass."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from itertools import accumulate
from pathlib import Path
from typing import Any

from ...core.files import InputFile
from ...core.records import Example
from ...core.text import language
from ..answer_types import answer_type
from ..formats import read_examples
from ..formats.own import OPTIONAL
from ..manifest import SPLITS

_LANGUAGE_STRIDE = 100


class Histogram(Counter[int]):
    """How often each whole number occurs."""

    @property
    def mean(self) -> float | None:
        return sum(value * count for value, count in self.items()) / self.total() if self else None

    @property
    def median(self) -> int | None:
        """The median, or the lower middle value of an even count."""
        values, half = sorted(self), self.total() / 2
        reached = accumulate(self[value] for value in values)
        return next((value for value, count in zip(values, reached, strict=True) if count >= half), None)

    @property
    def most(self) -> int | None:
        return max(self, default=None)

    def at_least(self, least: int) -> int:
        return sum(count for value, count in self.items() if value >= least)

    def bins(self, most: int = 10) -> list[tuple[int, int, int]]:
        """Bins, as their first value, last value and count. Rare values share a bin until it holds 1/`most` of all."""
        least = self.total() / most if len(self) > most else 0
        bins: list[tuple[int, int, int]] = []
        for value, count in sorted(self.items()):
            if bins and bins[-1][2] < least and count < least and bins[-1][1] > 1:  # 0 and 1 keep their own bins.
                bins[-1] = bins[-1][0], value, bins[-1][2] + count
            else:
                bins.append((value, value, count))
        return bins


@dataclass
class Statistics:
    """The counts of one split or of several. Lengths are in characters, and texts are kept only as hashes."""

    questions: set[int] = field(default_factory=set)
    contexts: set[int] = field(default_factory=set)
    span_counts: Histogram = field(default_factory=Histogram)
    question_lengths: Histogram = field(default_factory=Histogram)
    context_lengths: Histogram = field(default_factory=Histogram)
    span_lengths: Histogram = field(default_factory=Histogram)
    subjects: Counter[str] = field(default_factory=Counter)
    answer_types: Counter[str] = field(default_factory=Counter)
    origins: Counter[str] = field(default_factory=Counter)
    trust: Counter[str] = field(default_factory=Counter)
    """For each origin, the sum of its examples' trust, in thousandths."""
    with_trust: Counter[str] = field(default_factory=Counter)
    with_field: Counter[str] = field(default_factory=Counter)
    """How many examples have each optional field, or an `author`."""
    question_makers: Counter[str] = field(default_factory=Counter)
    """How many examples have a question that a model wrote, by `question_origin`."""
    languages: Counter[str] = field(default_factory=Counter)
    """An estimate of the examples in each language: after a split's first thousand, one in a hundred is read."""

    @property
    def examples(self) -> int:
        return self.span_counts.total()

    def sizes(self) -> dict[str, int]:
        """The counts that the manifest gives for a split."""
        spans = self.span_counts
        return {
            "examples": spans.total(),
            "unanswerable": spans[0],
            "single_span": spans[1],
            "multi_span": spans.at_least(2),
        }

    def mean_trust(self, origin: str) -> float | None:
        return self.trust[origin] / 1000 / self.with_trust[origin] if self.with_trust[origin] else None

    def add(self, example: Example) -> None:
        question, context, origin = example.question, example.context, example.origin
        seen = self.examples
        stride = 1 if seen < 10 * _LANGUAGE_STRIDE else _LANGUAGE_STRIDE
        if seen % stride == 0:
            self.languages[language(context)] += stride
        self.questions.add(hash(question))
        self.contexts.add(hash(context))
        self.span_counts[len(example.spans)] += 1
        self.question_lengths[len(question)] += 1
        self.context_lengths[len(context)] += 1
        for span in example.spans:
            self.span_lengths[len(span.text)] += 1
            if span.label is not None:
                self.with_field["labels"] += 1
        self.origins[origin] += 1
        for name in OPTIONAL:
            if getattr(example, name) is not None:
                self.with_field[name] += 1
        if example.author or example.author_url:
            self.with_field["author"] += 1
        if example.trust is not None:
            self.trust[origin] += round(1000 * example.trust)
            self.with_trust[origin] += 1
        if example.subject:
            self.subjects[example.subject] += 1
        if example.question_origin and example.question_origin.startswith("model"):
            self.question_makers[example.question_origin] += 1
        if kind := answer_type(example):
            self.answer_types[kind] += 1

    @classmethod
    def joined(cls, parts: Iterable["Statistics"]) -> "Statistics":
        whole = cls()
        for part in parts:
            for tally in fields(cls):
                getattr(whole, tally.name).update(getattr(part, tally.name))
        return whole


def count_splits(folder: Path, manifest: Mapping[str, Any]) -> dict[str, Statistics]:
    """Count each split's statistics from a release's files."""
    splits = {split: Statistics() for split in SPLITS if split in manifest["splits"]}
    for split, statistics in splits.items():
        for entry in read_examples(InputFile(folder / f"{split}.json")):
            if isinstance(entry, Example):
                statistics.add(entry)
    return splits
