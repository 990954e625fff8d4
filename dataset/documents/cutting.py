"""Cutting a document into passages along its structure.

No passage crosses a heading. Within a section, blocks that belong together form units, and units are packed into
passages. Sizes are in bytes of UTF-8, so that a Chinese passage holds about as much as an English one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ...core.text import sentences
from .blocks import GUESSED, Block, ParsedDocument, lines_of
from .patterns import CONTENTS_TITLE, is_admonition, is_caption
from .store import Passage, passage_id

LONGEST_UNIT = 6
"""A list, a table or code is cut only if it is longer than this many times the passage size."""
LONGEST_PARAGRAPH = 2
_SMALLEST_REST = 0.2
_LONGEST_TITLE = 120
_PREFIX = 16
_STEP_HEADING = re.compile(r"(?i)step\s*\d|步[骤驟]\s*[\d一二三四五六七八九十]|第\s*[\d一二三四五六七八九十]+\s*步")
_ITEM_NUMBER = re.compile(
    r"(?im)^[ #*]{0,8}(?:step *|步[骤驟] *|第 *|[(（])?(\d{1,3}|[一二三四五六七八九十])(?![.]?\d)"
)


@dataclass
class _Unit:
    """Blocks that stay together, such as a list with its lead-in."""

    start: int
    end: int
    is_prose: bool
    last_number: int | None = None
    """The number of the unit's last numbered entry."""


def cut(name: str, document: ParsedDocument, size: int, earlier: Iterable[str] = ()) -> Iterator[Passage]:
    """The passages, in order. An `earlier` passage whose text is still there keeps its boundaries, and so its id."""
    text, known = document.text, dict[str, list[str]]()
    for passage in sorted(earlier, key=len, reverse=True):
        known.setdefault(passage[:_PREFIX], []).append(passage)
    for headings, blocks in _sections(document):
        pieces, continued = [], {}
        for unit in _units(text, blocks):
            parts = _parts(text, unit, size)
            pieces += parts
            if not unit.is_prose:  # Later parts of a long list get its first line as a heading.
                continued |= {start: text[unit.start : parts[0][1]].splitlines()[0] for start, _ in parts[1:]}
        for start, end in _packed(text, pieces, size, known):
            if any(map(str.isalpha, passage := text[start:end])):
                above = [*headings, continued[start]] if start in continued else headings
                titles = "\n".join(title[:_LONGEST_TITLE] for title in above) or None
                yield Passage(passage_id(passage), name, start, document.page_at(start), titles, passage)


def _sections(document: ParsedDocument) -> Iterator[tuple[list[str], list[Block]]]:
    """Each run of blocks between headings or menus, with the headings above it."""
    above: list[Block] = []
    blocks: list[Block] = []
    for block in (*_with_final_kinds(document), Block("menu", 0, 0)):
        if block.kind not in ("heading", "menu"):
            blocks.append(block)
            continue
        if blocks:
            yield list(dict.fromkeys(heading.title for heading in above if heading.title)), blocks
            blocks = []
        if block.kind == "heading":
            above = [*(heading for heading in above if heading.level < block.level), block]


def _with_final_kinds(document: ParsedDocument) -> Iterator[Block]:
    """The blocks, with kinds corrected by their neighbours: a table of contents, a caption, or a false heading."""
    blocks, in_contents = document.blocks, False
    for place, block in enumerate(blocks):
        around = blocks[max(place - 1, 0) : place + 2]
        neighbours = (each for each in around if each.kind == "heading")
        title = block.title or document.text[block.start : min(block.end, block.start + 30)]
        if block.kind in ("heading", "paragraph") and CONTENTS_TITLE.fullmatch(title):
            kind, in_contents = "menu", True
        elif in_contents := in_contents and block.kind == "list" and _is_numbered_or_linked(document.text, block):
            kind = "menu"
        elif block.kind == "paragraph" and is_caption(title):
            kind = "table" if any(each.kind == "table" for each in around) else "paragraph"
        elif block.kind != "heading":
            kind = block.kind
        elif _STEP_HEADING.match(title):
            kind = "list"  # Steps are a list, even where each has a heading.
        elif block.level >= GUESSED and sum(each.level == block.level for each in neighbours) > 1:
            kind = "list"  # Short numbered lines, with no text under them.
        else:
            is_last_line = block.level >= GUESSED and place + 1 == len(blocks)
            kind = "paragraph" if is_last_line or is_admonition(title) else "heading"
        yield block if kind == block.kind else block._replace(kind=kind)


