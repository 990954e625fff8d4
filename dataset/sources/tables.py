"""The importer of questions, answers and likes from tables: CSV, TSV, workbooks, JSON and Parquet.

A table is cut into chunks that workers can read independently. No cut falls inside a thread, since two people's
identical answers in different chunks would be taken for one answer and its repeat.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise, takewhile
from statistics import mode
from typing import Any, TypeVar

from ...core.errors import BadFile, BadRecord
from ...core.executor import ordered_map
from ...core.file_import import FileImport
from ...core.files.delimited import Row, find_header
from ...core.files.tables import Header, Table, filled, is_table, tables_in, trimmed
from ...core.records import Answer, SetAside, Thread, stable_id
from ...core.store.threads import PackedThreads
from .ambiguity import check_certain, no_columns
from .cells import CellReader, Notes, Parsed
from .columns import FIELDS, Columns, HeaderNames
from .objects import SAMPLE, ObjectReader, Reshape

__all__ = ["FIELDS", "LAYOUTS", "OPTIONS", "read", "recognises"]

LAYOUTS = ("table",)
OPTIONS = ("keep_html", "meta")
BYTES_FOR_WORKERS = 1 << 24
"""The least size for using workers. A smaller file is read before they could start."""
CHUNK_CHARACTERS = 1_000_000
_OBJECT_WEIGHT = 2000  # In characters. Measuring a parsed object would cost as much as reading it.
_LONGEST_GENERIC_TITLE, _HEADER_CANDIDATES = 30, 4

_Value = TypeVar("_Value")
_Finish = Callable[[Thread], Thread]
_Chunk = Callable[[CellReader], Iterable[Parsed | SetAside]]
"""A function that holds some unparsed rows, and reads them when it is called."""


def recognises(job: FileImport) -> bool:
    """Whether the file is a table of any kind. This accepts much, so the other importers are asked first."""
    names = HeaderNames(job.file.name, job.options)
    return is_table(job.file) or bool(names.by_position() or find_header(job.file, names.fits))


def _unchanged(thread: Thread) -> Thread:
    return thread


def read(
    job: FileImport, finish: _Finish = _unchanged, reshape: Reshape | None = None
) -> Iterator[Thread | PackedThreads | SetAside]:
    """Stream the table's threads, each passed through `finish`. If workers are used, they return `PackedThreads`.

    Neighbouring rows of one question make one thread. Rows further apart make threads with the same id, which the
    workspace joins. `reshape` gives an object of a special layout the usual keys.
    """
    file, notes, titles, faults = job.file, Notes(), _GenericTitles(), list[BadFile]()
    job.layout.kind = job.layout.kind or "a table"
    new_reader = partial(CellReader, file.name, job.options, job.html)

    def chunks() -> Iterator[_Chunk]:
        try:
            if not (file.is_workbook or file.is_parquet):
                job.note_encoding()
            if not file.is_workbook and (file.is_parquet or file.is_json):
                yield from _object_chunks(job, new_reader(), reshape)
            else:
                yield from _row_chunks(job, new_reader(), notes)
        except BadFile as error:  # It is raised after the chunks before it are read.
            faults.append(error)

    is_parsed_here = file.is_parquet or (file.is_json and not file.is_json_lines)
    executor = job.executor if file.size >= BYTES_FOR_WORKERS and not is_parsed_here else None
    is_empty = True
    try:
        for records, more in ordered_map(executor, partial(_read_chunk, new_reader, finish, bool(executor)), chunks()):
            notes.update(more)
            is_empty &= not records
            yield from (record if isinstance(record, SetAside) else titles.with_key(record) for record in records)
    finally:  # A preview stops early.
        for note in notes:
            job.warn(note)
    if faults or is_empty:
        raise faults[0] if faults else BadFile(f"{file.name}: the table has no rows. Check that it was saved whole.")


def _read_chunk(
    new_reader: Callable[[], CellReader], finish: _Finish, packs: bool, chunk: _Chunk
) -> tuple[Sequence[Thread | PackedThreads | SetAside], Notes]:
    cells, entries = new_reader(), list[Parsed | SetAside]()
    last: Parsed | None = None
    for entry in chunk(cells):
        if isinstance(entry, SetAside):
            entries.append(entry)
        elif last and (entry[0] is last[0] or _continues(entry[0], last[0])):
            last[1].extend(entry[1])
        else:
            entries.append(last := entry)
    records = [entry if isinstance(entry, SetAside) else finish(_thread(*entry)) for entry in entries]
    if packs and (packed := PackedThreads.of(record for record in records if isinstance(record, Thread))):
        return [*(record for record in records if isinstance(record, SetAside)), packed], cells.notes
    return records, cells.notes


def _thread(head: Thread, answers: list[Answer]) -> Thread:
    return Thread(head.question, tuple(answers), head.url, head.site, head.subject, description=head.description)


def _continues(thread: Thread, above: Thread) -> bool:
    return (thread.question, thread.url, thread.description) == (above.question, above.url, above.description)


class _GenericTitles:
    """Gives different ids to threads that share a generic title, such as 求助, and differ in their descriptions.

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


