"""What every kind of document is read into: one text, and the headings, paragraphs, lists and tables in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

Kind = Literal["heading", "paragraph", "list", "table", "code", "menu"]
"""A list or a table may come as one block or as many. A `menu` is text of a file that no passage may hold."""

CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
BREAK_IN_CHINESE = re.compile(rf"(?<=[{CJK}])[ \t\r]*+\n\s*+(?=[{CJK}])")
CELL_BREAK = " | "
BULLETS = "•◦▪▫■□●○◆◇‣⁃·∙►▶➢➤✓✔☐※\uf000-\uf0ff"  # The last are Word's, from the fonts Symbol and Wingdings.
LIST_MARKER = re.compile(
    rf"\s*(?:[{BULLETS}①-⑳]|[-*+–—]\s|\d{{1,3}}(?:[.)]\s|[、．）]|\.(?=[{CJK}]))|[a-z][.)]\s"
    r"|[(（](?:\d{1,3}|[a-z]|[ivx]{1,4}|[一二三四五六七八九十]{1,3})[)）])"
)
CONTENTS_TITLE = re.compile(r"(?i)\W*(?:(?:table of )?contents|on this page|in this article|目\s*[录錄])\W*")
CHAPTER = re.compile(r"(?i)(?:chapter|appendix|part)\s+\w{1,4}\b|第\s*\w{1,4}\s*(?:章|篇|部分)|附录\s*\w")
CHINESE_SECTION = re.compile(r"第\s*\w{1,4}\s*节|[一二三四五六七八九十]{1,3}、")
GUESSED = 100
"""Heading levels from this one on are for lines that only look like headings, such as those in bold."""
SENTENCE_ENDS = tuple(".!?:;。！？：；…")
_DOTS_AND_PAGE = re.compile(r"(?:[.·…．_] ?){4}[\s|]*(?:\d{1,4}(?:, ?\d{1,4}){0,20}|[ivxlc]{1,6})\s*$")
_SUPERSCRIPTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_CAPTION = re.compile(r"(?i)(?:table|figure|fig\.|[表图圖])\s*(?:[A-Z][.-]?)?\d")
_ADMONITION = re.compile(
    r"(?i)\W*(?:note|tip|hint|warning|caution|important|danger|notice|注意?|提示|警告|小心|重要|说明)\W*"
)


class Block(NamedTuple):
    kind: Kind
    start: int
    end: int
    level: int = 0
    """Of a heading. One with a higher number stands under one with a lower."""
    title: str = ""
    """Of a heading, its words without markup."""


class Piece(NamedTuple):
    """A block that has no place in a text yet."""

    kind: Kind
    text: str
    level: int = 0


@dataclass(frozen=True)
class Document:
    text: str
    blocks: list[Block]
    page_starts: tuple[tuple[int, int], ...] = ()
    """Of a PDF, each offset from which the text is another page's, with that page. A page's footnotes come later."""
    scanned_pages: tuple[int, ...] = ()
    """Of a PDF, the pages that are only a picture."""

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Document":
        """For a file that has no text of its own to point into. Each piece starts a line."""
        lines, blocks, start = [], [], 0
        for kind, text, level in pieces:
            if text.strip():
                title = " ".join(text.split()) if kind == "heading" else ""
                blocks.append(Block(kind, start, start + len(text), level, title))
                lines.append(text)
                start += len(text) + 1
        return cls("\n".join(lines), blocks)

    def page_at(self, offset: int) -> int | None:
        """Counted from 1, as a viewer counts."""
        turns = bisect_right(self.page_starts, offset, key=lambda start: start[0])
        return self.page_starts[turns - 1][1] if turns else None


def table_row(cells: Iterable[str]) -> Piece:
    """Empty cells at its start stay, so that the others keep their columns, unless one cell is all that it has."""
    row = CELL_BREAK.join(cells)
    return Piece("table", row.rstrip(" |").lstrip(" " if CELL_BREAK in row.strip(" |") else " |"))


def raised(text: str) -> str:
    """Text that is set as a superscript. A number keeps that form, or 10³ would read as 103."""
    return text if text.strip("0123456789+-−– ") else text.translate(_SUPERSCRIPTS)


def trimmed(kind: Kind, text: str, start: int, end: int) -> Block:
    """The block of this stretch of a file's own text, without the white space around it."""
    piece = text[start:end]
    return Block(kind, end - len(piece.lstrip()), start + len(piece.rstrip()))


def line_starts(text: str) -> list[int]:
    """The offset of each line, and then of the text's end."""
    return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]


def lines_of(text: str) -> list[tuple[int, int]]:
    return list(pairwise(line_starts(text)))


def could_be_heading(text: str) -> bool:
    """For a line that only its look marks as a heading, such as one in bold. It may be a question."""
    is_prose = text.rstrip("?？").endswith((*SENTENCE_ENDS, ",", "，"))
    return 1 < len(text) <= 80 and not (is_prose or is_admonition(text) or is_caption(text))


def is_caption(line: str) -> bool:
    return bool(_CAPTION.match(line))


def is_contents_entry(line: str) -> bool:
    """Whether it ends as the lines of a table of contents or an index do."""
    return bool(_DOTS_AND_PAGE.search(line[-200:]))


def is_admonition(title: str) -> bool:
    """Such as "Note", which labels a paragraph and starts no section."""
    return bool(_ADMONITION.fullmatch(title))
