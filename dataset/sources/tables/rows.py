"""From the rows of a CSV file or a workbook to threads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, pairwise
from statistics import mode

from ....core.errors import BadFile, BadRecord
from ....core.fields import refused
from ....core.files import InputFile, delimited, workbooks
from ....core.files.delimited import ROWS_ABOVE_HEADER, Row
from ....core.files.named_rows import filled, ragged
from ....core.records import SetAside, Thread
from .cells import CellReader, Parsed
from .chunks import Chunk, batches
from .columns import Columns, HeaderNames
from .readings import check_certain, no_columns


def delimited_chunks(file: InputFile, cells: CellReader) -> Iterator[Chunk]:
    header = delimited.header_where(file, cells.names.in_header)
    separator = header.separator if header else delimited.commonest_separator(file)
    return _sheet_chunks("", delimited.rows(file, separator, cells.notes.add), cells)


def workbook_chunks(file: InputFile, cells: CellReader) -> Iterator[Chunk]:
    """The rows of every sheet that has a header. The others are named in a warning."""
    others: dict[str, list[Row]] = {}
    read_any = False
    for name, rows in workbooks.sheets(file):
        top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
        if _find_header(top, cells.names) or (top and cells.names.by_position()):
            read_any = True
            yield from _sheet_chunks(f"sheet {name!r}, ", chain(top, rows), cells)
        elif first := list(islice(filter(any, chain(top, rows)), 10)):
            others[name] = [*first]
    if not read_any:
        if not others:
            raise BadFile(f"{file.name}: every sheet is empty. Save the workbook again.")
        raise _no_header(cells.names, max(others.values(), key=lambda rows: sum(map(filled, rows))))
    if others:
        sheets = ", ".join(map(repr, others))
        cells.notes.add("left out sheets with no question and answer columns: {example}.", sheets)


def _no_header(names: HeaderNames, top: Sequence[Row]) -> BadFile:
    """The fullest of the first rows is taken for the header."""
    rows = [row for row in top if not isinstance(row, BadRecord)]
    header = [name.strip() for name in max(rows, key=filled, default=())]
    if len(header) == 1 and names.in_header(re.split("[，；]", header[0])):
        return BadFile(f"{names.source}: full-width marks separate its cells. Use tabs or plain commas instead.")
    below = rows[rows.index(max(rows, key=filled)) + 1 :] if rows else []
    if any(len(name) > 60 or name.endswith(("?", "？")) for name in header):  # These are no names, but a first row.
        header, below = [str(number) for number in range(1, len(header) + 1)], rows
    return no_columns(names, [dict(zip(header, row, strict=False)) for row in below], header)


def _find_header(rows: Sequence[Row], names: HeaderNames) -> tuple[int, Columns] | None:
    """The index of the first row that names a question and an answer, and its columns."""
    for index, row in enumerate(rows[: ROWS_ABOVE_HEADER + 1]):
        if not isinstance(row, BadRecord) and (columns := names.in_header(row)):
            return index, columns
    return None


def _sheet_chunks(sheet: str, rows: Iterator[Row], cells: CellReader) -> Iterator[Chunk]:
    """The rows below the header, split only where a new question starts. A CSV file has no `sheet`."""
    top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
    reader = _reader(sheet, top, cells)
    rows = chain(top[reader.first - 1 :], rows)
    if sheet:  # No cell can slip there, so one beyond the header is only a note beside the table.
        rows = (row if isinstance(row, BadRecord) else row[: reader.named] for row in rows)
    at = reader.columns.question

    def question(row: Row) -> str:
        return "" if isinstance(row, BadRecord) or len(row) <= at else row[at].strip()

    for batch in batches(rows, _characters, lambda above, row: question(row) not in ("", question(above))):
        yield partial(replace(reader).entries, batch)
        reader.first += len(batch)
        reader.repeats = reader.repeats or any(above == this != "" for above, this in pairwise(map(question, batch)))


def _characters(row: Row) -> int:
    return 20 if isinstance(row, BadRecord) else 20 + sum(map(len, row))


def _reader(sheet: str, top: list[Row], cells: CellReader) -> "_RowReader":
    """For the table that starts with these rows."""
    rows, names = [() if isinstance(row, BadRecord) else row for row in top], cells.names
    if found := _find_header(top, names):
        index, columns = found
        header = [name.strip() for name in rows[index]]
        names.check_header(header, columns)
        below = list(filter(_trimmed, rows[index + 1 :]))
        read = list(columns.named(header))
        check_certain(names, read, [dict(zip(header, row, strict=False)) for row in below], header)
        cells.note(read, header)
        first = below[0] if below else header
        # Some programs end each row with a separator, but not the header.
        width = max(len(header), len(first)) if len(_trimmed(first)) <= len(header) else len(header)
        return _RowReader(sheet, index + 2, columns, _trimmed(rows[index]), len(header), width)
    if columns := names.by_position():
        width = max(mode([len(row) for row in rows if _trimmed(row)] or [0]), *map(int, names.mapping.values()))
        cells.note(columns.named([f"column {number}" for number in range(1, width + 1)]), ())
        return _RowReader(sheet, 1, columns, [], width, width)
    raise _no_header(names, top)


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = list(row)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


@dataclass
class _RowReader:
    """Reads rows in order, since one may continue the question above it."""

    sheet: str
    first: int
    """The number that a spreadsheet shows for its first row."""
    columns: Columns
    header: list[str]
    named: int
    """How many cells of a row may be filled."""
    width: int
    repeats: bool = False
    """Whether the table has written a question again in the next row. An empty one is then missing."""
    above: Thread | None = None

    def entries(self, rows: list[Row], cells: CellReader) -> Iterator[Parsed | SetAside]:
        for number, row in enumerate(rows, self.first):
            try:
                if isinstance(row, BadRecord):
                    raise row
                if row and (entry := self._read(row, cells)):
                    yield entry
            except BadRecord as error:
                content = None if isinstance(row, BadRecord) else _trimmed(row)
                yield refused(cells.names.source, f"{self.sheet}row {number}", error, content)

    def _read(self, row: Sequence[str], cells: CellReader) -> Parsed | None:
        """None for an empty row, or the header again."""
        values = row if type(row) is list and row[-1].strip() else _trimmed(row)
        if not values or values == self.header:
            return None
        if len(row) > self.width or len(values) > self.named:
            self.above = None
            raise ragged(row, self.named)
        if len(values) < self.width:
            values = values + [""] * (self.width - len(values))
        thread = self.above = self._continued(cells.thread(values, self.columns), cells)
        answers = [answer for place in self.columns.answers if (answer := cells.answer(values, place)).text]
        if not answers:
            raise BadRecord("no_answer", "the answer is empty; fill it in")
        return thread, answers

    def _continued(self, thread: Thread, cells: CellReader) -> Thread:
        """Merged cells, and people who spare themselves the typing, give a question only in its first row."""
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
            self.above = None
            raise BadRecord("no_question", "the question is empty; fill it in")
        return thread
