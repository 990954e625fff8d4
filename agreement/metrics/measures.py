"""What is measured of each item. None of it depends on the threshold, so it is measured once."""

import numpy as np

from .annotation_pairs import AnnotationPairs
from .arrays import Array, ratio, sums
from .kappa import fleiss, tag_counts
from .marks import Marks

MEASURE = np.dtype(
    [
        ("raters", "<i4"),
        ("rejected", "?"),
        ("prefilled", "?"),  # for any of its annotators
        ("characters", "<i4"),
        ("spans", "<i4"),  # drawn by all annotators together
        ("kappa", "<f8"),
        ("next_kappa", "<f8"),  # expected with one more annotator
        ("agreeing", "<f8"),  # over the subjects, the share of pairs of annotators who agree on each
        ("tags", "<f8", 3),  # ratings of B, I and O
        ("exact", "<f8"),  # over ordered pairs of annotators, as in `AnnotationPairs`
        ("overlap", "<f8"),
        # The merge fills in the rest, which `merge.trust.Trust` describes.
        ("trust", "<f8"),
        ("character_trust", "<f4"),
        ("merged_spans", "<i4"),
    ]
)


def measure(marks: Marks, pairs: AnnotationPairs, tags: str = "bio") -> Array:
    """One `MEASURE` for each item. Kappa is NaN with one annotator, no span or a rejected context."""
    count, raters, subjects = len(marks.ids), marks.raters, marks.subjects.size
    own_tags = tag_counts(marks, tags)
    item_tags = np.stack([marks.per_item(column) for column in own_tags.T], axis=1)
    item, distinct = marks.item[pairs.one], pairs.distinct
    alike = sums(item, pairs.alike * distinct, count)

    kappas = fleiss(alike, subjects * raters * (raters - 1.0), item_tags)
    # 0/0: everyone gave every subject the same tag, and it was not O. That is full agreement.
    kappas = np.where(marks.comparable, np.nan_to_num(kappas, nan=1.0).round(12), np.nan)

    # The next annotator is imagined as each of the present ones in turn.
    with_one_more = fleiss(
        alike[marks.item] + 2 * sums(pairs.one, pairs.alike, len(marks.item)),
        (subjects * raters * (raters + 1.0))[marks.item],
        item_tags[marks.item] + own_tags,
    )

    measures = np.zeros(count, MEASURE)
    measures["raters"] = raters
    measures["rejected"] = marks.rejected
    measures["prefilled"] = marks.per_item(marks.prefilled) > 0
    measures["characters"] = marks.characters.size
    measures["spans"] = marks.per_item(marks.span_counts)
    measures["kappa"] = kappas + 0.0  # never -0.0
    measures["next_kappa"] = ratio(marks.per_item(with_one_more), raters).round(9)
    measures["agreeing"] = ratio(alike, raters * (raters - 1))
    measures["tags"] = item_tags
    measures["exact"] = sums(item, pairs.exact * distinct, count)
    measures["overlap"] = sums(item, pairs.overlap * distinct, count)
    return measures
