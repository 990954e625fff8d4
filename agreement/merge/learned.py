"""The learned merge: the candidates that a further careful annotator would agree with most.

It seeks the best expected span F1, plus half the character F1, against such a person. For an F1 of F, a
candidate pays its way when its probability exceeds F/2, so a noisy crowd gets a lower bar by itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array
from .features import Poll
from .further_annotator import Forecast

_CHARACTERS_WEIGHT = 0.5


class Bars(NamedTuple):
    """The F1s that the merge expects over all items, which a candidate must not lower."""

    exact: float
    characters: float
    character_worth: float
    """Of one character, in spans."""


def settle_bars(sample: Sequence[tuple[Poll, Forecast]]) -> Bars:
    """Each F1 is 2·hits / (ours + theirs), and a few rounds of choosing settle it (Dinkelbach's method)."""
    bars = _bars(sample, [poll.votes.counted for poll, _ in sample])
    for _ in range(3):
        bars = _bars(sample, [choose(*batch, bars) for batch in sample])
    return bars


def _bars(sample: Sequence[tuple[Poll, Forecast]], choices: Sequence[Array]) -> Bars:
    hits, both = np.zeros(2), np.zeros(2)
    for ((marks, votes, _), forecast), chosen in zip(sample, choices, strict=True):
        line, length = marks.characters, (votes.end - votes.start)[chosen]
        share = 1 / marks.raters[marks.item[line.owner]]
        hits += forecast.drawn[chosen].sum(), forecast.covered[chosen] @ length
        both += len(chosen) + share.sum(), length.sum() + share @ line.length
    exact, characters = 2 * hits / both
    return Bars(exact, characters, _CHARACTERS_WEIGHT * both[0] / both[1])


def choose(poll: Poll, forecast: Forecast, bars: Bars) -> Array:
    """The chosen candidates, in order."""
    votes = poll.votes
    # The fewer the annotators, the likelier that a span which one of them drew is one that the rest missed.
    leniency = 1 - 1 / np.maximum(votes.voters, 2) ** 2
    gain = 2 * forecast.drawn - leniency * bars.exact
    gain += bars.character_worth * (votes.end - votes.start) * (2 * forecast.covered - leniency * bars.characters)
    # In whole numbers, so that the last bits of a sum never break a tie.
    gain = np.rint(gain * 1e5).astype(int)
    allowed = ~_joining(poll)
    gain = np.where(_owed(poll, gain, allowed), np.maximum(gain, 1), gain)
    return best_disjoint(votes.start, votes.end, gain * allowed)


def _joining(poll: Poll) -> Array:
    """Whether a candidate joins spans that most people keep apart.

    Where exact agreement is rare, each span is a likely miss, so that one long span would score better than a
    list of right ones.
    """
    votes = poll.votes
    start, end = votes.start[votes.counted], votes.end[votes.counted]
    met = np.searchsorted(start, votes.end) - np.searchsorted(end, votes.start, "right")
    return (met > 1) & (2 * votes.drawers < votes.voters)


def _owed(poll: Poll, gain: Array, allowed: Array) -> Array:
    """Whatever the model says, a unanimous span stays, and an item that most people answered keeps its best."""
    marks, votes, _ = poll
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
        best.append(max(best[-1], best[before] + value))
    chosen, count = [], len(useful)
    while count:
        if best[count] > best[count - 1]:
            chosen.append(count - 1)
            count = clear[count - 1]
        else:
            count -= 1
    return useful[chosen[::-1]]
