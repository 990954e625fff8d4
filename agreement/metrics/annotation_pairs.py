"""Every two annotations of the same item, compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array, f1, sums
from .marks import Marks


@dataclass(frozen=True)
class AnnotationPairs:
    """A row for each annotation against each annotation of its item, in both orders and with itself."""

    origin: Array
    """The row of annotations a and b is `origin[a] + b`."""
    one: Array
    other: Array
    alike: Array
    """Subjects to which both give the same tag."""
    shared: Array
    """Characters that both marked."""
    exact: Array
    """Spans of `one` that `other` drew too."""
    overlap: Array
    """Over the spans of `one`, the largest share of each that a single span of `other` covers."""
    touched: Array
    """Characters in those spans of `one` of which `other` marked any part."""

    @property
    def mirrored(self) -> Array:
        """For each row, the row of the same two annotations in the other order."""
        return self.origin[self.other] + self.one

    @cached_property
    def marked(self) -> Array:
        """For each annotation, the characters that it marked."""
        return self.shared[~self.distinct]

    @property
    def character_f1(self) -> Array:
        """In per cent. Two who both marked nothing agree fully."""
        return f1(self.shared, self.marked[self.one] + self.marked[self.other])

    @property
    def exact_f1(self) -> Array:
        spans = self.exact[~self.distinct]
        return f1(self.exact, spans[self.one] + spans[self.other])

    @cached_property
    def distinct(self) -> Array:
        return self.one != self.other


def compare(marks: Marks, tags: str = "bio") -> AnnotationPairs:
    one, other = marks.annotations_of(marks.item)
    count = len(one)
    origin = np.flatnonzero(one == other) - np.arange(len(marks.item))

    line = marks.subjects
    ours, theirs, shared = line.overlaps
    row = origin[line.owner[ours]] + line.owner[theirs]
    inside = sums(line.owner, line.length, len(marks.item))
    differing = inside[one] + inside[other] - 2 * sums(row, shared, count)
    if tags == "bio":  # Of two overlapping spans, the later start is a B against an I.
        differing += sums(row, line.start[ours] != line.start[theirs], count)
    alike = line.size[marks.item[one]] - differing

    if line is not marks.characters:
        line = marks.characters
        ours, theirs, shared = line.overlaps
        row = origin[line.owner[ours]] + line.owner[theirs]
    against = ours * len(marks.item) + line.owner[theirs]
    order = np.argsort(against, kind="stable")
    first = np.flatnonzero(np.diff(against[order], prepend=-1))
    best, most_shared = order[first], np.maximum.reduceat(shared[order], first)
    exact = (shared == line.length[ours]) & (shared == line.length[theirs])
    return AnnotationPairs(
        *(origin, one, other, alike),
        shared=sums(row, shared, count),
        exact=sums(row, exact, count),
        overlap=sums(row[best], most_shared / line.length[ours[best]], count),
        touched=sums(row[best], line.length[ours[best]], count),
    )
