"""Merging several annotators' spans into one answer, and saying how far it can be trusted.

The learned merge maximises the expected span F1, plus half the character F1, against one more careful annotator. If the
best F1 is F, a candidate is worth keeping when its probability exceeds F/2. So a noisy crowd keeps more.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from ..arrays import Array, sums
from ..batches import Batches, ItemBatch
from .further_annotator import CandidatePrediction, FurtherAnnotator
from .votes import Votes

LEAST_TO_LEARN = 10
"""The fewest items, each with spans and two or more annotators, to learn from. With fewer, a majority vote is used."""

_SAMPLED_BATCHES = 6
_CHARACTERS_WEIGHT = 0.5
_PILOT_ITEMS = 30
"""A span that the vote rejects faces a higher threshold in a pilot. With so many items, the rise has halved."""
_CAUTION_WITH_TWO = 0.7
_USUAL_LIKENESS = 0.55
_AGREEMENT_WEIGHT = 0.75
"""How much agreement on the whole item adds to the logit of a span being drawn again. Only trust uses it. The merge
does not, or it would keep spans that one person drew in items on which people otherwise agree."""


class Merged(NamedTuple):
    """The merged answers of one batch."""

    offsets: Array
    """For each span, its start and end in its context."""
    confidence: Array
    counts: Array
    """For each item, its number of spans."""
    trust: Array
    """For each item, its expected exact span F1 against a further careful annotator, from 0 to 1."""
    character_trust: Array
    """The same for character F1."""

    def by_item(self) -> tuple[list[list[list[int]]], list[list[float]]]:
        """Each item's spans, and each item's confidences."""
        cuts = list(starmap(slice, pairwise([0, *np.cumsum(self.counts).tolist()])))
        spans, confidences = self.offsets.tolist(), self.confidence.round(3).tolist()
        return [spans[cut] for cut in cuts], [confidences[cut] for cut in cuts]


class Merger:
    """Learns from a crowd's work, and then merges it a batch at a time."""

    def __init__(self, batches: Batches, method: str = "learned") -> None:
        rule = self._rule = "majority" if method == "learned" else method

        def votes_of(batch: ItemBatch) -> Votes:
            return Votes(batch, rule)

        self._votes_of = cache(votes_of) if batches.in_memory else votes_of
        people, usable = len(batches.annotators), []
        records, annotations = np.zeros((6, people + 1)), np.zeros(people, int)
        for batch in batches.tracked("Weighing annotators"):
            records += [sums(batch.annotator, row, people + 1) for row in self._votes_of(batch).record]
            annotations += np.bincount(batch.annotator, minlength=people)
            usable.append(batch.comparable.sum())
        self.workload: dict[str, int] = dict(zip(batches.annotators, annotations.tolist(), strict=True))
        """Each annotator, in the order of their numbers, with how many annotations they made."""
        self._items = sum(usable)
        self.method = method if self._items >= LEAST_TO_LEARN else rule
        """The method in use: `majority` in place of `learned` if there are too few items to learn from."""
        sample = [self._votes_of(batches[index]) for index in _systematic_sample(np.array(usable))]
        self.further = FurtherAnnotator(sample, records)
        if self.method == "learned":
            # Each F1 is 2·hits / (ours + theirs), and a few rounds converge on the best (Dinkelbach's method).
            predictions = list(map(self.further.predict, sample))
            self._expected = _expected_f1(predictions, [votes.winners for votes in sample])
            for _ in range(2):
                self._expected = _expected_f1(predictions, list(map(self._choose, predictions)))

    def predict(self, batch: ItemBatch, learned_from: bool = True) -> CandidatePrediction:
        return self.further.predict(self._votes_of(batch) if learned_from else Votes(batch, self._rule), learned_from)

    def merge(self, prediction: CandidatePrediction, method: str) -> Merged:
        """Merge one batch. `method` is this merger's own, or `majority` in place of `learned`.

        A learned span's confidence is the probability that a further annotator would draw exactly that span.
        """
        votes = prediction.votes
        chosen = self._choose(prediction) if method == "learned" else votes.winners
        confidence = prediction.drawn[chosen] if method == "learned" else votes.winners_shares
        offsets = votes.batch.offsets(votes.start[chosen], votes.end[chosen]).astype(np.int32)
        counts = np.bincount(votes.item[chosen], minlength=len(votes.batch.ids))
        return Merged(offsets, confidence, counts, *_trust(prediction, chosen, counts))

    def _choose(self, prediction: CandidatePrediction) -> Array:
        """The indexes of the candidates to keep, in order: those that do not lower the expected F1."""
        votes, batch = prediction.votes, prediction.votes.batch
        exact_f1, character_f1, character_worth = self._expected
        # With few annotators, a span that only one drew may well be one that the rest missed, so its threshold is
        # lower. But a span that the vote rejects relies on the model alone, which learns little from a pilot or from
        # two annotators. There the threshold is raised, most for a crowd that agrees well, whose vote misses little.
        pilot = _PILOT_ITEMS / (_PILOT_ITEMS + self._items) * np.minimum(3 / votes.voters, 1) ** 2
        caution = pilot + _CAUTION_WITH_TWO * (votes.voters == 2)
        caution[votes.winners] = 0
        factor = 1 - 1 / np.maximum(votes.voters, 2) ** 2 + caution * exact_f1
        gain = 2 * prediction.drawn - factor * exact_f1
        gain += character_worth * votes.length * (2 * prediction.covered - factor * character_f1)
        gain = np.rint(gain * 1e5).astype(int)  # So that rounding errors never break a tie.

        # No candidate may join spans that most people keep apart. Where exact agreement is rare, each span is a
        # likely miss, so one long span would score better than a list of right ones.
        start, end = votes.start[votes.winners], votes.end[votes.winners]
        met = np.searchsorted(start, votes.end) - np.searchsorted(end, votes.start, "right")
        allowed = (met <= 1) | (2 * votes.drawers >= votes.voters)

        # Whatever the model says, a unanimous span stays, and an item that most people answered keeps its best.
        best = np.full(len(batch.ids), gain.min(initial=0))
        np.maximum.at(best, votes.item[allowed], gain[allowed])
        answered = 2 * batch.per_item(batch.span_counts > 0) > batch.raters
        kept = (votes.drawers == votes.voters) | (answered[votes.item] & (gain == best[votes.item]))
        return best_disjoint(votes.start, votes.end, np.where(kept, np.maximum(gain, 1), gain) * allowed)


