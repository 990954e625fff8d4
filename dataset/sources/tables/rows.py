"""From the rows of a CSV file or a workbook to threads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from statistics import mode
from typing import NamedTuple

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile, delimited, workbooks
from ....core.files.delimited import ROWS_ABOVE_HEADER, Row
from ....core.files.named_rows import filled
from ....core.output import to_json
from ....core.records import SetAside, Thread
from .cells import Answered, Cells
from .columns import Columns, Names
from .readings import check_certain, no_columns
from .sections import Section, stretches


def delimited_sections(file: InputFile, cells: Cells) -> Iterator[Section]:
    header = delimited.header_where(file, cells.names.in_header)
    separator = header.separator if header else delimited.commonest_separator(file)
    return _sheet_sections("", delimited.rows(file, separator, cells.notes.add), cells)


def workbook_sections(file: InputFile, cells: Cells) -> Iterator[Section]:
    """The rows of every sheet that has a header. The others are named in a warning."""
    others: dict[str, list[Row]] = {}
    read_any = False
    for name, rows in workbooks.sheets(file):
        top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
        if _find_header(top, cells.names) or (top and cells.names.by_position()):
            read_any = True
            yield from _sheet_sections(f"sheet {name!r}, ", chain(top, rows), cells, ruled=True)
        elif first := list(islice(filter(any, chain(top, rows)), 10)):
            others[name] = [*first]
    if not read_any:
        if not others:
            raise BadFile(f"{file.name}: every sheet is empty. Save the workbook again.")
        raise _no_header(cells.names, max(others.values(), key=lambda rows: sum(map(filled, rows))))
    if others:
        sheets = ", ".join(map(repr, others))
        cells.notes.add("left out sheets with no question and answer columns: {example}.", sheets)


def _no_header(names: Names, top: Sequence[Row]) -> BadFile:
    """The fullest of the first rows is taken for the header."""
    rows = [row for row in top if not isinstance(row, BadRecord)]
    header = [name.strip() for name in max(rows, key=filled, default=())]
    if len(header) == 1 and names.in_header(re.split("[，；]", header[0])):
        return BadFile(f"{names.source}: its cells are parted by full-width marks. Part them by tabs or plain commas.")
    below = rows[rows.index(max(rows, key=filled)) + 1 :] if rows else []
    if any(len(name) > 60 or name.endswith(("?", "？")) for name in header):  # These are no names, but a first row.
        header, below = [str(number) for number in range(1, len(header) + 1)], rows
    return no_columns(names, [dict(zip(header, row, strict=False)) for row in below], header)


def _find_header(rows: Sequence[Row], names: Names) -> tuple[int, Columns] | None:
    """The index of the first row that names a question and an answer, and its columns."""
    for index, row in enumerate(rows[: ROWS_ABOVE_HEADER + 1]):
        if not isinstance(row, BadRecord) and (columns := names.in_header(row)):
            return index, columns
    return None


class _Grid(NamedTuple):
    columns: Columns
    header: Sequence[str]
    width: int


def _sheet_sections(sheet: str, rows: Iterable[Row], cells: Cells, ruled: bool = False) -> Iterator[Section]:
    """The rows below the header, parted only where a new question starts.

    In a `ruled` sheet no cell can slip, so one beyond the header is only a note beside the table.
    """
    rows = iter(rows)
    top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
    skipped, grid = _grid(top, cells)
    rows = chain(top[skipped:], rows)
    if ruled:
        rows = (row if isinstance(row, BadRecord) else row[: len(grid.header) or grid.width] for row in rows)
    at, repeats = grid.columns.question, False

    def question(row: Row) -> str:
        return "" if isinstance(row, BadRecord) or len(row) <= at else row[at].strip()

    number = skipped + 1
    for stretch in stretches(rows, _characters, lambda above, row: question(row) not in ("", question(above))):
        yield partial(_entries, sheet, grid, repeats, number, stretch)
        number += len(stretch)
        repeats = repeats or any(above == this != "" for above, this in pairwise(map(question, stretch)))


def _characters(row: Row) -> int:
    return 20 if isinstance(row, BadRecord) else 20 + sum(map(len, row))


def _entries(
    sheet: str, grid: _Grid, repeats: bool, first: int, rows: list[Row], cells: Cells
) -> Iterator[Answered | SetAside]:
    """Rows are numbered as a spreadsheet shows them."""
    reader = _RowReader(grid, repeats, cells)
    for number, row in enumerate(rows, first):
        try:
            if isinstance(row, BadRecord):
                raise row
            if row and (entry := reader.read(row)):
                yield entry
        except BadRecord as error:
            content = "" if isinstance(row, BadRecord) else to_json(_trimmed(row))
            yield SetAside(cells.names.source, f"{sheet}row {number}", error.reason, str(error), content)


def _grid(top: list[Row], cells: Cells) -> tuple[int, _Grid]:
    """How many rows come before the data, and how to read the rest."""
    rows, names = [() if isinstance(row, BadRecord) else row for row in top], cells.names
    if found := _find_header(top, names):
        index, columns = found
        header = [name.strip() for name in rows[index]]
        names.check_header(header, columns)
        below = list(filter(_trimmed, rows[index + 1 :]))
        read = list(columns.named(header))
        unread = [name for name in header if name not in {used for _, used in read}]
        check_certain(names, dict(read[::-1]), unread, [dict(zip(header, row, strict=False)) for row in below])
        cells.note(read, header)
        first = below[0] if below else header
        # Some programs end each row with a separator, but not the header.
        width = max(len(header), len(first)) if len(_trimmed(first)) <= len(header) else len(header)
        return index + 1, _Grid(columns, rows[index], width)
    if columns := names.by_position():
        lengths = [len(row) for row in rows if _trimmed(row)]
        width = max(mode(lengths or [0]), *map(int, names.mapping.values()))
        numbers = [f"column {number}" for number in range(1, width + 1)]
        cells.note(columns.named(numbers), ())
        return 0, _Grid(columns, (), width)
    raise _no_header(names, top)


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = list(row)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


class _RowReader:
    """Reads rows in order, since one may continue the question above it."""

    def __init__(self, grid: _Grid, repeats_questions: bool, cells: Cells) -> None:
        columns, header, width = grid
        self.columns, self.header, self.width, self.cells = columns, _trimmed(header), width, cells
        self.named = len(header) or width
        self.above: Thread | None = None
        self.repeats_questions = repeats_questions

    def read(self, row: Sequence[str]) -> Answered | None:
        """None for an empty row, or the header again."""
        cells = row if type(row) is list and row[-1].strip() else _trimmed(row)
        if not cells or cells == self.header:
            return None
        if len(row) > self.width or len(cells) > self.named:
            self.above = None
            raise BadRecord(
                "ragged_row",
                f"it has {len(row)} cells, not {self.named}; put text that holds the separator in double quotes",
            )
        if len(cells) < self.width:
            cells = cells + [""] * (self.width - len(cells))
        thread = self.above = self._continued(self.cells.thread(cells, self.columns))
        answers = [answer for place in self.columns.answers if (answer := self.cells.answer(cells, place)).text]
        if not answers:
            raise BadRecord("no_answer", "the answer is empty; fill it in")
        return thread, answers

    def _continued(self, thread: Thread) -> Thread:
        """Merged cells, and people who spare themselves the typing, give a question only in its first row."""
        above = self.above
        if above is thread and thread.question:
            continues = self.repeats_questions = True
        elif above is None or thread.url not in (None, above.url):
            continues = False
        elif thread.question:
            continues = thread.question == above.question and thread.description in (None, above.description)
            self.repeats_questions |= continues
        else:
            continues = not self.repeats_questions
        if above and continues:
            if not thread.question:
                self.cells.notes.add("an empty question cell is read as the question above it ({count} in all).")
            return above
        if not thread.question:
            self.above = None
            raise BadRecord("no_question", "the question is empty; fill it in")
        return thread
