"""Calibrating trust: the exact F1 to expect of merged answers, from the few items whose answer is known.

Exact F1 against the known answers is fitted as a straight line in trust (a regression estimator; Cochran 1977, chapter
7). Items are weighted by their spans, so the line's value at a set's mean trust is that set's micro F1.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import prod
from statistics import fmean
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..core.intervals import Estimate, Z, jackknife, pooled
from ..core.records import AnnotatedItem, final_offsets
from ..core.store.verdicts import MergeTrial
from .arrays import Array, ratio
from .batches import Batches
from .gold import GoldItem, Offsets, exact_counts, score_on_gold
from .merge import Merger
from .packing import pack_records

RegressionTerms = Sequence[Sequence[float]]
"""A row for each known item: 1, trust, F1, trust², trust · F1 and F1². Each is multiplied by the number of spans in the
merged and the known answer, and is averaged over the item's teams if it has several."""

LEAST_TO_ESTIMATE = 10
LEAST_TO_GATE = 15
"""The fewest known items for an estimate, and for the quality gate."""

_MOST_TO_COMBINE = 6
"""Teams are formed from at most this many of a gold item's annotators, drawn at random."""
_SLOPE_PRIOR = 1.0, 0.25
"""The prior slope and its weight (ridge regression). Trust is itself an expected F1, so the slope is pulled towards 1.
The weight is a sum of squared deviations of trust, and equals about 20 known items."""
_LUCK_PASSED_ON = 2 / 3
"""The share of a team's `GoldScore.luck` that shows in its merged answer. With it, replayed crowds show no bias."""
_MARGIN = 0.25
"""The quality gate subtracts this many standard errors from the expected F1, so a small sample keeps fewer items."""
_CLEAR_LEAD = 1.0
"""The standard errors by which a vote must lead the learned merge on gold to replace it."""


class KnownMerge(NamedTuple):
    """One team's merged answer to an item whose right answer is known."""

    id: str
    right: Offsets
    spans: Sequence[Sequence[int]]
    trust: float
    weight: float = 1.0
    """The weights of one item's teams add up to 1."""
    luck: float = 0.0
    """The members' mean `GoldScore.luck`, divided by 100. People chosen for their gold scores do worse elsewhere."""


def merge_gold(gold: Sequence[GoldItem], merger: Merger, team_size: int) -> tuple[RegressionTerms, MergeTrial | None]:
    """Merge each gold item that a full team has marked, like any other item. The merge does not learn from gold.

    Returns the regression's terms. If a majority vote clearly beats the learned merge, they are the vote's, and both
    merges' F1 comes too.
    """
    scores = score_on_gold(gold)
    weights = {one.annotator: merger.workload.get(one.annotator, 0) / one.items for one in scores}
    luck = {one.annotator: one.luck for one in scores}
    teams, unmerged = list[AnnotatedItem](), list[KnownMerge]()
    for done, answer in gold:
        for team, weight in _teams(done, team_size, weights):
            teams.append(team)
            own_luck = fmean(luck[work.annotator] for work in team.annotations) / 100
            unmerged.append(KnownMerge(done.item.id, final_offsets(answer), (), 0, weight, own_luck))

    batches = Batches(pack_records(teams), annotators=list(merger.workload))
    methods = ("learned", "majority") if merger.method == "learned" else (merger.method,)
    found = {method: list[KnownMerge]() for method in methods}
    for batch, rows in zip(batches, batches.rows, strict=True):
        prediction = merger.predict(batch, learned_from=False)
        for method in methods:
            merged = merger.merge(prediction, method)
            answers = zip(unmerged[rows], merged.by_item()[0], merged.trust.tolist(), strict=True)
            found[method] += (one._replace(spans=spans, trust=trust) for one, spans, trust in answers)
    trial = _vote_if_better(*found.values()) if merger.method == "learned" else None
    return regression_terms(found["majority" if trial else merger.method]), trial


