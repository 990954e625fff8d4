"""Comparing annotations with gold: each person's score, who passes, and which gold is in doubt."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import floor
from typing import NamedTuple

import numpy as np

from ..core.intervals import Estimate, wilson
from ..core.records import AnnotatedItem, Annotation, Item, Span, final_offsets
from .arrays import Array, sums

Offsets = Sequence[tuple[int, int]]
"""An answer's spans, in order and not overlapping."""

LEAST_GOLD_ITEMS = 3
"""Nobody passes or fails on fewer gold items than this."""

_LEAST_TO_PAUSE = 5
_LEAST_TO_DISPUTE = 3
_SURE = 2.326
"""The normal quantile of a one-sided 99% bound. It is strict, since a person is tested anew after each gold item."""
_ITEM_PRIOR = 0.5
"""An item's difficulty is pulled towards the mean as if by so many more people (a random effect)."""


class GoldItem(NamedTuple):
    """People's work on an item, and its known answer."""

    done: AnnotatedItem
    answer: tuple[Span, ...]


@dataclass(frozen=True)
class GoldScore:
    """One person's work on gold. Figures are in per cent."""

    annotator: str
    items: int
    score: Estimate
    """The mean of exact span F1 and character F1 that they would reach on a gold item of average difficulty."""
    exact_f1: float
    """This and the next are means over their gold items, not adjusted for difficulty."""
    character_f1: float
    at_most: float
    """Their true score is below this with 99% confidence."""
    luck: float = 0.0
    """The part of their score that is probably chance, and will not repeat (regression to the mean)."""

    @property
    def judged(self) -> bool:
        return self.items >= LEAST_GOLD_ITEMS


class Dispute(NamedTuple):
    """A gold item on which most good annotators agree with each other, but not with its answer."""

    item: Item
    answer: tuple[Span, ...]
    theirs: tuple[Span, ...]
    """The spans that most of them drew."""
    against: int
    """How many good annotators differ from the answer, out `of` how many."""
    of: int


def exact_counts(one: Sequence[Sequence[int]], other: Offsets) -> tuple[int, int]:
    """The numerator and denominator of exact span F1: twice the spans that both have, and the spans of both."""
    return 2 * len({*map(tuple, one)} & {*other}), len(one) + len(other)


def _exact_f1(one: Offsets, other: Offsets) -> float:
    """From 0 to 1. Two empty answers agree fully."""
    hits, both = exact_counts(one, other)
    return hits / both if both else 1.0


def _character_f1(one: Offsets, other: Offsets) -> float:
    both = sum(end - start for start, end in (*one, *other))
    shared = sum(max(min(end, stop) - max(start, first), 0) for start, end in one for first, stop in other)
    return 2 * shared / both if both else 1.0


def score_on_gold(gold: Iterable[GoldItem]) -> list[GoldScore]:
    """Everyone's score, best first. Rightly marking nothing scores 100, and a flag counts as marking nothing.

    A score on one item is modelled as the person's level plus the item's difficulty. For the order, levels are shrunk
    towards the mean (empirical Bayes), so 80 on twenty items may stand before 85 on three.
    """
    rows = [
        (work.annotator, number, _exact_f1(drawn, right), _character_f1(drawn, right))
        for number, (done, answer) in enumerate(gold)
        for right in [final_offsets(answer)]
        for work in done.annotations
        if work.kind != "model"
        for drawn in [_drawn(work)]
    ]
    if not rows:
        return []
    everyone, item, exact, characters = map(np.array, zip(*rows, strict=True))
    names, person, count = np.unique(everyone, return_inverse=True, return_counts=True)

    def mean(values: Array) -> Array:
        return np.bincount(person, values) / count

    scores = (exact + characters) / 2
    adjusted = scores + _difficulty(scores, person, item)[item]
    level = mean(adjusted).clip(0, 1)
    # Two pseudo-items, one right and one wrong, keep a few equal scores from looking certain.
    spread = (count * mean((adjusted - mean(adjusted)[person]) ** 2) + level**2 + (1 - level) ** 2) / (count + 1)
    trials = count * np.maximum(level * (1 - level) / spread, 1)
    shrunk, at_most = _shrunk(adjusted, person), wilson(level, trials, _SURE)[1]
    columns = (level, *wilson(level, trials), mean(exact), mean(characters), at_most, mean(adjusted) - shrunk)
    figures = (100 * np.stack(columns, axis=1)).round(2).tolist()
    return [
        GoldScore(str(names[one]), int(count[one]), Estimate(*figures[one][:3]), *figures[one][3:])
        for one in np.argsort(-shrunk.round(9), kind="stable")
    ]


