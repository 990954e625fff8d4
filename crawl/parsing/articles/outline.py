"""An article's outline: its lines, their sections and sizes, and how they relate to its title."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ....core.text import Range
from ..headlines import find_marker, size
from ..text import HEADINGS, PageLine
from .title import counts

_TERM = re.compile(r"[a-z]{3,}|(?=([\u3040-\u9fff]{2}))")
_COMMON = {
    *("the", "and", "for", "you", "your", "how", "what", "why", "with", "that", "are", "can", "from", "this", "our"),
    *("如何", "怎么", "什么", "哪些"),
}
_BELOW_HEADINGS = 7


@dataclass(frozen=True, slots=True)
class ListItem:
    index: int
    """Which line holds its headline."""
    headline: Range
    number: int = 0


Run = list[ListItem]  # Items that follow one another in one list.


def terms(text: str) -> set[str]:
    """Terms for comparing two texts' subjects: the stems of English words, and bigrams of Chinese characters."""
    return {(match[0] or match[1]).removesuffix("s")[:6] for match in _TERM.finditer(text.lower())} - _COMMON


class Outline:
    """An article's lines with what the search for its list needs: their sizes, sections and markers, and the title."""

    def __init__(self, lines: list[PageLine], title: str, other_title: str = "") -> None:
        """`other_title` is the page's <title>, which may give a count that the heading lacks."""
        self.lines = lines
        self.title = title
        self.promised = counts(title)
        self.hinted = counts(other_title)
        self.markers = [find_marker(line.text, title) for line in lines]
        self.offsets = [0, *accumulate(size(line.text) for line in lines)]
        self.ranks = [int(tag[1]) if (tag := line.block.tag) in HEADINGS else _BELOW_HEADINGS for line in lines]
        self.above: list[int] = []
        """For each line, the heading of the section that it stands in; -1 if there is none."""
        self.ends = [len(lines)] * (len(lines) + 1)
        """For each heading, the line after its section. The last value is for the whole text."""
        opened: list[int] = []
        for index, rank in enumerate(self.ranks):
            while opened and self.ranks[opened[-1]] >= rank:
                self.ends[opened.pop()] = index
            self.above.append(opened[-1] if opened else -1)
            opened += [index] * self.is_heading(index)
        self._title_terms = terms(title)

    def is_heading(self, index: int) -> bool:
        return self.ranks[index] < _BELOW_HEADINGS

    def size(self, start: int, end: int) -> int:
        return self.offsets[min(end, len(self.lines))] - self.offsets[min(start, len(self.lines))]

    def headline(self, entry: ListItem) -> str:
        return self.lines[entry.index].text[slice(*entry.headline)]

    def sizes(self, run: Run) -> list[int]:
        """The size of each item. If no heading ends the last item, it is capped at twice the largest other one."""
        sizes = [self.size(entry.index, after.index) for entry, after in pairwise(run)]
        last = run[-1].index
        rest = self.size(last, self.ends[last if self.is_heading(last) else self.above[last]])
        return [*sizes, rest if self.is_heading(last) else min(rest, 2 * max(sizes, default=rest))]

    def restates_title(self, text: str) -> float:
        """The share of the title's terms that the text has."""
        return len(terms(text) & self._title_terms) / max(len(self._title_terms), 2)
