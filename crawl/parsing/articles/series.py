"""Finding the candidate lists (series) in an article: numbered lines, HTML lists, headings, or bold openings."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_low
from typing import Literal

from ....core.text import Range
from ..document import Node, ancestors
from ..headlines import LONGEST_HEADLINE, headline, size
from ..text import HEADINGS, PageLine
from .outline import ListItem, Outline, Run

SeriesKind = Literal[
    "numbered", "labelled", "bare numbers", "ordered", "headings", "bold lines", "bullets", "leads", "plain"
]

_BULLET = re.compile(r"(?:[▀-◿☀-➿⭐•·※\U0001f300-\U0001faff]\ufe0f?\s*)+|【(?=[^】]{2,20}】)")
_LEAD = re.compile(r"[^\s:：，。,.！？“\"][^:：，。,.！？]{0,40}?(?:：|: |——| [–—] )")
_IN_TURN = re.compile(
    r"(?:首先|其次|再次|再者|然后|接着|最后|(?:First|Second|Third|Fourth|Fifth|Final|Last)(?:ly)?)[，,、：:]\s*"
)
_ILLUSTRATION = re.compile(r" (?:.* )?(?:fig|figure|table|photo|image|page|chapter|.*[图圖表])$")
_NO_ANSWER = re.compile(
    r"\W*(?:(?:[总總小][结結]|[结結]束?[语語论論]|前言|引言|[导導][语語读讀]|[写寫]在[最前][后後面]"
    r"|[温溫]馨提[示醒]|小?[贴貼]士|注意事[项項]|目[录錄]|[编編]者按|摘要|作者[简簡]介"
    r"|(?:in )?(?:conclusion|summary|closing)|intro(?:duction)?|overview|abstract|methodology|(?:table of )?contents"
    r"|tl;dr|note|update|editor.s note|disclaimer|disclosure|categories|tags|archives?"
    r"|resources|next steps?|what.s next|(?:pro |bonus )tips?|bonus|other options|hono[u]?rable mentions?"
    r"|about (?:us|me))(?:\W*$|\s*[:：–—-])"
    r"|(?:(?:the|our|my|some|a|key) )?"
    r"(?:final (?:thoughts?|words?|verdict|notes?|take\w*)|bottom line|takeaways?|verdict)\b"
    r"|(?:closing|parting) thoughts|wrap(?:ping)?(?: it| things)?[- ]up|(?:to sum|summing)(?: it)? up|putting it all"
    r"|frequently asked|faqs?\b|subscribe|sign up (?:for|to) (?:our|the)|join our|follow us|contact us|share this"
    r"|related\b|more (?:from|on|like)|read (?:more|next|also)|learn more|ready (?:to|for)\b.*\?|want (?:to|more)\b.*\?"
    r"|(?:suggested|recommended|further) read|in this (?:article|guide|post)|本文|(?:click|listen|watch)\b.* here\W*$)",
    re.IGNORECASE,
)
_SECTION = re.compile(
    r"(?:what|why|who|which|when|where|how|is|are|do|does|can|should)\b|(?:understanding|benefits of|the importance)\b"
    r"|.*(?:\b(?:comparison|compared|at a glance|checklist)\b|[?？]$|什[么麼]|如何|怎[么麼样樣])",
    re.IGNORECASE,
)
_WEAK = ("labelled", "bare numbers", "plain")
_SHORT_LINE = 66
_PARAGRAPH = 75


@dataclass(frozen=True, slots=True)
class Series:
    """One way to read the article as a list."""

    kind: SeriesKind
    runs: list[Run]
    """There are several runs if the numbering starts again."""
    left_out: int = 0
    """How many similar lines were left out to match the count in the title."""


def find_series(outline: Outline) -> list[Series]:
    """Every series that could be the answer, each once."""
    found: dict[tuple[int, ...], Series] = {}
    for series in (*_counted_series(outline), *_unnumbered_series(outline)):
        places = tuple([entry.index for run in series.runs for entry in run])
        if places not in found or (found[places].kind in _WEAK and series.kind not in _WEAK):
            found[places] = series
    return list(found.values())


def _counted_series(outline: Outline) -> Iterator[Series]:
    counted: dict[tuple[SeriesKind, Hashable], Run] = defaultdict(list)
    for kind, family, entry in (*_numbered(outline), *_ordered(outline.lines)):
        counted[kind, family].append(entry)
    for (kind, family), entries in counted.items():
        runs = _counting_runs(entries)
        countdowns = [run[::-1] for run in _counting_runs(entries[::-1]) if len(run) > max(2, len(entries) / 2)]
        yield from (Series(kind, [run]) for run in (*runs, *countdowns))
        if len(runs := _outermost(runs)) > 1 and not isinstance(family, str):  # Only runs of one form.
            yield Series(kind, runs)


def _unnumbered_series(outline: Outline) -> Iterator[Series]:
    alike: dict[tuple[SeriesKind, Hashable], Run] = defaultdict(list)
    for kind, family, entry in _unnumbered(outline):
        alike[kind, family].append(entry)
        if (section := outline.above[entry.index]) >= 0:
            alike[kind, (family, section)].append(entry)
    seen = set()
    for (kind, _), entries in alike.items():
        if len(entries) < 2 or (places := (kind, *(entry.index for entry in entries))) in seen:
            continue
        seen.add(places)
        for run in _without_subtitles(outline, entries):
            yield from _without_outliers(outline, kind, run)


def is_section(text: str) -> bool:
    """Whether a headline is a section's title, such as "Why it matters", and so names no answer."""
    return bool(_SECTION.match(text))


