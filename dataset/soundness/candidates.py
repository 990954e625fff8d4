"""A context as the layout model sees it: gaps of white space, punctuation and list markers, with text between."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...core.records import Example

MAX_CHARACTERS = 10_000
"""Of a longer context, only the start is read."""

_MARKER = r"(?<!\w)(?:\d{1,2}|[一二三四五六七八九十]{1,2})[.)、．）](?!\d)|[①-⑳]"
_GAP = re.compile(rf"(?:{_MARKER}|[\W_])+|\A|\Z")
_NUMBER = re.compile(r"[^\W_]+")
_LINE_START = "the start of a line"
_CLOSERS = {
    "line break": re.compile(r"\n"),
    "end of a sentence": re.compile(r"[\n。！？!?]|\.\W*\s"),
    "comma, colon or full stop": re.compile(r"[\n。！？!?，、；：;:]|[.,]\W*\s"),
    "punctuation mark": re.compile(r"[^ ]"),
    "space": re.compile(r"\s"),
}


class Gap(NamedTuple):
    shape: str
    """Its characters, with 1 for any list number."""
    opener: str
    """In words, where a span starts that follows it."""
    closers: tuple[str, ...]
    """In words, what a span that ends here runs up to."""


class Candidate(NamedTuple):
    """The text from one gap up to the next gap of some kind. Gaps are counted from 0."""

    first: int
    last: int
    opener: str
    closers: tuple[str, ...]
    """Each kind of gap that it ends at the first of."""
    detail: tuple[object, ...]
    place: tuple[object, ...]


class CutContext:
    def __init__(self, example: Example) -> None:
        text = example.context[:MAX_CHARACTERS]
        found = [gap.span() for gap in _GAP.finditer(text)]
        self.gaps = [gap for gap, before in zip(found, [None, *found], strict=False) if _is_new(gap, before)]
        edges = ("\n" * (start == 0) + text[start:end] + "\n" * (end == len(text)) for start, end in self.gaps)
        self.kinds = [_gap(edge if len(edge) <= 8 else edge[:3] + "\n" * ("\n" in edge) + edge[-4:]) for edge in edges]
        starts = [start for start, _ in self.gaps]
        spans = [span for span in example.spans if span.end <= len(text)]
        self.gold_count = len(spans)
        self.gold = set()
        """The gaps on both sides of each span that has them. Punctuation at a span's edge makes no difference."""
        for span in spans:
            first, last = (bisect_right(starts, place) - 1 for place in (span.start, span.end))
            if span.start <= self.gaps[first][1] and span.end <= self.gaps[last][1]:
                self.gold.add((first, last))

    def candidates(self) -> Iterator[Candidate]:
        gaps, kinds = self.gaps, self.kinds
        upcoming: dict[str, int] = {}
        for first in range(len(gaps) - 2, -1, -1):
            upcoming |= dict.fromkeys(kinds[first + 1].closers, first + 1)
            ends: dict[int, tuple[str, ...]] = {}
            for closer in _CLOSERS:
                ends[upcoming[closer]] = (*ends.get(upcoming[closer], ()), closer)
            start = gaps[first][1]
            fifth = 5 * start // gaps[-1][1] if first else "first"
            for last, closers in ends.items():
                if "space" in closers and "line break" not in closers:
                    closers += ("space, if that line has one",)
                detail = kinds[first].shape, kinds[last].shape, (gaps[last][0] - start).bit_length()
                place = fifth, last == len(gaps) - 1, kinds[first - 1].opener
                yield Candidate(first, last, kinds[first].opener, closers, detail, place)


def _is_new(gap: tuple[int, int], before: tuple[int, int] | None) -> bool:
    """The pattern also matches the nothing that follows a gap at the end."""
    return before is None or gap[0] > before[1]


@lru_cache(maxsize=4096)
def _gap(text: str) -> Gap:
    shape = re.sub(r"[^\S\n]+", " ", re.sub(r"\s*[\n\r\u2028]\s*", "\n", _NUMBER.sub("1", text)))
    if "1" in shape:
        opener = "a list number"
    elif "\n" in shape:
        opener = _LINE_START
    else:
        opener = f"“{shape.strip()[-1]}”" if shape.strip() else "a space"
    return Gap(shape, opener, tuple(name for name, closer in _CLOSERS.items() if closer.search(shape)))
