"""Excel and OpenDocument workbooks, a sheet at a time."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import BadFile
from . import compression
from .input_file import InputFile

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')

_Sheets = Iterator[tuple[str, Iterator[list[str]]]]


def is_workbook(file: InputFile) -> bool:
    """By content, since exports often call a TSV file `.xls`, and people rename a workbook `.csv`."""
    if file.head.startswith(_COMPOUND):
        return file.suffix not in (".doc", ".ppt", ".msg", ".db")
    return file.head.startswith(_ZIP) and (file.suffix in WORKBOOK_SUFFIXES or b"xl/work" in file.head)


def sheets(file: InputFile) -> _Sheets:
    """Each sheet's name and rows, hidden or not, with every cell as text."""
    return ((name, _guarded(file, rows)) for name, rows in _guarded(file, _sheets(file)))


def _guarded(file: InputFile, values: Iterator[Any]) -> Iterator[Any]:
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
    return [cell if type(cell) is str else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    """A workbook keeps every number as a float, so 42 would read 42.0."""
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