def _numbered(outline: Outline) -> Iterator[tuple[SeriesKind, Hashable, ListItem]]:
    lines = outline.lines
    for index, line in enumerate(lines):
        marker = outline.markers[index]
        if not marker or _ILLUSTRATION.search(marker.style):
            continue
        kind: SeriesKind = "labelled" if marker.foreign else "numbered"
        if marker.end < len(line.text):
            entry = ListItem(index, _headline(line, marker.end), marker.number)
        elif index + 1 < len(lines):
            entry = ListItem(index + 1, _headline(lines[index + 1], 0), marker.number)
            headed = lines[index + 1].lead or outline.is_heading(index + 1)
            if not (headed or line.text[0].isalpha()) and size(lines[index + 1].text) > LONGEST_HEADLINE:
                kind = "bare numbers"  # Above prose, they are more often votes or the parts of an essay.
        else:
            continue
        # Authors mix forms in one series, but also nest one series in another that way.
        yield kind, (marker.style, line.block.tag, bool(line.lead)), entry
        yield kind, (marker.style, line.block.tag), entry
        yield kind, re.sub("^(?:closed|spaced|joined)", "stopped", marker.style), entry


def _ordered(lines: list[PageLine]) -> Iterator[tuple[SeriesKind, Hashable, ListItem]]:
    """The first line of each item in an `ol`, under the number that a browser shows."""
    items: dict[int, set[int]] = defaultdict(set)
    for index, line in enumerate(lines):
        item = _list_item(line)
        if item and (holder := item.parent) and holder.tag == "ol" and item.mem_id not in items[holder.mem_id]:
            if line.text.isdecimal():  # The site draws the number itself.
                continue
            number = _first_number(holder) + len(items[holder.mem_id])
            items[holder.mem_id].add(item.mem_id)
            depth = sum(node.tag == "li" for node in islice(ancestors(item), 12))
            yield "ordered", depth, ListItem(index, _headline(line, 0), number)


def _unnumbered(outline: Outline) -> Iterator[tuple[SeriesKind, Hashable, ListItem]]:
    for index, line in enumerate(outline.lines):
        families: list[tuple[SeriesKind, Hashable]] = list(_families(outline, index))
        if not families or _NO_ANSWER.match(line.text) or line.text.isdecimal():
            continue
        bullet, marker = _BULLET.match(line.text), outline.markers[index]
        if marker and _ILLUSTRATION.search(marker.style):
            continue
        start = marker.end if marker and marker.is_certain else 0
        opener = bullet or _IN_TURN.match(line.text)
        entry = ListItem(index, _headline(line, start or (opener.end() if opener else 0)))
        if 0 < size(outline.headline(entry)) <= LONGEST_HEADLINE * (1.5 if outline.is_heading(index) else 1):
            for kind, family in families:
                yield kind, family, entry


def _families(outline: Outline, index: int) -> Iterator[tuple[SeriesKind, Hashable]]:
    """The kinds of headline that a line looks like, each with a key that the other items of its list would share."""
    line = outline.lines[index]
    text, tag, lead = line.text, line.block.tag, line.lead
    if outline.is_heading(index) or tag in ("dt", "summary"):
        yield "headings", tag
        yield "headings", (tag, line.block.attrs.get("class"), bool(lead))
        return
    if tag in ("tr", "pre", "blockquote"):
        return
    item = _list_item(line)
    holder = item.parent.mem_id if item and item.parent else 0
    short = outline.size(index, index + 1) <= _SHORT_LINE
    opens = short and not item and outline.size(index + 1, index + 2) >= _PARAGRAPH
    if bullet := _BULLET.match(text):
        yield "bullets", bullet[0][0]
    elif lead >= len(text.rstrip(":：")):
        if not text.endswith(("。", "！")):  # A whole sentence in bold is usually just emphasis.
            yield "bold lines", holder
            yield "bold lines", "in a list" if holder else "alone"
        if short and outline.promised:
            yield "bold lines", "any"
    elif lead:
        yield "leads", holder
        yield "leads", "in a list" if holder else "alone"  # Editors cut one list into many.
    elif (colon := _LEAD.match(text)) and size(colon[0]) <= _SHORT_LINE / 2 < size(text[colon.end() :]):
        yield "plain", ("colon", holder)
    elif opens and not text.endswith(tuple('。.，,；;：:…”"')):
        yield "plain", "line"
    elif opens and text.endswith(("：", ":")) and size(text) <= _SHORT_LINE / 2:
        yield "plain", "label"
    if _IN_TURN.match(text):
        yield "plain", "in turn"
    terse = outline.size(index, index + 1) <= _SHORT_LINE * 0.7 or not text.endswith(("。", "."))
    if outline.promised and terse and (opens or (short and lead == len(text))) and not text.endswith(tuple("，,；;")):
        yield "plain", "any"