def _is_numbered_or_linked(text: str, block: Block) -> bool:
    """Whether a list is a table of contents. The heading "Contents" may also list what is in a product's box."""
    return bool(re.match(r"\d+\.|[IVX]+\.|[-*+] \[", text[block.start : block.start + 10]))


def _units(text: str, blocks: list[Block]) -> list[_Unit]:
    units: list[_Unit] = []
    numbered = None  # The place in `units` of the latest numbered list.
    leads_in = False
    for block in blocks:
        numbers = _item_numbers(text[block.start : block.end]) if block.kind == "list" else []
        if numbers and numbered is not None and units[numbered].last_number == numbers[0] - 1:
            del units[numbered + 1 :]  # The list goes on, so what interrupted it is part of it.
        elif not units or (block.kind == "paragraph" and not leads_in):
            units.append(_Unit(block.start, block.end, is_prose=True))
        unit = units[-1]
        unit.end, unit.is_prose = block.end, unit.is_prose and block.kind == "paragraph"
        if numbers:
            unit.last_number, numbered = numbers[-1], len(units) - 1
        leads_in = bool(block.title) or text[block.start : block.end].rstrip("*_").endswith((":", "："))
    return units


def _item_numbers(entries: str) -> list[int]:
    found = _ITEM_NUMBER.findall(entries)
    return [int(number) if number.isdecimal() else "一二三四五六七八九十".index(number) + 1 for number in found]


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _parts(text: str, unit: _Unit, size: int) -> list[tuple[int, int]]:
    """The unit whole, or if it is too long, in parts that end where its lines or sentences do."""
    whole = text[unit.start : unit.end]
    if _size(whole) <= size * (LONGEST_PARAGRAPH if unit.is_prose else LONGEST_UNIT):
        return [(unit.start, unit.end)]
    ends = [end for _, end in (sentences(whole) if unit.is_prose else lines_of(whole))]
    if unit.is_prose:  # A line of wrapped text may end in the middle of a sentence.
        ends = [end for end in ends if not whole[end - 1].isalnum() and whole[end - 1] not in ",，"]
    pieces = []
    for start, end in pairwise([0, *ends, len(whole)]):
        stride = end - start if _size(whole[start:end]) <= LONGEST_PARAGRAPH * size else size // 3
        while start < end:
            stop = min(start + stride, end)
            stop = stop if stop == end else whole.rfind(" ", start + stride // 2, stop) + 1 or stop
            if piece := whole[start:stop].strip():
                first = unit.start + whole.index(piece[0], start)
                pieces.append((first, first + len(piece)))
            start = stop
    return list(_filled(text, pieces, size if unit.is_prose else LONGEST_PARAGRAPH * size))


def _packed(
    text: str, pieces: list[tuple[int, int]], size: int, known: dict[str, list[str]]
) -> Iterator[tuple[int, int]]:
    """The passages' ranges: the `known` passages where they are found, and the other pieces packed up to `size`."""
    ends, waiting, done = {end for _, end in pieces}, [], 0
    for start, end in pieces:
        if start < done:
            continue
        for passage in known.get(text[start : start + _PREFIX], ()):
            if start + len(passage) in ends and text.startswith(passage, start):
                yield from _filled(text, waiting, size)
                waiting, done = [], start + len(passage)
                yield start, done
                break
        else:
            waiting.append((start, end))
    yield from _filled(text, waiting, size)


def _filled(text: str, pieces: list[tuple[int, int]], size: int) -> Iterator[tuple[int, int]]:
    """Pack consecutive pieces into ranges of up to `size`. A short first or last piece joins its neighbour."""
    if not pieces:
        return
    (first, last), least = pieces[0], _SMALLEST_REST * size
    filled = _size(text[first:last])
    for start, end in pieces[1:]:
        more = _size(text[last:end])
        if filled + more > size and filled >= least and not (end == pieces[-1][1] and more < least):
            yield first, last
            first, filled = start, 0
        last, filled = end, filled + more
    yield first, last
