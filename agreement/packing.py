"""Packing an item's text and spans into a few numbers, which are all that measuring and merging need."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, pairwise
from math import nan
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from ..core.executor import batched
from ..core.records import AnnotatedItem
from ..core.store.packed_items import PackedItem, RawItem
from ..core.text import language
from ..core.words import words
from .arrays import Array

ANNOTATION = np.dtype([("spans", "<i4"), ("flagged", "?"), ("prefilled", "?"), ("seconds", "<f4"), ("made_at", "<f8")])
SPAN = np.dtype([(name, "<i4", 2) for name in ("characters", "subjects", "offsets")])
"""A span's start and end, counted in three ways: in non-space characters, in kappa's subjects, and as offsets."""
PUNCTUATION = np.dtype("<i4")

_ITEMS_AT_ONCE = 200
_LETTER, _SPACE, _PUNCTUATION = range(3)
_Ends = Sequence[Callable[[Any], int]]
_STORED_ENDS, _RECORD_ENDS = (itemgetter(0), itemgetter(1)), (attrgetter("start"), attrgetter("end"))
_RAW_ANNOTATION = attrgetter("annotator", "spans", "flag", "prefilled", "seconds", "made_at")
_ALPHABETIC_WORD = re.compile(r"\w+|.", re.DOTALL)


def pack(items: Iterable[RawItem], unit: str, ends: _Ends = _STORED_ENDS) -> Iterator[PackedItem]:
    """Pack the items. Spans are trimmed of white space, and a flag marks nothing. `ends` get a span's start and end."""
    return chain.from_iterable(_pack(some, unit == "word", ends) for some in batched(items, _ITEMS_AT_ONCE))


def pack_records(items: Iterable[AnnotatedItem], unit: str = "character") -> Iterator[PackedItem]:
    raw = ((one.item.id, one.item.context, [*map(_RAW_ANNOTATION, one.annotations)]) for one in items)
    return pack(raw, unit, _RECORD_ENDS)


def _pack(items: Sequence[RawItem], by_words: bool, ends: _Ends) -> Iterator[PackedItem]:
    """Pack some items together. Their contexts are concatenated, so that each step is one array operation."""
    ids, contexts, annotations = zip(*items, strict=True)
    work = list(chain.from_iterable(annotations))
    names, drawn, flags, prefilled, seconds, made_at = zip(*work, strict=True) if work else [()] * 6
    table = np.zeros(len(work), ANNOTATION)
    table["flagged"], table["prefilled"] = (np.fromiter(column, bool) for column in (flags, prefilled))
    table["seconds"] = np.minimum([nan if taken is None else taken for taken in seconds], 1e9)
    table["made_at"] = [_timestamp(moment) if moment else nan for moment in made_at]
    text_edges, work_edges = (np.cumsum([0, *map(len, each)]) for each in (contexts, annotations))
    owner = np.repeat(np.arange(len(work)), np.fromiter(map(len, drawn), int))
    item = np.repeat(np.arange(len(ids)), np.diff(work_edges))[owner]
    every = list(chain.from_iterable(drawn))
    offsets = np.stack([np.fromiter(map(end, every), int, len(every)) for end in ends], axis=1)
    offsets += text_edges[item, None]

    kinds = _kinds().take(np.frombuffer("".join(contexts).encode("utf-32-le", "surrogatepass"), "<u4"))
    # The place of an offset is the number of characters before it that are not white space.
    place = np.zeros(len(kinds) + 1, np.int32)
    np.cumsum(kinds != _SPACE, dtype=place.dtype, out=place[1:])
    places, edges, punctuation = map(place.take, (offsets, text_edges, np.flatnonzero(kinds == _PUNCTUATION)))
    kept = np.flatnonzero((places[:, 0] < places[:, 1]) & ~table["flagged"][owner])
    owner, item, places, offsets = (column.take(kept, axis=0) for column in (owner, item, places, offsets))
    untrimmed = np.flatnonzero((kinds[offsets[:, 0]] == _SPACE) | (kinds[offsets[:, 1] - 1] == _SPACE))
    offsets[untrimmed] = np.searchsorted(place, (places[untrimmed] + [1, 0]).astype(place.dtype)) - [1, 0]
    subjects, subject_edges = _in_words(contexts, offsets, text_edges) if by_words else (places, edges)

    spans = np.zeros(len(owner), SPAN)
    spans["characters"] = places - edges[item, None]
    spans["subjects"] = subjects - subject_edges[item, None]
    spans["offsets"] = offsets - text_edges[item, None]
    table["spans"] = np.bincount(owner, minlength=len(work))
    punctuation_edges = np.searchsorted(punctuation, edges)
    punctuation = (punctuation - np.repeat(edges[:-1], np.diff(punctuation_edges))).astype(PUNCTUATION)
    return zip(
        ids,
        _cut(names, work_edges),
        np.diff(edges).tolist(),
        np.diff(subject_edges).tolist(),
        _cut(table.tobytes(), work_edges * ANNOTATION.itemsize),
        _cut(spans.tobytes(), np.searchsorted(owner, work_edges) * SPAN.itemsize),
        _cut(punctuation.tobytes(), punctuation_edges * PUNCTUATION.itemsize),
        strict=True,
    )


def _cut(whole: Sequence[Any], edges: Array) -> list[Any]:
    return [whole[first:stop] for first, stop in pairwise(edges.tolist())]


def _timestamp(moment: str) -> float:
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError, OSError):
        return nan


@cache
def _kinds() -> Array:
    """For each code point: `_LETTER`, `_SPACE` or `_PUNCTUATION`."""
    table = np.full(sys.maxunicode + 1, _LETTER, np.uint8)
    codes = [*range(0x3400), *range(0xFE00, 0x10000), *range(0x1F000, 0x1FB00)]
    table[codes] = [_SPACE if one.isspace() else _LETTER if one.isalnum() else _PUNCTUATION for one in map(chr, codes)]
    return table


def _in_words(contexts: Sequence[str], offsets: Array, text_edges: Array) -> tuple[Array, Array]:
    """The spans and the items' edges, counted in words. A span takes every word that it touches."""
    pieces = [
        piece
        for context in contexts
        for piece in (words if language(context) in ("zh", "ja") else _ALPHABETIC_WORD.findall)(context)
    ]
    edges = np.cumsum([0, *map(len, pieces)])
    is_word = np.array([not piece.isspace() for piece in pieces], bool)
    starts, ends = edges[:-1][is_word], edges[1:][is_word]
    spans = np.stack([np.searchsorted(ends, offsets[:, 0], "right"), np.searchsorted(starts, offsets[:, 1])], axis=1)
    return spans, np.searchsorted(starts, text_edges)
