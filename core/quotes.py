"""Placing quotes in a context: spans that are given as text alone, as language models give them."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import log1p

from .records import Span
from .text import Range
from .words import simplified

MAX_OCCURRENCES = 1000
"""Later occurrences of a quote are not considered."""
MAX_NEAR_LENGTH = 1000
"""A longer quote may differ in case, width and spacing, but is not matched by edit distance."""
_CHARACTERS_PER_EDIT = 7
_SHORTEST_WORD_PART = 4

# Costs for choosing among a quote's occurrences. The logarithm of the gap to the next quote is added to them.
_OUT_OF_ORDER = 8.0
_OVERLAP = 20.0
_REPEAT = 1.5  # Times the logarithm of the occurrence's rank: people mostly mark the first mention.

_SAME_PUNCTUATION = str.maketrans("“”„«»「」『』‘’`‐‑–—−。、", '"' * 9 + "'''-----.,")
_IGNORED = re.compile("[\\s\u0300-\u036f\xad\u200b-\u200f\u2060\ufe0f\ufeff]")
_WRAPPING = re.compile(r"""^(?:[-*•·]\s|\d{1,2}[.)]\s|\d{1,2}、|[\s"'“‘「『`*_…]|\.\.\.)+""")
_CLOSING = " \t\r\n\"'”’」』`*_….。,，、;；:：!！?？"

_DIGIT, _POWER = "[零〇一二两兩三四五六七八九]", "[十百千万萬亿億]"
_NUMBER = re.compile(
    r"\d/\d(?![\d/])|\d{1,2}(?::\d\d)+(?!\d)|\d+(?:,\d{3}(?!\d))*(?:[.．]\d+)?"
    f"|(?:{_DIGIT}?{_POWER}+零?)+{_DIGIT}?(?:[点點]{_DIGIT}+)?|零[点點]{_DIGIT}+"
)
"""Numbers that a quote may not start or end inside, such as 1/2, 10:30, 1,000.5, 二十五 and 零点五."""
_IN_NUMBERS = frozenset("0123456789０１２３４５６７８９/:,.．零〇一二两兩三四五六七八九十百千万萬亿億点點")
_NUMERALS = re.compile(r"\d+(?:\.\d+)?|[零〇二两三四五六七八九十百千万亿半壹贰叁肆伍陆柒捌玖]")
_NUMBER_WORDS = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|[mb]illion|half|once"
    r"|twice|first|second|third|fourth|fifth|(?:twen|thir|for|four|fif|six|seven|eigh|nine)(?:teen|ty))\b"
)
"""A near match must have the same number words and `_NUMERALS` as its quote. 一 is left out, as many words have it."""


@dataclass(frozen=True, slots=True)
class Placement:
    spans: tuple[Span, ...] = ()
    """Sorted and not overlapping, each with the context's own text. Quotes that must overlap make one span."""
    dropped: tuple[str, ...] = ()
    """The quotes that are not in the context."""


def place_quotes(context: str, quotes: Iterable[str]) -> Placement:
    """Find each quote in the context. Blank quotes are ignored, and no span is ever invented.

    A quote may differ from the context in case, width, spacing, accents and traditional or simplified characters.
    It may add quotation marks, a bullet or a full stop. It may have one edit in seven characters, but none in a
    number. Where it occurs more than once, the choice keeps the quotes in their order, near each other and early.

    >>> place_quotes("Tea is fine, but I drink coffee and tea.", ["COFFEE", "tea", "juice"])
    Placement(spans=(Span(start=25, end=31, text='coffee'), Span(start=36, end=39, text='tea')), dropped=('juice',))
    """
    finder, options, dropped = _QuoteFinder(context), [], []
    for quote in quotes:
        if text := quote.strip():
            if found := finder.occurrences(text):
                options.append(found)
            else:
                dropped.append(quote)
    ranges = _without_overlaps(_cheapest_path(options), options)
    return Placement(tuple([Span(start, end, context[start:end]) for start, end in ranges]), tuple(dropped))


