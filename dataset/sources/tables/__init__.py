"""Questions, answers and likes from tables: CSV, TSV, Excel and JSON Lines."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from types import MappingProxyType

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.progress import SILENT, Progress
from ....core.records import Answer, SetAside, Thread
from . import delimited, objects, workbook
from .cells import Doubts
from .columns import Names
from .rows import sheet_threads

__all__ = ["read_threads", "recognises"]

_NO_MAPPING: Mapping[str, str] = MappingProxyType({})


def recognises(file: InputFile, mapping: Mapping[str, str] = _NO_MAPPING) -> bool:
    """Whether the file is a table, by its name or its headers. Ask the readers of other kinds first."""
    if file.suffix in (".csv", ".tsv") or workbook.recognises(file):
        return True
    names = Names(file.name, mapping)
    if file.is_json:
        return any(names.in_object(tuple(record)) for record in file.sample())
    return delimited.separator(file, names) is not None


def read_threads(
    file: InputFile, mapping: Mapping[str, str] = _NO_MAPPING, progress: Progress = SILENT
) -> Iterator[Thread | SetAside]:
    """The table's threads, streamed. `mapping` gives the file's own name for a field, as in `{"answer": "reply"}`.

    Neighbouring rows of one question make one thread. Rows further apart make threads with the same id, which
    the workspace joins.
    """
    names, doubts = Names(file.name, mapping), Doubts()
    if workbook.recognises(file):
        found = workbook.threads(file, names, doubts)
    elif file.is_json:
        found = objects.threads(file, names, doubts)
    else:
        found = sheet_threads(file.name, "", delimited.rows(file, names), names, doubts)
    if (first := next(found, None)) is None:
        raise BadFile(f"{file.name}: the table has no rows. Check that it was saved whole.")
    yield from _joined(chain([first], found))
    for doubt in doubts:
        progress.warn(f"{file.name}: {doubt}")


def _joined(records: Iterable[Thread | SetAside]) -> Iterator[Thread | SetAside]:
    first: Thread | None = None
    later: list[Answer] = []
    for record in records:
        if isinstance(record, SetAside):
            yield record
        elif first and record.question == first.question and record.url == first.url:
            later += record.answers
        else:
            if first:
                yield _extended(first, later)
            first, later = record, []
    if first:
        yield _extended(first, later)


def _extended(thread: Thread, answers: list[Answer]) -> Thread:
    return replace(thread, answers=(*thread.answers, *answers)) if answers else thread
