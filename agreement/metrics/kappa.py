"""Chance-corrected agreement. Every unit of a context is a subject, rated B (begins a span), I (inside) or O."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .arrays import Array, ratio, sums
from .marks import Marks

_SUBJECTS_AT_ONCE = 30_000


def item_kappas(marks: Marks, tags: str = "bio") -> Array:
    """Each item's Fleiss' kappa, from statsmodels; NaN with one annotator, no span or a rejected context.

    kappa = (P - Pe) / (1 - Pe), where P is the share of pairs of annotators who give a subject the same tag
    and Pe is the sum of the tags' squared shares (Fleiss 1971). If two mark `ab` in `abcd` and a third
    marks `abc`, then P = 5/6, Pe = (3² + 4² + 5²) / 12² and kappa = 35/47.
    """
    from statsmodels.stats.inter_rater import fleiss_kappa

    marked = marks.per_item(marks.span_counts) > 0
    measurable = (marked & (marks.raters > 1) & ~marks.rejected).tolist()
    with np.errstate(invalid="ignore"):
        tables = count_tables(marks, tags)
        kappas = [fleiss_kappa(table) if wanted else np.nan for table, wanted in zip(tables, measurable, strict=True)]
    # 0/0: everyone gave every subject the same tag, and it was not O. That is full agreement.
    return np.where(measurable, np.nan_to_num(kappas, nan=1.0), np.nan)


def count_tables(marks: Marks, tags: str = "bio") -> Iterator[Array]:
    """For each item, how many annotators gave each subject (row) each tag (column)."""
    line = marks.subjects
    sorted_ends = np.sort(line.end)
    cuts = np.searchsorted(line.edges[:-1], np.arange(0, line.edges[-1] + 1, _SUBJECTS_AT_ONCE))
    for first, last in pairwise(np.unique(np.r_[cuts, len(marks.ids)])):
        edges = line.edges[first : last + 1] - line.edges[first]
        window = line.edges[[first, last]]
        starts = line.start[slice(*np.searchsorted(line.start, window))] - window[0]
        ends = sorted_ends[slice(*np.searchsorted(sorted_ends, window, "right"))] - window[0]
        begun = np.bincount(starts, minlength=edges[-1])
        inside = np.cumsum(begun - np.bincount(ends, minlength=edges[-1] + 1)[:-1])
        outside = np.repeat(marks.raters[first:last], line.size[first:last]) - inside
        # Stored tag by tag, which makes the sums that statsmodels takes several times as fast.
        table = np.array([begun, inside - begun, outside] if tags == "bio" else [inside, outside], float).T
        for start, end in pairwise(edges.tolist()):
            yield table[start:end]


def tag_counts(marks: Marks, tags: str = "bio") -> Array:
    """For each annotation, how many subjects it rates B, I and O."""
    line, count = marks.subjects, len(marks.item)
    inside = sums(line.owner, line.length, count)
    begun = np.bincount(line.owner, minlength=count) * (tags == "bio")
    return np.stack([begun, inside - begun, line.size[marks.item] - inside], axis=1)


def fleiss(alike: Array, pairs: Array, counts: Array) -> Array:
    """Fleiss' kappa from totals: of `pairs` pairs of ratings `alike` agree, and each tag was given `counts` times.

    With whole numbers there is one rounding, in the last division, so a kappa of 1/2 comes out as 0.5.
    """
    total, chance = counts.sum(-1) ** 2, (counts**2).sum(-1)
    return ratio(alike * total - pairs * chance, pairs * (total - chance))


def krippendorff(coinciding: Array, counts: Array) -> Array:
    """Krippendorff's nominal alpha = 1 - (n - 1)(n - Σ o_cc) / (n² - Σ n_c²) (Krippendorff 2011).

    `coinciding` is Σ o_cc, the trace of the coincidence matrix, and `counts` are its margins n_c.
    For the example under `item_kappas`, n = 12 and Σ o_cc = 10, so alpha = 36/47.
    """
    total = counts.sum(-1)
    return 1 - ratio((total - 1) * (total - coinciding), total**2 - (counts**2).sum(-1))


def cohen(alike: Array, counts: Array, other_counts: Array) -> Array:
    """Cohen's kappa = (P - Pe) / (1 - Pe) of two people, with Pe = Σ p_c q_c from each one's own shares (Cohen 1960).

    For `ab` against `abc` in `abcd`, P = 3/4 and Pe = 5/16, so kappa = 7/11.
    """
    subjects, chance = counts.sum(-1), (counts * other_counts).sum(-1)
    return ratio(alike * subjects - chance, subjects**2 - chance)
