"""Excel and OpenDocument workbooks, read through pandas a sheet at a time."""

import io
from collections.abc import Iterator

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.records import SetAside, Thread
from .cells import Doubts
from .columns import Names
from .rows import find_header, sheet_threads

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def recognises(file: InputFile) -> bool:
    """By content, since exports often call a TSV file `.xls`, and people rename a workbook `.csv`."""
    if file.head.startswith(_COMPOUND):
        return file.suffix not in (".doc", ".ppt", ".msg", ".db")
    return file.head.startswith(_ZIP) and (
        file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods") or b"xl/workbook" in file.head
    )


def threads(file: InputFile, names: Names, doubts: Doubts) -> Iterator[Thread | SetAside]:
    """The threads of every sheet that has a header. The others are named in a warning."""
    others: dict[str, list[list[str]]] = {}
    read_any = False
    for name, rows in _sheets(file):
        if names.by_position() or find_header(rows, names):
            read_any = True
            yield from sheet_threads(file.name, f"sheet {name!r}, ", rows, names, doubts)
        else:
            others[name] = rows[:10]
    if not read_any:
        tops = [row for rows in others.values() for row in rows]
        if not tops:
            raise BadFile(f"{file.name}: every sheet is empty. Save the workbook again.")
        raise names.not_found(tops)
    if others:
        doubts.add("left out sheets with no question and answer columns: {example}.", ", ".join(map(repr, others)))


def _sheets(file: InputFile) -> Iterator[tuple[str, list[list[str]]]]:
    import pandas
    from python_calamine import CalamineError

    with file.open() as stream:
        data = io.BytesIO(stream.read())
    try:
        with pandas.ExcelFile(data, engine="calamine") as book:
            for name in book.sheet_names:
                frame = pandas.read_excel(book, name, header=None, dtype=object, na_filter=False)
                if not frame.empty:
                    yield str(name), [list(map(str, row)) for row in frame.to_numpy().tolist()]
    except CalamineError as error:
        raise BadFile(
            f"{file.name}: the workbook is damaged, too large or has a password ({error}). "
            "Copy its table into a new workbook, or save it as CSV."
        ) from error
