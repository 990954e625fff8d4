"""A table in stretches that can be read apart from each other, and so by workers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ....core.errors import BadFile
from ....core.records import Answer, SetAside, Thread
from ....core.store.threads import PackedThreads
from ..file_import import Html
from .cells import Cells, Doubts, Entry

CHARACTERS = 1_000_000

Value = TypeVar("Value")
Section = Callable[[Cells], Iterable[Entry | SetAside]]
"""Holds some rows as they stand in the file, and reads them when it is called."""


def stretches(
    values: Iterable[Value], weigh: Callable[[Value], int], may_part: Callable[[Value, Value], bool]
) -> Iterator[list[Value]]:
    """Runs of about `CHARACTERS`. The values before a fault of the file come before the fault."""
    stretch: list[Value] = []
    weight = 0
    try:
        for value in values:
            if weight >= CHARACTERS and may_part(stretch[-1], value):
                yield stretch
                stretch, weight = [], 0
            stretch.append(value)
            weight += weigh(value)
    except BadFile:
        yield stretch
        raise
    yield stretch


class SectionReader(NamedTuple):
    """All that a worker needs."""

    source: str
    mapping: Mapping[str, str]
    html: Html
    finish: Callable[[Thread], Thread] | None
    packs: bool

    def __call__(self, section: Section) -> tuple[Sequence[Thread | PackedThreads | SetAside], Doubts]:
        cells = Cells(self.source, self.mapping, self.html)
        records = list(_threads(section(cells)))
        if self.finish:
            records = [self.finish(record) if isinstance(record, Thread) else record for record in records]
        if not self.packs:
            return records, cells.doubts
        packed = PackedThreads.of(record for record in records if isinstance(record, Thread))
        set_aside = [record for record in records if isinstance(record, SetAside)]
        return [*set_aside, packed] if packed else set_aside, cells.doubts


def _threads(entries: Iterable[Entry | SetAside]) -> Iterator[Thread | SetAside]:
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
