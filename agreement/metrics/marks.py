"""Annotations as columns of numbers, so that every statistic is a few array operations.

All contexts are laid end to end on one line, without their white space. That trims each span, and
lets one sort or search serve all items at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, ranges, sums

Result = TypeVar("Result")


@dataclass(frozen=True)
class SpanLine:
    """Everyone's spans, counted in one unit. One person's spans never overlap."""

    size: Array
    """For each item, its number of units."""
    owner: Array
    """For each span, its annotation. Spans are sorted by start, then end."""
    start: Array
    end: Array

    @classmethod
    def joining(cls, size: Array, owner: Array, start: Array, end: Array) -> "SpanLine":
        """Join each annotation's overlapping spans; those that only touch stay apart."""
        width = size.sum() + 1
        order = np.argsort(owner * width + start, kind="stable")
        owner, start, end = owner[order], start[order], end[order]
        # Each annotation is shifted past the ones before it, so that one running maximum serves them all.
        shift = owner * width
        reach = np.maximum.accumulate(end + shift)
        first = np.flatnonzero(start + shift >= np.r_[0, reach][:-1])
        owner, start, end = owner[first], start[first], np.maximum.reduceat(end, first)
        order = np.argsort(start * width + end, kind="stable")
        return cls(size, owner[order], start[order], end[order])

    @cached_property
    def edges(self) -> Array:
        """Where each item starts, then where the last one ends."""
        return np.r_[0, np.cumsum(self.size)]

    @cached_property
    def length(self) -> Array:
        return self.end - self.start

    def item_at(self, position: Array) -> Array:
        return np.searchsorted(self.edges, position, "right") - 1

    @cached_property
    def overlaps(self) -> tuple[Array, Array, Array]:
        """Each span with each that it overlaps, itself included, and how many units they share."""
        itself = np.arange(len(self.start))
        first, second = ranges(itself + 1, np.searchsorted(self.start, self.end))
        shared = np.minimum(self.end[first], self.end[second]) - self.start[second]
        return np.r_[first, second, itself], np.r_[second, first, itself], np.r_[shared, shared, self.length]


@dataclass(frozen=True)
class Marks:
    """Who marked what, in one batch of items."""

    ids: list[str]
    item: Array
    """For each annotation, its item. Those of one item are ordered by their annotators' work, so that no result
    depends on names or on the order of the input."""
    annotator: Array
    """An index into `Batches.annotators`."""
    flagged: Array
    prefilled: Array
    seconds: Array
    made_at: Array
    """In seconds since 1970, or NaN."""
    characters: SpanLine
    subjects: SpanLine
    """In the unit that kappa rates."""
    punctuation: Array
    """Where punctuation and symbols stand on the line of characters."""
    start_offsets: Array
    """Two rows: the place of every start that was drawn, and its offset in its context."""
    end_offsets: Array
    _results: dict[Any, Any] = field(default_factory=dict, init=False)

    def cached(self, work: Callable[["Marks", str], Result], setting: str) -> Result:
        """`work(self, setting)`, kept for the later passes over this batch."""
        if (work, setting) not in self._results:
            self._results[work, setting] = work(self, setting)
        return self._results[work, setting]

    @cached_property
    def raters(self) -> Array:
        """For each item, its number of annotations."""
        return np.bincount(self.item, minlength=len(self.ids))

    @cached_property
    def rejected(self) -> Array:
        """For each item, whether most annotators flagged it."""
        return 2 * self.per_item(self.flagged) > self.raters

    @cached_property
    def span_counts(self) -> Array:
        """For each annotation, its number of spans."""
        return np.bincount(self.characters.owner, minlength=len(self.item))

    @property
    def comparable(self) -> Array:
        """For each item, whether it has two annotators and a span, and was not rejected."""
        return (self.per_item(self.span_counts) > 0) & (self.raters > 1) & ~self.rejected

    def per_item(self, values: Array) -> Array:
        """For each item, the sum over its annotations."""
        return sums(self.item, values, len(self.ids))

    def annotations_of(self, item: Array) -> tuple[Array, Array]:
        """Every (row, annotation) where the annotation is of `item[row]`."""
        stops = np.cumsum(self.raters)[item]
        return ranges(stops - self.raters[item], stops)

    def offsets(self, start: Array, end: Array) -> tuple[Array, Array]:
        """Back from the line of characters to offsets in contexts, for boundaries that someone drew."""
        return (
            self.start_offsets[1, np.searchsorted(self.start_offsets[0], start)],
            self.end_offsets[1, np.searchsorted(self.end_offsets[0], end)],
        )
