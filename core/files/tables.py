"""Any table as rows under a header: a delimited file, or each sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from ..errors import BadFile, BadRecord
from ..fields import Entry, read_each, refused
from ..records import SetAside
from . import delimited
from .delimited import MAX_COLUMNS, ROWS_ABOVE_HEADER, Fits, Note, Row, lower_case
from .input_file import InputFile
from .streams import CompressionBomb

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")

_Sheets = Iterator[tuple[str, Iterator[list[str]]]]


class Header(NamedTuple):
    """A table's header, against which its rows are checked. It is small enough to send to a worker with them."""

    source: str
    sheet: str | None
    written: list[str]
    """The header's own cells, without empty ones at its end."""
    width: int
    """How many cells of a row may be filled."""
    fewest: int = 0
    most: int = MAX_COLUMNS
    """`fewest` and `most` limit the number of cells in a row, empty ones included."""

    def cells(self, row: Row) -> Sequence[str] | None:
        """Check a row and pad it to the header's width. None for an empty row or a repeated header."""
        if isinstance(row, BadRecord):
            raise row
        if len(row) == self.width and row[-1].strip() and row != self.written:  # The usual case, quickly.
            return row
        if self.sheet:  # In a sheet no cell is misplaced, so one beyond the header is a note beside the table.
            row = row[: self.width]
        if not (values := trimmed(row)) or values == self.written:
            return None
        if len(values) > self.width or not self.fewest <= len(row) <= self.most:
            if self.fewest:
                message = f"it has {len(row)} cells, and the header {self.width}; export the file again"
                raise BadRecord("wrong_cells", message)
            message = f"it has {len(row)} cells, not {self.width}; put text that holds the separator in double quotes"
            raise BadRecord("ragged_row", message)
        return row if len(row) >= self.width else [*row, *[""] * (self.width - len(row))]

    def place(self, number: int) -> str:
        return f"sheet {self.sheet!r}, row {number}" if self.sheet else f"row {number}"

    def set_aside(self, number: int, row: Row, error: BadRecord) -> SetAside:
        content = None if isinstance(row, BadRecord) else trimmed(row[: self.width] if self.sheet else row)
        return refused(self.source, self.place(number), error, content)


class Table:
    """A delimited file or one sheet. Its header is the first row that `fits` accepts.

    Otherwise the header is the first row that is more than half as full as the fullest. Rows above it are a title.
    """

    def __init__(self, source: str, sheet: str | None, rows: Iterator[Row], fits: Fits | None) -> None:
        self._first, self._rest = list(islice(rows, ROWS_ABOVE_HEADER + 1)), rows
        self.top = [[] if isinstance(row, BadRecord) else list(row) for row in self._first]
        """The first rows, with a damaged one as empty."""
        fitting = next((index for index, row in enumerate(self.top) if fits and fits(lower_case(row))), None)
        self.fits = fitting is not None
        fullest = max(map(filled, self.top), default=0)
        full_enough = next((index for index, row in enumerate(self.top) if 2 * filled(row) > fullest), -1)
        self.header_row = 1 + (full_enough if fitting is None else fitting)
        """The header's number as a spreadsheet shows it. 0 if the first rows are empty."""
        cells = self.top[self.header_row - 1] if self.header_row else []
        self.names = [cell.strip() for cell in cells]
        self.header = Header(source, sheet, trimmed(cells), len(cells))

    def rows_below(self, number: int) -> Iterator[Row]:
        return chain(self._first[number:], self._rest)


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def trimmed(row: Sequence[str]) -> list[str]:
    cells = list(row)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def is_table(file: InputFile) -> bool:
    is_known = file.suffix in (".csv", ".tsv") or file.is_workbook or file.is_parquet or file.is_json
    return is_known or delimited.looks_delimited(file)


def tables_in(file: InputFile, fits: Fits | None = None, note: Note = delimited.ignore) -> Iterator[Table]:
    """The one table of a delimited file, or each sheet of a workbook, hidden or not. Every cell is text."""
    if file.is_workbook:
        for name, rows in _with_errors_named(file, _sheets(file)):
            yield Table(file.name, name, _with_errors_named(file, rows), fits)
    else:
        line = fits and delimited.find_header(file, fits)
        separator = line.separator if line else delimited.commonest_separator(file)
        yield Table(file.name, None, delimited.rows(file, separator, note), fits)


