"""Annotations as columns of numbers, so that every statistic is a few array operations.

All contexts are laid end to end on one line, without their white space. That trims each span, and
lets one sort or search serve all items at once.
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

import numpy as np

from ..core.executor import batched
from ..core.records import AnnotatedItem
from ..core.text import language
from ..core.words import words
from .arrays import Array, ranges, sums

_ITEMS_AT_ONCE = 200
_SPACE, _LETTER, _PUNCTUATION = range(3)
_ANNOTATION = np.dtype(
    [("item", int), ("annotator", int), ("flagged", bool), ("prefilled", bool), ("seconds", float), ("made_at", object)]
)
_ALPHABETIC_WORD = re.compile(r"\w+|.", re.DOTALL)


@dataclass(frozen=True)
class Line:
    """Everyone's spans, counted in one unit. One person's spans never overlap."""

    size: Array
    """For each item, its number of units."""
    owner: Array
    """For each span, its annotation. Spans are sorted by start, then end."""
    start: Array
    end: Array

    @classmethod
    def joining(cls, size: Array, owner: Array, start: Array, end: Array) -> "Line":
        """Join each annotation's overlapping spans; those that only touch stay apart."""
        order = np.lexsort((start, owner))
        owner, start, end = owner[order], start[order], end[order]
        # Later annotations are lifted clear of earlier ones, so that one running maximum serves them all.
        lift = owner * (size.sum() + 1)
        reach = np.maximum.accumulate(end + lift)
        first = np.flatnonzero(start + lift >= np.r_[0, reach][:-1])
        owner, start, end = owner[first], start[first], np.maximum.reduceat(end, first)
        order = np.lexsort((end, start))
        return cls(size, owner[order], start[order], end[order])

    @cached_property
    def edges(self) -> Array:
        """Where each item starts, then where the last one ends."""
        return np.r_[0, np.cumsum(self.size)]

    @property
    def length(self) -> Array:
        return self.end - self.start

    def item_at(self, position: Array) -> Array:
        return np.searchsorted(self.edges, position, "right") - 1

    def meetings(self) -> tuple[Array, Array, Array]:
        """Each span with each that it overlaps, itself included, and how many units they share."""
        itself = np.arange(len(self.start))
        first, second = ranges(itself + 1, np.searchsorted(self.start, self.end))
        shared = np.minimum(self.end[first], self.end[second]) - self.start[second]
        return np.r_[first, second, itself], np.r_[second, first, itself], np.r_[shared, shared, self.length]


@dataclass(frozen=True)
class Marks:
    """Who marked what. Annotators are numbered by their work, so that no result depends on names or order."""

    ids: list[str]
    annotators: list[str]
    item: Array
    """For each annotation, its item. Annotations are sorted by item, then annotator."""
    annotator: Array
    flagged: Array
    prefilled: Array
    seconds: Array
    made_at: Array
    """ISO 8601, or empty."""
    characters: Line
    subjects: Line
    """In the unit that kappa rates."""
    punctuation: Array
    """Where punctuation and symbols stand on the line of characters."""
    _starts: Array
    """Two rows: the place of every start that was drawn, and its offset in its context."""
    _ends: Array

    @cached_property
    def raters(self) -> Array:
        """For each item, its number of annotations."""
        return np.bincount(self.item, minlength=len(self.ids))

    @cached_property
    def rejected(self) -> Array:
        """For each item, whether most annotators flagged it."""
        return 2 * sums(self.item, self.flagged, len(self.ids)) > self.raters

    @cached_property
    def span_counts(self) -> Array:
        """For each annotation, its number of spans."""
        return np.bincount(self.characters.owner, minlength=len(self.item))

    def annotations_of(self, item: Array) -> tuple[Array, Array]:
        """Every (row, annotation) where the annotation is of `item[row]`."""
        stops = np.cumsum(self.raters)[item]
        return ranges(stops - self.raters[item], stops)

    def offsets(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Back from the line of characters to offsets in contexts, for boundaries that someone drew."""
        return (
            self._starts[1, np.searchsorted(self._starts[0], start)],
            self._ends[1, np.searchsorted(self._ends[0], end)],
        )


def tabulate(items: Iterable[AnnotatedItem], unit: str = "character") -> Marks:
    """Read the items once, keeping none of their text. Give them in order of id for bit-for-bit repeatable results."""
    ids: list[str] = []
    names: dict[str, int] = {}
    annotations: list[tuple[int, int, bool, bool, float | None, str]] = []
    characters, subjects = _Ruler(), _Ruler()
    punctuation = [np.zeros(0, int)]
    for batch in batched(items, _ITEMS_AT_ONCE):
        drawn = []
        for index, annotated in enumerate(batch):
            for work in annotated.annotations:
                if not work.flag:
                    drawn += [(len(annotations), index, span.start, span.end) for span in work.spans]
                person = names.setdefault(work.annotator, len(names))
                annotations.append(
                    (len(ids), person, bool(work.flag), work.prefilled, work.seconds, work.made_at or "")
                )
            ids.append(annotated.item.id)
        contexts, spans = [annotated.item.context for annotated in batch], np.array(drawn, int).reshape(-1, 4)
        kinds = _kinds_in(contexts)
        inked = np.flatnonzero(kinds != _SPACE)
        punctuation.append(characters.units + np.flatnonzero(kinds[inked] == _PUNCTUATION))
        characters.add(contexts, spans, inked, inked + 1)
        if unit == "word":
            subjects.add(contexts, spans, *_word_bounds(contexts))

    table = np.array(annotations, _ANNOTATION)
    _, start, end, first, last = characters.spans()
    rank = _rank_by_work(table["item"], table["annotator"], characters.line(np.arange(len(table))), len(names))
    table["annotator"] = rank[table["annotator"]]
    order = np.lexsort((table["annotator"], table["item"]))
    line = characters.line(np.argsort(order))
    return Marks(
        ids,
        sorted(names, key=lambda name: rank[names[name]]),
        **{column: table[column][order] for column in _ANNOTATION.names or ()},
        characters=line,
        subjects=subjects.line(np.argsort(order)) if unit == "word" else line,
        punctuation=np.concatenate(punctuation),
        _starts=np.stack([start, first])[:, np.argsort(start)],
        _ends=np.stack([end, last])[:, np.argsort(end)],
    )


class _Ruler:
    """Lays contexts on a line, a batch at a time."""

    def __init__(self) -> None:
        self.units = 0
        self._sizes = [np.zeros(0, int)]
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
