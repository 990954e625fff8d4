"""From an item's text and spans to a few numbers, which are all that measuring and merging need of it."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, pairwise
from math import nan
from operator import itemgetter

import numpy as np

from ...core.executor import batched
from ...core.records import AnnotatedItem
from ...core.store.packed_items import BareItem, PackedItem
from ...core.text import language
from ...core.words import words
from .arrays import Array

ANNOTATION = np.dtype([("spans", "<i4"), ("flagged", "?"), ("prefilled", "?"), ("seconds", "<f4"), ("made_at", "<f8")])
SPAN = np.dtype([(name, "<i4", 2) for name in ("characters", "subjects", "offsets")])
"""Its start and end: among the characters that are not white space, among kappa's subjects, and in the context."""
PUNCTUATION = np.dtype("<i4")

_ITEMS_AT_ONCE = 200
_LETTER, _SPACE, _PUNCTUATION = range(3)
_ENDS = itemgetter(0, 1)
_ALPHABETIC_WORD = re.compile(r"\w+|.", re.DOTALL)


def bare(annotated: AnnotatedItem) -> BareItem:
    work = [
        (one.annotator, [(s.start, s.end) for s in one.spans], one.flag, one.prefilled, one.seconds, one.made_at)
        for one in annotated.annotations
    ]
    return BareItem(annotated.item.id, annotated.item.context, work)


def pack(items: Iterable[BareItem], unit: str = "character") -> Iterator[PackedItem]:
    """Spans are trimmed of white space, and a flag marks nothing."""
    for some in batched(items, _ITEMS_AT_ONCE):
        yield from _pack(some, unit == "word")


def _pack(items: Sequence[BareItem], by_words: bool) -> Iterator[PackedItem]:
    """The contexts are laid end to end, so that each step is one array operation."""
    ids, contexts, annotations = zip(*items, strict=True)
    work = list(chain.from_iterable(annotations))
    names, drawn, flags, prefilled, seconds, made_at = zip(*work, strict=True) if work else [()] * 6
    drawn = [() if flag else spans for spans, flag in zip(drawn, flags, strict=True)]
    text_edges, work_edges = (np.cumsum([0, *map(len, each)]) for each in (contexts, annotations))
    owner = np.repeat(np.arange(len(work)), np.fromiter(map(len, drawn), int))
    item = np.searchsorted(work_edges, owner, "right") - 1
    offsets = np.fromiter(chain.from_iterable(map(_ENDS, chain.from_iterable(drawn))), int).reshape(-1, 2)
    offsets += text_edges[item, None]

    kinds = _kinds().take(np.frombuffer("".join(contexts).encode("utf-32-le", "surrogatepass"), "<u4"))
    spaces, punctuation = np.flatnonzero(kinds == _SPACE), np.flatnonzero(kinds == _PUNCTUATION)
    # From here on, places count only the characters that are not white space.
    places, edges, punctuation = (at - np.searchsorted(spaces, at) for at in (offsets, text_edges, punctuation))
    owner, item, places = (column[places[:, 0] < places[:, 1]] for column in (owner, item, places))
    offsets = places + np.searchsorted(spaces - np.arange(len(spaces)), places - [0, 1], "right")
    subjects, subject_edges = _in_words(contexts, offsets, text_edges) if by_words else (places, edges)

    spans = np.zeros(len(owner), SPAN)
    spans["characters"] = places - edges[item, None]
    spans["subjects"] = subjects - subject_edges[item, None]
    spans["offsets"] = offsets - text_edges[item, None]
    table = np.zeros(len(work), ANNOTATION)
    table["spans"] = np.bincount(owner, minlength=len(work))
    table["flagged"], table["prefilled"] = list(map(bool, flags)), prefilled
    table["seconds"] = np.array(seconds, float).clip(max=1e9)
    table["made_at"] = [_timestamp(moment) if moment else nan for moment in made_at]
    punctuation_edges = np.searchsorted(punctuation, edges)
    punctuation = (punctuation - np.repeat(edges[:-1], np.diff(punctuation_edges))).astype(PUNCTUATION)
    return map(
        PackedItem,
        ids,
        [names[first:stop] for first, stop in pairwise(work_edges.tolist())],
        np.diff(edges).tolist(),
        np.diff(subject_edges).tolist(),
        _cut(table, work_edges),
        _cut(spans, np.searchsorted(owner, work_edges)),
        _cut(punctuation, punctuation_edges),
    )


def _cut(rows: Array, edges: Array) -> list[bytes]:
    whole = rows.tobytes()
    return [whole[first:stop] for first, stop in pairwise((edges * rows.itemsize).tolist())]


def _timestamp(moment: str) -> float:
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError, OSError):
        return nan


@cache
def _kinds() -> Array:
    """The kind of each code point."""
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
    inked = np.array([not piece.isspace() for piece in pieces], bool)
    starts, ends = edges[:-1][inked], edges[1:][inked]
    spans = np.stack([np.searchsorted(ends, offsets[:, 0], "right"), np.searchsorted(starts, offsets[:, 1])], axis=1)
    return spans, np.searchsorted(starts, text_edges)
