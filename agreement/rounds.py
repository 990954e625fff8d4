"""Rounds of annotation, one for each version of the guidelines: how well people agree in each, and how they differ."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from math import hypot
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.intervals import Estimate, bounds
from ..core.privacy import public
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, final_offsets, stable_id
from .analysis import Analysis
from .arrays import Array, ratio
from .gate import Gate
from .gold import Offsets

DisagreementKind = Literal["boundary", "punctuation", "missed", "split", "no_answer", "flag"]
KINDS: dict[DisagreementKind, str] = {
    "boundary": "A span starts or ends elsewhere",
    "punctuation": "Only punctuation at a span's edge",
    "missed": "A span that the other person left out",
    "split": "One span against several",
    "no_answer": "No answer against an answer",
    "flag": "A flag against an answer",
}

MOST_ITEMS = 2000
"""A round with more items than this is measured on a random sample."""
_MOST_COMPARED = 6
"""At most this many of an item's annotators are compared for the kinds of disagreement."""
_EXAMPLES = 3
_AROUND = 40
"""The most characters that an example shows on each side of the difference."""


class SpanDifference(NamedTuple):
    """One place at which two people differ, and the spans of each there."""

    kind: DisagreementKind
    one: Offsets
    other: Offsets


@dataclass(frozen=True)
class DisagreementExample:
    id: str
    question: str
    text: str
    """The part of the context in which they differ."""
    one: Offsets
    """One person's spans, as offsets into `text`."""
    other: Offsets


@dataclass(frozen=True)
class Disagreement:
    kind: DisagreementKind
    share: float
    """This kind's share of the round's disagreements, in per cent."""
    per_100_items: float
    """How often it occurs between two annotators in 100 items."""
    examples: list[DisagreementExample]


@dataclass(frozen=True)
class Round:
    """The items that two or more people marked under one version of the guidelines."""

    number: int
    guidelines: str | None
    """None for work that records no version."""
    items: int
    figures: dict[str, Estimate]
    """`mean_kappa`; and in per cent, `pairwise_exact_f1` and `above_threshold`. One that is undefined is missing."""
    changes: dict[str, Estimate] = field(default_factory=dict)
    """Each figure minus that of the round before."""
    disagreements: list[Disagreement] = field(default_factory=list)
    """The commonest first."""

    def as_json(self) -> dict[str, Any]:
        figures, changes = ({name: one._asdict() for name, one in own.items()} for own in (self.figures, self.changes))
        return asdict(self) | {"figures": figures, "changes": changes}


def compare_rounds(
    items: Iterable[AnnotatedItem], settings: AgreementSettings | None = None, masked: bool = True
) -> list[Round]:
    """The rounds, in the order in which they began. An item that was marked in several rounds counts in each."""
    settings = settings or AgreementSettings()
    samples = defaultdict[str | None, list[tuple[str, AnnotatedItem]]](list)
    counts, began = Counter[str | None](), dict[str | None, str]()
    for annotated in items:
        for version in {work.guidelines for work in annotated.annotations}:
            own = tuple(work for work in annotated.annotations if work.guidelines == version)
            began[version] = min([began.get(version, "~"), *(work.made_at for work in own if work.made_at)])
            if len(own) > 1:
                counts[version] += 1
                # The items with the highest hashes are a random sample.
                keep = heapq.heappush if counts[version] <= MOST_ITEMS else heapq.heappushpop
                keep(samples[version], (stable_id(annotated.item.id), AnnotatedItem(annotated.item, own)))
    rounds: list[Round] = []
    for version in sorted(counts, key=lambda version: (version is not None, began[version], version)):
        sample = [annotated for _, annotated in sorted(samples[version])]
        figures, before = _figures(sample, settings), rounds[-1].figures if rounds else {}
        changes = {name: _change(before[name], figures[name]) for name in figures if name in before}
        rounds.append(Round(len(rounds) + 1, version, counts[version], figures, changes, _commonest(sample, masked)))
    return rounds


