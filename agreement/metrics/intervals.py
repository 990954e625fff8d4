"""Bootstrap intervals for statistics that follow from sums over items."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np

from .arrays import Array, figure

Interval = list[float] | None
"""The lower and upper end of a 95% interval."""

_RESAMPLES = 1000
_MOST_BLOCKS = 2000


def intervals(terms: Array, statistics: Callable[[Array], Mapping[str, Array]], digits: int = 4) -> dict[str, Interval]:
    """The central 95% of each statistic over seeded resamples of whole items; None with fewer than two items.

    `terms` has a column for each item. `statistics` takes the sums of its rows, each an array over resamples.
    Many items are first dealt at random into blocks, for speed.
    """
    from scipy.stats import DegenerateDataWarning, bootstrap

    names, items = list(statistics(terms.sum(axis=1))), terms.shape[1]
    if items < 2:
        return dict.fromkeys(names)
    random, blocks = np.random.default_rng(0), min(items, _MOST_BLOCKS)
    block = random.permutation(items) % blocks
    dealt = [np.bincount(block, row, blocks) for row in terms]

    def resampled(drawn: Array, axis: int) -> Array:
        return np.stack(list(statistics(np.stack([row[drawn].sum(axis) for row in dealt])).values()))

    with warnings.catch_warnings():
        # A statistic may be undefined in a resample, such as one of unanswerable items alone.
        warnings.simplefilter("ignore", DegenerateDataWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        options = {"n_resamples": _RESAMPLES, "batch": 100, "method": "percentile", "random_state": random}
        values = bootstrap([np.arange(blocks)], resampled, **options).bootstrap_distribution
        ends = np.nanpercentile(values, [2.5, 97.5], axis=-1).T
    return {
        name: None if np.isnan(pair).any() else [figure(end, digits) or 0.0 for end in pair]
        for name, pair in zip(names, ends, strict=True)
    }
