"""How far a figure could move with another sample. Every interval here is a 95% one, unless it says otherwise."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
Z = 1.959964
"""The normal quantile of a 95% interval."""

_MOST_TO_RESAMPLE = 5000
_BLOCKS = 1000

Score = Callable[[np.ndarray], np.ndarray]
"""From the sum of some rows of counts to one figure, or to an array of them."""


class Estimate(NamedTuple):
    """A figure with its interval."""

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
    precision, recall = ratio_or_zero(sums[..., 0], sums[..., 1]), ratio_or_zero(sums[..., 2], sums[..., 3])
    return 100 * ratio_or_zero(2 * precision * recall, precision + recall)


def ratio_or_zero(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def pooled(counts: np.ndarray, groups: Iterable[Hashable]) -> np.ndarray:
    """A row for each group. Questions on one passage rise and fall together, so they are drawn together."""
    numbers: dict[Hashable, int] = {}
    rows = [numbers.setdefault(group, len(numbers)) for group in groups]
    sums = np.zeros((len(numbers), *counts.shape[1:]))
    np.add.at(sums, rows, counts)
    return sums


def estimate(counts: np.ndarray, score: Score = f1) -> Estimate:
    return Estimate(float(score(counts.sum(0))), *bounds(counts, score).tolist())


def bounds(counts: np.ndarray, score: Score, resamples: int = RESAMPLES, *, vectorized: bool = False) -> np.ndarray:
    """[low and high, ...]: the seeded percentile bootstrap of `score` over the rows of `counts`.

    A `vectorized` score takes all resamples at once, along a first axis. Resamples in which a figure is NaN are left
    out. Over 5,000 rows a figure is as good as normal, and `jackknife_bounds` gives the same ends far sooner.
    """
    if not 2 <= len(counts) <= _MOST_TO_RESAMPLE:
        return jackknife_bounds(counts, score, vectorized=vectorized)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of a figure that is constant, or NaN throughout.
        return np.nanpercentile(_scored(_resampled_sums(counts, resamples), score, vectorized), [2.5, 97.5], axis=0)


def jackknife_bounds(counts: np.ndarray, score: Score, *, vectorized: bool = False) -> np.ndarray:
    """As `bounds`, for a few hundred rows or more: the normal interval, with each of some random blocks left out."""
    total, size = counts.sum(0), min(len(counts), _BLOCKS)
    value = _scored(total[None], score, vectorized)[0]
    if size < 2:
        return np.stack([value, value])
    block = np.random.default_rng(0).permutation(len(counts)) % size
    blocks = np.stack([np.bincount(block, column) for column in counts.reshape(len(counts), -1).T], axis=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        error = np.nanstd(_scored(total - blocks.reshape(-1, *total.shape), score, vectorized), axis=0)
    return value + np.multiply.outer([-Z, Z], error * np.sqrt(size - 1))


def _scored(sums: np.ndarray, score: Score, vectorized: bool) -> np.ndarray:
    return score(sums) if vectorized else np.array([score(one) for one in sums])


def _resampled_sums(counts: np.ndarray, resamples: int) -> np.ndarray:
    """[resample, ...]: the sum of the rows of `counts`, drawn with replacement."""
    size, chance = len(counts), np.random.RandomState(0)  # Its draws are the same in every version of NumPy.
    flat = counts.reshape(size, -1).astype(float)
    sums = [np.bincount(chance.randint(size, size=size), minlength=size) @ flat for _ in range(resamples)]
    return np.reshape(sums, (resamples, *counts.shape[1:]))


def wilson(share: np.ndarray, trials: np.ndarray, z: np.ndarray | float = Z) -> np.ndarray:
    """[low and high, ...]: Wilson's score interval of a share from 0 to 1. `trials` may be an effective number.

    Unlike a bootstrap, it keeps its width where a small sample is all right or all wrong.
    """
    pull = z * z / trials
    reach = np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (np.stack([share - reach, share + reach]) + pull / 2).clip(0, 1 + pull) / (1 + pull)
