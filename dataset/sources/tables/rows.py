"""From the rows of one sheet to threads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import mode

from ....core.errors import BadRecord
from ....core.output import to_json
from ....core.records import SetAside, Thread
from .cells import Doubts, answer_of, thread_of
from .columns import Columns, Names

ROWS_ABOVE_HEADER = 50

Row = Sequence[str] | BadRecord
"""The cells, or why they could not be told apart."""


def find_header(rows: Sequence[Row], names: Names) -> tuple[int, Columns] | None:
    """The index of the first row that names a question and an answer, and its columns."""
    for index, row in enumerate(rows[: ROWS_ABOVE_HEADER + 1]):
        if not isinstance(row, BadRecord) and (columns := names.in_header(row)):
            return index, columns
    return None


def sheet_threads(
    source: str, sheet: str, rows: Iterable[Row], names: Names, doubts: Doubts
) -> Iterator[Thread | SetAside]:
    """A thread for each row below the header. Rows are numbered as a spreadsheet shows them."""
    rows = iter(rows)
    top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
    skipped, reader = _reader(top, names, doubts)
    for number, row in enumerate(chain(top[skipped:], rows), skipped + 1):
        try:
            if isinstance(row, BadRecord):
                raise row
            if thread := reader.read(row):
                yield thread
        except BadRecord as error:
            content = "" if isinstance(row, BadRecord) else to_json(_trimmed(row))
            yield SetAside(source, f"{sheet}row {number}", error.reason, str(error), content)


def _reader(top: list[Row], names: Names, doubts: Doubts) -> tuple[int, "_RowReader"]:
    """How many rows come before the data, and how to read the rest."""
    rows = [() if isinstance(row, BadRecord) else row for row in top]
    if found := find_header(top, names):
        index, columns = found
        header = rows[index]
        names.check_header(header, columns)
        first = next(filter(_trimmed, rows[index + 1 :]), header)
        # Some programs end each row with a separator, but not the header.
        width = max(len(header), len(first)) if len(_trimmed(first)) <= len(header) else len(header)
        return index + 1, _RowReader(columns, header, width, doubts)
    if columns := names.by_position():
        lengths = [len(row) for row in rows if _trimmed(row)]
        return 0, _RowReader(columns, (), max(mode(lengths or [0]), *map(int, names.mapping.values())), doubts)
    raise names.not_found(rows)


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = list(row)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


class _RowReader:
    """Reads rows in order, since one may continue the question above it."""

    def __init__(self, columns: Columns, header: Sequence[str], width: int, doubts: Doubts) -> None:
        self.columns, self.header, self.width, self.doubts = columns, _trimmed(header), width, doubts
        self.named = len(header) or width
        self.above: Thread | None = None
        self.repeats_questions = False

    def read(self, row: Sequence[str]) -> Thread | None:
        """The row's thread; None for an empty row, or the header again."""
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
        answers = [answer_of(cells, place, self.doubts) for place in self.columns.answers]
        thread = self.above = self._continued(thread_of(cells, self.columns, [one for one in answers if one.text]))
        if not thread.answers:
            raise BadRecord("no_answer", "the answer is empty; fill it in")
        return thread

    def _continued(self, thread: Thread) -> Thread:
        """Merged cells, and people who spare themselves the typing, give a question only in its first row."""
        above = self.above
        if above is None or thread.url not in (None, above.url):
            continues = False
        elif thread.question:
            continues = thread.question == above.question
            self.repeats_questions |= continues
        else:
            continues = not self.repeats_questions
        if above and continues:
            if not thread.question:
                self.doubts.add("an empty question cell is read as the question above it ({count} in all).")
            return replace(above, answers=thread.answers)
        if not thread.question:
            self.above = None
            raise BadRecord("no_question", "the question is empty; fill it in")
        return thread
