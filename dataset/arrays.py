"""Texts, hashes and keys as NumPy arrays, for the score and the search for copies."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]

HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by this constant spreads a number over all 64 bits (Fibonacci hashing)."""
FIRST_IDEOGRAPH = 0x2E80
"""The first code point of Han, kana and hangul, where one character says about as much as two letters."""


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def first_with_key(keys: NDArray[np.integer]) -> Indices:
    """For each row, the first row with the same key."""
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first[kind]


def rank_within_key(keys: NDArray[np.integer]) -> Indices:
    """For each row, how many earlier rows have the same key."""
    order = np.argsort(keys, stable=True)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def run_numbers(starts: Indices) -> Indices:
    """For each element, the number of its run. `starts` has each run's first element, and then the last one's end."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def run_sums(values: NDArray, starts: Indices) -> NDArray:
    """The sum of each run of whole numbers. Unlike `np.add.reduceat`, it gives 0 for an empty run."""
    totals = np.zeros(len(values) + 1, np.uint64 if values.dtype == np.uint64 else np.intp)
    np.cumsum(values, out=totals[1:])
    return np.diff(totals[starts])


class HashIndex:
    """Looks up many keys at once in an array of hashes. A one-hash Bloom filter rejects most absent keys early."""

    def __init__(self, hashes: Hashes) -> None:
        self.hashes, self._order = hashes, np.argsort(hashes)
        bits = max(len(hashes).bit_length() + 5, 16)
        self._sorted, self._shift = hashes[self._order], np.uint64(64 - bits)
        self._may_have = np.zeros(1 << bits, np.bool_)
        self._may_have[(hashes >> self._shift).view(np.intp)] = True

    def find(self, keys: Hashes) -> tuple[Indices, Indices]:
        """For the keys that are present: their indices in `keys`, in order, and their indices in `hashes`."""
        places = np.flatnonzero(self._may_have.take((keys >> self._shift).view(np.intp)))
        nearest = np.searchsorted(self._sorted, keys[places])
        found = self._sorted.take(nearest, mode="clip") == keys[places]
        return places[found], self._order[nearest[found]]