def _batches(
    values: Iterable[_Value], weigh: Callable[[_Value], int], may_split: Callable[[_Value, _Value], bool]
) -> Iterator[list[_Value]]:
    """Group values by about `CHUNK_CHARACTERS`. If the file is damaged, what was read is yielded before the error."""
    batch: list[_Value] = []
    weight = 0
    try:
        for value in values:
            if weight >= CHUNK_CHARACTERS and may_split(batch[-1], value):
                yield batch
                batch, weight = [], 0
            batch.append(value)
            weight += weigh(value)
    except BadFile:
        yield batch
        raise
    yield batch


def _object_chunks(job: FileImport, trial: CellReader, reshape: Reshape | None) -> Iterator[_Chunk]:
    file, sample = job.file, job.file.sample(SAMPLE)
    reader = ObjectReader(trial.names.mapping, sample, reshape)
    if sample:
        reader.check(sample, trial, job.layout)

    def may_split(read: Callable[..., Iterable[Parsed | SetAside]], *values: Any) -> bool:
        above, below = ([one[0] for one in read([value], trial) if not isinstance(one, SetAside)] for value in values)
        return not (above and below and _continues(below[0], above[-1]))

    if file.is_parquet or not file.is_json_lines:
        for entries in _batches(file.entries(), lambda _: _OBJECT_WEIGHT, partial(may_split, reader.read)):
            yield partial(reader.read, entries)
        return
    read, number = partial(reader.read_lines, file.encoding), 1
    for lines in _batches(chain.from_iterable(file.byte_line_batches()), len, partial(may_split, partial(read, 1))):
        yield partial(read, number, lines)
        number += len(lines)


def _row_chunks(job: FileImport, trial: CellReader, notes: Notes) -> Iterator[_Chunk]:
    """The chunks of a delimited file, or of every sheet that has a header. A warning names the other sheets."""
    others: list[Table] = []
    is_any_read = False
    for table in tables_in(job.file, trial.names.fits, notes.add):
        if table.fits or (table.top and trial.names.by_position()):
            is_any_read = True
            yield from _RowReader.of(table, trial, job).chunks(table)
        else:
            rows = (row for row in table.rows_below(0) if isinstance(row, BadRecord) or any(row))
            if (rest := Table(job.file.name, table.header.sheet, rows, None)).top or not job.file.is_workbook:
                others.append(rest)
    if not (is_any_read or others):
        raise BadFile(f"{job.file.name}: every sheet is empty. Save the workbook again.")
    if not is_any_read:
        raise _no_header(trial.names, max(others, key=lambda table: sum(map(filled, table.top))))
    if others:
        sheets = ", ".join(repr(table.header.sheet) for table in others)
        notes.add("left out sheets with no question and answer columns: {example}.", sheets)


def _no_header(names: HeaderNames, table: Table) -> BadFile:
    """The error for a table with no known column. It offers readings under the likeliest header, or else by number."""
    rows = table.top[max(table.header_row - 1, 0) :]
    if len(table.names) == 1 and names.in_header(re.split("[，；]", table.names[0])):
        return BadFile(f"{names.source}: full-width marks separate its cells. Use tabs or plain commas instead.")
    # A title such as `Exported by,Anna` may stand above the header, so the widest candidate is taken.
    if candidates := list(takewhile(_may_be_header, rows[:_HEADER_CANDIDATES])):
        widest = max(candidates, key=lambda row: len(trimmed(row)))
        header, rows = [name.strip() for name in widest], rows[rows.index(widest) + 1 :]
    else:
        header, rows = [str(number) for number in range(1, max(map(len, table.top), default=0) + 1)], table.top
    return no_columns(names, [dict(zip(header, row, strict=False)) for row in rows], header)


