"""Finding the series of items that carries an article: numbered lines, a list, headings or bold leads."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from statistics import median_low

from ....core.text import comparable
from ..document import Node, ancestors
from ..headlines import LONGEST_HEADLINE, Range, find_marker, headline, read_number, size
from ..text import Line
from ..visibility import HEADINGS
from .main_text import is_link

_BULLET = re.compile(r"[•●○■□◆◇▶►▲△★☆※✔✅➤·▍▌]\ufe0f?\s*|【(?=[^】]{2,20}】)")
_NO_ANSWER = re.compile(
    r"\W*(?:[总總小][结結]|[结結][语語论論]|前言|引言|[导導][语語读讀]|[写寫]在最[后後]|[温溫]馨提[示醒]|小[贴貼]士|注意事[项項]|目[录錄]"
    r"|(?:in )?(?:conclusion|summary)|introduction|overview|final (?:thoughts|words?)|(?:the )?(?:bottom line|takeaway)"
    r"|key takeaways|wrap(?:ping)?[- ]up|(?:table of )?contents|tl;dr|note|update|editor.s note)(?:\W*$|\s*[:：])",
    re.IGNORECASE,
)
_CITATION = re.compile(
    r"[\[［][JMCDNR][\]］]|et al\b|\bdoi\b|\bpp\.|\bvol\.|arxiv|出版社"
    r"|\((?:19|20)\d\d\)[.,]|(?:19|20)\d\d\s?[,，;(（]\s?\d"
    r"|University Press|\b[A-Z][a-z]+, [A-Z]\.",
)
_PROMISED = re.compile(
    r"(?<![\d第])(\d{1,2}|[二三四五六七八九十]{1,2})(?:\s?[个個种種大招步点點条條类類]|[\s-][A-Za-z])"
)
_SMALLEST_ITEM = 30
_MOST_UNEVEN = 6


@dataclass(frozen=True, slots=True)
class Evidence:
    """How far one kind of structure is trusted."""

    weight: float
    fewest: int
    """The fewest items that make a series."""
    share: float
    """The least share of the text that the series must run through."""


NUMBERED = Evidence(2.5, 2, 0.2)
ORDERED_LIST = Evidence(1.5, 3, 0.3)
HEADED = Evidence(1.0, 3, 0.4)
BOLD_LED = Evidence(0.9, 3, 0.4)


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a series."""

    index: int
    """Which line holds its headline."""
    headline: Range
    number: int = 0


Run = list[Entry]


def best_series(lines: list[Line], question: str, numbered_only: bool) -> list[Run]:
    """The series that runs through most of the text, as one run for each time that its numbers start again."""
    offsets = [0, *accumulate(size(line.text) for line in lines)]
    promised = promised_counts(question)

    def reach(run: Run) -> float:
        """The size of its items. Where the last one ends is unknown, so it is taken to be like the others."""
        first, last = offsets[run[0].index], offsets[run[-1].index]
        return min((last - first) * len(run) / (len(run) - 1), offsets[-1] - first)

    def is_even(run: Run) -> bool:
        """Whether no item dwarfs the rest, as "Steps" does "Video" and "Tips": those are parts of a page."""
        sizes = [offsets[after.index] - offsets[entry.index] for entry, after in pairwise(run)]
        return max(sizes) <= _MOST_UNEVEN * median_low(sizes)

    best: list[Run] = []
    best_score = 0.0
    for evidence, found in _candidates(lines, question):
        if numbered_only and evidence in (HEADED, BOLD_LED):
            continue
        runs = [run for run in found if len(run) >= evidence.fewest and reach(run) >= _SMALLEST_ITEM * len(run)]
        runs = _outermost([run for run in runs if _holds_answers(run, lines) and (run[0].number or is_even(run))])
        if runs and sum(map(reach, runs)) >= evidence.share * offsets[-1] / (2 if len(runs[0]) in promised else 1):
            score = evidence.weight * max(reach(run) * (3 if len(run) in promised else 1) for run in runs)
            if score > best_score:
                best, best_score = runs, score
    return best


def promised_counts(question: str) -> set[int]:
    """The numbers in a title such as "5 ways to sleep" or "六个方法", which tell the right list from the others."""
    return {read_number(number) for number in _PROMISED.findall(question)}


def _candidates(lines: list[Line], question: str) -> Iterator[tuple[Evidence, list[Run]]]:
    families: dict[tuple[Evidence, Hashable], Run] = defaultdict(list)
    for evidence, family, entry in (*_numbered(lines, question), *_ordered(lines), *_unnumbered(lines)):
        families[evidence, family].append(entry)
    for (evidence, _), entries in families.items():
        if evidence in (NUMBERED, ORDERED_LIST):
            yield evidence, _counting_runs(entries)
            yield evidence, [run[::-1] for run in _counting_runs(entries[::-1]) if len(run) > 2]
        else:
            yield evidence, [entries]


