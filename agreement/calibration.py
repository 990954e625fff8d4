"""What trust means in truth: the exact F1 to expect of merged answers, from the few items whose answer is known."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import prod
from statistics import fmean
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..core.intervals import Estimate, Z
from ..core.records import AnnotatedItem
from ..core.store.verdicts import MergeTrial
from .gold import GoldItem, score_on_gold
from .metrics.answers import Offsets, exact_counts, trimmed
from .metrics.arrays import Array, ratio

LEAST_TO_ESTIMATE = 10
LEAST_TO_GATE = 15
"""Known items."""

_MOST_TO_COMBINE = 6
_SLOPE_PRIOR = 1.0, 0.25
"""Trust is itself an expected F1, so the slope is pulled towards 1, as if by known items whose trusts' squared
deviations add up to the second figure (ridge regression). That is some 20 items."""
_LUCK_PASSED_ON = 2 / 3
"""Of a team's luck on gold, the part that shows in its merged answer. With it, replayed crowds show no bias."""
MARGIN = 0.25
"""The quality gate takes so many standard errors off the expected F1, so a small sample keeps fewer items."""
_CLEAR_LEAD = 1.0
"""The standard errors by which a vote must lead the learned merge on gold to replace it."""


class KnownItem(NamedTuple):
    """One item's merged answer against its known one: the terms of a regression of exact F1 on trust.

    Each is multiplied by the spans of the two answers, and is a mean over the item's teams if it has several.
    """

    spans: float
    trust: float
    f1: float
    trust_squared: float
    trust_by_f1: float
    f1_squared: float


class Team(NamedTuple):
    """Some of a gold item's annotators."""

    done: AnnotatedItem
    weight: float
    """The weights of one item's teams add up to 1."""
    luck: float
    """Its members' mean, from 0 to 1. People who were chosen for their gold scores do worse on other items."""


def gold_teams(gold: Sequence[GoldItem], size: int, workload: Mapping[str, int]) -> list[tuple[Offsets, list[Team]]]:
    """The answer and the teams of each gold item that has one. `workload` counts each person's other annotations."""
    scores = score_on_gold(gold)
    weights = {one.annotator: workload.get(one.annotator, 0) / one.items for one in scores}
    luck = {one.annotator: one.luck for one in scores}
    return [(trimmed(answer), teams) for done, answer in gold if (teams := [*_teams(done, size, weights, luck)])]


def _teams(done: AnnotatedItem, size: int, weights: Mapping[str, float], luck: Mapping[str, float]) -> Iterator[Team]:
    """Many people meet a gold item, so they are dealt into every team of the usual size.

    A team counts by the product of its members' `weights`, so that the gold speaks for those who do the work.
    """
    people = done.annotations
    own = np.array([weights.get(work.annotator, 0) for work in people]) + 1e-6
    if len(people) > (most := max(_MOST_TO_COMBINE, size + 1)):
        random = np.random.default_rng(crc32(done.item.id.encode("utf-8", "replace")))
        drawn = random.choice(len(people), most, replace=False, p=own / own.sum())
        people, own = [people[index] for index in drawn], np.where(own[drawn] > 1e-6, 1, 1e-6)
    chosen = list(combinations(range(len(people)), size))
    shares = np.array([prod(own[index] for index in team) for team in chosen])
    for team, share in zip(chosen, ratio(shares, shares.sum()).tolist(), strict=True):
        if share > 1e-3:
            members = tuple(people[index] for index in team)
            yield Team(AnnotatedItem(done.item, members), share, fmean(luck[work.annotator] for work in members) / 100)


class TeamAnswer(NamedTuple):
    """The merge of one team's work on a known item."""

    spans: Sequence[Sequence[int]]
    trust: float
    weight: float = 1.0
    luck: float = 0.0


KnownMerges = tuple[Offsets, Sequence[TeamAnswer]]
"""An item's known answer, and its teams' answers."""