def _figures(sample: Sequence[AnnotatedItem], settings: AgreementSettings) -> dict[str, Estimate]:
    gate = Gate(Analysis.of(sample, settings).measure(), settings.threshold if settings.gate == "kappa" else 0.5)
    measures, passed = (column[gate.gave("pass", "fail")] for column in (gate.measures, gate.gave("pass")))
    if len(measures) < 2:
        return {}
    compared = measures["spans"] * (measures["raters"] - 1)
    terms = np.column_stack([measures["kappa"], measures["exact"], passed, np.ones(len(passed)), compared])

    def statistics(sums: Array) -> Array:
        return ratio(sums[..., :3] * [1, 100, 100], sums[..., [3, 4, 3]])

    table = np.vstack([statistics(terms.sum(0)), bounds(terms, statistics, vectorized=True)]).round(4).T.tolist()
    names = ("mean_kappa", "pairwise_exact_f1", "above_threshold")
    return {name: Estimate(*row) for name, row in zip(names, table, strict=True)}


def _change(old: Estimate, new: Estimate) -> Estimate:
    """The difference of two independent estimates (the method of variance estimates recovery, MOVER; Zou 2008)."""
    change = new.value - old.value
    down, up = hypot(new.value - new.low, old.high - old.value), hypot(new.high - new.value, old.value - old.low)
    return Estimate(round(change, 4), round(change - down, 4), round(change + up, 4))


def _commonest(sample: Sequence[AnnotatedItem], masked: bool) -> list[Disagreement]:
    counts, found = (
        defaultdict[DisagreementKind, float](float),
        defaultdict[DisagreementKind, dict[int, SpanDifference]](dict),
    )
    for index, annotated in enumerate(sample):
        answers = [None if work.flag else final_offsets(work.spans) for work in annotated.annotations[:_MOST_COMPARED]]
        pairs = list(combinations(sorted(answers, key=str), 2))
        for one, other in pairs:
            for difference in differences(annotated.item.context, one, other):
                counts[difference.kind] += 1 / len(pairs)
                if len(found[difference.kind]) < _EXAMPLES:
                    found[difference.kind].setdefault(index, difference)
    return [
        Disagreement(
            kind,
            round(100 * count / sum(counts.values()), 1),
            round(100 * count / len(sample), 1),
            [_example(sample[index], difference, masked) for index, difference in found[kind].items()],
        )
        for kind, count in sorted(counts.items(), key=lambda row: -round(row[1], 6))
    ]


def differences(context: str, one: Offsets | None, other: Offsets | None) -> Iterator[SpanDifference]:
    """The differences between two people's answers. None stands for a flag."""
    if not one or not other:
        if one or other:
            yield SpanDifference("flag" if one is None or other is None else "no_answer", (one or other or [])[:1], [])
        return
    for ours, theirs in _overlapping(one, other):
        if not ours or not theirs:
            yield SpanDifference("missed", ours or theirs, [])
        elif len(ours) + len(theirs) > 2:
            yield SpanDifference("split", *sorted((ours, theirs), key=len))
        elif ours != theirs:
            starts, ends = map(sorted, zip(ours[0], theirs[0], strict=True))
            between = context[slice(*starts)] + context[slice(*ends)]
            yield SpanDifference("boundary" if any(map(str.isalnum, between)) else "punctuation", ours, theirs)


def _overlapping(one: Offsets, other: Offsets) -> list[tuple[list[tuple[int, int]], list[tuple[int, int]]]]:
    """The clusters of overlapping spans. Each is a pair: the first person's spans, and the second's."""
    runs, reach = [], 0
    for span, side in sorted((span, side) for side, spans in enumerate((one, other)) for span in spans):
        if span[0] >= reach:
            runs.append(([], []))
        runs[-1][side].append(span)
        reach = max(reach, span[1])
    return runs


def _example(annotated: AnnotatedItem, difference: SpanDifference, masked: bool) -> DisagreementExample:
    item, spans = public(annotated.item, masked), [*difference.one, *difference.other]
    start, end = min(spans)[0], max(end for _, end in spans)
    before, after = item.context[:start], item.context[end:]
    if len(before) > _AROUND:
        before = "…" + before[-_AROUND:].split(" ", 1)[-1]
    if len(after) > _AROUND:
        after = after[:_AROUND].rsplit(" ", 1)[0] + "…"
    shift = len(before) - start
    one, other = ([(first + shift, stop + shift) for first, stop in own] for own in difference[1:])
    return DisagreementExample(item.id, item.question, before + item.context[start:end] + after, one, other)
