"""Questions, answers and likes from tables: CSV, TSV, workbooks, JSON and Parquet."""

from collections.abc import Callable, Iterator

from ....core.errors import BadFile
from ....core.executor import ordered_map
from ....core.records import SetAside, Thread
from ....core.store.threads import PackedThreads
from ..file_import import FileImport
from . import delimited, objects, workbook
from .cells import Cells
from .columns import Names
from .rows import sheet_sections
from .sections import Section, SectionReader
from .vague_titles import VagueTitles

__all__ = ["read", "recognises"]

BYTES_FOR_WORKERS = 1 << 24
"""A smaller file is read before workers could start."""


def recognises(job: FileImport) -> bool:
    """Whether the file is a table of any kind, so that its fields can be named. Ask other importers first."""
    file = job.file
    if file.suffix in (".csv", ".tsv") or workbook.recognises(file) or objects.is_parquet(file) or file.is_json:
        return True
    return delimited.separator(file, Names(file.name, job.mapping)) is not None or delimited.looks_delimited(file)


def read(
    job: FileImport, finish: Callable[[Thread], Thread] | None = None
) -> Iterator[Thread | PackedThreads | SetAside]:
    """The table's threads, streamed, each as `finish` leaves it. Workers hand theirs back packed for the store.

    Neighbouring rows of one question make one thread. Rows further apart make threads with the same id, which
    the workspace joins.
    """
    file, cells = job.file, Cells(job.file.name, job.mapping, job.html, job.layout)
    is_parsed_here = objects.is_parquet(file) or (file.is_json and not file.is_json_lines)
    executor = job.executor if file.size >= BYTES_FOR_WORKERS and not is_parsed_here else None
    reader = SectionReader(file.name, job.mapping, job.html, finish, packs=executor is not None)
    faults: list[BadFile] = []
    titles = VagueTitles()
    is_empty = True
    try:
        for records, doubts in ordered_map(executor, reader, _sections(job, cells, faults)):
            cells.doubts.update(doubts)
            is_empty &= not records
            yield from (record if isinstance(record, SetAside) else titles.told_apart(record) for record in records)
    finally:  # A preview stops early.
        for doubt in cells.doubts:
            job.warn(doubt)
    if faults or is_empty:
        raise faults[0] if faults else BadFile(f"{file.name}: the table has no rows. Check that it was saved whole.")


def _sections(job: FileImport, cells: Cells, faults: list[BadFile]) -> Iterator[Section]:
    """A fault of the file ends them, and waits in `faults` until those before it are read."""
    file = job.file
    try:
        if workbook.recognises(file):
            yield from workbook.sections(file, cells)
            return
        if not (objects.is_parquet(file) or file.encoding.startswith("utf-8")):
            job.layout.encoding = file.encoding
        if objects.is_parquet(file) or file.is_json:
            yield from objects.sections(file, cells)
        else:
            yield from sheet_sections("", delimited.rows(file, cells.names, cells.doubts), cells)
    except BadFile as error:
        faults.append(error)
