"""What every kind of document is read into: one text, and the headings, paragraphs, lists and tables in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

BlockKind = Literal["heading", "paragraph", "list", "table", "code", "menu"]
"""A list or a table may come as one block or as many. A `menu` is text of a file that no passage may hold."""

GUESSED = 100
"""Heading levels from this number up are for lines that only look like headings, such as those in bold."""
CELL_BREAK = " | "
_SUPERSCRIPTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")


class Block(NamedTuple):
    kind: BlockKind
    start: int
    end: int
    level: int = 0
    """A heading's level. A subheading has a higher number than the heading above it."""
    title: str = ""
    """A heading's words, without markup."""


class Piece(NamedTuple):
    """A block's text before it has offsets. `ParsedDocument.of` joins pieces into one text."""

    kind: BlockKind
    text: str
    level: int = 0


@dataclass(frozen=True)
class ParsedDocument:
    text: str
    blocks: list[Block]
    page_starts: tuple[tuple[int, int], ...] = ()
    """In a PDF, each offset where the page changes, with the new page. Footnotes follow their whole section."""
    scanned_pages: tuple[int, ...] = ()
    """In a PDF, the pages that are only a picture."""

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "ParsedDocument":
        """Join pieces, each on a new line. It is for files such as PDF, which have no plain text to point into."""
        lines, blocks, start = [], [], 0
        for kind, text, level in pieces:
            if text.strip():
                title = " ".join(text.split()) if kind == "heading" else ""
                blocks.append(Block(kind, start, start + len(text), level, title))
                lines.append(text)
                start += len(text) + 1
        return cls("\n".join(lines), blocks)

    def page_at(self, offset: int) -> int | None:
        """The page that this offset is on, counted from 1. None if the document has no pages."""
        turns = bisect_right(self.page_starts, offset, key=lambda start: start[0])
        return self.page_starts[turns - 1][1] if turns else None


def table_row(cells: Iterable[str]) -> Piece:
    """A table's row as one line. Leading empty cells stay to keep the columns, unless only one cell has text."""
    row = CELL_BREAK.join(cells)
    return Piece("table", row.rstrip(" |").lstrip(" " if CELL_BREAK in row.strip(" |") else " |"))


def superscript(text: str) -> str:
    """Write a raised number in superscript characters, or 10³ would read as 103. Other text stays as it is."""
    return text if text.strip("0123456789+-−– ") else text.translate(_SUPERSCRIPTS)


def trimmed(kind: BlockKind, text: str, start: int, end: int) -> Block:
    """The block for this range of the text, without the white space around it."""
    piece = text[start:end]
    return Block(kind, end - len(piece.lstrip()), start + len(piece.rstrip()))


def line_starts(text: str) -> list[int]:
    """The offset of each line, and then of the text's end."""
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]


def lines_of(text: str) -> list[tuple[int, int]]:
    return list(pairwise(line_starts(text)))
