"""How far an item's merged answer can be trusted."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sums
from .features import Poll
from .further_annotator import Forecast


class Trust(NamedTuple):
    """For each item."""

    trust: Array
    """The expected exact span F1 of the merge against a further careful annotator, from 0 to 1."""
    character_trust: Array
    """Its expected character F1."""


def assess_trust(poll: Poll, forecast: Forecast, chosen: Array) -> Trust:
    """trust = 2 Σ p / (merged spans + the further annotator's spans), where p is the chance that they draw a merged
    span. Two spans with p = 0.6, where they would draw three, give 2.4 / 5 = 0.48.

    It is a share of the spans and not the chance that all are right, so many spans cost nothing. An answer
    without spans scores no hit and gets 0, or the items with least to find would be the most trusted.
    """
    marks, votes, _ = poll
    count = len(marks.ids)
    ours = np.bincount(votes.item[chosen], minlength=count)
    theirs = forecast.spans
    hits = np.minimum(sums(votes.item[chosen], forecast.drawn[chosen], count), theirs)
    trust = 2 * hits / np.maximum(ours + theirs, 1) * ~marks.rejected

    line, length = marks.characters, (votes.end - votes.start)[chosen]
    marked = sums(marks.item[line.owner], line.length, count) / np.maximum(marks.raters, 1)
    shared = np.minimum(sums(votes.item[chosen], forecast.covered[chosen] * length, count), marked)
    character_trust = 2 * shared / np.maximum(sums(votes.item[chosen], length, count) + marked, 1)
    return Trust(trust.round(3), character_trust.round(3))
