"""A table in chunks that can be read independently, and so by workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ....core.errors import BadFile
from ....core.file_import import Html
from ....core.recipe.importing import ImportOptions
from ....core.records import Answer, SetAside, Thread, stable_id
from ....core.store.threads import PackedThreads
from .cells import CellReader, Notes, Parsed

CHARACTERS = 1_000_000
_LONGEST_GENERIC_TITLE = 30

Value = TypeVar("Value")
Chunk = Callable[[CellReader], Iterable[Parsed | SetAside]]
"""Holds some rows as they stand in the file, and reads them when it is called."""


def batches(
    values: Iterable[Value], weigh: Callable[[Value], int], may_split: Callable[[Value, Value], bool]
) -> Iterator[list[Value]]:
    """Batches of about `CHARACTERS`. If the file turns out to be damaged, what was read comes before the error."""
    batch: list[Value] = []
    weight = 0
    try:
        for value in values:
            if weight >= CHARACTERS and may_split(batch[-1], value):
                yield batch
                batch, weight = [], 0
            batch.append(value)
            weight += weigh(value)
    except BadFile:
        yield batch
        raise
    yield batch


class ChunkReader(NamedTuple):
    """All that a worker needs."""

    source: str
    options: ImportOptions
    html: Html
    finish: Callable[[Thread], Thread] | None
    packs: bool

    def __call__(self, chunk: Chunk) -> tuple[Sequence[Thread | PackedThreads | SetAside], Notes]:
        cells = CellReader(self.source, self.options, self.html)
        records = list(_threads(chunk(cells)))
        if self.finish:
            records = [self.finish(record) if isinstance(record, Thread) else record for record in records]
        if not self.packs:
            return records, cells.notes
        packed = PackedThreads.of(record for record in records if isinstance(record, Thread))
        set_aside = [record for record in records if isinstance(record, SetAside)]
        return [*set_aside, packed] if packed else set_aside, cells.notes


def _threads(entries: Iterable[Parsed | SetAside]) -> Iterator[Thread | SetAside]:
    head: Thread | None = None
    answers: list[Answer] = []
    for entry in entries:
        if isinstance(entry, SetAside):
            yield entry
        elif head and (entry[0] is head or continues(entry[0], head)):
            answers += entry[1]
        else:
            if head:
                yield _thread(head, answers)
            head, answers = entry
    if head:
        yield _thread(head, answers)


def continues(thread: Thread, above: Thread) -> bool:
    return (thread.question, thread.url, thread.description) == (above.question, above.url, above.description)


def _thread(head: Thread, answers: list[Answer]) -> Thread:
    return Thread(head.question, tuple(answers), head.url, head.site, head.subject, description=head.description)


class GenericTitles:
    """Many people ask different things under a title such as 求助. Only their descriptions tell them apart.

    A title's first description keeps the plain id, which a table without descriptions would give it too.
    """

    def __init__(self) -> None:
        self._first: dict[int, int] = {}

    def with_key(self, record: Thread | PackedThreads) -> Thread | PackedThreads:
        if isinstance(record, Thread):
            key = self._key(record.question, record.description, record.url)
            return replace(record, key=key) if key else record
        columns = record.threads
        for index, key in enumerate(map(self._key, columns["question"], columns["description"], columns["url"])):
            if key:
                record.set_key(index, key)
        return record

    def _key(self, title: str, description: str | None, url: str | None) -> str | None:
        if not description or url or len(title) > _LONGEST_GENERIC_TITLE:
            return None
        is_first = self._first.setdefault(hash(title), hash(description)) == hash(description)
        return None if is_first else f"description:{stable_id(description)}"
