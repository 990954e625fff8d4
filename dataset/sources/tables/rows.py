"""From the rows of one sheet to threads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from statistics import mode
from typing import NamedTuple

from ....core.errors import BadRecord
from ....core.output import to_json
from ....core.records import SetAside, Thread
from .cells import Cells, Entry
from .columns import Columns, Names
from .other_kinds import check_is_q_and_a
from .sections import Section, stretches

ROWS_ABOVE_HEADER = 50

Row = Sequence[str] | BadRecord
"""The cells, or why they could not be told apart."""


def find_header(rows: Sequence[Row], names: Names) -> tuple[int, Columns] | None:
    """The index of the first row that names a question and an answer, and its columns."""
    for index, row in enumerate(rows[: ROWS_ABOVE_HEADER + 1]):
        if not isinstance(row, BadRecord) and (columns := names.in_header(row)):
            return index, columns
    return None


class _Grid(NamedTuple):
    columns: Columns
    header: Sequence[str]
    width: int


def sheet_sections(sheet: str, rows: Iterable[Row], cells: Cells, ruled: bool = False) -> Iterator[Section]:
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
) -> Iterator[Entry | SetAside]:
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
    if found := find_header(top, names):
        index, columns = found
        header = [name.strip() for name in rows[index]]
        names.check_header(header, columns)
        below = list(filter(_trimmed, rows[index + 1 :]))
        check_is_q_and_a(
            names, header[columns.answers[0].answer], [dict(zip(header, row, strict=False)) for row in below]
        )
        cells.note(columns.named(header), header)
        first = below[0] if below else header
        # Some programs end each row with a separator, but not the header.
        width = max(len(header), len(first)) if len(_trimmed(first)) <= len(header) else len(header)
        return index + 1, _Grid(columns, rows[index], width)
    if columns := names.by_position():
        lengths = [len(row) for row in rows if _trimmed(row)]
        width = max(mode(lengths or [0]), *map(int, names.mapping.values()))
        numbers = [f"column {number}" for number in range(1, width + 1)]
        cells.note(columns.named(numbers), numbers)
        return 0, _Grid(columns, (), width)
    raise names.not_found(rows)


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

    def read(self, row: Sequence[str]) -> Entry | None:
        """None for an empty row, or the header again."""
        cells = _trimmed(row)
        if not cells or cells == self.header:
            return None
        if len(row) > self.width or len(cells) > self.named:
            self.above = None
            raise BadRecord(
                "ragged_row",
                f"it has {len(row)} cells, not {self.named}; put text that holds the separator in double quotes",
            )
        cells += [""] * (self.width - len(cells))
        thread = self.above = self._continued(self.cells.thread(cells, self.columns))
        answers = [answer for place in self.columns.answers if (answer := self.cells.answer(cells, place)).text]
        if not answers:
            raise BadRecord("no_answer", "the answer is empty; fill it in")
        return thread, answers

    def _continued(self, thread: Thread) -> Thread:
        """Merged cells, and people who spare themselves the typing, give a question only in its first row."""
        above = self.above
        if above is None or thread.url not in (None, above.url):
            continues = False
        elif thread.question:
            continues = thread.question == above.question and thread.description in (None, above.description)
            self.repeats_questions |= continues
        else:
            continues = not self.repeats_questions
        if above and continues:
            if not thread.question:
                self.cells.doubts.add("an empty question cell is read as the question above it ({count} in all).")
            return above
        if not thread.question:
            self.above = None
            raise BadRecord("no_question", "the question is empty; fill it in")
        return thread
