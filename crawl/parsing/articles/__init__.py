"""The parser for list articles on any site: the title is the question, and the list's headlines are the spans.

Each candidate series gets a log-odds score, and the best one wins. The weights were set by judgement, not fitted.
"""

import math
import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, pairwise
from statistics import median_low

from ....core.records import Answer, Thread
from ....core.text import Range, comparable
from ...page import Page
from ..document import Document
from ..headlines import LONGEST_HEADLINE, MONTH, in_parts, list_answer, size, words_start
from ..structured import licensed, page_author
from ..text import PageLine
from .main_text import is_link, main_lines, without_teasers
from .outline import Outline, Run, terms
from .series import Series, SeriesKind, find_series, is_section
from .title import Promise, counts, is_question, page_title, promise

_QUESTION_LABEL = re.compile(r"(?:[问問]题?|Q)\d*\s*[:：]\s*")
_APPENDIX = re.compile(r".{0,50}\b(?:frequently asked questions|faqs?)\b.{0,50}|常[见見][问問][题題]", re.IGNORECASE)

_KINDS: dict[SeriesKind, float] = {
    "numbered": 1.5,
    "ordered": 0.3,
    "bullets": -0.1,
    "headings": -0.3,
    "bold lines": -0.4,
    "labelled": -0.5,
    "leads": -0.8,
    "plain": -1.0,
    "bare numbers": -2.5,
}
_PROMISES: dict[Promise, float] = {"many": 1.2, "how": 0.8, "open": -0.7, "one": -1.4, "nothing": -1.5}
_SMALLEST_ITEM = 24
_LEAST_SHARE = 0.12
_SAMPLE = 6
"""The slow features are computed on only this many items."""
_TEASER = 500
_ESSAY_SECTION = 1800

_NEWS = re.compile(rb"""NewsArticle["']""")
_REPORTING = re.compile(r"[记記]者|本报讯|新华社|日[电讯]|报道，|表示，|\((?:AP|AFP|Reuters)\)| said")
_SHOP = "meta[property='og:type'][content*=product], form[action*='/cart/add'] button[name=add]"
_CITATION = re.compile(
    r"[\[［][JMCDNR][\]］]|et al\b|\bdoi\b|\bpp\.|\bvol\.|arxiv|出版社"
    r"|\((?:19|20)\d\d\)[.,]|(?:19|20)\d\d\s?[,，;(（]\s?\d"
    r"|University Press|\b[A-Z][a-z]+, [A-Z]\.",
)
_DATE = re.compile(rf"(?i)\d{{4}}[-/.]\d\d?[-/.]\d|\b{MONTH} \d{{4}}")


def parse_article(document: Document) -> Page | None:
    threads = read_article(document)
    return Page("list", threads, document.links()) if threads else None


def read_article(document: Document) -> tuple[Thread, ...]:
    """A thread for each question on the page that has its own list. Usually the title is the only question."""
    title = page_title(document)
    lines = main_lines(document, title) if 0 < size(title) <= 5 * LONGEST_HEADLINE else []
    outline = Outline(_before_appendix(lines), title, document.title[:500])
    scored = [(_series_odds(outline, series), series) for series in find_series(outline)]
    if not scored:
        return ()
    odds, best = max(scored, key=lambda pair: pair[0])
    if (odds := odds + _page_odds(document, outline)) < 0:
        return ()
    runs, starts = _questions(outline, best, [series for own, series in scored if own > -3])
    headlines = {entry.index: [entry.headline] for run in runs for entry in run}
    lines = lines[: max(len(without_teasers(lines, max(headlines) + 1)), max(headlines) + 1)]
    parts = _parts(outline, runs) if len(starts) == 1 else ()
    author = page_author(document)
    threads = []
    for start, end in pairwise([*starts, len(lines)]):
        passage = in_parts(_passage(lines, headlines, start, end), parts)
        passage = replace(passage, confidence=round(1 / (1 + math.exp(-odds)), 3), **author)
        threads.append(Thread(starts[start], licensed(document, [passage]), key=document.key(document.host)))
    return tuple(threads)


