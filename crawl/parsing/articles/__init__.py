"""Any list article: a question for a title, and answers scattered through the body."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from ....core.records import Answer, Thread
from ....core.text import comparable
from ...page import Page
from ..document import Document, ancestors
from ..headlines import LONGEST_HEADLINE, Range, list_answer, size, words_start
from ..text import Line
from .main_text import main_lines
from .series import Run, best_series, promised_counts
from .title import asks_for_one_thing, is_question, page_title

_NEWS = re.compile(rb"""["/](?:Reportage|Analysis|Opinion)?NewsArticle["']""")
_REPORTING = re.compile(
    r"[记記]者|本报讯|新华社|日[电讯]|据.{0,10}报道|\((?:AP|AFP|Reuters)\)|\b(?:said|told reporters)\b"
)
_QUESTION_LABEL = re.compile(r"(?:[问問]题?|Q)\d*\s*[:：]\s*")
_PARTS_OF_TEXT = {"ol", "ul", "li", "dl", "p", "blockquote"}


def parse_article(document: Document) -> Page | None:
    threads = read_article(document)
    return Page("list", threads, document.links()) if threads else None


def read_article(document: Document) -> tuple[Thread, ...]:
    """A thread for each question on the page that has its own list; as a rule that is the title alone."""
    title = page_title(document)
    if size(title) > 5 * LONGEST_HEADLINE or not is_question(title):
        return ()
    lines = main_lines(document)
    runs = best_series(lines, title, numbered_only=asks_for_one_thing(title) or _is_news(document, lines))
    if not runs:
        return ()
    first, last = _extent(lines, runs, title)
    starts = _question_starts(lines, runs, first, title)
    if len(starts) == 1:
        runs = [run for run in runs if len(run) in promised_counts(title)] or runs
    headlines = {entry.index: [entry.headline] for run in runs for entry in run}
    return tuple(
        Thread(starts[start], (_passage(lines, headlines, start, end),), key=document.key(document.host))
        for start, end in pairwise([*starts, last + 1])
    )


def _is_news(document: Document, lines: list[Line]) -> bool:
    """News has subheadings too, so there only numbers show a list."""
    reports = sum(bool(_REPORTING.search(line.text)) for line in lines)
    return bool(_NEWS.search(document.source)) or reports >= max(2, len(lines) / 10)


def _extent(lines: list[Line], runs: list[Run], title: str) -> tuple[int, int]:
    """The passage's first and last line: the element that holds the whole series, from below the title."""
    first, last = runs[0][0].index, runs[-1][-1].index
    around_last = {node.mem_id for node in ancestors(lines[last].block)}
    holder = next(n for n in ancestors(lines[first].block) if n.mem_id in around_last and n.tag not in _PARTS_OF_TEXT)
    inside = {node.mem_id for node in holder.traverse()}
    while first and lines[first - 1].block.mem_id in inside and not _is_title(lines[first - 1], title):
        first -= 1
    while last + 1 < len(lines) and lines[last + 1].block.mem_id in inside:
        last += 1
    return first, last


def _is_title(line: Line, title: str) -> bool:
    return line.block.tag == "h1" or line.text == title


def _question_starts(lines: list[Line], runs: list[Run], first: int, title: str) -> dict[int, str]:
    """Where each question's text starts. Several runs with a question above each are several threads."""
    starts = {first: title}
    for above, run in zip([first - 1, *(run[-1].index for run in runs)], runs, strict=False):
        asking = [(index, asked) for index in range(above + 1, run[0].index) if (asked := _subquestion(lines[index]))]
        if asking:
            index, asked = asking[-1]
            if run is runs[0]:
                starts.clear()
            restates = SequenceMatcher(None, comparable(asked), comparable(title)).ratio() > 0.5
            starts[index + 1] = title if restates and title not in starts.values() else asked
    return starts if len(starts) > 1 else {first: title}


def _subquestion(line: Line) -> str:
    label = _QUESTION_LABEL.match(line.text)
    is_prose = line.text.endswith(tuple("。.，,；;")) and not label
    asked = line.text[label.end() if label else words_start(line.text) :]
    return asked if not is_prose and size(asked) <= LONGEST_HEADLINE and is_question(asked) else ""


def _passage(lines: list[Line], headlines: dict[int, list[Range]], start: int, end: int) -> Answer:
    if end - 1 not in headlines and _subquestion(lines[end - 1]):  # It opens the next thread.
        end -= 1
    return list_answer((lines[index].text, headlines.get(index, ())) for index in range(start, end))
