"""From annotated items to batches of `Marks`."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate

import numpy as np

from ...core.errors import SpanmillError
from ...core.executor import batched
from ...core.records import AnnotatedItem
from ...core.text import language
from ...core.words import words
from .arrays import Array
from .marks import Line, Marks

MOST_ANNOTATORS = 1000
"""Of one item. Every two are compared, so the work grows with the square."""

_ITEMS_AT_ONCE = 100
_PAIRS_IN_A_BATCH = 30_000
"""Of annotations, which is what the memory for a batch grows with: some 3,000 items with three annotators."""
_SPACE, _LETTER, _PUNCTUATION = range(3)
_ANNOTATION = np.dtype(
    [("item", int), ("annotator", int), ("flagged", bool), ("prefilled", bool), ("seconds", float), ("made_at", object)]
)
_ALPHABETIC_WORD = re.compile(r"\w+|.", re.DOTALL)


def tabulate(items: Iterable[AnnotatedItem], numbers: dict[str, int], unit: str = "character") -> Iterator[Marks]:
    """At least one batch, with none of the items' text. Annotators whom `numbers` lacks are added to it.

    Give the items in order of id for bit-for-bit repeatable results.
    """
    sheet = _Sheet(numbers, by_words=unit == "word")
    for some in batched(items, _ITEMS_AT_ONCE):
        if sheet.pairs >= _PAIRS_IN_A_BATCH:
            yield sheet.marks()
            sheet = _Sheet(numbers, by_words=unit == "word")
        sheet.add(some)
    yield sheet.marks()


class _Sheet:
    """Marks in the making."""

    def __init__(self, numbers: dict[str, int], by_words: bool) -> None:
        self.pairs = 0
        self._ids: list[str] = []
        self._numbers = numbers
        self._annotations: list[tuple[int, int, bool, bool, float | None, str]] = []
        self._characters = _Ruler()
        self._words = _Ruler() if by_words else None
        self._punctuation: list[Array] = [np.zeros(0, int)]

    def add(self, batch: list[AnnotatedItem]) -> None:
        drawn = np.array([span for row in enumerate(batch) for span in self._note(*row)], int).reshape(-1, 4)
        contexts = [annotated.item.context for annotated in batch]
        kinds = _kinds_in(contexts)
        inked = np.flatnonzero(kinds != _SPACE)
        self._punctuation.append(self._characters.units + np.flatnonzero(kinds[inked] == _PUNCTUATION))
        self._characters.add(contexts, drawn, inked, inked + 1)
        if self._words:
            self._words.add(contexts, drawn, *_word_bounds(contexts))

    def _note(self, index: int, annotated: AnnotatedItem) -> list[tuple[int, int, int, int]]:
        """Gives each span's annotation, its item's `index` in the batch and its offsets. A flag marks nothing."""
        if len(annotated.annotations) > MOST_ANNOTATORS:
            raise SpanmillError(
                f"Item {annotated.item.id!r} has {len(annotated.annotations):,} annotators, and "
                f"{MOST_ANNOTATORS:,} can be compared. Check that each item has an id of its own."
            )
        drawn, item, rows = [], len(self._ids), self._annotations
        self._ids.append(annotated.item.id)
        self.pairs += max(len(annotated.annotations), 2) ** 2
        for work in annotated.annotations:
            if not work.flag:
                drawn += [(len(rows), index, span.start, span.end) for span in work.spans]
            person = self._numbers.setdefault(work.annotator, len(self._numbers))
            rows.append((item, person, bool(work.flag), work.prefilled, work.seconds, work.made_at or ""))
        return drawn

    def marks(self) -> Marks:
        table = np.array(self._annotations, _ANNOTATION)
        as_read = self._characters.line(np.arange(len(table)))
        rank = _rank_by_work(table["item"], table["annotator"], as_read, len(self._numbers))
        order = np.lexsort((rank[table["annotator"]], table["item"]))
        renumbered = np.argsort(order)
        characters = self._characters.line(renumbered)
        _, start, end, start_offset, end_offset = self._characters.spans()
        return Marks(
            self._ids,
            **{column: table[column][order] for column in ("item", "annotator", "flagged", "prefilled", "seconds")},
            made_at=np.array([moment.encode("ascii", "replace") for moment in table["made_at"][order]], bytes),
            characters=characters,
            subjects=self._words.line(renumbered) if self._words else characters,
            punctuation=np.concatenate(self._punctuation),
            start_offsets=np.stack([start, start_offset])[:, np.argsort(start)],
            end_offsets=np.stack([end, end_offset])[:, np.argsort(end)],
        )


class _Ruler:
    """Lays contexts on a line, a batch at a time."""

    def __init__(self) -> None:
        self.units = 0
        self._sizes: list[Array] = [np.zeros(0, int)]
        self._spans = [np.zeros((5, 0), int)]

    def add(self, contexts: list[str], drawn: Array, unit_starts: Array, unit_ends: Array) -> None:
        """A span takes every unit that it touches."""
        edges = np.array([0, *accumulate(map(len, contexts))])
        owner, base = drawn[:, 0], edges[drawn[:, 1]]
        start = np.searchsorted(unit_ends, base + drawn[:, 2], "right")
        end = np.searchsorted(unit_starts, base + drawn[:, 3])
        owner, base, start, end = (column[start < end] for column in (owner, base, start, end))
        offsets = (unit_starts[start] - base, unit_ends[end - 1] - base)
        self._spans.append(np.stack([owner, start + self.units, end + self.units, *offsets]))
        self._sizes.append(np.diff(np.searchsorted(unit_starts, edges)))
        self.units += len(unit_starts)

    def spans(self) -> Array:
        """Five rows: annotation, start and end on the line, and start and end in the context."""
        return np.concatenate(self._spans, axis=1)

    def line(self, renumbered: Array) -> Line:
        owner, start, end = self.spans()[:3]
        return Line.joining(np.concatenate(self._sizes), renumbered[owner], start, end)


@cache
def _kinds() -> Array:
    """The kind of each code point."""
    table = np.full(sys.maxunicode + 1, _LETTER, np.uint8)
    for code in (*range(0x3400), *range(0xFE00, 0x10000), *range(0x1F000, 0x1FB00)):
        table[code] = _SPACE if chr(code).isspace() else _LETTER if chr(code).isalnum() else _PUNCTUATION
    return table


def _kinds_in(contexts: list[str]) -> Array:
    return _kinds().take(np.frombuffer("".join(contexts).encode("utf-32-le", "surrogatepass"), "<u4"))


def _word_bounds(contexts: list[str]) -> tuple[Array, Array]:
    pieces = [
        piece
        for context in contexts
        for piece in (words if language(context) in ("zh", "ja") else _ALPHABETIC_WORD.findall)(context)
    ]
    edges = np.array([0, *accumulate(map(len, pieces))])
    inked = np.array([not piece.isspace() for piece in pieces], bool)
    return edges[:-1][inked], edges[1:][inked]


def _rank_by_work(item: Array, annotator: Array, line: Line, annotators: int) -> Array:
    """A number for each annotator, from a checksum of what they did. Sums then add up in the same order always."""
    checksums = np.zeros(annotators, np.uint64)
    np.add.at(checksums, annotator, _scrambled(item + 1))
    np.add.at(checksums, annotator[line.owner], _scrambled(_scrambled(line.start) ^ line.end.astype(np.uint64)))
    return np.argsort(np.argsort(checksums, kind="stable"))


def _scrambled(values: Array) -> Array:
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