def _parts(outline: Outline, runs: list[Run]) -> tuple[str, ...]:
    """For each item, the heading above it, where the list runs through several sections."""
    entries = (entry for run in runs for entry in run if entry.headline[0] < entry.headline[1])
    sections = [outline.above[entry.index] for entry in entries]
    if min(sections) < 0 or not 1 < len(set(sections)) <= len(sections) / 2:
        return ()
    return tuple(outline.lines[section].text for section in sections)


def _before_appendix(lines: list[PageLine]) -> list[PageLine]:
    """The lines above the FAQ section that many articles end with."""
    later = range(len(lines) // 3, len(lines))
    return lines[: next((i for i in later if len(lines[i].text) < 80 and _APPENDIX.fullmatch(lines[i].text)), None)]


def _questions(outline: Outline, best: Series, others: list[Series]) -> tuple[list[Run], dict[int, str]]:
    """The runs to mark, and each question by its first line. If each run has a question above it, each is a thread."""
    for series in () if sum(map(len, best.runs)) in outline.promised else others:
        if len(series.runs) > 1 and best.runs[0] in series.runs:
            starts = _question_starts(outline.lines, series.runs, outline.title)
            if len(starts) == len(series.runs):
                return series.runs, starts
    return best.runs, {0: outline.title}


def _question_starts(lines: list[PageLine], runs: list[Run], title: str) -> dict[int, str]:
    starts = {0: title}
    for above, run in zip([-1, *(run[-1].index for run in runs)], runs, strict=False):
        asking = [(index, asked) for index in range(above + 1, run[0].index) if (asked := _subquestion(lines[index]))]
        if asking:
            index, asked = asking[-1]
            if run is runs[0]:
                starts.clear()
            restates = SequenceMatcher(None, comparable(asked), comparable(title)).ratio() > 0.5
            starts[index + 1] = title if restates and title not in starts.values() else asked
    return starts


def _subquestion(line: PageLine) -> str:
    label = _QUESTION_LABEL.match(line.text)
    is_prose = not (label or line.text.endswith(("?", "？")))
    asked = line.text[label.end() if label else words_start(line.text) :]
    return asked if not is_prose and size(asked) <= LONGEST_HEADLINE and is_question(asked) else ""


def _passage(lines: list[PageLine], headlines: dict[int, list[Range]], start: int, end: int) -> Answer:
    if end < len(lines) and end - 1 not in headlines and _subquestion(lines[end - 1]):  # It opens the next thread.
        end -= 1
    return list_answer((lines[index].text, headlines.get(index, ())) for index in range(start, end))


def _page_odds(document: Document, outline: Outline) -> float:
    """The prior log-odds that the page has a list. News and shops have subheadings too."""
    expected = promise(outline.title)
    text = "\n".join([line.text for line in outline.lines])
    reports = len(_REPORTING.findall(text))
    is_report = reports >= max(2, len(outline.lines) / 10)
    is_news = expected != "many" and not outline.promised and bool(_NEWS.search(document.source))
    odds = max(_PROMISES[expected], 0.0) if outline.promised else _PROMISES[expected]
    return odds - max(1.7 * is_report, 1.2 * is_news) - 1.5 * bool(document.first(_SHOP))


def _series_odds(outline: Outline, series: Series) -> float:
    """The log-odds that this series is the list; minus infinity if it cannot be a list of answers."""
    entries = [entry for run in series.runs for entry in run]
    sizes = [length for run in series.runs for length in outline.sizes(run)]
    headlines = [outline.headline(entry) for entry in entries]
    count, numbered = len(entries), bool(entries[0].number)
    share = sum(sizes) / outline.offsets[-1]
    if sum(sizes) < _SMALLEST_ITEM * count or (share < _LEAST_SHARE and count not in outline.promised):
        return -math.inf
    if _is_no_answer(outline, entries[:_SAMPLE], headlines[:_SAMPLE], count in outline.promised):
        return -math.inf
    odds = _KINDS[series.kind] + 1.5 * math.log(share / 0.7) - 0.4 * math.log2(len(series.runs))
    odds += _count_odds(outline, series, count)
    odds += max(_introduction_odds(outline, run, count) for run in series.runs[:_SAMPLE])
    odds -= (1.0 if numbered else 2.5) * sum(map(is_section, headlines)) / count
    odds -= 3.0 * (1 - len(set(headlines)) / count) * (not numbered)
    odds += 0.8 * _share_alike(headlines) + 0.5 * _share_repeated(outline, entries, headlines)
    if numbered:
        marked = sum(outline.is_heading(entry.index) or bool(outline.lines[entry.index].lead) for entry in entries)
        return odds + 0.5 * marked / count - 0.8 * (count == 2)
    if max(sizes[:-1]) > 6 * median_low(sizes):  # A long "Steps" beside a short "Video": parts of a page.
        odds -= 1.5
    if series.kind != "headings" and median_low(sizes) > _ESSAY_SECTION:
        odds -= 0.7
    return odds - 3.0 * (count == 2)


def _count_odds(outline: Outline, series: Series, count: int) -> float:
    """The log-odds from comparing the number of items with a count in the title, which is the strongest feature."""
    if not outline.promised:
        return 2.0 * (count in outline.hinted)
    if count in outline.promised:
        return 2.0 - 0.3 * series.left_out if series.left_out else 3.0
    nearly = series.runs[0][0].number and any(abs(count - promised) == 1 for promised in outline.promised)
    return 0.5 if nearly else -0.8


def _introduction_odds(outline: Outline, run: Run, count: int) -> float:
    """The log-odds from the text just above the series, which may give its count or repeat the title's question."""
    first = run[0].index
    section = outline.above[first]
    within = section >= 0 and run[-1].index < outline.ends[section]
    heading = outline.lines[section].text if within else ""
    before = [line.text[-120:] for line in outline.lines[max(first - 2, 0) : first]]
    announced = any(count in counts(text) for text in {heading, *before})
    restated = max(outline.restates_title(text) for text in (heading, *(t for t in before[-1:] if len(t) < 100)))
    # The points within one item of a list answer that item, and not the title.
    nested = within and restated < 0.3 and bool(words_start(heading))
    return 1.2 * announced + 1.5 * restated * (restated > 0.4) - 1.0 * nested


def _share_alike(headlines: list[str]) -> float:
    """The share of the headlines that start or end with the same word, not counting the first that does."""
    words = [text.lower().split() if text.isascii() else text for text in headlines]
    alike = max(max(Counter(text[end] for text in words if text).values()) for end in (0, -1))
    return (alike - 1) / (len(headlines) - 1)


def _share_repeated(outline: Outline, entries: Run, headlines: list[str]) -> float:
    """The share of the headlines' words that the text below them repeats. It is low for captions and slogans."""
    shares = []
    for entry, text in islice(zip(entries, headlines, strict=True), _SAMPLE):
        rest = outline.lines[entry.index].text[entry.headline[1] :]
        following = " ".join([rest[:150], *(line.text[:150] for line in outline.lines[entry.index + 1 :][:2])]).lower()
        own = terms(text) or {text}
        shares.append(sum(term in following for term in own) / len(own))
    return sum(shares) / len(shares)


def _is_no_answer(outline: Outline, entries: Run, headlines: list[str], promised: bool) -> bool:
    """Whether the series is a bibliography, an interview, a diary, a row of teasers or a list of further questions."""
    lines, numbered = [outline.lines[entry.index] for entry in entries], bool(entries[0].number)
    citations = sum(bool(_CITATION.search(line.text, 0, 200)) for line in lines)
    speakers = len(entries) - len(set(filter(None, map(comparable, headlines))))
    dates = sum(bool(_DATE.search(a.text, 0, 30)) or size(text) < 2 for a, text in zip(lines, headlines, strict=True))
    teasers = 0 if numbered or promised or median_low(outline.sizes(entries)) > _TEASER else sum(map(is_link, lines))
    questions = 0 if promised else sum(text.endswith(("?", "？")) for text in headlines) * (0.6 if numbered else 1)
    return max(citations, speakers, dates, teasers, questions) >= len(entries) / 2
