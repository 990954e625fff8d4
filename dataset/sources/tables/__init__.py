"""Questions, answers and likes from tables: CSV, TSV, workbooks, JSON and Parquet."""

from collections.abc import Callable, Iterator

from ....core.errors import BadFile
from ....core.executor import ordered_map
from ....core.file_import import FileImport
from ....core.files import delimited, workbooks
from ....core.files.named_rows import is_table
from ....core.records import SetAside, Thread
from ....core.store.threads import PackedThreads
from . import objects, rows
from .cells import CellReader
from .chunks import Chunk, ChunkReader, GenericTitles
from .columns import FIELDS, HeaderNames
from .objects import Reshape

__all__ = ["FIELDS", "LAYOUTS", "OPTIONS", "Reshape", "read", "recognises"]

LAYOUTS = ("table",)
OPTIONS = ("keep_html", "meta")
BYTES_FOR_WORKERS = 1 << 24
"""A smaller file is read before workers could start."""


def recognises(job: FileImport) -> bool:
    """Whether the file is a table of any kind, so that its fields can be named. Ask other importers first."""
    names = HeaderNames(job.file.name, job.options)
    return is_table(job.file) or bool(names.by_position() or delimited.header_where(job.file, names.in_header))


def read(
    job: FileImport, finish: Callable[[Thread], Thread] | None = None, reshape: Reshape | None = None
) -> Iterator[Thread | PackedThreads | SetAside]:
    """The table's threads, streamed, each as `finish` leaves it. Workers hand theirs back packed for the store.

    Neighbouring rows of one question make one thread. Rows further apart make threads with the same id, which
    the workspace joins. `reshape` gives an object of a special layout the usual keys.
    """
    file, cells = job.file, CellReader(job.file.name, job.options, job.html, job.layout)
    job.layout.kind = job.layout.kind or "a table"
    is_parsed_here = file.is_parquet or (file.is_json and not file.is_json_lines)
    executor = job.executor if file.size >= BYTES_FOR_WORKERS and not is_parsed_here else None
    reader = ChunkReader(file.name, job.options, job.html, finish, packs=executor is not None)
    faults: list[BadFile] = []
    titles = GenericTitles()
    is_empty = True
    try:
        for records, notes in ordered_map(executor, reader, _chunks(job, cells, reshape, faults)):
            cells.notes.update(notes)
            is_empty &= not records
            yield from (record if isinstance(record, SetAside) else titles.with_key(record) for record in records)
    finally:  # A preview stops early.
        for note in cells.notes:
            job.warn(note)
    if faults or is_empty:
        raise faults[0] if faults else BadFile(f"{file.name}: the table has no rows. Check that it was saved whole.")


def _chunks(job: FileImport, cells: CellReader, reshape: Reshape | None, faults: list[BadFile]) -> Iterator[Chunk]:
    """A fault of the file ends them, and waits in `faults` until those before it are read."""
    file = job.file
    try:
        if workbooks.is_workbook(file):
            yield from rows.workbook_chunks(file, cells)
            return
        if not file.is_parquet:
            job.note_encoding()
        if file.is_parquet or file.is_json:
            yield from objects.chunks(file, cells, reshape)
        else:
            yield from rows.delimited_chunks(file, cells)
    except BadFile as error:
        faults.append(error)
