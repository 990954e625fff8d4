"""The reader of CSV, TSV and other delimited text.

The csv module and pandas, like Excel, let an unclosed quote swallow the rows below it, and drop the quotation marks
from `"双十一"怎么省钱`. So csv reads only strictly quoted rows. Others are split here, where a quote may be text.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ..errors import BadFile, BadRecord
from .input_file import MAX_LINE_BYTES, DecodedLine, InputFile

MAX_COLUMNS = 1000
ROWS_ABOVE_HEADER = 50

Row = Sequence[str] | BadRecord
"""The cells of one row of a table, or the reason why the row cannot be read."""
Fits = Callable[[set[str]], object]
"""A test of whether a row is the wanted header. It is given the row's cells in lower case."""
Note = Callable[[str, str], None]
"""A callback for warnings. It takes a message that holds `{count}` and `{example}`, and one example."""

_SEPARATORS = "\t,;|"
_DECLARATION = re.compile(r'"?sep=([\t -~])"?\s*?[\r\n]', re.IGNORECASE)
_INSIDE_QUOTES = r'((?:[^"]++|"")*+)'
_LONGEST_HEADER, _LINES_KEPT = 100_000, 1000


class HeaderLine(NamedTuple):
    lines_above: int
    separator: str
    padded: bool = False
    """Whether a space follows each separator. Elsewhere a leading space is part of its cell, and offsets count it."""


def _declared_separator(file: InputFile) -> str | None:
    """The separator that a first line such as `sep=;` declares."""
    return declared[1] if (declared := _DECLARATION.match(file.head_text)) else None


def commonest_separator(file: InputFile) -> str:
    lines = _top_lines(file)
    return _declared_separator(file) or max(_SEPARATORS, key=lambda mark: sum(mark in line for line in lines))


def looks_delimited(file: InputFile) -> bool:
    """Whether the file's first rows all have the same number of cells, and at least two."""
    lines = [line for line in _top_lines(file) if line.strip()]
    top = islice(_Splitter(commonest_separator(file), [lines], ignore).rows(), 5)
    widths = [len(row) for row in top if not isinstance(row, BadRecord)]
    return len(widths) > 1 and set(widths) == {max(2, widths[0])} and not lines[0].lstrip().startswith("<")


def find_header(file: InputFile, fits: Fits) -> HeaderLine | None:
    """Find the first line at the top of a text file that `fits` accepts as the header, trying each separator."""
    if file.is_workbook or file.is_parquet or file.is_json:
        return None
    for above, line in enumerate(_top_lines(file)):
        for mark in _declared_separator(file) or _SEPARATORS:
            cells = next(_Splitter(mark, [[line.rstrip("\n") + "\n"]], ignore).rows())
            if not isinstance(cells, BadRecord) and fits(lower_case(cells)):
                return HeaderLine(above, mark, 0 < line.count(mark) == line.count(f"{mark} "))
    return None


def lower_case(cells: Iterable[str]) -> set[str]:
    return {cell.strip().lower() for cell in cells}


def _top_lines(file: InputFile) -> list[str]:
    lines = io.StringIO(file.head_text[:_LONGEST_HEADER], newline=None)
    return list(islice(lines, ROWS_ABOVE_HEADER + 1))


def ignore(message: str, example: str) -> None:
    """The `Note` that drops every warning."""


def rows(file: InputFile, separator: str, note: Note = ignore, lines_above: int = 0) -> Iterator[Row]:
    """Yield every row, empty ones too. Cells are not converted: `null` and `007` stay text."""
    skipped = lines_above or bool(_declared_separator(file))
    return _Splitter(separator, file.line_batches(), note, file.name).rows(skipped)


