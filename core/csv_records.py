"""CSV files that a program wrote, such as an annotation tool's export, as records under their header's names."""

import csv
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .errors import BadFile
from .files import MAX_LINE_BYTES, InputFile
from .records import SetAside

_HEADER_WITHIN_LINES = 20
_NOT_TEXT = (".xlsx", ".xls", ".parquet", ".warc", ".html", ".htm", ".xml")


class Header(NamedTuple):
    lines_above: int
    separator: str
    padded: bool = False
    """Whether a space follows each separator. Elsewhere a leading space is part of its cell, and offsets count it."""


def find_header(file: InputFile, fits: Callable[[set[str]], bool]) -> Header | None:
    """Where the header stands, if a line at the top has column names, in lower case, that fit."""
    if file.suffix in _NOT_TEXT or file.is_json:
        return None
    for above, line in enumerate(file.head_text[:100_000].splitlines()[:_HEADER_WITHIN_LINES]):
        for separator in ",;\t|":
            if fits({cell.strip().strip('"').strip().lower() for cell in line.split(separator)}):
                return Header(above, separator, 0 < line.count(separator) == line.count(f"{separator} "))
    return None


def csv_records(file: InputFile, header: Header) -> Iterator[tuple[str, dict[str, str]] | SetAside]:
    """Each row with its place. Keys are in lower case, and cells are as they were written."""
    csv.field_size_limit(MAX_LINE_BYTES)
    with file.open_text() as stream:
        for _ in range(header.lines_above):
            stream.readline()
        reader = csv.reader(stream, delimiter=header.separator, skipinitialspace=header.padded, strict=True)
        try:
            names = [name.strip().strip('"').lower() for name in next(reader)]
            while not names[-1]:
                names.pop()
            # MTurk leaves out the cells of its last two columns, which are for the requester to fill in.
            needed = len(names) - 2 * (names[-2:] == ["approve", "reject"])
            for number, cells in enumerate(reader, header.lines_above + 2):
                if not "".join(cells).strip():
                    continue
                if len(cells) < needed or any(cells[len(names) :]):
                    message = f"it has {len(cells)} cells, and the header {len(names)}; export the file again"
                    yield SetAside(file.name, f"row {number}", "wrong_cells", message, header.separator.join(cells))
                else:
                    yield f"row {number}", dict(zip(names, cells, strict=False))
        except csv.Error as error:
            line = header.lines_above + reader.line_num
            raise BadFile(f"{file.name}, line {line}: not valid CSV ({error}). Export the file again.") from error
