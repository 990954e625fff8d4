"""Any table as objects: its rows under the names in its header, whatever those are."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from ..errors import BadRecord
from ..fields import Entry, read_each, refused
from . import delimited, workbooks
from .delimited import ROWS_ABOVE_HEADER, Row
from .input_file import InputFile


def is_table(file: InputFile) -> bool:
    if file.suffix in (".csv", ".tsv") or workbooks.is_workbook(file) or file.is_parquet or file.is_json:
        return True
    return delimited.looks_delimited(file)


def named_rows(file: InputFile) -> Iterator[Entry]:
    """The rows of a CSV file or of every sheet, or the objects of a JSON or Parquet file, each with its place."""
    if workbooks.is_workbook(file):
        for name, rows in workbooks.sheets(file):
            yield from _under_header(file.name, f"sheet {name!r}, ", rows)
    elif file.is_parquet or file.is_json:
        yield from read_each(file.name, file.entries(), lambda record: record)
    else:
        yield from _under_header(file.name, "", delimited.rows(file, delimited.commonest_separator(file)))


def ragged(row: Sequence[str], width: int) -> BadRecord:
    message = f"it has {len(row)} cells, not {width}; put text that holds the separator in double quotes"
    return BadRecord("ragged_row", message)


def filled(row: Row) -> int:
    return 0 if isinstance(row, BadRecord) else sum(bool(cell.strip()) for cell in row)


def _under_header(source: str, sheet: str, rows: Iterable[Row]) -> Iterator[Entry]:
    """The header is the first row that is more than half as full as the fullest. Those above it are a title."""
    rows = iter(rows)
    top = list(islice(rows, ROWS_ABOVE_HEADER + 1))
    if not (fullest := max(map(filled, top), default=0)):
        return
    index, header = next((at, row) for at, row in enumerate(top) if 2 * filled(row) > fullest)
    assert not isinstance(header, BadRecord)
    names = [name.strip() for name in header]
    for number, row in enumerate(chain(top[index + 1 :], rows), index + 2):
        place = f"{sheet}row {number}"
        if isinstance(row, BadRecord):
            yield refused(source, place, row)
        elif not sheet and filled(row[len(names) :]):
            yield refused(source, place, ragged(row, len(names)), row)
        elif filled(row) and row != header:
            yield place, {name: row[at] if at < len(row) else "" for at, name in enumerate(names) if name}
