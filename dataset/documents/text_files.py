"""Markdown and plain text. Their blocks point into the file's own text, which is never changed."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from .blocks import GUESSED, Block, BlockKind, ParsedDocument, line_starts, lines_of, trimmed
from .patterns import (
    BREAK_IN_CHINESE,
    CHAPTER,
    CHINESE_SECTION,
    CONTENTS_TITLE,
    LIST_MARKER,
    SENTENCE_ENDS,
    could_be_heading,
    is_contents_entry,
)

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKDOWN_KINDS: dict[str, BlockKind] = {
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "html_block": "paragraph",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "table_open": "table",
    "fence": "code",
    "code_block": "code",
}
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=[\w#\"])(.{0,10000}?\n)\1[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_TITLE_FIELD = re.compile(r"""^title *[:=] *["']?(.*?)["']?\s*$""", re.MULTILINE)
_UNSEEN = re.compile(r"<!--(?:.*?-->|.*)|</?[a-zA-Z][^<>]*>|!\[[^\[\]]*]\([^()]*\)", re.DOTALL)
_LINK = re.compile(r"\[[^\[\]]*]\([^()]*\)")
_MARKUP_LINE = re.compile(r"(?:import .* from .*|\[\[?_?TOC_?]?]|\{[{%:].*})", re.IGNORECASE)
_ANCHOR = re.compile(r"\s*\{#[^{}]*}$")

_UNDERLINE = re.compile(r"\s*([=\-~^*#+─═])\1{2,}\s*")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2}){1,5}\.?\s")
_PAGE_MARK = re.compile(
    r"(?i)\s*(?:[-–—]\s*\d{1,4}\s*[-–—]|page \d+(?: of \d+)?|第\s*\d+\s*页.{0,10}|.*\[page \d+])\s*"
)
_TABLE_LINE = re.compile(r"\s*[|+│┃┌├└┏┣┗]|.*\S\t+\S")


