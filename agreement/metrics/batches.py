"""Any number of items, read once and then gone through a batch at a time, in little memory."""

import pickle
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from tempfile import SpooledTemporaryFile

import numpy as np

from ...core.errors import SpanmillError
from ...core.progress import Progress
from ...core.store.packed_items import PackedItem
from .arrays import Array
from .marks import Marks, SpanLine
from .packing import ANNOTATION, PUNCTUATION, SPAN

MOST_ANNOTATORS = 1000
MOST_COMPARISONS = 10_000_000
"""Of one item: its annotators times its annotators and spans. Everyone is compared with everyone."""

_COMPARISONS_IN_A_BATCH = 50_000
"""Memory grows with them. That is some 1,700 items with three annotators."""
_COMPARISONS_IN_MEMORY = 2_500_000
"""With all that is worked out from them, they take some 200 MB."""


class Batches:
    """The items' `Marks`, in order. If there are many, they wait in a temporary file, at under 1 kB an item."""

    def __init__(self, items: Iterable[PackedItem], annotators: Sequence[str] = ()) -> None:
        """There is at least one batch. Any `annotators` that are given keep their numbers."""
        self._held: list[Marks] = []
        self._places: list[int] = []
        self._file = SpooledTemporaryFile(1)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.rows: list[slice] = []
        """Where each batch's items stand among all."""
        self.size = comparisons = 0
        numbers = defaultdict(count(len(annotators)).__next__, {name: number for number, name in enumerate(annotators)})
        for batch, own in _in_batches(items):
            self._held.append(_marks(batch, numbers))
            self.rows.append(slice(self.size, self.size + len(batch)))
            self.size += len(batch)
            comparisons += own
            while self._held and comparisons > _COMPARISONS_IN_MEMORY:
                self._places.append(self._file.tell())
                pickle.dump(self._held.pop(0), self._file, pickle.HIGHEST_PROTOCOL)
        self.annotators = list(numbers)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Marks:
        if self._held:
            return self._held[index]
        self._file.seek(self._places[index])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Marks]:
        return map(self.__getitem__, range(len(self)))

    def tracked(self, task: str, progress: Progress) -> Iterator[Marks]:
        """The batches, with their items counted as they pass."""
        for marks, rows in zip(self, self.rows, strict=True):
            yield marks
            if self.size:
                progress.update(task, rows.stop, self.size)


def _in_batches(items: Iterable[PackedItem]) -> Iterator[tuple[list[PackedItem], int]]:
    """Each with its number of comparisons."""
    batch, comparisons = list[PackedItem](), 0
    for item in items:
        item_id, annotators, _, _, _, packed_spans, _ = item
        people, spans = len(annotators), len(packed_spans) // SPAN.itemsize
        own = max(people, 2) * (people + spans + 1)
        if people > MOST_ANNOTATORS or own > MOST_COMPARISONS:
            raise SpanmillError(
                f"Item {item_id!r} has {people:,} annotators with {spans:,} spans, which is too many to compare: the "
                f"limits are {MOST_ANNOTATORS:,} annotators, and {MOST_COMPARISONS:,} for annotators times spans. "
                "Check that each item has an id of its own."
            )
        if batch and comparisons + own > _COMPARISONS_IN_A_BATCH:
            yield batch, comparisons
            batch, comparisons = [], 0
        batch.append(item)
        comparisons += own
    yield batch, comparisons


def _marks(batch: Sequence[PackedItem], numbers: defaultdict[str, int]) -> Marks:
    """`numbers` gives each new annotator the next one."""
    ids, people, characters, subjects, *packed = zip(*batch, strict=True) if batch else [()] * 7
    table, spans, punctuation = map(_joined, packed, (ANNOTATION, SPAN, PUNCTUATION))
    annotator = np.fromiter(map(numbers.__getitem__, chain.from_iterable(people)), int)
    item = np.repeat(np.arange(len(ids)), np.fromiter(map(len, people), int))
    owner = np.repeat(np.arange(len(item)), table["spans"])
    sizes, subject_sizes = np.array(characters, int), np.array(subjects, int)
    origins = np.cumsum(sizes) - sizes
    start, end = spans["characters"].T + origins[item[owner]]

    rank = _rank_by_work(item, annotator, owner, start, end, len(numbers))
    order = np.argsort(item * len(numbers) + rank[annotator], kind="stable")
    renumbered = np.argsort(order, kind="stable")[owner]
    line = subject_line = SpanLine.joining(sizes, renumbered, start, end)
    if characters != subjects:
        first, stop = spans["subjects"].T + (np.cumsum(subject_sizes) - subject_sizes)[item[owner]]
        subject_line = SpanLine.joining(subject_sizes, renumbered, first, stop)
    return Marks(
        list(ids),
        item,
        annotator[order],
        **{column: table[column][order] for column in ("flagged", "prefilled", "seconds", "made_at")},
        characters=line,
        subjects=subject_line,
        punctuation=punctuation + np.repeat(origins, np.fromiter(map(len, packed[2]), int) // PUNCTUATION.itemsize),
        start_offsets=np.stack([start, spans["offsets"][:, 0]])[:, np.argsort(start, kind="stable")],
        end_offsets=np.stack([end, spans["offsets"][:, 1]])[:, np.argsort(end, kind="stable")],
    )


def _joined(parts: Iterable[bytes], layout: np.dtype) -> Array:
    return np.frombuffer(b"".join(parts), layout)


def _rank_by_work(item: Array, annotator: Array, owner: Array, start: Array, end: Array, annotators: int) -> Array:
    """A number for each annotator, from a checksum of what they did. Sums then add up in the same order always."""
    checksums = np.zeros(annotators, np.uint64)
    np.add.at(checksums, annotator, _hashed(item + 1))
    np.add.at(checksums, annotator[owner], _hashed(_hashed(start) ^ end.astype(np.uint64)))
    return np.argsort(np.argsort(checksums, kind="stable"))


def _hashed(values: Array) -> Array:
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
