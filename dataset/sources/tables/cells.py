"""From the cells of one row, or the values of one JSON object, to a thread."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ....core.errors import BadRecord
from ....core.likes import MAX_LIKES, parse_likes
from ....core.records import Answer, Span, Thread
from ....core.text import clean_text
from .columns import AnswerColumns, Columns

_HTML = re.compile(r"</(?:p|div|span|a|b|li|strong)>|<br ?/?>", re.IGNORECASE)
_YES = re.compile(r"true|yes|[yt1x是真对對√✓✔✅]\ufe0f?|1\.0|accepted|best|[已被]?[采採][纳納]|最佳(?:答案|回答)?")
_NO = re.compile(r"false|no|[nf0否假×✗]|0\.0|不是|未[采採][纳納]")
_NOTHING = re.compile(r"[-—/]*|#?n/?a|nan|null|none|unknown|[暂暫]?[无無]|未知")


class Doubts:
    """What was read in a way that the user should hear of: each kind once, with a count and an example."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, message: str, example: str = "") -> None:
        self._counts[message] += 1
        self._examples.setdefault(message, example)

    def __iter__(self) -> Iterator[str]:
        for message, count in self._counts.items():
            yield message.format(count=f"{count:,}", example=self._examples[message])


def text_of(value: Any, field: str) -> str:
    """The clean text of a cell. A number is text too: a spreadsheet makes one of the answer `42`."""
    if type(value) is str:
        return clean_text(value)
    if isinstance(value, list | dict | bool):
        raise BadRecord("wrong_type", f"the {field} is not text; write it as a string")
    return "" if value is None or value != value else str(value)


def thread_of(cells: Sequence[Any], columns: Columns, answers: Sequence[Answer]) -> Thread:
    """The question may be empty: it is for the caller to say what that means."""
    return Thread(
        text_of(cells[columns.question], "question"),
        tuple(answers),
        url=_label(cells, columns.url, "url"),
        site=_label(cells, columns.site, "site"),
        subject=_label(cells, columns.subject, "subject"),
    )


def answer_of(cells: Sequence[Any], columns: AnswerColumns, doubts: Doubts, spans: tuple[Span, ...] = ()) -> Answer:
    """The text may be empty. It is cleaned unless spans point into it."""
    text = cells[columns.text] if spans else text_of(cells[columns.text], "answer")
    if "<" in text and _HTML.search(text):
        doubts.add(
            "{count} of its answers hold HTML tags, which are kept as text. Export plain text to be rid of them."
        )
    if columns.likes is None and text:
        doubts.add("found no likes for {count} of its answers. If a column holds them, give --map likes=NAME.")
    likes = None if columns.likes is None else _likes(cells[columns.likes], doubts)
    accepted = columns.accepted is not None and _accepted(cells[columns.accepted], doubts)
    return Answer(text, likes, accepted, spans)


def _label(cells: Sequence[Any], position: int | None, field: str) -> str | None:
    if position is None:
        return None
    value = cells[position]
    if isinstance(value, list):  # Of several tags, the first is the broadest.
        value = value[0] if value else None
    return text_of(value, field) or None


def _likes(value: Any, doubts: Doubts) -> int | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        likes = int(value) if abs(value) < MAX_LIKES and value % 1 == 0 else None
    else:
        likes = parse_likes(value) if isinstance(value, str) else None
    if likes is None and not _NOTHING.fullmatch(str(value).strip().lower()):
        doubts.add(
            "the likes of {count} of its answers, such as {example}, are no certain count and are taken as unknown. "
            "Write them like 1234, 1,234, 1.2万 or 3k, and import the file again.",
            f"{value!r:.40}",
        )
    return likes


def _accepted(value: Any, doubts: Doubts) -> bool:
    if isinstance(value, bool):
        return value
    word = str(value).strip().lower()
    if _YES.fullmatch(word):
        return True
    if not (_NO.fullmatch(word) or _NOTHING.fullmatch(word)):
        doubts.add(
            "'accepted' is neither yes nor no for {count} of its answers, such as {example}, and is taken as no. "
            "Write yes, true, 1 or 是.",
            f"{value!r:.40}",
        )
    return False
