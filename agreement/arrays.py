"""NumPy idioms for rows that come in groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def sums(group: Array, values: Array, groups: int) -> Array:
    """The total of the values in each group."""
    return np.bincount(group, values, groups).astype(float, copy=False)


def ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every (row, value) with `starts[row] <= value < stops[row]`, in order."""
    counts = stops - starts
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.arange(len(row)) + (stops - np.cumsum(counts))[row]


def ratio(top: Array, bottom: Array) -> Array:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, np.divide(top, bottom), np.nan)


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def figure(value: Any, digits: int = 12) -> float | None:
    """A number for JSON: None for NaN, and rounded so that every machine gives the same."""
    return None if np.isnan(value) else round(float(value), digits) + 0.0


def listed(column: Array) -> list[Any]:
    """The column as a list, with None for NaN."""
    return (np.where(np.isnan(column), np.array(None), column) if column.dtype == float else column).tolist()