def known_items(known: Iterable[KnownMerges]) -> list[KnownItem]:
    """Without those on which no team's answer has spans, for no gate would pass them."""

    def terms(answer: Offsets, team: TeamAnswer) -> Array:
        hits, both = exact_counts(team.spans, answer)
        trust, f1 = team.trust, hits / both - _LUCK_PASSED_ON * team.luck
        return team.weight * both * np.array([1, trust, f1, trust * trust, trust * f1, f1 * f1])

    rows = ([terms(answer, team) for team in teams if team.spans] for answer, teams in known)
    return [KnownItem(*np.sum(own, axis=0).round(9).tolist()) for own in rows if own]


def vote_if_better(learned: Sequence[KnownMerges], vote: Sequence[KnownMerges]) -> MergeTrial | None:
    """Both merges' figures on the same gold, if the vote clearly leads. The test is a paired jackknife."""

    def mean_counts(answer: Offsets, teams: Sequence[TeamAnswer]) -> Array:
        return np.sum([team.weight * np.array(exact_counts(team.spans, answer)) for team in teams], axis=0)

    counts = np.array([[mean_counts(*item) for item in pair] for pair in zip(learned, vote, strict=True)])
    if sum(item.any() for item in counts) < LEAST_TO_ESTIMATE:
        return None
    sums = np.concatenate([counts.sum(0, keepdims=True), counts.sum(0) - counts])  # All, then each item left out.
    f1 = ratio(sums[..., 0], sums[..., 1])
    lead = np.nan_to_num(f1[:, 1] - f1[:, 0])
    if lead[0] <= _CLEAR_LEAD * lead[1:].std() * np.sqrt(len(counts) - 1) + 1e-9:
        return None
    learned_f1, majority_f1 = (round(100 * value, 1) for value in f1[0].tolist())
    return {"gold_items": len(counts), "learned_f1": learned_f1, "majority_f1": majority_f1}


class Calibration:
    """Exact F1 against the known answers, as a straight line in trust (a regression estimator; Cochran 1977, ch. 7).

    Items weigh by their spans, so the line's value at a set's mean trust is that set's F1 over all its spans.
    """

    def __init__(self, known: Sequence[KnownItem]) -> None:
        self._rows = np.array(known)

    def estimate(self, trust: Array, spans: Array) -> Estimate:
        """In per cent, for a set of items with these trusts and numbers of spans."""
        (value,), (error,) = self._at(np.average(trust, weights=spans, keepdims=True))
        _, _, f1, _, _, squared = self._rows.sum(0) / self._rows[:, 0].sum()
        # The set itself is a sample too. The second factor makes Student's quantile of the normal one, very nearly.
        reach = Z * (1 + 1.3 / len(self._rows)) * np.sqrt(error**2 + max(squared - f1 * f1, 0) / len(trust))
        return Estimate(*(100 * np.clip([value, value - reach, value + reach], 0, 1)).round(1).tolist())

    def bar(self, trust: Array, spans: Array, quality: float) -> float:
        """The lowest trust above which the items have this expected F1, from 0 to 1. It is 1 if no items have."""
        levels, level = np.unique(-trust, return_inverse=True)
        weights = np.bincount(level, spans)
        value, error = self._at(np.cumsum(weights * -levels) / np.cumsum(weights))
        reached = np.flatnonzero(value - MARGIN * error >= quality - 1e-9)
        # Trust has three decimals.
        return round(-float(levels[reached[-1]]) - 0.001, 3) if len(reached) else 1.0

    def _at(self, trust: Array) -> tuple[Array, Array]:
        """For each mean trust, the F1 and its jackknife standard error."""
        count, total = len(self._rows), self._rows.sum(0)
        sums = np.vstack([total, total - self._rows])
        x, y, xx, xy = (sums[:, 1:5] / sums[:, :1]).T[:, :, None]
        start, prior = _SLOPE_PRIOR
        slope = (count * (xy - x * y) + prior * start) / (count * (xx - x * x) + prior)
        line = y + np.maximum(slope, 0) * (trust - x)
        return line[0].clip(0, 1), line[1:].std(axis=0) * np.sqrt(count - 1)
