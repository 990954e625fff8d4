"""Any list article: a title, and answers scattered through the body."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

from ....core.records import Answer, Thread
from ....core.text import comparable
from ...page import Page, in_parts
from ..credit import licensed, page_author
from ..document import Document
from ..headlines import LONGEST_HEADLINE, Range, list_answer, size, words_start
from ..text import Line
from .confidence import confidence, page_odds, series_odds
from .main_text import main_lines, without_teasers
from .outline import Outline, Run
from .series import Series, find_series
from .title import is_question, page_title

_QUESTION_LABEL = re.compile(r"(?:[问問]题?|Q)\d*\s*[:：]\s*")
_APPENDIX = re.compile(r".{0,50}\b(?:frequently asked questions|faqs?)\b.{0,50}|常[见見][问問][题題]", re.IGNORECASE)


def parse_article(document: Document) -> Page | None:
    threads = read_article(document)
    return Page("list", threads, document.links()) if threads else None


def read_article(document: Document) -> tuple[Thread, ...]:
    """A thread for each question on the page that has its own list; as a rule that is the title alone."""
    title = page_title(document)
    lines = main_lines(document, title) if 0 < size(title) <= 5 * LONGEST_HEADLINE else []
    outline = Outline(_before_appendix(lines), title, document.title[:500])
    scored = [(series_odds(outline, series), series) for series in find_series(outline)]
    if not scored:
        return ()
    odds, best = max(scored, key=lambda pair: pair[0])
    if (odds := odds + page_odds(document, outline)) < 0:
        return ()
    runs, starts = _questions(outline, best, [series for own, series in scored if own > -3])
    headlines = {entry.index: [entry.headline] for run in runs for entry in run}
    lines = lines[: max(len(without_teasers(lines, max(headlines) + 1)), max(headlines) + 1)]
    parts = _parts(outline, runs) if len(starts) == 1 else ()
    author = page_author(document)
    threads = []
    for start, end in pairwise([*starts, len(lines)]):
        passage = in_parts(_passage(lines, headlines, start, end), parts)
        passage = replace(passage, confidence=confidence(odds), **author)
        threads.append(Thread(starts[start], licensed(document, [passage]), key=document.key(document.host)))
    return tuple(threads)


def _parts(outline: Outline, runs: list[Run]) -> tuple[str, ...]:
    """For each item, the heading above it, where the list runs through several sections."""
    entries = (entry for run in runs for entry in run if entry.headline[0] < entry.headline[1])
    sections = [outline.above[entry.index] for entry in entries]
    if min(sections) < 0 or not 1 < len(set(sections)) <= len(sections) / 2:
        return ()
    return tuple(outline.lines[section].text for section in sections)


def _before_appendix(lines: list[Line]) -> list[Line]:
    """The lines above the common questions that many articles end in."""
    later = range(len(lines) // 3, len(lines))
    return lines[: next((i for i in later if len(lines[i].text) < 80 and _APPENDIX.fullmatch(lines[i].text)), None)]


def _questions(outline: Outline, best: Series, others: list[Series]) -> tuple[list[Run], dict[int, str]]:
    """The runs to mark, and where each question's text starts. Runs with a question above each are several threads."""
    for series in () if sum(map(len, best.runs)) in outline.promised else others:
        if len(series.runs) > 1 and best.runs[0] in series.runs:
            starts = _question_starts(outline.lines, series.runs, outline.title)
            if len(starts) == len(series.runs):
                return series.runs, starts
    return best.runs, {0: outline.title}


def _question_starts(lines: list[Line], runs: list[Run], title: str) -> dict[int, str]:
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


def _subquestion(line: Line) -> str:
    label = _QUESTION_LABEL.match(line.text)
    is_prose = not (label or line.text.endswith(("?", "？")))
    asked = line.text[label.end() if label else words_start(line.text) :]
    return asked if not is_prose and size(asked) <= LONGEST_HEADLINE and is_question(asked) else ""


def _passage(lines: list[Line], headlines: dict[int, list[Range]], start: int, end: int) -> Answer:
    if end < len(lines) and end - 1 not in headlines and _subquestion(lines[end - 1]):  # It opens the next thread.
        end -= 1
    return list_answer((lines[index].text, headlines.get(index, ())) for index in range(start, end))
