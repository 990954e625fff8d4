"""An importer for each kind of input file. A new kind is one module with `recognises` and `read`."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Protocol

from ...core.errors import BadFile
from ...core.plug_ins import load_plug_ins
from ...core.records import SetAside
from ...core.store.intake import Record
from ...dataset.sources import json_dumps, stack_exchange, tables
from ...dataset.sources.file_import import FileImport, Layout
from . import annotations, datasets, unknown

__all__ = ["FileImport", "Importer", "Layout"]

ENTRY_POINT_GROUP = "spanmill.importers"


class Importer(Protocol):
    """Reads one kind of file. A module with these two functions is one."""

    def recognises(self, job: FileImport, /) -> bool:
        """Whether the file is of this kind, judged quickly by its name, `head` or `sample()`."""
        ...

    def read(self, job: FileImport, /) -> Iterable[Record]:
        """Its threads, annotated items or examples, with a `SetAside` for each bad record. It may raise `BadFile`."""
        ...


BUILT_IN: dict[str, Importer] = {
    "annotations": annotations,
    "a Stack Exchange dump": stack_exchange,
    "a dump": json_dumps,
    "a dataset": datasets,
    "a table": tables,
}
"""From the most particular to the most general, under the words that name the kind to the user."""


def read_records(job: FileImport) -> Iterator[Record]:
    """What the first importer that recognises the file makes of it. A fault of the file is its last record."""
    is_started = False
    try:
        for kind, importer in (*plug_ins().items(), *BUILT_IN.items()):
            if importer.recognises(job):
                job.layout.kind = job.layout.kind or kind
                for record in importer.read(job):
                    is_started = True
                    yield record
                return
        raise unknown.refusal(job.file)
    except BadFile as error:
        if not is_started:
            job.layout.clear()
        message = str(error).removeprefix(job.file.name).lstrip(":, ")
        yield SetAside(job.file.name, "the file", "unreadable_file", message)


@cache
def plug_ins() -> dict[str, Importer]:
    """The importers that installed packages offer. They are asked before the built-in ones."""
    return load_plug_ins(ENTRY_POINT_GROUP, "importer")
