"""Chance-corrected agreement, and what is measured of each item. None of it depends on the threshold.

Every unit of a context is a subject, rated B (begins a span), I (inside) or O.
"""

import numpy as np

from .annotation_pairs import AnnotationPairs
from .arrays import Array, ratio, sums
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


def tag_counts(marks: Marks, tags: str = "bio") -> Array:
    """For each annotation, how many subjects it rates B, I and O."""
    line, count = marks.subjects, len(marks.item)
    inside = sums(line.owner, line.length, count)
    begun = np.bincount(line.owner, minlength=count) * (tags == "bio")
    return np.stack([begun, inside - begun, line.size[marks.item] - inside], axis=1)


def fleiss(alike: Array, pairs: Array, counts: Array) -> Array:
    """Fleiss' kappa from totals: of `pairs` pairs of ratings `alike` agree, and each tag was given `counts` times.

    kappa = (P - Pe) / (1 - Pe), where P is the share of pairs of annotators who give a subject the same tag and Pe is
    the sum of the tags' squared shares (Fleiss 1971). If two mark `ab` in `abcd` and a third marks `abc`, then
    P = 5/6, Pe = (3² + 4² + 5²) / 12² and kappa = 35/47. It equals statsmodels' `fleiss_kappa` of the whole table.

    With whole numbers there is one rounding, in the last division, so a kappa of 1/2 comes out as 0.5.
    """
    total, chance = counts.sum(-1) ** 2, (counts**2).sum(-1)
    return ratio(alike * total - pairs * chance, pairs * (total - chance))


def krippendorff(coinciding: Array, counts: Array) -> Array:
    """Krippendorff's nominal alpha = 1 - (n - 1)(n - Σ o_cc) / (n² - Σ n_c²) (Krippendorff 2011).

    `coinciding` is Σ o_cc, the trace of the coincidence matrix, and `counts` are its margins n_c.
    For the example under `fleiss`, n = 12 and Σ o_cc = 10, so alpha = 36/47.
    """
    total = counts.sum(-1)
    return 1 - ratio((total - 1) * (total - coinciding), total**2 - (counts**2).sum(-1))


def cohen(alike: Array, counts: Array, other_counts: Array) -> Array:
    """Cohen's kappa = (P - Pe) / (1 - Pe) of two people, with Pe = Σ p_c q_c from each one's own shares (Cohen 1960).

    For `ab` against `abc` in `abcd`, P = 3/4 and Pe = 5/16, so kappa = 7/11.
    """
    subjects, chance = counts.sum(-1), (counts * other_counts).sum(-1)
    return ratio(alike * subjects - chance, subjects**2 - chance)