def _numbered(lines: list[Line], question: str) -> Iterator[tuple[Evidence, Hashable, Entry]]:
    for index, line in enumerate(lines):
        if not (marker := find_marker(line.text, question)):
            continue
        if marker.end < len(line.text):
            entry = Entry(index, _headline(line, marker.end), marker.number)
        elif index + 1 < len(lines) and not (line.text.isdecimal() and size(lines[index + 1].text) > LONGEST_HEADLINE):
            entry = Entry(index + 1, _headline(lines[index + 1], 0), marker.number)
        else:  # A bare number above prose is a count of votes or a page number.
            continue
        # Authors mix headings with plain lines in one series, but also nest one series in another that way.
        yield NUMBERED, (marker.style, line.block.tag), entry
        yield NUMBERED, marker.style, entry


def _ordered(lines: list[Line]) -> Iterator[tuple[Evidence, Hashable, Entry]]:
    """The first line of each item in an `ol`, under the number that a browser shows."""
    items: dict[int, set[int]] = defaultdict(set)
    for index, line in enumerate(lines):
        item = _list_item(line)
        if item and (holder := item.parent) and holder.tag == "ol" and item.mem_id not in items[holder.mem_id]:
            number = _first_number(holder) + len(items[holder.mem_id])
            items[holder.mem_id].add(item.mem_id)
            depth = sum(node.tag == "li" for node in islice(ancestors(item), 12))
            yield ORDERED_LIST, depth, Entry(index, _headline(line, 0), number)


def _unnumbered(lines: list[Line]) -> Iterator[tuple[Evidence, Hashable, Entry]]:
    for index, line in enumerate(lines):
        bullet, headed = _BULLET.match(line.text), line.block.tag in (*HEADINGS[1:], "dt", "summary")
        if not (bullet or headed or line.lead) or _NO_ANSWER.match(line.text):
            continue
        entry, whole = Entry(index, _headline(line, bullet.end() if bullet else 0)), line.lead == len(line.text)
        if not 0 < size(line.text[slice(*entry.headline)]) <= LONGEST_HEADLINE:
            continue
        if headed:
            yield HEADED, line.block.tag, entry
        elif bullet:
            yield BOLD_LED, bullet[0][0], entry
        elif whole and not line.text.endswith(("。", "！")):  # A whole sentence in bold is only stress.
            yield BOLD_LED, "line", entry
        elif not whole:
            holder = item.parent if (item := _list_item(line)) else None
            yield BOLD_LED, holder.mem_id if holder else "paragraph", entry


def _list_item(line: Line) -> Node | None:
    return next((node for node in islice(ancestors(line.block), 3) if node.tag == "li"), None)


def _first_number(ordered_list: Node) -> int:
    start = ordered_list.attrs.get("start") or ""
    return int(start) if start.isdecimal() and len(start) < 4 else 1


def _headline(line: Line, start: int) -> Range:
    if line.text[:start] == "【":
        return start, line.text.index("】")
    if line.block.tag in HEADINGS and size(line.text) <= 2 * LONGEST_HEADLINE:
        return headline(line.text, start, len(line.text))
    bold_end = max([line.lead, *(mark.end for mark in line.marks if mark.start == start)])
    return headline(line.text, start, bold_end if size(line.text[:bold_end]) <= 2 * LONGEST_HEADLINE else 0)


def _counting_runs(entries: Run) -> list[Run]:
    """The entries as runs that count up from 1. Authors slip, so one number may be skipped or repeated."""
    runs: list[Run] = []
    for entry in entries:
        if entry.number == 1:
            runs.append([entry])
            continue
        recent = runs[:-20:-1]
        fitting = (run for step in (1, 2, 0) for run in recent if run[-1].number + step == entry.number)
        if run := next(fitting, None):
            run.append(entry)
    return [run for run in runs if abs(run[-1].number - len(run)) <= (len(run) > 2) + len(run) // 10]


def _outermost(runs: list[Run]) -> list[Run]:
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: run[0].index):
        if not kept or run[0].index > kept[-1][-1].index:
            kept.append(run)
    return kept


def _holds_answers(run: Run, lines: list[Line]) -> bool:
    """Not a bibliography, an interview, a row of teasers or a string of further questions."""
    texts = [lines[entry.index].text for entry in run]
    headlines = [text[slice(*entry.headline)] for text, entry in zip(texts, run, strict=True)]
    suspects = (
        sum(bool(_CITATION.search(text)) for text in texts),
        len(run) - len(set(filter(None, map(comparable, headlines)))),
        sum(is_link(lines[entry.index]) and not entry.number for entry in run),
        sum(text.endswith(("?", "？")) for text in headlines) * (0.6 if run[0].number else 1),
    )
    return max(suspects) < len(run) / 2
