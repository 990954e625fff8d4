"""Estimating the quality of a release from a random sample that a reviewer has checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import ceil, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.intervals import Estimate, Z
from ..core.records import Span, final_offsets
from .arrays import Array
from .gold import exact_counts

Met = Literal["yes", "no", "unsure"]

_METHOD = (
    "A simple random sample was scored as it was drawn, before any correction. The 95% intervals are Clopper and "
    "Pearson's, at the effective sample size (Korn and Graubard 1998)."
)


class Audited(NamedTuple):
    """One example of the sample."""

    drawn: Sequence[Span]
    """Its spans when it was drawn."""
    right: Sequence[Span]
    """The reviewer's spans."""
    group: str
    """The group of splits that it belongs to: `train` or `held_out`."""
    origin: str


@dataclass(frozen=True)
class AuditFigures:
    """The quality of one part of the release, in per cent."""

    items: int
    """How many examples were audited, out `of` how many."""
    of: int
    wholly_right: Estimate
    exact_f1: Estimate
    """Micro-averaged over all spans."""
    met: Met | None
    """Whether the interval of the exact F1 lies above the stated quality, or below it."""


@dataclass(frozen=True)
class AuditEstimate:
    overall: AuditFigures | None
    """None while nothing is audited."""
    groups: dict[str, AuditFigures]
    """The figures for each group of splits that occurs in the sample."""
    origins: dict[str, dict[str, AuditFigures]]
    """The figures for each origin within each group."""
    quality: float | None = None
    """The stated exact F1, from 0 to 1."""

    @property
    def met(self) -> Met | None:
        return None if self.quality is None else self.overall.met if self.overall else "unsure"

    @property
    def more_items(self) -> int | None:
        """About how many more examples are needed, if the sample cannot tell whether the quality is met."""
        if not self.overall or self.quality is None or self.met != "unsure":
            return None
        (value, low, high), items, of = self.overall.exact_f1, self.overall.items, self.overall.of
        gap, margin = abs(value - 100 * self.quality), value - low if value >= 100 * self.quality else high - value
        # The square of a margin of error is in proportion to 1/n - 1/N.
        wanted = 1 / ((1 / items - 1 / of) * (gap / max(margin, 1e-9)) ** 2 + 1 / of)
        return min(max(ceil(wanted), items + 1), of) - items

    def as_json(self) -> dict[str, Any]:
        def named(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
            return {name: value._asdict() if isinstance(value, Estimate) else value for name, value in fields}

        return asdict(self, dict_factory=named) | {"met": self.met, "more_items": self.more_items, "method": _METHOD}


def estimate_audit(
    audited: Iterable[Audited], population: Mapping[tuple[str, str], int], quality: float | None = None
) -> AuditEstimate:
    """Estimates from a simple random sample. `population` counts the release's examples by group and origin."""
    sample = [
        (one.group, one.origin, exact_counts(final_offsets(one.drawn), final_offsets(one.right))) for one in audited
    ]

    def figures(*key: str) -> AuditFigures:
        hits, both = np.array([row[2] for row in sample if row[: len(key)] == key]).T
        size = max(sum(count for among, count in population.items() if among[: len(key)] == key), len(hits))
        wholly_right = _ratio(hits == both, np.ones(len(both)), size)
        exact_f1 = _ratio(hits, both, size) if both.any() else wholly_right
        met = None
        if quality is not None:
            wanted = round(100 * quality, 6)
            met = "yes" if exact_f1.low >= wanted else "no" if exact_f1.high < wanted else "unsure"
        return AuditFigures(len(hits), size, wholly_right, exact_f1, met)

    origins: dict[str, dict[str, AuditFigures]] = {}
    for group, origin in sorted({row[:2] for row in sample}):
        origins.setdefault(group, {})[origin] = figures(group, origin)
    return AuditEstimate(figures() if sample else None, {group: figures(group) for group in origins}, origins, quality)


def _ratio(hits: Array, sizes: Array, population: int) -> Estimate:
    """Σ hits / Σ sizes over the whole release (a ratio estimator; Cochran 1977, chapter 6).

    Its variance gives an effective sample size, and the interval is the exact binomial one for that size (Korn and
    Graubard 1998). A bootstrap would claim certainty where a small sample is all right.
    """
    from statsmodels.stats.proportion import proportion_confint

    share, items = hits.sum() / sizes.sum(), len(hits)
    low = high = share
    if items < population:
        # 0.5 is added to both sums of squares, so that a sample without errors has a design effect of 1.
        squares = (((hits - share * sizes) / sizes.mean()) ** 2).sum()
        design_effect = (squares + 0.5) / (items * share * (1 - share) + 0.5)
        effective_size = items / design_effect / (1 - items / population)
        low, high = proportion_confint(share * effective_size, effective_size, method="beta")
    return Estimate(*(100 * np.array([share, low, high], float)).round(2).tolist())


def items_for_precision(points: float, population: int | None = None, expected: float = 0.5) -> int:
    """The sample size for a margin of error of so many `points`, if the share of right examples is `expected`.

    A share of a half is the worst case, and the exact F1 is usually more precise than the share.
    """
    from statsmodels.stats.proportion import samplesize_confint_proportion

    # The second term is the continuity correction, since the exact interval is a little wider than the normal one.
    items = samplesize_confint_proportion(expected, points / 100) + 100 / points
    return ceil(items / (1 + items / population) if population else items)


def precision_of(items: int, population: int | None = None, expected: float = 0.5) -> float:
    """The margin of error, in points, of a sample of this size. It is the inverse of `items_for_precision`."""
    unsampled = max(1 - items / population, 0) / max(items, 1) if population else 1 / max(items, 1)
    return min(100 * (Z * sqrt(expected * (1 - expected) * unsampled) + unsampled / 2), 50.0)