def _teams(done: AnnotatedItem, size: int, weights: Mapping[str, float]) -> Iterator[tuple[AnnotatedItem, float]]:
    """Every team of the usual size that can be formed from a gold item's annotators, with its weight.

    That is the product of its members' `weights`, so people who do much of the ordinary work count for more.
    """
    people = done.annotations
    own = np.array([weights.get(work.annotator, 0) for work in people]) + 1e-6
    if len(people) > (most := max(_MOST_TO_COMBINE, size + 1)):
        random = np.random.default_rng(crc32(done.item.id.encode("utf-8", "replace")))
        drawn = random.choice(len(people), most, replace=False, p=own / own.sum())
        people, own = [people[index] for index in drawn], np.where(own[drawn] > 1e-6, 1, 1e-6)
    shares = np.array(list(map(prod, combinations(own, size))))
    for team, share in zip(combinations(people, size), ratio(shares, shares.sum()).tolist(), strict=True):
        if share > 1e-3:
            yield AnnotatedItem(done.item, team), share


def _vote_if_better(learned: Sequence[KnownMerge], vote: Sequence[KnownMerge]) -> MergeTrial | None:
    """Both merges' figures on the same gold, if the vote clearly leads. The test is a paired jackknife."""
    teams = zip(learned, vote, strict=True)
    rows = [[one.weight * np.array(exact_counts(one.spans, one.right)) for one in pair] for pair in teams]
    counts = pooled(np.array(rows), (one.id for one in learned))
    if sum(item.any() for item in counts) < LEAST_TO_ESTIMATE:
        return None

    def f1(sums: Array) -> Array:
        return ratio(sums[..., 0], sums[..., 1])

    (lead,), (error,) = jackknife(counts, lambda sums: np.nan_to_num(np.diff(f1(sums))))
    if lead <= _CLEAR_LEAD * error + 1e-9:
        return None
    learned_f1, majority_f1 = (round(100 * value, 1) for value in f1(counts.sum(0)).tolist())
    return {"gold_items": len(counts), "learned_f1": learned_f1, "majority_f1": majority_f1}


def regression_terms(merges: Iterable[KnownMerge]) -> RegressionTerms:
    """The terms of these merges. Answers without spans are left out, since no gate would pass them."""
    answered, rows = [one for one in merges if one.spans], []
    for one in answered:
        hits, both = exact_counts(one.spans, one.right)
        trust, f1 = one.trust, hits / both - _LUCK_PASSED_ON * one.luck
        rows.append(one.weight * both * np.array([1, trust, f1, trust * trust, trust * f1, f1 * f1]))
    return pooled(np.array(rows), (one.id for one in answered)).round(9).tolist()


def expected_f1(known: RegressionTerms, trust: Array, spans: Array) -> Estimate:
    """The exact F1 to expect, in per cent, of a set of items with these trusts and numbers of spans."""
    (value,), (error,) = _fitted_f1(known, np.average(trust, weights=spans, keepdims=True))
    total = np.sum(known, axis=0)
    _, _, f1, _, _, squared = total / total[0]
    # The set itself is a sample too. The second factor turns the normal quantile into about Student's t quantile.
    margin = Z * (1 + 1.3 / len(known)) * np.sqrt(error**2 + max(squared - f1 * f1, 0) / len(trust))
    return Estimate(*(100 * np.clip([value, value - margin, value + margin], 0, 1)).round(1).tolist())


def trust_bar(known: RegressionTerms, trust: Array, spans: Array, quality: float) -> float:
    """The lowest trust such that the items above it have an expected F1 of `quality`. It is 1 if there is none."""
    levels, level = np.unique(-trust, return_inverse=True)
    weights = np.bincount(level, spans)
    value, error = _fitted_f1(known, np.cumsum(weights * -levels) / np.cumsum(weights))
    reached = np.flatnonzero(value - _MARGIN * error >= quality - 1e-9)
    # Trust has three decimals.
    return round(-float(levels[reached[-1]]) - 0.001, 3) if len(reached) else 1.0


def _fitted_f1(known: RegressionTerms, trust: Array) -> tuple[Array, Array]:
    """For each mean trust, the F1 and its standard error."""
    count, (start, prior) = len(known), _SLOPE_PRIOR

    def line(sums: Array) -> Array:
        x, y, xx, xy = (sums[:, 1:5] / sums[:, :1]).T[:, :, None]
        slope = (count * (xy - x * y) + prior * start) / (count * (xx - x * x) + prior)
        return y + np.maximum(slope, 0) * (trust - x)

    value, error = jackknife(np.array(known), line)
    return value.clip(0, 1), error
