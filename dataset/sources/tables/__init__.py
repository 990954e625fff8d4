"""Questions, answers and likes from tables: CSV, TSV, workbooks, JSON and Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ....core.errors import BadFile
from ....core.records import Answer, SetAside, Thread, stable_id
from ..file_import import FileImport
from . import delimited, objects, workbook
from .cells import Cells, Entry
from .columns import Names
from .rows import sheet_entries

__all__ = ["read", "recognises"]

_LONGEST_VAGUE_TITLE = 30


def recognises(job: FileImport) -> bool:
    """Whether the file is a table of any kind, so that its fields can be named. Ask other importers first."""
    file = job.file
    if file.suffix in (".csv", ".tsv") or workbook.recognises(file) or objects.is_parquet(file) or file.is_json:
        return True
    return delimited.separator(file, Names(file.name, job.mapping)) is not None or delimited.looks_delimited(file)


def read(job: FileImport) -> Iterator[Thread | SetAside]:
    """The table's threads, streamed.

    Neighbouring rows of one question make one thread. Rows further apart make threads with the same id, which
    the workspace joins.
    """
    file, cells = job.file, Cells(job)
    if workbook.recognises(file):
        found = workbook.entries(file, cells)
    elif objects.is_parquet(file):
        found = objects.entries(file, cells)
    else:
        job.layout.encoding = None if file.encoding.startswith("utf-8") else file.encoding
        rows = delimited.rows(file, cells.names, cells.doubts)
        found = objects.entries(file, cells) if file.is_json else sheet_entries(file.name, "", rows, cells)
    if (first := next(found, None)) is None:
        raise BadFile(f"{file.name}: the table has no rows. Check that it was saved whole.")
    try:
        yield from _threads(chain([first], found))
    finally:  # A preview stops early.
        for doubt in cells.doubts:
            job.warn(doubt)


def _threads(entries: Iterable[Entry | SetAside]) -> Iterator[Thread | SetAside]:
    head: Thread | None = None
    answers: list[Answer] = []
    descriptions: dict[int, int] = {}
    for entry in entries:
        if isinstance(entry, SetAside):
            yield entry
        elif head and (entry[0] is head or _continues(entry[0], head)):
            answers += entry[1]
        else:
            if head:
                yield _thread(head, answers, descriptions)
            head, answers = entry
    if head:
        yield _thread(head, answers, descriptions)


def _continues(thread: Thread, above: Thread) -> bool:
    same_place = thread.question == above.question and thread.url == above.url
    return same_place and thread.description in (None, above.description)


def _thread(head: Thread, answers: list[Answer], descriptions: dict[int, int]) -> Thread:
    """Many people ask different things under a title such as 求助. Only their descriptions tell them apart."""
    question, description, key = head.question, head.description, ""
    is_vague = description and not head.url and len(question) <= _LONGEST_VAGUE_TITLE
    if description and is_vague and descriptions.setdefault(hash(question), hash(description)) != hash(description):
        key = f"description:{stable_id(description)}"
    return Thread(question, tuple(answers), head.url, head.site, head.subject, key, description)
