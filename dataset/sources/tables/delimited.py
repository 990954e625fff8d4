"""CSV, TSV and their kin, read through pandas a chunk at a time."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile
from .columns import Names
from .rows import ROWS_ABOVE_HEADER, Row

MAX_COLUMNS = 1000
MAX_LINES_IN_ROW = 10_000

_SEPARATORS = "\t,;|"
_CHUNK_ROWS = 2000
_DECLARATION = re.compile(r'"?sep=([\t -~])"?\s*?[\r\n]', re.IGNORECASE)


def separator(file: InputFile, names: Names) -> str | None:
    """The separator that a `sep=` line declares, or the one with which a line at the top is a header."""
    if declared := _DECLARATION.match(file.head_text):
        return declared[1]
    for line in islice(io.StringIO(file.head_text, newline=None), ROWS_ABOVE_HEADER + 1):
        for candidate in _SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=candidate, skipinitialspace=True), [])
            if names.in_header(cells):
                return candidate
    return _commonest_separator(file) if names.by_position() else None


def _commonest_separator(file: InputFile) -> str:
    lines = file.head_text.splitlines()[:ROWS_ABOVE_HEADER]
    return max(_SEPARATORS, key=lambda candidate: sum(candidate in line for line in lines))


def rows(file: InputFile, names: Names) -> Iterator[Row]:
    """Every row, empty ones too, with each cell as it was written: `null` and `007` stay text."""
    import pandas

    mark = separator(file, names) or _commonest_separator(file)
    quotes = _Quotes(mark)
    lines = file.lines()
    if _DECLARATION.match(file.head_text):
        next(lines)
    texts = quotes.row_texts(lines)
    while chunk := list(islice(texts, _CHUNK_ROWS)):
        sound = [text for text in chunk if isinstance(text, str)]
        lengths = list(map(quotes.count_cells, sound))
        width = max(lengths, default=1)
        if width > MAX_COLUMNS:
            raise BadFile(f"{file.name}: a table may have {MAX_COLUMNS:,} columns. Remove those that are not needed.")
        frame = pandas.read_csv(
            io.StringIO(mark * width + "\n" + "".join(sound)),  # The first line tells pandas the width.
            sep=mark,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=mark != " ",
        )
        cells = (padded[:length] for padded, length in zip(frame.to_numpy().tolist()[1:], lengths, strict=True))
        yield from (next(cells) if isinstance(text, str) else text for text in chunk)


class _Quotes:
    """Tells quoted cells from cells whose text merely begins with a quotation mark.

    pandas, like Excel, drops the marks from `"双十一"怎么省钱`, and lets an unclosed one swallow the rows below.
    """

    def __init__(self, mark: str) -> None:
        self.mark, escaped = mark, re.escape(mark)
        self.cell = re.compile(
            rf'(?<![^{escaped}]) *+(?:"(?:[^"]++|"")*+" *(?={escaped}|[\r\n]*\Z)|(?P<stray>"[^{escaped}\r\n]*))'
        )

    def count_cells(self, text: str) -> int:
        return (self.cell.sub("", text) if '"' in text else text).count(self.mark) + 1

    def row_texts(self, lines: Iterator[str | BadRecord]) -> Iterator[str | BadRecord]:
        """The text of each row, which may run over several lines, with stray marks made safe."""
        ahead: deque[str | BadRecord] = deque()
        while line := ahead.popleft() if ahead else next(lines, ""):
            if isinstance(line, str) and '"' in line and any(self.cell.findall(line)):
                line = self._whole_row(line, ahead, lines)
            yield line.replace("\0", "").rstrip("\r\n") + "\n" if isinstance(line, str) else line

    def _whole_row(
        self, first: str, ahead: deque[str | BadRecord], lines: Iterator[str | BadRecord]
    ) -> str | BadRecord:
        taken: list[str | BadRecord] = []
        text, marks = [first], first.count('"')
        while marks % 2 and len(taken) < MAX_LINES_IN_ROW and (line := ahead.popleft() if ahead else next(lines, "")):
            taken.append(line)
            text.append(line if isinstance(line, str) else "")
            marks += text[-1].count('"')
        if not any(self.cell.findall(row := "".join(text))):
            return next((line for line in taken if isinstance(line, BadRecord)), row)
        if marks % 2 and self.mark != "\t" and not row.endswith(("\n", "\r")):
            return BadRecord("cut_off", "the file ends inside this row's quoted cell; copy the file again")
        ahead.extendleft(reversed(taken))
        return self.cell.sub(lambda cell: _quoted(cell["stray"]) if cell["stray"] else cell[0], first)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