def _drawn(work: Annotation) -> Offsets:
    return [] if work.flag else final_offsets(work.spans)


def _difficulty(scores: Array, person: Array, item: Array) -> Array:
    """For each item, how much lower than usual the same people score on it. Fitted by backfitting."""
    items, people = np.bincount(item), np.bincount(person)
    difficulty, mean = np.zeros(len(items)), scores.mean()
    for _ in range(20):
        level = mean + np.bincount(person, scores + difficulty[item] - mean) / (people + 1)
        difficulty = sums(item, level[person] - scores, len(items)) / (items + _ITEM_PRIOR)
    return difficulty - difficulty[item].mean()


def _shrunk(scores: Array, person: Array) -> Array:
    """Each person's mean score, shrunk towards the overall mean (a one-way random-effects model)."""
    count = np.bincount(person)
    level, mean, people = np.bincount(person, scores) / count, scores.mean(), len(count)
    # Fitting the items' difficulty absorbs some of the noise, so the sum of squares is raised by a quarter.
    within = 1.25 * ((scores - level[person]) ** 2).sum() / max(len(scores) - people, 1)
    between = (count @ (level - mean) ** 2 - (people - 1) * within) / max(count.sum() - count @ count / count.sum(), 1)
    prior_items = np.clip(within / max(between, 1e-9), 0.01, 20)
    return (count * level + prior_items * mean) / (count + prior_items)


def who_passes(
    scores: Sequence[GoldScore], pass_mark: float, pass_share: float = 1.0, least_items: int = LEAST_GOLD_ITEMS
) -> list[str]:
    """The best `pass_share` of those tested, if they reach `pass_mark` on `least_items` or more. Both are 0 to 1.

    People with fewer items never pass. They count as tested only where that lets more of the others pass. The share is
    never so small that it excludes the best person.
    """
    judged = [one for one in scores if one.items >= least_items]
    among_all, among_judged = (floor(pass_share * len(some) + 1e-9) for some in (scores, judged))
    places = max(sum(one.items >= least_items for one in scores[:among_all]), among_judged, int(pass_share > 0))
    return [one.annotator for one in judged if one.score.value >= round(100 * pass_mark, 6)][:places]


def surely_below(scores: Iterable[GoldScore], pass_mark: float) -> list[str]:
    """The annotators whose score is below the mark with 99% confidence."""
    return [one.annotator for one in scores if one.items >= _LEAST_TO_PAUSE and one.at_most < 100 * pass_mark]


def disputed_gold(gold: Iterable[GoldItem], good: Collection[str]) -> list[Dispute]:
    """The items where most `good` annotators draw a span that the answer lacks, or leave one of its spans wholly
    unmarked. If each differs in their own way, the item is not disputed. The most disputed come first."""
    disputes = []
    for done, answer in gold:
        theirs = [_drawn(work) for work in done.annotations if work.annotator in good]
        right, most = final_offsets(answer), len(theirs) // 2 + 1
        agreed = sorted(span for span, n in Counter(span for own in theirs for span in own).items() if n >= most)
        unmarked = (sum(not _character_f1([span], own) for own in theirs) for span in right)
        if len(theirs) >= _LEAST_TO_DISPUTE and (set(agreed) - set(right) or any(n >= most for n in unmarked)):
            spans = tuple(Span.cut(done.item.context, *span) for span in agreed)
            disputes.append(Dispute(done.item, answer, spans, sum(own != right for own in theirs), len(theirs)))
    return sorted(disputes, key=lambda one: (-one.against / one.of, -one.of))