@cache
def _markdown(with_inline: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    return parser if with_inline else parser.disable(["inline", "text_join"])


def read_markdown(text: str) -> ParsedDocument:
    blocks, skipped = [], 0
    if front := _FRONT_MATTER.match(text):
        skipped = front.end()
        blocks += [Block("heading", 0, skipped, 1, title) for title in _TITLE_FIELD.findall(front[2])[:1]]
    starts = [skipped + start for start in line_starts(text[skipped:])]
    tokens = _markdown(with_inline=False).parse(text[skipped:])
    for place, token in enumerate(tokens):
        if token.level or not token.map or not (token.type in _MARKDOWN_KINDS or token.type == "heading_open"):
            continue
        block = trimmed(_MARKDOWN_KINDS.get(token.type, "heading"), text, *(starts[line] for line in token.map))
        if block.kind == "heading":
            blocks.append(block._replace(level=int(token.tag[1]), title=_plain(tokens[place + 1].content)))
        elif kind := _visible_kind(block.kind, text[block.start : block.end]):
            blocks.append(block._replace(kind=kind))
    return ParsedDocument(text, blocks)


def _plain(markdown: str) -> str:
    children = _markdown(with_inline=True).parseInline(_ANCHOR.sub("", markdown[:1000]))[0].children or []
    texts = (" " if each.type == "softbreak" else each.content for each in children if each.type != "html_inline")
    return " ".join("".join(texts).split())


def _visible_kind(kind: BlockKind, source: str) -> BlockKind | None:
    """The block's kind as a reader sees it: `menu` for only links, None for no words (a picture or a comment)."""
    if kind == "code" or not any(sign in source for sign in "<[{"):
        return kind
    seen = _UNSEEN.sub("", source)
    if not any(map(str.isalnum, seen)) or _MARKUP_LINE.fullmatch(source):
        return None
    is_link_list = kind == "list" and "](#" not in seen and not re.search(r"\.(?:mdx?|html?)[)#]", seen)
    if _LINK.search(seen) and not any(map(str.isalpha, _LINK.sub("", seen))) and not is_link_list:
        return "menu"
    return "table" if source.startswith("<table") else "list" if source.startswith(("<ul", "<ol")) else kind


def read_plain_text(text: str) -> ParsedDocument:
    """Read plain text. Empty lines separate paragraphs; in Chinese, each line is usually a paragraph."""
    blocks: list[Block] = []
    underlines: list[str] = []
    list_indent = None
    for is_empty, run in groupby(lines_of(text), lambda line: not text[slice(*line)].strip()):
        if is_empty:
            continue
        lines = list(run)
        before = text[blocks[-1].start : blocks[-1].end] if blocks else ""
        whole = _single_block(text, lines, after_contents=bool(CONTENTS_TITLE.fullmatch(before[:30])))
        for block in [whole] if whole else _text_blocks(text, lines, underlines):
            indent = block.start - text.rfind("\n", max(block.start - 100, 0), block.start)
            if block.kind == "list":
                list_indent = min(indent, list_indent or indent)
            elif block.kind == "paragraph" and list_indent and indent > list_indent:
                block = block._replace(kind="list")  # A further paragraph of an entry.
            else:
                list_indent = None
            blocks.append(block)
    return ParsedDocument(text, blocks)


def _single_block(text: str, run: list[tuple[int, int]], after_contents: bool) -> Block | None:
    """The lines as one block if they are a table of contents or a FAQ's numbered question, and otherwise None."""
    block = trimmed("menu", text, run[0][0], run[-1][1])
    if after_contents and sum(bool(_SECTION_NUMBER.match(text[start:end].lstrip())) for start, end in run) > 2:
        return block
    number = _SECTION_NUMBER.match(text, run[0][0])
    if number and len(run) < 5 and text[block.end - 1] in "?？!！":
        title = " ".join(BREAK_IN_CHINESE.sub("", text[block.start : block.end]).split())
        return block._replace(kind="heading", level=GUESSED + _depth(number[0]), title=title)
    return None


def _depth(section_number: str) -> int:
    """The heading level of a section number. Chapters have 1, a Chinese 节 has 2, and 2.1 has 3."""
    return section_number.strip().rstrip(".").count(".") + 2


def _text_blocks(text: str, run: list[tuple[int, int]], underlines: list[str]) -> Iterator[Block]:
    """The blocks in a run of lines. `underlines` has the document's kinds of underline, highest first."""
    lines = [text[start:end].strip() for start, end in run]
    open_block: Block | None = None
    for place, (line, (start, end)) in enumerate(zip(lines, run, strict=True)):
        block = trimmed("paragraph", text, start, end)
        follows_end = not open_block or lines[place - 1].endswith(SENTENCE_ENDS)
        underline = _UNDERLINE.fullmatch(lines[place + 1]) if place + 1 < len(lines) else None
        if _UNDERLINE.fullmatch(line):
            continue
        if is_contents_entry(line) or _PAGE_MARK.fullmatch(line[:200]):
            block = block._replace(kind="menu")
        elif underline and follows_end and len(line) <= 100 and "  " not in line:
            underlines += [] if underline[1] in underlines else [underline[1]]
            block = block._replace(kind="heading", level=underlines.index(underline[1]) + 1, title=line)
        elif follows_end and (level := _heading_level(line, is_alone=len(lines) == 1, is_indented=block.start > start)):
            block = block._replace(kind="heading", level=GUESSED + level, title=" ".join(line.lstrip("#").split()))
        elif LIST_MARKER.match(line):
            block = block._replace(kind="list")
        elif _TABLE_LINE.match(line[:200]):
            block = block._replace(kind="table")
        elif open_block and not (lines[place - 1].endswith(tuple("。！？")) and block.start == start):
            open_block = open_block._replace(end=block.end)
            continue
        if open_block:
            yield open_block
        open_block = block if block.kind in ("paragraph", "list", "table") else None
        if not open_block:
            yield block
    if open_block:
        yield open_block


def _heading_level(line: str, is_alone: bool, is_indented: bool) -> int:
    """The level of a line that looks like a heading, or 0 if it is none."""
    if not could_be_heading(line):
        return 0
    for level, pattern in enumerate((CHAPTER, CHINESE_SECTION), 1):
        if pattern.match(line) and len(line) <= (80 if is_alone else 30):
            return level
    if is_indented:
        return 0
    if number := _SECTION_NUMBER.match(line):
        return _depth(number[0]) if is_alone or len(line) <= 30 else 0
    if hashes := re.match(r"#{1,6} ", line):
        return len(hashes[0]) - 1 if is_alone else 0
    return 2 if is_alone and line.isupper() and re.fullmatch(r"[\w '&/,.-]{4,}", line) and line.isascii() else 0
