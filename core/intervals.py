"""Confidence intervals: the bootstrap, the jackknife and Wilson's. All are at 95%, unless they say otherwise."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np

Z = 1.959964
"""The normal quantile of a 95% interval."""

_MOST_TO_RESAMPLE = 5000
_BLOCKS = 1000

Statistic = Callable[[np.ndarray], np.ndarray]
"""A function from the sum of some rows of counts to one figure, or to an array of figures."""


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
    """F1 in per cent, from four counts along the last axis: right, predicted, found and gold."""
    precision, recall = ratio_or_zero(sums[..., 0], sums[..., 1]), ratio_or_zero(sums[..., 2], sums[..., 3])
    return 100 * ratio_or_zero(2 * precision * recall, precision + recall)


def ratio_or_zero(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def pooled(counts: np.ndarray, groups: Iterable[Hashable]) -> np.ndarray:
    """The counts summed by group, for a cluster bootstrap. Questions on one passage, say, are not independent."""
    numbers: dict[Hashable, int] = {}
    rows = [numbers.setdefault(group, len(numbers)) for group in groups]
    sums = np.zeros((len(numbers), *counts.shape[1:]))
    np.add.at(sums, rows, counts)
    return sums


def estimate(counts: np.ndarray, score: Statistic = f1) -> Estimate:
    return Estimate(float(score(counts.sum(0))), *bounds(counts, score).tolist())


def bounds(counts: np.ndarray, score: Statistic, resamples: int = 1000, *, vectorized: bool = False) -> np.ndarray:
    """The seeded percentile bootstrap interval of `score` over the rows of `counts` (Efron 1979), as [low, high].

    A `vectorized` score takes all resamples at once, along a first axis. Resamples in which a figure is NaN are left
    out. Above 5,000 rows a figure is nearly normal, and a jackknife of random blocks gives the same far sooner.
    SciPy's `bootstrap` takes longer to import than this takes to run, and every gate and release runs it.
    """
    scores = score if vectorized else lambda sums: np.array([score(one) for one in sums])
    size, shape = len(counts), counts.shape[1:]
    if size < 2:
        return np.concatenate([scores(counts.sum(0)[None])] * 2)
    flat = counts.reshape(size, -1).astype(float, copy=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Of a figure that is constant, or NaN throughout.
        if size > _MOST_TO_RESAMPLE:
            block = np.random.default_rng(0).permutation(size) % _BLOCKS
            blocks = np.stack([np.bincount(block, column) for column in flat.T], axis=1)
            value, error = jackknife(blocks.reshape(-1, *shape), scores)
            return value + np.multiply.outer([-Z, Z], error)
        chance = np.random.RandomState(0)  # Its draws are the same in every version of NumPy.
        sums = [np.bincount(chance.randint(size, size=size), minlength=size) @ flat for _ in range(resamples)]
        return np.nanpercentile(scores(np.reshape(sums, (resamples, *shape))), [2.5, 97.5], axis=0)


def jackknife(counts: np.ndarray, scores: Statistic) -> tuple[np.ndarray, np.ndarray]:
    """A vectorized score of all the rows of `counts`, and its standard error (Tukey 1958).

    With each of the n rows left out in turn, that error is √(n - 1) times the standard deviation of the scores.
    """
    total = counts.sum(0)
    return scores(total[None])[0], np.nanstd(scores(total - counts), axis=0) * np.sqrt(len(counts) - 1)


def wilson(share: np.ndarray, trials: np.ndarray, z: np.ndarray | float = Z) -> np.ndarray:
    """Wilson's score interval of a share from 0 to 1, as [low, high]. `trials` may be an effective sample size.

    Unlike a bootstrap, it keeps its width where a small sample is all right or all wrong.
    """
    pull = z * z / trials
    margin = np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (np.stack([share - margin, share + margin]) + pull / 2).clip(0, 1 + pull) / (1 + pull)
