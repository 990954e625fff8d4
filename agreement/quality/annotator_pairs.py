"""Agreement between each two annotators, over all the items that they share."""

from collections import defaultdict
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
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(len(keys)))
    for marks, pairs in analysis.compared("Comparing annotators"):
        here = _keys(marks, pairs.one, pairs.other, len(names))
        place = np.searchsorted(keys, here).clip(max=len(keys) - 1)
        rows = np.flatnonzero(keys[place] == here)
        for name, terms in _terms(marks, pairs, here >= 0, analysis.settings.tags).items():
            totals[name] += sums(place[rows], terms[rows], len(keys))
    figures, found = _figures(totals), []
    for row, key in enumerate(keys.tolist()):
        one, other = sorted(names[person] for person in divmod(key, len(names)))
        own = {name: figure(column[row], 10) for name, column in figures.items()}
        found.append(AnnotatorPair(one, other, int(items[row]), marked_items=int(totals["marked"][row]), **own))
    return sorted(found, key=lambda pair: (pair.one, pair.other))


def _keys(marks: Marks, one: Array, other: Array, annotators: int) -> Array:
    """A number for the two annotators of each pair of annotations; -1 for the mirrored pair or a rejected item."""
    first, second = marks.annotator[one], marks.annotator[other]
    return np.where((first < second) & ~marks.rejected[marks.item[one]], first * annotators + second, -1)


def _terms(marks: Marks, pairs: AnnotationPairs, counted: Array, tags: str) -> dict[str, Array]:
    """What each pair of annotations adds to its two annotators' totals."""
    ours, theirs, item = marks.span_counts[pairs.one], marks.span_counts[pairs.other], marks.item[pairs.one]
    marked = counted & (ours + theirs > 0)
    terms = {"alike": pairs.alike, "exact": pairs.exact, "our_spans": ours, "their_spans": theirs}
    terms |= {"our_overlap": pairs.overlap, "their_overlap": pairs.overlap[pairs.mirrored]}
    for name, values in (("marked", marked), ("identical", marked & (2 * pairs.exact == ours + theirs))):
        terms |= {name: values, f"{name}_elsewhere": sums(item, values, len(marks.ids))[item] - values}
    for tag, counts in zip("BIO", tag_counts(marks, tags).T, strict=True):
        terms |= {f"our_{tag}": counts[pairs.one], f"their_{tag}": counts[pairs.other]}
    return terms


def _figures(totals: dict[str, Array]) -> dict[str, Array]:
    sides, spans = ("our", "their"), totals["our_spans"] + totals["their_spans"]
    precision, recall = (ratio(totals[f"{side}_overlap"], totals[f"{side}_spans"]) for side in sides)
    tags = (np.stack([totals[f"{side}_{tag}"] for tag in "BIO"], axis=1) for side in sides)
    return {
        "cohen_kappa": cohen(totals["alike"], *tags),
        "exact_f1": 200 * ratio(totals["exact"], spans),
        "overlap_f1": np.where(spans > 0, 200 * np.nan_to_num(ratio(precision * recall, precision + recall)), np.nan),
        "identical": ratio(totals["identical"], totals["marked"]),
        "identical_elsewhere": ratio(totals["identical_elsewhere"], totals["marked_elsewhere"]),
    }
