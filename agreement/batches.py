"""Annotations as columns of numbers, a batch of items at a time, so that every statistic is a few array operations.

A batch's contexts are concatenated without their white space, and the result is called its line. Positions on the line
need no trimming, and one sort or search serves all the items at once.
"""

import pickle
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.store.packed_items import PackedItem
from .arrays import Array, ranges, sums
from .packing import ANNOTATION, PUNCTUATION, SPAN

_MOST_ANNOTATORS = 1000
_MOST_COMPARISONS = 10_000_000
"""The limit for one item. All annotators are compared in pairs, which takes annotators × (annotators + spans)."""
_COMPARISONS_IN_A_BATCH = 50_000
"""This bounds a batch's memory. It is about 1,700 items with three annotators."""
_COMPARISONS_IN_MEMORY = 2_500_000
"""Beyond this, batches go to a temporary file. So many take about 200 MB, with all that is computed from them."""


def is_too_large(people: Any, spans: Any) -> Any:
    """Whether an item has too many annotators or spans to compare. It takes numbers, or arrays of them."""
    return (people > _MOST_ANNOTATORS) | (people * (people + spans + 1.0) > _MOST_COMPARISONS)


class SpanLine:
    """Spans on the line, counted in one unit and sorted by start, then end. `owner` gives each one's annotation."""

    def __init__(self, size: Array, owner: Array, start: Array, end: Array) -> None:
        self.owner, self.start, self.end = owner, start, end
        self.size = size
        """For each item, its number of units."""
        self.edges = np.r_[0, np.cumsum(size)]
        """The position at which each item starts, followed by the end of the last item."""

    @classmethod
    def joining(cls, size: Array, owner: Array, start: Array, end: Array) -> "SpanLine":
        """Sort the spans, and join each annotation's overlapping ones; those that only touch stay apart."""
        width = size.sum() + 1
        order = np.argsort(owner * width + start, kind="stable")
        owner, start, end = owner[order], start[order], end[order]
        # Each annotation is shifted past the ones before it, so that one running maximum serves them all.
        shift = owner * width
        furthest = np.maximum.accumulate(end + shift)
        first = np.flatnonzero(start + shift >= np.r_[0, furthest][:-1])
        owner, start, end = owner[first], start[first], np.maximum.reduceat(end, first)
        order = np.argsort(start * width + end, kind="stable")
        return cls(size, owner[order], start[order], end[order])

    @cached_property
    def length(self) -> Array:
        return self.end - self.start

    def item_at(self, position: Array) -> Array:
        return np.searchsorted(self.edges, position, "right") - 1

    @cached_property
    def overlaps(self) -> tuple[Array, Array, Array]:
        """Every ordered pair of overlapping spans, including each span with itself, and how many units they share."""
        itself = np.arange(len(self.start))
        first, second = ranges(itself + 1, np.searchsorted(self.start, self.end))
        shared = np.minimum(self.end[first], self.end[second]) - self.start[second]
        return np.r_[first, second, itself], np.r_[second, first, itself], np.r_[shared, shared, self.length]


