"""CSV, TSV and their kin.

The csv module and pandas, like Excel, drop the marks from `"双十一"怎么省钱` and let an unclosed one swallow the rows
below. So cells are split here, where a quotation mark can be text.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile
from .cells import Doubts
from .columns import Names
from .rows import ROWS_ABOVE_HEADER, Row

MAX_COLUMNS = 1000
MAX_LINES_IN_ROW = 10_000

_SEPARATORS = "\t,;|"
_DECLARATION = re.compile(r'"?sep=([\t -~])"?\s*?[\r\n]', re.IGNORECASE)


def separator(file: InputFile, names: Names) -> str | None:
    """The separator that a `sep=` line declares, or the one with which a line at the top is a header."""
    if declared := _DECLARATION.match(file.head_text):
        return declared[1]
    for line in islice(io.StringIO(file.head_text, newline=None), ROWS_ABOVE_HEADER + 1):
        for candidate in _SEPARATORS:
            cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=candidate, skipinitialspace=True), [])
            if names.in_header(cells):
                return candidate
    return _commonest_separator(file) if names.by_position() else None


def _commonest_separator(file: InputFile) -> str:
    lines = file.head_text.splitlines()[:ROWS_ABOVE_HEADER]
    return max(_SEPARATORS, key=lambda candidate: sum(candidate in line for line in lines))


def looks_delimited(file: InputFile) -> bool:
    """Whether its first lines have equally many separators, as those of a table with unknown headers do."""
    lines = [line for line in file.head_text[:100_000].splitlines()[:5] if line.strip()]
    counts = {len(cells) for cells in csv.reader(lines, delimiter=_commonest_separator(file))}
    return len(lines) > 1 and len(counts) == 1 and counts != {1} and not lines[0].lstrip().startswith("<")


def rows(file: InputFile, names: Names, doubts: Doubts) -> Iterator[Row]:
    """Every row, empty ones too, with each cell as it was written: `null` and `007` stay text."""
    lines = enumerate(file.lines(), 1)
    if _DECLARATION.match(file.head_text):
        next(lines)
    for row in _Splitter(separator(file, names) or _commonest_separator(file), lines, doubts).rows():
        if type(row) is list and len(row) > MAX_COLUMNS:
            raise BadFile(f"{file.name}: a table may have {MAX_COLUMNS:,} columns. Remove those that are not needed.")
        yield row


_Line = tuple[int, str | BadRecord]
_INSIDE_QUOTES = r'((?:[^"]++|"")*+)'


class _Splitter:
    """A cell is quoted only if its closing mark stands right before a separator or the end of a line."""

    def __init__(self, mark: str, lines: Iterator[_Line], doubts: Doubts) -> None:
        self.mark, self.lines, self.doubts = mark, lines, doubts
        self.ahead: deque[_Line] = deque()
        self.width = 0
        # The text up to a closing mark and what follows that, or else all the rest of the line.
        self.closing = re.compile(rf'{_INSIDE_QUOTES}(?:"(?P<after> *?{re.escape(mark)}| *[\r\n]*\Z)|\Z)')

    def rows(self) -> Iterator[Row]:
        while found := self._next_line():
            number, line = found
            row = line if isinstance(line, BadRecord) else self._row(number, line)
            if isinstance(row, list) and len(row) > 1:
                self.width = len(row)
            yield row

    def _next_line(self) -> _Line | None:
        return self.ahead.popleft() if self.ahead else next(self.lines, None)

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
        """Its text, its end, and the fault of a damaged line in it. None if its opening mark is only text."""
        if not (closing := self.closing.match(line, position)):
            return None
        if closing["after"] is not None:
            return closing[1], closing, None
        texts, last = [closing[1]], line
        taken: list[_Line] = []
        fault = None
        while len(taken) < MAX_LINES_IN_ROW:
            if not (following := self._next_line()):
                if self.mark != "\t" and not last.endswith(("\n", "\r")) and not self._are_rows(line, taken):
                    return BadRecord("cut_off", "the file ends inside this row's quoted cell; copy the file again")
                break
            taken.append(following)
            if isinstance(last := following[1], BadRecord):
                fault, last = last, "\n"
            if '"' in last:
                if not (closing := self.closing.match(last)):
                    break
                if closing["after"] is not None:
                    if self._swallows_rows(number, line, taken):
                        break
                    return "".join(texts) + closing[1], closing, fault
            texts.append(last)
        self.ahead.extendleft(reversed(taken))
        return None

    def _are_rows(self, first: str, taken: list[_Line]) -> list[list[str]]:
        """These lines as rows, if each has just as many cells as the row above."""
        if first.count(self.mark) != self.width - 1:
            return []
        rows = []
        for line in (first, *(line for _, line in taken)):
            if isinstance(line, str) and line.strip():
                if line.count(self.mark) != self.width - 1:
                    return []
                rows.append(line.split(self.mark))
        return rows

    def _swallows_rows(self, number: int, first: str, taken: list[_Line]) -> bool:
        """Whether two stray marks, such as `"Start small` and `27"`, only happen to enclose whole rows."""
        if not (rows := self._are_rows(first, taken)):
            return False
        has_counts = any(all(cell.strip().isdecimal() for cell in column) for column in zip(*rows, strict=True))
        if self.mark == "\t" or has_counts:
            message = "quotation marks around whole rows, as from line {example}, are read as text ({count} in all)."
            self.doubts.add(message, str(number))
            return True
        if not any(cell.startswith(" ") for row in rows for cell in row):  # In prose a space follows a comma.
            self.doubts.add(
                "a quoted cell from line {example} holds lines that look like rows ({count} in all). "
                "If they are rows, remove the quotation mark that opens it and import again.",
                str(number),
            )
        return False
