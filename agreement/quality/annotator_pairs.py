"""Agreement between each two annotators, over all the items that they share."""

from dataclasses import dataclass

import numpy as np

from ..analysis import Analysis
from ..metrics.arrays import Array, figure, ratio, sums
from ..metrics.kappa import cohen, tag_counts


@dataclass(frozen=True)
class AnnotatorPair:
    """Two annotators. F1 is in per cent."""

    one: str
    other: str
    items: int
    cohen_kappa: float | None
    exact_f1: float | None
    overlap_f1: float | None
    marked_items: int
    """Those on which either marked something."""
    identical: float | None
    """The share of these on which their spans are the very same."""
    identical_elsewhere: float | None
    """That share among all other pairs of people on the same items."""


def annotator_pairs(study: Analysis) -> list[AnnotatorPair]:
    """Each two who share an item that was not rejected, in order of name."""
    marks, pairs = study.marks, study.pairs
    rows = np.flatnonzero((pairs.one < pairs.other) & ~marks.rejected[marks.item[pairs.one]])
    one, other, item = pairs.one[rows], pairs.other[rows], marks.item[pairs.one[rows]]
    keys, couple = np.unique(marks.annotator[one] * len(marks.annotators) + marks.annotator[other], return_inverse=True)

    def total(values: Array) -> Array:
        return sums(couple, values, len(keys))

    def among_the_rest(values: Array) -> Array:
        return total(sums(item, values, len(marks.ids))[item] - values)

    tags = tag_counts(marks, study.settings.tags)
    ours, theirs = (np.stack([total(column) for column in tags[side].T], axis=1) for side in (one, other))
    spans, exact = marks.span_counts[one] + marks.span_counts[other], pairs.exact[rows]
    precision = ratio(total(pairs.overlap[rows]), total(marks.span_counts[one]))
    recall = ratio(total(pairs.overlap[pairs.origin[other] + one]), total(marks.span_counts[other]))
    marked = spans > 0
    identical = marked & (2 * exact == spans)
    columns = zip(
        cohen(total(pairs.alike[rows]), ours, theirs),
        200 * ratio(total(exact), total(spans)),
        np.where(total(spans) > 0, 200 * np.nan_to_num(ratio(precision * recall, precision + recall)), np.nan),
        ratio(total(identical), total(marked)),
        ratio(among_the_rest(identical), among_the_rest(marked)),
        strict=True,
    )
    found = []
    for key, items, marked_items, values in zip(keys, np.bincount(couple), total(marked), columns, strict=True):
        first, second = sorted(marks.annotators[person] for person in divmod(key, len(marks.annotators)))
        kappa, exact_f1, overlap_f1, alike, elsewhere = (figure(value, 10) for value in values)
        found.append(
            AnnotatorPair(first, second, int(items), kappa, exact_f1, overlap_f1, int(marked_items), alike, elsewhere)
        )
    return sorted(found, key=lambda couple: (couple.one, couple.other))