class ItemBatch:
    """Who marked what in some items. Its arrays have a value for each annotation, unless they say otherwise."""

    def __init__(self, items: Sequence[PackedItem], numbers: defaultdict[str, int]) -> None:
        """`numbers` maps annotators to their numbers, and gives a new annotator the next one."""
        ids, people, characters, subjects, *packed = zip(*items, strict=True) if items else [()] * 7
        table, spans, punctuation = map(_joined, packed, (ANNOTATION, SPAN, PUNCTUATION))
        self.ids: list[str] = list(ids)
        self.raters = np.fromiter(map(len, people), int)
        """For each item, its number of annotations."""
        self.item = np.repeat(np.arange(len(ids)), self.raters)
        annotator = np.fromiter(map(numbers.__getitem__, chain.from_iterable(people)), int)
        owner = np.repeat(np.arange(len(self.item)), table["spans"])
        sizes, subject_sizes = np.array(characters, int), np.array(subjects, int)
        origins = np.cumsum(sizes) - sizes
        start, end = spans["characters"].T + origins[self.item[owner]]

        # An item's annotations are ordered by a checksum of each annotator's work, so that sums add up in the same
        # order, whatever people's names and the order of the input.
        checksums = np.zeros(len(numbers), np.uint64)
        np.add.at(checksums, annotator, _hashed(self.item + 1))
        np.add.at(checksums, annotator[owner], _hashed(_hashed(start) ^ end.astype(np.uint64)))
        rank = np.argsort(np.argsort(checksums, kind="stable"))
        order = np.argsort(self.item * len(numbers) + rank[annotator], kind="stable")
        owner = np.argsort(order, kind="stable")[owner]

        self.annotator = annotator[order]
        """An index into `Batches.annotators`."""
        self.flagged, self.prefilled = table["flagged"][order], table["prefilled"][order]
        self.seconds, self.made_at = table["seconds"][order], table["made_at"][order]
        self.characters = SpanLine.joining(sizes, owner, start, end)
        self.subjects = self.characters
        """The spans in the unit that kappa rates."""
        if characters != subjects:
            first, stop = spans["subjects"].T + (np.cumsum(subject_sizes) - subject_sizes)[self.item[owner]]
            self.subjects = SpanLine.joining(subject_sizes, owner, first, stop)
        self.span_counts = np.bincount(self.characters.owner, minlength=len(self.item))
        self.rejected = 2 * self.per_item(self.flagged) > self.raters
        """For each item, whether most annotators flagged it."""
        self.comparable = (self.per_item(self.span_counts) > 0) & (self.raters > 1) & ~self.rejected
        """For each item, whether it has a kappa."""
        punctuation_counts = np.fromiter(map(len, packed[2]), int) // PUNCTUATION.itemsize
        self.punctuation = punctuation + np.repeat(origins, punctuation_counts)
        """Where punctuation and symbols stand on the line of characters."""
        self._starts = np.stack([start, spans["offsets"][:, 0]])[:, np.argsort(start, kind="stable")]
        self._ends = np.stack([end, spans["offsets"][:, 1]])[:, np.argsort(end, kind="stable")]

    @cached_property
    def pairs(self) -> "AnnotationPairs":
        return AnnotationPairs(self)

    def per_item(self, values: Array) -> Array:
        """For each item, the sum over its annotations."""
        return sums(self.item, values, len(self.ids))

    def annotations_of(self, item: Array) -> tuple[Array, Array]:
        """Every (row, annotation) where the annotation is of `item[row]`."""
        stops = np.cumsum(self.raters)[item]
        return ranges(stops - self.raters[item], stops)

    def offsets(self, start: Array, end: Array) -> Array:
        """Convert positions on the line to rows of offsets in contexts. Each must be a boundary that someone drew."""
        sides = (self._starts, start), (self._ends, end)
        return np.stack([offset[np.searchsorted(place, wanted)] for (place, offset), wanted in sides], axis=1)


def _joined(parts: Iterable[bytes], layout: np.dtype) -> Array:
    return np.frombuffer(b"".join(parts), layout)


def _hashed(values: Array) -> Array:
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


class AnnotationPairs:
    """A row for each ordered pair of annotations of one item, `one` and `other`. Each is paired with itself too."""

    def __init__(self, batch: ItemBatch) -> None:
        one, other = self.one, self.other = batch.annotations_of(batch.item)
        rows, annotations = len(one), len(batch.item)
        self.distinct = one != other
        origin = np.flatnonzero(~self.distinct) - np.arange(annotations)  # The row of a and b is origin[a] + b.
        self.mirrored = origin[other] + one
        """The row that holds the same two annotations in the other order."""

        line = batch.subjects
        ours, theirs, shared = line.overlaps
        row = origin[line.owner[ours]] + line.owner[theirs]
        inside = sums(line.owner, line.length, annotations)
        by_io = line.size[batch.item[one]] - inside[one] - inside[other] + 2 * sums(row, shared, rows)
        # Where two overlapping spans start apart, one person tags the later start B and the other tags it I.
        self.alike = {"io": by_io, "bio": by_io - sums(row, line.start[ours] != line.start[theirs], rows)}
        """For each tagging scheme, the number of subjects to which both give the same tag."""

        if line is not batch.characters:
            line = batch.characters
            ours, theirs, shared = line.overlaps
            row = origin[line.owner[ours]] + line.owner[theirs]
        self.shared = sums(row, shared, rows)
        """Characters that both marked."""
        self.marked = self.shared[~self.distinct]
        """For each annotation, the characters that it marked."""
        self.exact = sums(row, (shared == line.length[ours]) & (shared == line.length[theirs]), rows)
        """Spans of `one` that `other` drew too."""
        against = ours * annotations + line.owner[theirs]
        order = np.argsort(against, kind="stable")
        first = np.flatnonzero(np.diff(against[order], prepend=-1))
        row, length = row[order[first]], line.length[ours[order[first]]]
        self.overlap = sums(row, np.maximum.reduceat(shared[order], first) / length, rows)
        """The sum, over the spans of `one`, of the largest share that a single span of `other` covers."""
        self.touched = sums(row, length, rows)
        """The total length of the spans of `one` that `other` marked in part or in full."""


