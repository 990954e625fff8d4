"""Chance-corrected agreement. Every unit of a context is a subject, rated B (begins a span), I (inside) or O."""

import numpy as np

from .arrays import Array, ratio, sums
from .marks import Marks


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