class _Splitter:
    """Splits lines into cells. A cell counts as quoted only if a separator or the line's end follows its quote."""

    def __init__(self, mark: str, batches: Iterable[Sequence[DecodedLine]], note: Note, source: str = "") -> None:
        self.mark, self.batches, self.note, self.source = mark, iter(batches), note, source
        self.lines: list[Any] = []
        self.at = self.dropped = 0
        """The index of the next line in `lines`, and how many earlier lines were dropped from that list."""
        self.width = 0
        # Matches up to a closing quote and the separator after it, or else the whole rest of the line.
        self.closing = re.compile(rf'{_INSIDE_QUOTES}(?:"(?P<after> *?{re.escape(mark)}| *[\r\n]*\Z)|\Z)')

    def rows(self, skipped: int = 0) -> Iterator[Row]:
        for _ in range(skipped):
            self._next_line()
        while True:
            yield from self._plain_rows()
            if self.at > _LINES_KEPT:
                del self.lines[: self.at]
                self.dropped, self.at = self.dropped + self.at, 0
            if (line := self._next_line()) is None:
                return
            row = line if isinstance(line, BadRecord) else self._row(self.dropped + self.at, line)
            if isinstance(row, list) and len(row) > 1:
                self.width = len(row)
                if self.source and len(row) > MAX_COLUMNS:
                    raise BadFile(f"{self.source}: a table may have {MAX_COLUMNS:,} columns. Remove some.")
            yield row

    def _plain_rows(self) -> list[Row]:
        """The fast path: read rows with the csv module while they are strictly quoted and keep their width."""
        lines, first, width, mark = self.lines, self.at, self.width, self.mark
        reader = csv.reader(map(lines.__getitem__, range(first, len(lines))), delimiter=mark, strict=True)
        rows: list[Row] = []
        start = first
        with suppress(csv.Error):
            for row in reader:
                end = first + reader.line_num
                may_be_rows = end - start > 1 and lines[start].count(mark) == width - 1
                if len(row) != width or (may_be_rows and self._are_rows(lines[start:end])):
                    break
                if ' "' in "".join(row) and any(cell.lstrip(" ").startswith('"') for cell in row):
                    break  # The csv module misses an opening quote that follows a space.
                rows.append(row)
                start = end
        self.at = start
        return rows

    def _next_line(self) -> DecodedLine | None:
        while self.at == len(self.lines):
            if (batch := next(self.batches, None)) is None:
                return None
            self.lines += batch
        self.at += 1
        return self.lines[self.at - 1]

    def _row(self, number: int, line: str) -> Row:
        cells: list[str] = []
        mark, damage, position = self.mark, None, 0
        while (quote := line.find('"', position)) >= 0:
            cells += line[position:quote].split(mark)
            if not cells[-1].strip(" ") and (found := self._quoted_cell(number, line, quote + 1)):
                if isinstance(found, BadRecord):
                    return found
                text, closing, fault = found
                cells[-1] = text.replace('""', '"')
                line, position, damage = closing.string, closing.end(), damage or fault
                if not closing["after"].endswith(mark):
                    return damage or cells
            elif (end := line.find(mark, quote)) >= 0:
                cells[-1] += line[quote:end]
                position = end + 1
            else:
                cells[-1] += line[quote:].rstrip("\r\n")
                return damage or cells
        return damage or cells + line[position:].rstrip("\r\n").split(mark)

    def _quoted_cell(
        self, number: int, line: str, position: int
    ) -> tuple[str, re.Match[str], BadRecord | None] | BadRecord | None:
        """The cell's text, the match of its end, and any damaged line's error. None if the quote is plain text."""
        if not (closing := self.closing.match(line, position)):
            return None
        if closing["after"] is not None:
            return closing[1], closing, None
        texts, last = [closing[1]], line
        resume = self.at
        taken: list[DecodedLine] = [line]
        fault, size = None, 0
        while True:
            if (size := size + len(last)) > MAX_LINE_BYTES:
                message = "a quotation mark in line {example} is not closed within 64 MiB, and is read as text."
                self.note(message, str(number))
                break
            if (following := self._next_line()) is None:
                if self.mark != "\t" and not last.endswith(("\n", "\r")) and not self._are_rows(taken):
                    return BadRecord("cut_off", "the file ends inside this row's quoted cell; copy the file again")
                break
            taken.append(following)
            if isinstance(last := following, BadRecord):
                fault, last = last, "\n"
            if '"' in last:
                if not (closing := self.closing.match(last)):
                    break
                if closing["after"] is not None:
                    if self._swallows_rows(number, taken):
                        break
                    return "".join(texts) + closing[1], closing, fault
            texts.append(last)
        self.at = resume
        return None

    def _are_rows(self, lines: Sequence[DecodedLine]) -> list[list[str]]:
        """The lines as rows, if each has as many cells as the row above. Otherwise an empty list."""
        rows = []
        for line in lines:
            if isinstance(line, str) and line.strip():
                if line.count(self.mark) != self.width - 1:
                    return []
                rows.append(line.split(self.mark))
        return rows

    def _swallows_rows(self, number: int, lines: Sequence[DecodedLine]) -> bool:
        """Whether two stray quotes, as in `"Start small` and `27"`, enclose whole rows and not one cell."""
        if not (rows := self._are_rows(lines)):
            return False
        has_counts = any(all(cell.strip().isdecimal() for cell in column) for column in zip(*rows, strict=True))
        if self.mark == "\t" or has_counts:
            message = "quotation marks around whole rows, as from line {example}, are read as text ({count} in all)."
            self.note(message, str(number))
            return True
        if not any(cell.startswith(" ") for row in rows for cell in row):  # In prose a space follows a comma.
            self.note(
                "a quoted cell from line {example} holds lines that look like rows ({count} in all). "
                "If they are rows, remove the quotation mark that opens it and import again.",
                str(number),
            )
        return False
