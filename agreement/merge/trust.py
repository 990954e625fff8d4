"""How far an item's merged answer can be trusted."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sums
from .features import Evidence
from .further_annotator import Prediction

_USUAL_LIKENESS = 0.55
_AGREEMENT_WEIGHT = 0.75
"""How much agreement on the whole item adds to the logit of a span being drawn again. The merge itself does not use
it, or it would keep spans that one person drew in items that are otherwise agreed."""


class Trust(NamedTuple):
    """For each item."""

    trust: Array
    """The expected exact span F1 of the merge against a further careful annotator, from 0 to 1."""
    character_trust: Array
    """Its expected character F1."""
    merged_spans: Array


def assess_trust(evidence: Evidence, prediction: Prediction, chosen: Array) -> Trust:
    """trust = 2 Σ p / (merged spans + the further annotator's spans), where p is the chance that they draw a merged
    span, raised where people agree on the whole item. Two spans with p = 0.6, where they would draw three,
    give 2.4 / 5 = 0.48.

    It is a share of the spans and not the chance that all are right, so many spans cost nothing. An answer
    without spans scores no hit and gets 0, or the items with least to find would be the most trusted.
    """
    marks, votes, _ = evidence
    count = len(marks.ids)
    ours = np.bincount(votes.item[chosen], minlength=count)
    theirs = prediction.spans
    odds = prediction.drawn[chosen] * np.exp(_AGREEMENT_WEIGHT * _item_agreement(evidence))[votes.item[chosen]]
    hits = np.minimum(sums(votes.item[chosen], odds / (odds + 1 - prediction.drawn[chosen]), count), theirs)
    trust = 2 * hits / np.maximum(ours + theirs, 1) * ~marks.rejected

    line, length = marks.characters, (votes.end - votes.start)[chosen]
    marked = sums(marks.item[line.owner], line.length, count) / np.maximum(marks.raters, 1)
    shared = np.minimum(sums(votes.item[chosen], prediction.covered[chosen] * length, count), marked)
    character_trust = 2 * shared / np.maximum(sums(votes.item[chosen], length, count) + marked, 1)
    return Trust(trust.round(3), character_trust.round(3), ours)


def _item_agreement(evidence: Evidence) -> Array:
    """For each item, how much nearer than usual its annotators come to each other's spans; 0 with one annotator."""
    marks, votes, _ = evidence
    totals = (votes.total(votes.likeness), votes.voters)
    near, compared = (sums(votes.item, votes.drawers * (total - 1), len(marks.ids)) for total in totals)
    return (near - _USUAL_LIKENESS * compared) / (compared + 2 * np.maximum(marks.raters - 1, 1))