class Batches:
    """Any number of items, read once into batches. Many items are kept in a temporary file, at under 1 kB each."""

    def __init__(
        self, items: Iterable[PackedItem], progress: Progress = SILENT, annotators: Sequence[str] = ()
    ) -> None:
        """There is at least one batch. Any `annotators` that are given keep their numbers."""
        self._progress = progress
        self._file = SpooledTemporaryFile(1)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: list[int] = []
        self.in_memory: list[ItemBatch] = []
        """All the batches, or none if they are in the file."""
        self.rows: list[slice] = []
        """For each batch, the slice of all items that it holds."""
        self.too_large: dict[int, tuple[int, int]] = {}
        """By item index, the numbers of annotators and spans of each oversized item. Its batch holds it as empty."""
        self.size = comparisons = 0
        numbers = defaultdict(count(len(annotators)).__next__, {name: number for number, name in enumerate(annotators)})
        for some, own in self._in_batches(items):
            self.in_memory.append(ItemBatch(some, numbers))
            self.rows.append(slice(self.size, self.size + len(some)))
            self.size += len(some)
            comparisons += own
            while self.in_memory and comparisons > _COMPARISONS_IN_MEMORY:
                self._places.append(self._file.tell())
                pickle.dump(self.in_memory.pop(0), self._file, pickle.HIGHEST_PROTOCOL)
        self.annotators = list(numbers)

    def __getitem__(self, index: int) -> ItemBatch:
        if self.in_memory:
            return self.in_memory[index]
        self._file.seek(self._places[index])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[ItemBatch]:
        return map(self.__getitem__, range(len(self.rows)))

    def tracked(self, task: str) -> Iterator[ItemBatch]:
        """The batches, with progress reported under the name `task`."""
        for batch, rows in zip(self, self.rows, strict=True):
            yield batch
            if self.size:
                self._progress.update(task, rows.stop, self.size)

    def _in_batches(self, items: Iterable[PackedItem]) -> Iterator[tuple[list[PackedItem], int]]:
        """Split the items into batches, each with its number of comparisons."""
        batch, comparisons = list[PackedItem](), 0
        for place, item in enumerate(items):
            item_id, annotators, characters, subjects, _, packed_spans, _ = item
            people, spans = len(annotators), len(packed_spans) // SPAN.itemsize
            own = max(people, 2) * (people + spans + 1)
            if own > _COMPARISONS_IN_A_BATCH and is_too_large(people, spans):
                self._progress.warn(
                    f"Item {item_id!r} is left out as too large. It has {people:,} annotators with {spans:,} spans; "
                    f"the limits are {_MOST_ANNOTATORS:,} annotators, and {_MOST_COMPARISONS:,} for annotators times "
                    "spans. Check that each item has an id of its own."
                )
                self.too_large[place] = people, spans
                item, own = (item_id, (), characters, subjects, b"", b"", b""), 0
            if batch and comparisons + own > _COMPARISONS_IN_A_BATCH:
                yield batch, comparisons
                batch, comparisons = [], 0
            batch.append(item)
            comparisons += own
        yield batch, comparisons