def named_rows(file: InputFile, fits: Fits | None = None, column: str | None = None) -> Iterator[Entry]:
    """Yield a table's rows as objects keyed by its header, or a JSON or Parquet file's objects, with their places.

    Give `fits` for a program's export, whose columns are known. Keys are then in lower case, and short rows are
    refused. A `column` that the user named tells the header from a title above it.
    """
    if file.is_parquet or file.is_json:
        yield from read_each(file.name, file.entries(), lambda record: record)
        return
    is_padded = fits and (line := delimited.find_header(file, fits)) and line.padded
    for table in tables_in(file, (lambda cells: column.strip().lower() in cells) if column else fits):
        header, names = table.header, [name.lower() for name in table.names] if fits else table.names
        if fits and not header.sheet:
            if not table.fits:
                raise BadFile(f"{file.name}: its header is damaged, or lacks a column. Export the file again.")
            names = trimmed(names)
            # MTurk leaves out the cells of its last two columns, which are for the requester to fill in.
            header = header._replace(width=len(names), fewest=len(names) - 2 * (names[-2:] == ["approve", "reject"]))
        for number, row in enumerate(table.rows_below(table.header_row) if names else (), table.header_row + 1):
            try:
                if cells := header.cells(row):
                    cells = [cell.lstrip(" ") for cell in cells] if is_padded else cells
                    yield header.place(number), {name: cell for name, cell in zip(names, cells, strict=False) if name}
            except BadRecord as error:
                yield header.set_aside(number, row, error)


def _with_errors_named(file: InputFile, values: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from values
    except (BadFile, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # zipfile, calamine and openpyxl share no error, and a Rust panic is no Exception.
        raise BadFile(
            f"{file.name}: the workbook is damaged, too large or has a password ({error}). "
            "Copy its table into a new workbook, or save it as CSV."
        ) from error


def _sheets(file: InputFile) -> _Sheets:
    from python_calamine import CalamineWorkbook

    with file.open() as stream:
        data = io.BytesIO(stream.read())
    if _is_mostly_empty(file, data):
        yield from _sparse_sheets(data)
        return
    data.seek(0)
    with CalamineWorkbook.from_filelike(data) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            if sheet.start:
                margin = [""] * sheet.start[1]
                rows = ([*margin, *_texts(row)] if row.count("") < len(row) else [] for row in sheet.iter_rows())
                yield name, rows


def _is_mostly_empty(file: InputFile, data: io.BytesIO) -> bool:
    """Whether a stray cell makes a sheet huge. calamine is fast, but would hold all its empty cells in memory."""
    if not file.head.startswith(b"PK"):
        return False
    archive = zipfile.ZipFile(data)
    if sum(info.file_size for info in archive.infolist()) > file.allowance:
        raise CompressionBomb(file.name)
    for info in archive.infolist():
        if info.filename.startswith("xl/worksheets/") and (last := _LAST_CELL.search(archive.open(info).read(4096))):
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[1][::-1]))
            if width * int(last[2]) > max(info.file_size, 1_000_000):
                return True
    return False


def _sparse_sheets(data: io.BytesIO) -> _Sheets:
    import openpyxl

    for sheet in openpyxl.load_workbook(_as_transitional(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]
        yield sheet.title, (_texts(row) if row else [] for row in sheet.iter_rows(values_only=True))


def _as_transitional(data: io.BytesIO) -> io.BytesIO:
    """Convert a Strict Open XML workbook, which openpyxl cannot read. Its dates need no styles, so those go."""
    strict, copy = zipfile.ZipFile(data), io.BytesIO()
    if b"purl.oclc.org/ooxml" not in strict.read("_rels/.rels"):
        return data
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as transitional:
        for name in set(strict.namelist()) - {"xl/styles.xml"}:
            content = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", strict.read(name))
            transitional.writestr(name, content)
    return copy


def _texts(row: Iterable[Any]) -> list[str]:
    return [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    """A cell as text. A workbook keeps every number as a float, so 42.0 is written as 42."""
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
