"""Any number of items, read once and then gone through a batch at a time, in little memory."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from ...core.progress import Progress
from ...core.records import AnnotatedItem
from .marks import Marks
from .tabulate import tabulate

_BYTES_IN_MEMORY = 100_000_000


class Batches:
    """The items' `Marks`, in order. Many of them wait in a temporary file, at under 1 kB an item."""

    def __init__(self, items: Iterable[AnnotatedItem], unit: str = "character") -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: list[int] = []
        self._items = 0
        self.numbers: dict[str, int] = {}
        """Each annotator's name with their number."""
        for marks in tabulate(items, self.numbers, unit):
            self._places.append(self._file.tell())
            self._items += len(marks.ids)
            pickle.dump(marks, self._file, pickle.HIGHEST_PROTOCOL)
        self.annotators = list(self.numbers)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Marks:
        self._file.seek(self._places[index])
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Marks]:
        return map(self.__getitem__, range(len(self)))

    def tracked(self, task: str, progress: Progress) -> Iterator[Marks]:
        """The batches, with their items counted as they pass."""
        done = 0
        for marks in self:
            yield marks
            if done := done + len(marks.ids):
                progress.update(task, done, self._items)
