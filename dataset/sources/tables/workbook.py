"""Excel and OpenDocument workbooks, a sheet at a time."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ....core.errors import BadFile
from ....core.files import InputFile, compression
from .cells import Cells
from .rows import ROWS_ABOVE_HEADER, find_header, sheet_sections
from .sections import Section

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')

_Sheets = Iterator[tuple[str, Iterator[list[str]]]]


def recognises(file: InputFile) -> bool:
    """By content, since exports often call a TSV file `.xls`, and people rename a workbook `.csv`."""
    if file.head.startswith(_COMPOUND):
        return file.suffix not in (".doc", ".ppt", ".msg", ".db")
    return file.head.startswith(_ZIP) and (
        file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods") or b"xl/work" in file.head
    )


def sections(file: InputFile, cells: Cells) -> Iterator[Section]:
    """The rows of every sheet that has a header. The others are named in a warning."""
    from python_calamine import CalamineError

    try:
        yield from _sections(file, cells)
    except (CalamineError, zipfile.BadZipFile, zlib.error, SyntaxError, KeyError) as error:
        raise BadFile(
            f"{file.name}: the workbook is damaged, too large or has a password ({error}). "
            "Copy its table into a new workbook, or save it as CSV."
        ) from error


def _sections(file: InputFile, cells: Cells) -> Iterator[Section]:
    others: dict[str, list[list[str]]] = {}
    read_any = False
    for name, rows in _sheets(file):
        top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
        if find_header(top, cells.names) or (top and cells.names.by_position()):
            read_any = True
            yield from sheet_sections(f"sheet {name!r}, ", chain(top, rows), cells, ruled=True)
        elif filled := list(islice(filter(any, chain(top, rows)), 10)):
            others[name] = filled
    if not read_any:
        if not others:
            raise BadFile(f"{file.name}: every sheet is empty. Save the workbook again.")
        raise cells.names.not_found([row for rows in others.values() for row in rows])
    if others:
        sheets = ", ".join(map(repr, others))
        cells.doubts.add("left out sheets with no question and answer columns: {example}.", sheets)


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
                yield (
                    name,
                    ([*margin, *_texts(row)] if row.count("") < len(row) else [] for row in sheet.iter_rows()),
                )


def _is_mostly_empty(file: InputFile, data: io.BytesIO) -> bool:
    """Whether a stray cell stretches a sheet. calamine is fast, but keeps every cell up to the last in memory."""
    if not file.head.startswith(_ZIP):
        return False
    archive = zipfile.ZipFile(data)
    if sum(info.file_size for info in archive.infolist()) > file.allowance:
        raise compression.refusal(file.name)
    for info in archive.infolist():
        if info.filename.startswith("xl/worksheets/") and (last := _LAST_CELL.search(archive.open(info).read(4096))):
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last[1][::-1]))
            if width * int(last[2]) > max(info.file_size, 1_000_000):
                return True
    return False


def _sparse_sheets(data: io.BytesIO) -> _Sheets:
    import openpyxl

    for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]
        yield sheet.title, (_texts(row) if row else [] for row in sheet.iter_rows(values_only=True))


def _texts(row: Iterable[Any]) -> list[str]:
    """A workbook keeps every number as a float, so 42 would read 42.0."""
    return [
        cell if type(cell) is str else "" if cell is None else str(int(cell) if _is_whole(cell) else cell)
        for cell in row
    ]


def _is_whole(cell: Any) -> bool:
    return isinstance(cell, float) and cell.is_integer()
