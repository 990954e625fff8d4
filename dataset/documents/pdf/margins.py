"""Leaving out what only helps a reader find the way: running heads, page numbers, contents and indexes."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from ..blocks import CELL_BREAK, is_contents_entry
from .lines import Line, body_size

_MARGIN = 0.2
"""The share of a page's height, at the top and at the bottom, in which running heads are looked for."""
_MOST_LINES = 4
_GAP = 1.7
"""In font sizes: the least distance between a running head and the page's text."""
_NUMBER = re.compile(r"(?<![\d.])\d{1,4}(?!\.?\d)")
_PAGE_NUMBER = re.compile(
    r"(?i)[\s|–—·-]*(?:(?:page|p\.|第)\s*)?(?:\d{1,4}|[ivx]{1,6})\s*页?[\s,，]*(?:(?:/|of|/?\s*共)\s*\d{1,4}\s*页?)?[\s|–—·-]*"
)


def without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """A height on the page holds running heads if most lines there repeat, or carry the page's number.

    All lines at that height then go, since a head that names its chapter may stand on one page only.
    """
    size = body_size(line for page in pages for line in page)
    heights = defaultdict[int, list[Line]](list)
    for page in pages:
        for line in _outer_lines(page, size):
            distance = round(line.y if line.y < line.page_height / 2 else line.y - line.page_height)
            height = next((near for near in range(distance - 2, distance + 3) if near in heights), distance)
            heights[height].append(line)
    left_out: set[Line] = set()
    for lines in heights.values():
        texts = Counter(_first_part(line) for line in lines)
        offsets = Counter(offset for line in lines for offset in _page_offsets(line))
        small = [line for line in lines if line.size <= 1.1 * size]
        numbers = {line for line in lines if _PAGE_NUMBER.fullmatch(line.text) and line.size <= 1.5 * size}
        running = numbers | {line for line in lines if texts[_first_part(line)] > (1 if line.size <= 1.1 * size else 2)}
        running |= {line for line in small if any(offsets[offset] > 1 for offset in _page_offsets(line))}
        is_common = len({line.page for line in running}) >= max(2, len(pages) / 5) and 2 * len(running) > len(lines)
        left_out |= {*running, *small} if is_common else numbers
    return [[line for line in page if line not in left_out] for page in pages]


def _first_part(line: Line) -> str:
    """A head may have its chapter on the left, and on the right a section that changes on every page."""
    return line.text.partition(CELL_BREAK)[0]


def _page_offsets(line: Line) -> set[int]:
    """For each number in the line, how far it is from the page's place in the file."""
    return {int(number) - line.page for number in _NUMBER.findall(line.text)}


def _outer_lines(page: list[Line], size: float) -> list[Line]:
    """The few lines in the top and bottom margins that a gap parts from the rest."""
    found = []
    for from_top in (True, False):
        lines = sorted(page, key=lambda line: line.y, reverse=not from_top)[: _MOST_LINES + 1]
        parted = 0
        for place, (line, following) in enumerate(pairwise([*lines, None][: _MOST_LINES + 1]), 1):
            if not line or _MARGIN < line.y / line.page_height < 1 - _MARGIN:
                break
            is_number = place == 1 and _PAGE_NUMBER.fullmatch(line.text)  # A full page may reach down to its number.
            if is_number or not following or abs(following.y - line.y) > _GAP * size:
                parted = place
        found += lines[:parted]
    return list(dict.fromkeys(found))


def without_contents(page: list[Line]) -> list[Line]:
    """Entries with dotted lines go, with the lines between them and those beside them that end in a number."""
    entries = [place for place, line in enumerate(page) if is_contents_entry(line.text)]
    if len(entries) < 2 or 4 * len(entries) < entries[-1] - entries[0]:
        return page
    first, last = entries[0], entries[-1]
    while first and page[first - 1].text[-1].isdecimal():
        first -= 1
    while last + 1 < len(page) and page[last + 1].text[-1].isdecimal():
        last += 1
    return page[:first] + page[last + 1 :]
