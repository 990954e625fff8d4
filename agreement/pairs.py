"""Every two annotations of the same item, compared."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, sums
from .marks import Line, Marks


@dataclass(frozen=True)
class Pairs:
    """A row for each annotation against each annotation of its item, in both orders and with itself."""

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

    @property
    def distinct(self) -> Array:
        return self.one != self.other


def compare(marks: Marks, tags: str = "bio") -> Pairs:
    one, other = marks.annotations_of(marks.item)
    count = len(one)
    origin = np.flatnonzero(one == other) - np.arange(len(marks.item))  # Row of (a, b) = origin[a] + b.

    def meetings(line: Line) -> tuple[Array, Array, Array, Array]:
        """Each span with each that it overlaps, itself included: their row, both spans and the units shared."""
        first, second, shared = line.overlaps()
        itself = np.arange(len(line.owner))
        ours, theirs = np.r_[first, second, itself], np.r_[second, first, itself]
        return origin[line.owner[ours]] + line.owner[theirs], ours, theirs, np.r_[shared, shared, line.length]

    line = marks.subjects
    row, ours, theirs, shared = meetings(line)
    inside = sums(line.owner, line.length, len(marks.item))
    differing = inside[one] + inside[other] - 2 * sums(row, shared, count)
    if tags == "bio":  # Of two overlapping spans, the later start is a B against an I.
        differing += sums(row, line.start[ours] != line.start[theirs], count)
    alike = line.size[marks.item[one]] - differing

    if line is not marks.characters:
        line = marks.characters
        row, ours, theirs, shared = meetings(line)
    covered = shared / line.length[ours]
    order = np.lexsort((-shared, ours * count + row))
    best = order[np.diff((ours * count + row)[order], prepend=-1) != 0]
    exact = (covered == 1) & (shared == line.length[theirs])
    return Pairs(
        one, other, alike, sums(row, shared, count), sums(row, exact, count), sums(row[best], covered[best], count)
    )
