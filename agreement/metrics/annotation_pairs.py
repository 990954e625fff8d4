"""Every two annotations of the same item, compared."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, sums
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

    @property
    def distinct(self) -> Array:
        return self.one != self.other


def compare(marks: Marks, tags: str = "bio") -> AnnotationPairs:
    one, other = marks.annotations_of(marks.item)
    count = len(one)
    origin = np.flatnonzero(one == other) - np.arange(len(marks.item))

    line = marks.subjects
    ours, theirs, shared = line.meetings()
    row = origin[line.owner[ours]] + line.owner[theirs]
    inside = sums(line.owner, line.length, len(marks.item))
    differing = inside[one] + inside[other] - 2 * sums(row, shared, count)
    if tags == "bio":  # Of two overlapping spans, the later start is a B against an I.
        differing += sums(row, line.start[ours] != line.start[theirs], count)
    alike = line.size[marks.item[one]] - differing

    if line is not marks.characters:
        line = marks.characters
        ours, theirs, shared = line.meetings()
        row = origin[line.owner[ours]] + line.owner[theirs]
    covered = shared / line.length[ours]
    order = np.lexsort((-shared, ours * count + row))
    best = order[np.diff((ours * count + row)[order], prepend=-1) != 0]
    exact = (covered == 1) & (shared == line.length[theirs])
    overlap = sums(row[best], covered[best], count)
    return AnnotationPairs(origin, one, other, alike, sums(row, shared, count), sums(row, exact, count), overlap)
