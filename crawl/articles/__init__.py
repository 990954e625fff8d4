"""Any list article: a question for a title, and answers scattered through the body."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from ...core.records import Answer, Thread
from ...core.text import comparable
from ..document import Document, ancestors
from ..headlines import LONGEST_HEADLINE, list_answer, size, words_start
from ..page import Page
from ..visible import HEADINGS, Line
from .main_text import main_lines
from .series import Run, best_series
from .title import is_question, page_title

_NEWS = re.compile(r"""["/](?:Reportage|Analysis|Opinion)?NewsArticle["']""")
_QUESTION_LABEL = re.compile(r"(?:[问問]题?|Q)\d*\s*[:：]\s*")
_PARTS_OF_TEXT = {"ol", "ul", "li", "dl", "p", "blockquote"}


def parse_article(document: Document) -> Page | None:
    threads = read_article(document)
    return Page("list", threads, document.links()) if threads else None


def read_article(document: Document) -> tuple[Thread, ...]:
    """A thread for each question on the page that has its own list; as a rule that is the title alone."""
    title = page_title(document)
    if not is_question(title):
        return ()
    lines = main_lines(document)
    # News has subheadings too, so there only numbers show a list.
    runs = best_series(lines, title, numbered_only=bool(_NEWS.search(document.html)))
    if not runs:
        return ()
    first, last = _extent(lines, runs, title)
    starts = _question_starts(lines, runs, first, title)
    key = document.find_in_address(r"//(.+)")
    return tuple(
        Thread(starts[start], (_passage(lines, runs, start, end),), key=key and f"article:{key}")
        for start, end in pairwise([*starts, last + 1])
    )


def _extent(lines: list[Line], runs: list[Run], title: str) -> tuple[int, int]:
    """The passage's first and last line: the element that holds the whole series, from below the title."""
    first, last = runs[0][0].index, runs[-1][-1].index
    around_last = {node.mem_id for node in ancestors(lines[last].block)}
    holder = next(n for n in ancestors(lines[first].block) if n.mem_id in around_last and n.tag not in _PARTS_OF_TEXT)

    def belongs(line: Line) -> bool:
        return any(node.mem_id == holder.mem_id for node in ancestors(line.block))

    while first and belongs(above := lines[first - 1]) and above.block.tag != "h1" and above.text != title:
        first -= 1
    while last + 1 < len(lines) and belongs(lines[last + 1]):
        last += 1
    return first, last


def _question_starts(lines: list[Line], runs: list[Run], first: int, title: str) -> dict[int, str]:
    """Where each question's text starts. Several runs with a question above each are several threads."""
    starts = {first: title}
    for above, run in zip([first - 1, *(run[-1].index for run in runs)], runs, strict=False) if runs[1:] else ():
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
    stands_out = label or line.block.tag in HEADINGS or line.lead == len(line.text) or line.text.endswith(("?", "？"))
    asked = line.text[label.end() if label else words_start(line.text) :]
    return asked if stands_out and size(asked) <= LONGEST_HEADLINE and is_question(asked) else ""


def _passage(lines: list[Line], runs: list[Run], start: int, end: int) -> Answer:
    headlines = {entry.index: [entry.headline] for run in runs for entry in run}
    if end - 1 not in headlines and _subquestion(lines[end - 1]):  # It opens the next thread.
        end -= 1
    return list_answer((lines[index].text, headlines.get(index, ())) for index in range(start, end))