def _may_be_header(row: Sequence[str]) -> bool:
    """A long cell or a question shows that a row holds data."""
    return not any(len(cell) > 60 or cell.rstrip().endswith(("?", "？")) for cell in row)


@dataclass
class _RowReader:
    """Reads rows in order, since one may continue the question above it."""

    header: Header
    columns: Columns
    first: int
    """The number of the first row to read, as a spreadsheet shows it."""
    repeats: bool = False
    """Whether the table repeats a question in each of its rows. If so, an empty question is an error."""
    above: Thread | None = None

    @classmethod
    def of(cls, table: Table, trial: CellReader, job: FileImport) -> "_RowReader":
        """The reader for this table. Raises `BadFile` if the first rows leave the columns in doubt."""
        names, header = trial.names, table.names
        if not table.fits and (columns := names.by_position()):
            width = max(mode([len(row) for row in table.top if filled(row)] or [0]), *map(int, names.mapping.values()))
            trial.describe(job.layout, [(field, f"column {at + 1}") for field, at in columns.fields()], ())
            return cls(table.header._replace(written=[], width=width, most=width), columns, 1)
        columns = names.in_header(header)
        assert columns
        names.check_header(header, columns)
        fields = [(field, header[at]) for field, at in columns.fields()]
        below = list(filter(filled, table.top[table.header_row :]))
        check_certain(names, fields, [dict(zip(header, row, strict=False)) for row in below], header)
        trial.describe(job.layout, fields, header)
        # Some programs end each row with a separator, but not the header.
        most = max(len(header), len(below[0])) if below and len(trimmed(below[0])) <= len(header) else len(header)
        return cls(table.header._replace(most=most), columns, table.header_row + 1)

    def chunks(self, table: Table) -> Iterator[_Chunk]:
        at: int = self.columns.thread["question"]

        def question(row: Row) -> str:
            return "" if isinstance(row, BadRecord) or len(row) <= at else row[at].strip()

        def characters(row: Row) -> int:
            return 20 if isinstance(row, BadRecord) else 20 + sum(map(len, row))

        rows = table.rows_below(self.first - 1)
        for batch in _batches(rows, characters, lambda above, row: question(row) not in ("", question(above))):
            yield partial(replace(self).read, batch)
            self.first += len(batch)
            self.repeats = self.repeats or any(above == this != "" for above, this in pairwise(map(question, batch)))

    def read(self, rows: list[Row], cells: CellReader) -> Iterator[Parsed | SetAside]:
        columns = self.columns
        for number, row in enumerate(rows, self.first):
            try:
                if values := self.header.cells(row):
                    thread = self.above = self._continued(cells.thread(values, columns), cells)
                    answers = [one for at in columns.answers if (one := cells.answer(values, at, columns.meta)).text]
                    if not answers:
                        raise BadRecord("no_answer", "the answer is empty; fill it in")
                    yield thread, answers
            except BadRecord as error:
                if error.reason in ("ragged_row", "no_question"):  # The rows below may be another question's.
                    self.above = None
                yield self.header.set_aside(number, row, error)

    def _continued(self, thread: Thread, cells: CellReader) -> Thread:
        """The thread of this row. A table with merged cells gives a question only in the thread's first row."""
        above = self.above
        if above is thread and thread.question:
            continues = self.repeats = True
        elif above is None or thread.url not in (None, above.url):
            continues = False
        elif thread.question:
            continues = thread.question == above.question and thread.description in (None, above.description)
            self.repeats |= continues
        else:
            continues = not self.repeats
        if above and continues:
            if not thread.question:
                cells.notes.add("an empty question cell is read as the question above it ({count} in all).")
            return above
        if not thread.question:
            raise BadRecord("no_question", "the question is empty; fill it in")
        return thread
