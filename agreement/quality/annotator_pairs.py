"""Agreement between each two annotators, over all the items that they share."""

from dataclasses import dataclass

import numpy as np

from ..analysis import Analysis
from ..metrics.annotation_pairs import AnnotationPairs
from ..metrics.arrays import Array, figure, ratio, sums
from ..metrics.kappa import cohen, tag_counts
from ..metrics.marks import Marks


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


def annotator_pairs(analysis: Analysis, least_items: int = 1) -> list[AnnotatorPair]:
    """Each two who share so many items that were not rejected, in order of name."""
    names = analysis.batches.annotators
    keys, items = np.zeros(0, int), np.zeros(0, int)
    for marks in analysis.batches:
        here = _keys(marks, *marks.annotations_of(marks.item), len(names))
        new, times = np.unique(here[here >= 0], return_counts=True)
        keys, place = np.unique(np.r_[keys, new], return_inverse=True)
        items = np.bincount(place, np.r_[items, times]).astype(int)
    keys, items = keys[items >= least_items], items[items >= least_items]
    if not len(keys):
        return []
    totals = np.zeros((len(keys), 16))
    for marks, pairs in analysis.compared("Comparing annotators"):
        here = _keys(marks, pairs.one, pairs.other, len(names))
        place = np.searchsorted(keys, here).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[place] == here)
        for total, terms in zip(totals.T, _terms(marks, pairs, here >= 0, rows, analysis.settings.tags), strict=True):
            total += sums(place[rows], terms, len(keys))

    alike, exact, ours, theirs, covered, covering, marked, identical, marked_by_rest, same_in_rest = totals[:, :10].T
    spans, precision, recall = ours + theirs, ratio(covered, ours), ratio(covering, theirs)
    columns = zip(
        cohen(alike, totals[:, 10:13], totals[:, 13:]),
        200 * ratio(exact, spans),
        np.where(spans > 0, 200 * np.nan_to_num(ratio(precision * recall, precision + recall)), np.nan),
        ratio(identical, marked),
        ratio(same_in_rest, marked_by_rest),
        strict=True,
    )
    found = []
    for key, count, marked_items, values in zip(keys, items.tolist(), marked, columns, strict=True):
        first, second = sorted(names[person] for person in divmod(key, len(names)))
        kappa, exact_f1, overlap_f1, same, elsewhere = (figure(value, 10) for value in values)
        found.append(
            AnnotatorPair(first, second, count, kappa, exact_f1, overlap_f1, int(marked_items), same, elsewhere)
        )
    return sorted(found, key=lambda pair: (pair.one, pair.other))


def _keys(marks: Marks, one: Array, other: Array, annotators: int) -> Array:
    """A number for the two annotators of each pair of annotations; -1 for the mirrored pair or a rejected item."""
    first, second = marks.annotator[one], marks.annotator[other]
    return np.where((first < second) & ~marks.rejected[marks.item[one]], first * annotators + second, -1)


def _terms(marks: Marks, pairs: AnnotationPairs, counted: Array, rows: Array, tags: str) -> list[Array]:
    """For each of two annotators' totals, what each pair of annotations in `rows` adds to it."""
    ours, theirs, item = marks.span_counts[pairs.one], marks.span_counts[pairs.other], marks.item[pairs.one]
    marked = counted & (ours + theirs > 0)
    identical = marked & (2 * pairs.exact == ours + theirs)
    among_the_rest = (sums(item, values, len(marks.ids))[item] - values for values in (marked, identical))
    own_tags = tag_counts(marks, tags)
    columns = (pairs.alike, pairs.exact, ours, theirs, pairs.overlap, pairs.overlap[pairs.mirrored], marked, identical)
    return [
        *(column[rows] for column in (*columns, *among_the_rest)),
        *own_tags[pairs.one[rows]].T,
        *own_tags[pairs.other[rows]].T,
    ]