def _without_subtitles(outline: Outline, run: Run) -> list[Run]:
    """The run itself or, where each item has a headline and a subtitle in the same form, each of the two."""
    firsts, seconds = run[::2], run[1::2]
    paired = len(run) >= 6 and all(a.index + 1 == b.index for a, b in zip(firsts, seconds, strict=False))
    apart = all(a.index + 1 < b.index for a, b in zip(seconds, firsts[1:], strict=False))
    return [firsts, seconds] if paired and apart and outline.size(run[0].index, run[1].index) < _SHORT_LINE else [run]


def _without_outliers(outline: Outline, kind: SeriesKind, run: Run) -> Iterator[Series]:
    """Variants of the run: without adverts and surrounding sections, and cut to the title's count if it is close."""
    if len(run) in outline.promised:
        yield Series(kind, [run])
    times = Counter(map(outline.headline, run))
    sizes = outline.sizes(run)
    least = min(median_low(sizes) / 6, _PARAGRAPH)
    run = [
        entry
        for entry, length in zip(run, sizes, strict=True)
        if times[outline.headline(entry)] == 1 and length - entry.headline[1] >= least
    ]
    if len(run) < 2 or len(run) < sum(times.values()) / 2:
        return
    odd = [is_section(text) or outline.restates_title(text) > 0.6 for text in map(outline.headline, run)]
    if odd.count(False) >= 3:
        first, last = odd.index(False), len(odd) - odd[::-1].index(False)
        if len(run) in outline.promised:
            yield Series(kind, [run])
        if sum(odd[first:last]) <= (last - first) / 4:
            run = run[first:last]
    yield Series(kind, [run])
    for count in outline.promised:
        if count < len(run) <= count + max(2, count // 2):
            yield Series(kind, [_most_alike(outline, run, count)], left_out=len(run) - count)


def _most_alike(outline: Outline, run: Run, count: int) -> Run:
    """The `count` items that are most like one another. Outliers mostly come last, and seldom in the middle."""
    texts, sizes = [outline.headline(entry) for entry in run], outline.sizes(run)
    usual_length, usual_size = median_low(map(size, texts)), median_low(sizes)
    oddness = [
        2 * is_section(text)
        + 2 * outline.restates_title(text)
        + (not 0.4 < size(text) / usual_length < 2.2)
        + (not 0.4 < length / usual_size < 2.5)
        + (outline.above[entry.index] != outline.above[run[len(run) // 2].index])
        for entry, text, length in zip(run, texts, sizes, strict=True)
    ]
    kept = list(range(len(run)))
    while len(kept) > count:
        kept.remove(max(kept, key=lambda place: oddness[place] + 1.5 * (place == kept[-1]) + 1.1 * (place == kept[0])))
    return [run[place] for place in kept]


def _list_item(line: PageLine) -> Node | None:
    node = line.block
    for _ in range(3):
        if node is None or node.tag == "li":
            return node
        node = node.parent
    return None


def _first_number(ordered_list: Node) -> int:
    start = ordered_list.attrs.get("start") or ""
    return int(start) if start.isdecimal() and len(start) < 4 else 1


def _headline(line: PageLine, start: int) -> Range:
    if line.text[:start] == "【":
        return start, line.text.index("】")
    if line.block.tag in HEADINGS and size(line.text) <= 2 * LONGEST_HEADLINE:
        return headline(line.text, start, len(line.text))
    bold_end = max([line.lead, *(mark.end for mark in line.marks if mark.start == start)])
    return headline(line.text, start, bold_end if size(line.text[:bold_end]) <= 2 * LONGEST_HEADLINE else 0)


def _counting_runs(entries: Run) -> list[Run]:
    """The entries as runs that count up from 1. Authors make mistakes, so a number may be skipped or repeated."""
    runs: list[Run] = []
    for entry in entries:
        if entry.number == 1:
            runs.append([entry])
            continue
        recent = runs[:-20:-1]
        fitting = (run for step in (1, 2, 0) for run in recent if run[-1].number + step == entry.number)
        if run := next(fitting, None):
            run.append(entry)
    return [run for run in runs if len(run) > 1 and abs(run[-1].number - len(run)) <= (len(run) > 2) + len(run) // 10]


def _outermost(runs: list[Run]) -> list[Run]:
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: run[0].index):
        if not kept or run[0].index > kept[-1][-1].index:
            kept.append(run)
    return kept