class _Folding(dict[int, str]):
    """A table for `str.translate` that folds case, width, accents and punctuation. It is filled as it is used."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        plain = _IGNORED.sub("", plain).translate(_SAME_PUNCTUATION)
        self[code] = simplified(plain)
        return self[code]


_FOLDING = _Folding()


class _QuoteFinder:
    """Finds a quote exactly, then in the folded context, then by edit distance. Folding is done only if needed."""

    def __init__(self, context: str) -> None:
        self.context = context

    @cached_property
    def folded(self) -> str:
        return self.context.translate(_FOLDING)

    @cached_property
    def folded_offsets(self) -> list[int]:
        """Where each character of the context, and its end, stands in `folded`."""
        return list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, self.context))), initial=0))

    @cached_property
    def inside_numbers(self) -> set[int]:
        return {at for number in _NUMBER.finditer(self.context) for at in range(number.start() + 1, number.end())}

    def occurrences(self, quote: str) -> list[Range]:
        within_words: list[Range] = []
        for found in self._searches(quote):
            if whole := self._whole_words(found):
                return whole
            within_words = within_words or found
        # "Apple" may be quoted from "Apples", but not "no" from "know", nor "19" from "1995".
        parts = [
            (start, end)
            for start, end in within_words
            if end - start >= _SHORTEST_WORD_PART and self.inside_numbers.isdisjoint((start, end))
        ]
        return parts or self._near_matches(_unwrapped(quote))

    def _searches(self, quote: str) -> Iterator[list[Range]]:
        yield _find_all(self.context, quote)
        for text in dict.fromkeys((quote, _unwrapped(quote))):
            yield [self._unfolded(*found) for found in _find_all(self.folded, text.translate(_FOLDING))]

    def _near_matches(self, quote: str) -> list[Range]:
        """Every occurrence of the substring with the least edit distance to the quote, if that is small enough."""
        key, folded = quote.translate(_FOLDING), self.folded
        edits = len(key) // _CHARACTERS_PER_EDIT
        if not edits or len(key) > min(MAX_NEAR_LENGTH, len(folded) + edits):
            return []
        from rapidfuzz.distance.Levenshtein import distance
        from rapidfuzz.fuzz import partial_ratio_alignment

        if not (match := partial_ratio_alignment(key, folded, score_cutoff=99 - 100 * edits / len(key))):
            return []

        def mismatch(start: int, end: int) -> tuple[float, int]:
            cut_words = sum(map(self._in_word, self._unfolded(start, end)))
            return distance(key, folded[start:end]) + 1.5 * cut_words, abs(end - start - len(key))

        # The match is as long as the quote, so a lost or added character leaves its ends slightly off.
        start, end = match.dest_start, match.dest_end
        start = min(range(max(start - edits, 0), min(start + edits + 1, end)), key=lambda at: mismatch(at, end))
        end = min(
            range(max(end - edits, start + 1), min(end + edits, len(folded)) + 1), key=lambda at: mismatch(start, at)
        )
        text = folded[start:end]
        if distance(key, text) > edits or _NUMERALS.findall(key) != _NUMERALS.findall(text):
            return []
        first, last = self._unfolded(start, end)
        if _NUMBER_WORDS.findall(quote.lower()) != _NUMBER_WORDS.findall(self.context[first:last].lower()):
            return []
        return self._whole_words([self._unfolded(*each) for each in _find_all(folded, text)])

    def _whole_words(self, found: list[Range]) -> list[Range]:
        return [(start, end) for start, end in found if not self._in_word(start) and not self._in_word(end)]

    def _unfolded(self, start: int, end: int) -> Range:
        offsets, context = self.folded_offsets, self.context
        last = bisect_left(offsets, end)
        while last < len(context) and unicodedata.category(context[last]) == "Mn":  # An accent stays with its letter.
            last += 1
        return bisect_right(offsets, start) - 1, last

    def _in_word(self, at: int) -> bool:
        """Whether this offset cuts a number, or a word of a script that puts spaces between words."""
        pair = self.context[at - 1 : at + 1] if at else ""
        if _IN_NUMBERS.issuperset(pair):
            return len(pair) == 2 and at in self.inside_numbers
        return len(pair) == 2 and pair.isalpha() and max(pair) < "\u0e00"


def _unwrapped(quote: str) -> str:
    return _WRAPPING.sub("", quote).rstrip(_CLOSING)


def _find_all(text: str, part: str) -> list[Range]:
    found: list[Range] = []
    start = text.find(part) if part else -1
    while start >= 0 and len(found) < MAX_OCCURRENCES:
        found.append((start, start + len(part)))
        start = text.find(part, start + 1)
    return found


def _cheapest_path(options: list[list[Range]]) -> list[Range]:
    """One occurrence of each quote, by Viterbi's algorithm.

    To keep the time linear, only an occurrence's neighbours and the cheapest one so far are tried as predecessors.
    """
    if all(len(found) == 1 for found in options):
        return [found[0] for found in options]
    costs = [_REPEAT * log1p(rank) for rank in range(len(options[0]))]
    links = []
    for before, after in pairwise(options):
        cheapest, steps = costs.index(min(costs)), []
        for occurrence in after:
            near = bisect_left(before, occurrence)
            sources = (cheapest, *range(max(near - 2, 0), min(near + 2, len(before))))
            steps.append(min([(costs[at] + _step_cost(before[at], occurrence), at) for at in sources]))
        costs = [cost + _REPEAT * log1p(rank) for rank, (cost, _) in enumerate(steps)]
        links.append([source for _, source in steps])
    chosen = [costs.index(min(costs))]
    for sources in reversed(links):
        chosen.append(sources[chosen[-1]])
    return [found[at] for found, at in zip(options, reversed(chosen), strict=True)]


def _step_cost(before: Range, after: Range) -> float:
    if before[1] <= after[0]:
        return log1p(after[0] - before[1])
    return _OUT_OF_ORDER + log1p(before[0] - after[1]) if after[1] <= before[0] else _OVERLAP


def _without_overlaps(path: list[Range], options: list[list[Range]]) -> list[Range]:
    """Resolve overlaps, rarest quote first. An overlapping quote moves to a free occurrence, or else is merged."""
    taken: list[Range] = []

    def overlapped(start: int, end: int) -> slice:
        return slice(bisect_right(taken, start, key=lambda each: each[1]), bisect_left(taken, (end,)))

    for chosen, found in sorted(zip(path, options, strict=True), key=lambda pair: len(pair[1])):
        if taken[overlapped(*chosen)]:
            free = [(abs(each[0] - chosen[0]), each) for each in found if not taken[overlapped(*each)]]
            chosen = min(free)[1] if free else chosen
        joined = [chosen, *taken[others := overlapped(*chosen)]]
        taken[others] = [(min(joined)[0], max(end for _, end in joined))]
    return taken
