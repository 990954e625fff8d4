"""How far a score could move with another sample of test examples."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
_DRAWS_AT_ONCE = 2_000_000


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, sign: str) -> str:
        """`f"{gap:+}"` shows signs."""
        value, low, high = (f"{number:{sign}z.1f}" for number in self)
        return f"{value} ({low} to {high})"

    def figures(self, name: str) -> dict[str, float]:
        return {name + suffix: round(number, 2) for suffix, number in zip(("", "_low", "_high"), self, strict=True)}


def f1(sums: np.ndarray) -> np.ndarray:
    """In per cent, from counts along the last axis: right, predicted, found and gold."""
    precision, recall = ratio(sums[..., 0], sums[..., 1]), ratio(sums[..., 2], sums[..., 3])
    return 100 * ratio(2 * precision * recall, precision + recall)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def pooled(counts: np.ndarray, groups: Iterable[Hashable]) -> np.ndarray:
    """A row for each group. Questions on one passage rise and fall together, so they are drawn together."""
    numbers: dict[Hashable, int] = {}
    rows = [numbers.setdefault(group, len(numbers)) for group in groups]
    sums = np.zeros((len(numbers), *counts.shape[1:]))
    np.add.at(sums, rows, counts)
    return sums


def bounds(counts: np.ndarray, score: Callable[[np.ndarray], np.ndarray], resamples: int = RESAMPLES) -> np.ndarray:
    """[low and high, ...]: the percentile bootstrap of `score`, which takes the sum of the rows of `counts`."""
    from scipy.stats import bootstrap

    size = len(counts)
    if size < 2:
        return np.array([score(counts.sum(0))] * 2)
    flat = counts.reshape(size, -1)

    def of_draw(rows: np.ndarray) -> np.ndarray:
        return score((np.bincount(rows, minlength=size) @ flat).reshape(counts.shape[1:]))

    options = {"vectorized": False, "method": "percentile", "batch": _DRAWS_AT_ONCE // size + 1, "random_state": 0}
    return np.array(bootstrap((np.arange(size),), of_draw, n_resamples=resamples, **options).confidence_interval)


def estimate(counts: np.ndarray, score: Callable[[np.ndarray], np.ndarray] = f1) -> Estimate:
    return Estimate(float(score(counts.sum(0))), *bounds(counts, score).tolist())
