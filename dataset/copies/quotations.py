"""Finding which passages contain another passage whole, or a sentence in which an example has its answer.

Such a passage or sentence is called a quotation. All are searched for at once (Rabin-Karp), each by the hash of its
first letters, its length and its hash. Case, width, script, spaces and punctuation do not count.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.executor import weighed_batches
from ...core.records import Example
from ..arrays import FIRST_IDEOGRAPH, HASH_FACTOR, Flags, Hashes, Indices
from .near_copies import fold

SHORTEST = 24
"""The fewest letters of a quotation, where a Chinese, Japanese or Korean character counts as two."""
QUOTATION = np.dtype([("opening", "<u8"), ("length", "<u4"), ("hash", "<u8"), ("is_passage", "?")])

_OPENING = SHORTEST // 2
_CHARACTERS_AT_ONCE = 50_000
_CANDIDATES_AT_ONCE = 1_000_000
_SENTENCE_END = re.compile(r"[。！？!?\n.](?:(?<!\.)|\s)")  # One set of signs in front lets `re` skip the rest.
_LIST_NUMBER = re.compile(r"\W{0,4}\d{1,2}[.)、．）](?!\d)")


@dataclass(frozen=True)
class Quotations:
    """Two tables, a column in each array: who owns each of `count` distinct quotations, and who contains it."""

    count: int
    owner: Indices
    owned: Indices
    is_passage: Flags
    """The first table: example `owner` has quotation `owned` as its passage, or as a sentence with an answer."""
    holder: Indices
    held: Indices
    """The second table: passage `holder` contains quotation `held`."""


def quotations_of(examples: Sequence[Example]) -> list[bytes]:
    """For each example, its passage and the sentences that hold its spans, packed as `QUOTATION`."""
    batches = weighed_batches(examples, lambda example: len(example.context) + 50, _CHARACTERS_AT_ONCE)
    return [packed for batch in batches for packed in _packed(batch)]


def _packed(examples: list[Example]) -> list[bytes]:
    letters = _RollingHashes([example.context for example in examples])
    ranges = [
        (number, start, end, place == 0)
        for number, example in enumerate(examples)
        for place, (start, end) in enumerate([(0, len(example.context)), *_answer_sentences(example)])
    ]
    numbers, starts, ends, is_passage = np.array(ranges).T
    starts, ends = (letters.before(letters.offsets[numbers] + places) for places in (starts, ends))
    ideographs = np.flatnonzero(letters.codes >= FIRST_IDEOGRAPH)
    is_long = ends - starts + np.searchsorted(ideographs, ends) - np.searchsorted(ideographs, starts) >= SHORTEST
    starts, ends = starts[is_long], ends[is_long]
    found = np.empty(len(starts), QUOTATION)
    found["opening"], found["hash"] = letters.hash(starts, starts + _OPENING), letters.hash(starts, ends)
    found["length"], found["is_passage"] = ends - starts, is_passage[is_long]
    edges, packed = np.searchsorted(numbers[is_long], np.arange(len(examples) + 1)) * found.itemsize, found.tobytes()
    return [packed[start:end] for start, end in pairwise(edges.tolist())]


def _answer_sentences(example: Example) -> Iterator[tuple[int, int]]:
    context = example.context
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(context)), len(context)]
    touched = {
        number
        for span in example.spans
        for number in range(bisect_right(edges, span.start), bisect_right(edges, span.end - 1) + 1)
    }
    for number in sorted(touched):
        start, end = edges[number - 1], edges[number]
        yield start, end
        if marker := _LIST_NUMBER.match(context, start, end):  # Another list may have it under another number.
            yield marker.end(), end


def find_quotations(quotations: NDArray[Any], owners: Indices, passages: Iterable[tuple[int, str]]) -> Quotations:
    """Search the numbered passages for packed quotations. `owners` has the example that each is taken from."""
    hashes, first, owned = np.unique(quotations["hash"], return_index=True, return_inverse=True)
    finder = _Finder(quotations["opening"][first], quotations["length"][first], hashes)
    batches = weighed_batches(passages, lambda passage: len(passage[1]) + 50, _CHARACTERS_AT_ONCE)
    found = [np.empty((2, 0), np.int32), *(map(finder.find, batches) if len(hashes) else ())]
    holder, held = np.concatenate(found, axis=1)
    return Quotations(len(hashes), owners, owned, quotations["is_passage"].copy(), holder, held)


def quotations_in(examples: Sequence[Example], passages: Iterable[tuple[int, str]]) -> Quotations:
    """Search the numbered passages for these examples' quotations."""
    packed = quotations_of(examples)
    owners = np.repeat(np.arange(len(packed)), [len(own) // QUOTATION.itemsize for own in packed])
    return find_quotations(np.frombuffer(b"".join(packed), QUOTATION), owners, passages)


class _Finder:
    def __init__(self, openings: Hashes, lengths: NDArray[np.uint32], hashes: Hashes) -> None:
        # Quotations with the same first letters are tried once for each length, which keeps the work linear.
        order = np.lexsort((lengths, openings))
        openings, lengths = openings[order], lengths[order]
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = (openings[1:] != openings[:-1]) | (lengths[1:] != lengths[:-1])
        self._openings, self._lengths, self._hashes = openings[is_new], lengths[is_new], hashes
        # A one-hash Bloom filter rejects nearly every position before the binary search.
        bits = min(len(order).bit_length() + 4, 25)
        self._shift, self._may_open = np.uint64(64 - bits), np.zeros(1 << bits, np.bool_)
        self._may_open[self._openings >> self._shift] = True

    def find(self, passages: list[tuple[int, str]]) -> NDArray[np.int32]:
        """An array of shape (2, matches): the numbers of the passages, and of the quotations that they contain."""
        letters = _RollingHashes([text for _, text in passages])
        edges, count = letters.before(letters.offsets), max(len(letters.codes) + 1 - _OPENING, 0)
        openings = letters.hash(slice(0, count), slice(_OPENING, _OPENING + count))
        places = np.flatnonzero(self._may_open[openings >> self._shift])
        places = places[np.argsort(openings[places])]  # Searches in order stay in the processor's cache.
        low, high = (np.searchsorted(self._openings, openings[places], side) for side in ("left", "right"))
        pairs = []
        for part in np.array_split(np.arange(len(places)), int((high - low).sum()) // _CANDIDATES_AT_ONCE + 1):
            tries = high[part] - low[part]
            starts = np.repeat(places[part], tries)
            ends = starts + self._lengths[np.repeat(high[part] - np.cumsum(tries), tries) + np.arange(len(starts))]
            passage = np.searchsorted(edges, starts, "right") - 1
            fits = ends <= edges[passage + 1]
            hashes = letters.hash(starts[fits], ends[fits])
            quotation = np.searchsorted(self._hashes, hashes) % len(self._hashes)
            pairs.append((passage[fits] * len(self._hashes) + quotation)[self._hashes[quotation] == hashes])
        passage, quotation = np.divmod(np.unique(np.concatenate(pairs)), len(self._hashes))
        return np.array([np.array([number for number, _ in passages])[passage], quotation], np.int32)


class _RollingHashes:
    """The letters and digits of some texts in one array, with prefix sums that give any substring's hash at once."""

    def __init__(self, texts: list[str]) -> None:
        folded = fold("".join(texts))
        self._places = np.flatnonzero(folded)
        self.codes = folded[self._places]
        self.offsets = np.cumsum([0, *map(len, texts)])
        """Where each text starts, in characters."""
        powers, self._inverses = _powers(len(self.codes).bit_length())
        self._sums = np.zeros(len(self.codes) + 1, np.uint64)
        np.cumsum(self.codes * powers[: len(self.codes)], out=self._sums[1:])

    def before(self, offsets: Indices) -> Indices:
        """For each offset in characters, the number of letters before it."""
        return np.searchsorted(self._places, offsets)

    def hash(self, starts: Indices | slice, ends: Indices | slice) -> Hashes:
        return (self._sums[ends] - self._sums[starts]) * self._inverses[starts]


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """The base's powers from the second on, and its inverse's from the first, modulo 2 ** 64."""
    bases = HASH_FACTOR, pow(int(HASH_FACTOR), -1, 1 << 64)
    powers, inverses = (np.cumprod(np.full(1 << bits, base, np.uint64)) for base in bases)
    return powers * HASH_FACTOR, inverses