def _systematic_sample(usable: Array) -> Array:
    """The indexes of a few batches, evenly spaced among the usable items. `usable` counts those in each batch."""
    if 0 < np.count_nonzero(usable) <= _SAMPLED_BATCHES:
        return np.flatnonzero(usable)
    steps = (np.arange(_SAMPLED_BATCHES) + 0.5) / _SAMPLED_BATCHES * usable.sum()
    return np.unique(np.searchsorted(usable.cumsum(), steps))


def _expected_f1(predictions: Sequence[CandidatePrediction], choices: Sequence[Array]) -> tuple[float, float, float]:
    """The exact and the character F1 to expect of the chosen candidates, and what one character is worth in spans."""
    hits, both = np.zeros(2), np.zeros(2)
    for (votes, drawn, covered, _), chosen in zip(predictions, choices, strict=True):
        batch, line, length = votes.batch, votes.batch.characters, votes.length[chosen]
        share = 1 / batch.raters[batch.item[line.owner]]
        hits += drawn[chosen].sum(), (covered[chosen] * length).sum()
        both += len(chosen) + share.sum(), length.sum() + (share * line.length).sum()
    exact_f1, character_f1 = 2 * hits / both
    return exact_f1, character_f1, _CHARACTERS_WEIGHT * both[0] / both[1]


def best_disjoint(start: Array, end: Array, gain: Array) -> Array:
    """The spans of greatest total gain that do not overlap, in order (weighted interval scheduling)."""
    useful = np.flatnonzero(gain > 0)
    useful = useful[np.argsort(end[useful], kind="stable")]
    clear = np.searchsorted(end[useful], start[useful], "right").tolist()
    best = [0]
    for value, before in zip(gain[useful].tolist(), clear, strict=True):
        total = best[before] + value
        best.append(total if total > best[-1] else best[-1])
    chosen, count = [], len(useful)
    while count:
        if best[count] > best[count - 1]:
            chosen.append(count - 1)
            count = clear[count - 1]
        else:
            count -= 1
    return useful[chosen[::-1]]


def _trust(prediction: CandidatePrediction, chosen: Array, ours: Array) -> tuple[Array, Array]:
    """Each item's trust, and the same for characters. Trust is 2 Σ p / (merged spans + the further annotator's spans).

    p is the chance that they draw a merged span, raised where people agree on the whole item. Two spans with p = 0.6,
    where they would draw three, give 2.4 / 5 = 0.48.

    Trust is not the chance that all spans are right, so it does not fall with their number. An answer without spans
    gets 0, or the items with least to find would be the most trusted.
    """
    votes, drawn, covered, theirs = prediction
    batch, item, count = votes.batch, votes.item[chosen], len(ours)
    # How much nearer than usual an item's annotators come to each other's spans; 0 with one annotator.
    totals = (votes.total(votes.likeness), votes.voters)
    near, compared = (sums(votes.item, votes.drawers * (total - 1), count) for total in totals)
    agreement = (near - _USUAL_LIKENESS * compared) / (compared + 2 * np.maximum(batch.raters - 1, 1))
    odds = drawn[chosen] * np.exp(_AGREEMENT_WEIGHT * agreement)[item]
    hits = np.minimum(sums(item, odds / (odds + 1 - drawn[chosen]), count), theirs)
    trust = 2 * hits / np.maximum(ours + theirs, 1) * ~batch.rejected

    line, length = batch.characters, votes.length[chosen]
    marked = sums(batch.item[line.owner], line.length, count) / np.maximum(batch.raters, 1)
    shared = np.minimum(sums(item, covered[chosen] * length, count), marked)
    return trust.round(3), (2 * shared / np.maximum(sums(item, length, count) + marked, 1)).round(3)
