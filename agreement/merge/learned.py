"""The learned merge: the candidates that a further careful annotator would agree with most.

It seeks the best expected span F1, plus half the character F1, against such a person. For an F1 of F, a
candidate is worth keeping when its probability exceeds F/2, so a noisy crowd gets a lower bar by itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array
from .features import Evidence
from .further_annotator import Prediction
from .votes import CandidateVotes

_CHARACTERS_WEIGHT = 0.5
_PILOT_ITEMS = 30
"""A span that the vote rejects faces a higher threshold in a pilot. With so many items, the rise has halved."""
_CAUTION_WITH_TWO = 0.7


class ExpectedScores(NamedTuple):
    """What the merge expects over all items. A candidate is kept if it does not lower these."""

    exact: float
    characters: float
    character_worth: float
    """Of one character, in spans."""
    items: int
    """Those that the model learned from."""


def expected_scores(sample: Sequence[tuple[Evidence, Prediction]], items: int) -> ExpectedScores:
    """Each F1 is 2·hits / (ours + theirs), and a few rounds of choosing converge on the best (Dinkelbach's method)."""
    expected = _expected_of(sample, [evidence.votes.counted for evidence, _ in sample], items)
    for _ in range(2):
        expected = _expected_of(sample, [choose(*batch, expected) for batch in sample], items)
    return expected


def _expected_of(sample: Sequence[tuple[Evidence, Prediction]], choices: Sequence[Array], items: int) -> ExpectedScores:
    hits, both = np.zeros(2), np.zeros(2)
    for ((marks, votes, _), prediction), chosen in zip(sample, choices, strict=True):
        line, length = marks.characters, (votes.end - votes.start)[chosen]
        share = 1 / marks.raters[marks.item[line.owner]]
        hits += prediction.drawn[chosen].sum(), (prediction.covered[chosen] * length).sum()
        both += len(chosen) + share.sum(), length.sum() + (share * line.length).sum()
    exact, characters = 2 * hits / both
    return ExpectedScores(exact, characters, _CHARACTERS_WEIGHT * both[0] / both[1], items)


def choose(evidence: Evidence, prediction: Prediction, expected: ExpectedScores) -> Array:
    """The chosen candidates, in order."""
    votes = evidence.votes
    factor, length = _threshold_factor(votes, expected), votes.end - votes.start
    gain = 2 * prediction.drawn - factor * expected.exact
    gain += expected.character_worth * length * (2 * prediction.covered - factor * expected.characters)
    # In whole numbers, so that the last bits of a sum never break a tie.
    gain = np.rint(gain * 1e5).astype(int)
    allowed = ~_joins_spans(evidence)
    gain = np.where(_must_keep(evidence, gain, allowed), np.maximum(gain, 1), gain)
    return best_disjoint(votes.start, votes.end, gain * allowed)


def _threshold_factor(votes: CandidateVotes, expected: ExpectedScores) -> Array:
    """For each candidate, how much of the expected F1 it has to match.

    The fewer the annotators, the likelier that a span which one of them drew is one that the rest missed, so the bar
    is lower. But a span that the vote rejects rests on the model alone, which knows little after a pilot or from pairs
    of annotators. There the bar is raised, and the more so the better the crowd agrees, as a vote then misses less.
    """
    pilot = _PILOT_ITEMS / (_PILOT_ITEMS + expected.items) * np.minimum(3 / votes.voters, 1) ** 2
    caution = pilot + _CAUTION_WITH_TWO * (votes.voters == 2)
    caution[votes.counted] = 0
    return 1 - 1 / np.maximum(votes.voters, 2) ** 2 + caution * expected.exact


def _joins_spans(evidence: Evidence) -> Array:
    """Whether a candidate joins spans that most people keep apart.

    Where exact agreement is rare, each span is a likely miss, so that one long span would score better than a
    list of right ones.
    """
    votes = evidence.votes
    start, end = votes.start[votes.counted], votes.end[votes.counted]
    met = np.searchsorted(start, votes.end) - np.searchsorted(end, votes.start, "right")
    return (met > 1) & (2 * votes.drawers < votes.voters)


def _must_keep(evidence: Evidence, gain: Array, allowed: Array) -> Array:
    """Whatever the model says, a unanimous span stays, and an item that most people answered keeps its best."""
    marks, votes, _ = evidence
    best = np.full(len(marks.ids), gain.min(initial=0))
    np.maximum.at(best, votes.item[allowed], gain[allowed])
    answered = 2 * marks.per_item(marks.span_counts > 0) > marks.raters
    return (votes.drawers == votes.voters) | (answered[votes.item] & (gain == best[votes.item]))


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
