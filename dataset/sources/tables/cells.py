"""From the cells of one row, or the values of one JSON object, to a thread."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from decimal import Decimal
from typing import Any

from ....core.errors import BadRecord
from ....core.fields import as_meta
from ....core.file_import import Html, Layout
from ....core.likes import MAX_LIKES, parse_likes
from ....core.recipe.importing import ImportOptions
from ....core.records import Answer, Span, Thread
from ....core.text import clean_text
from ...formats.own import as_field
from ..markup import without_markup, without_reasoning
from .columns import PLACES, AnswerColumns, Columns, HeaderNames

_TAG = re.compile(r"[<|]([^<>|]+)[>|]")
_YES = re.compile(r"true|yes|[yt1x是真对對√✓✔✅]\ufe0f?|1\.0|accepted|best|[已被]?[采採][纳納]|最佳(?:答案|回答)?")
_NO = re.compile(r"false|no|[nf0否假×✗]|0\.0|不是|未[采採][纳納]")
_NOTHING = re.compile(r"[-—/]*|#?n/?a|nan|null|none|unknown|[暂暫]?[无無]|未知")

Parsed = tuple[Thread, list[Answer]]
"""What one row or object holds: a thread that is still without answers, and those that it gives."""


class Notes:
    """What was read in a way that the user should hear of: each kind once, with a count and an example."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, message: str, example: str = "") -> None:
        self._counts[message] += 1
        self._examples.setdefault(message, example)

    def update(self, later: "Notes") -> None:
        self._counts += later._counts
        self._examples = later._examples | self._examples

    def __iter__(self) -> Iterator[str]:
        for message, count in self._counts.items():
            yield message.format(count=f"{count:,}", example=self._examples[message])


class CellReader:
    """Reads one table's values, and notes how in the import's layout."""

    def __init__(self, source: str, options: ImportOptions, html: Html, layout: Layout | None = None) -> None:
        self.names = HeaderNames(source, options)
        self.notes = Notes()
        self._layout = layout or Layout()
        self._html = None if options.keep_html else html
        self._last: tuple[tuple[Any, ...], Thread] | None = None

    def for_trial(self) -> "CellReader":
        """A copy for trial reads, whose notes must not count."""
        other = copy(self)
        other.notes = Notes()
        return other

    def note(self, fields: Iterable[tuple[str, str]], names: Iterable[str]) -> None:
        """Say which of these names were read as which fields. The others are kept as meta, or ignored."""
        layout = self._layout
        for field, name in fields:
            known = layout.fields[field].split(", ") if field in layout.fields else []
            layout.fields[field] = ", ".join(dict.fromkeys([*known, name]))
        read = f", {', '.join(layout.fields.values())}, "
        others = dict.fromkeys([*layout.meta, *layout.ignored, *names])
        unread = [name for name in others if name.strip() and f", {name}, " not in read]
        layout.meta = [name for name in unread if self.names.keeps(name)]
        layout.ignored = [name for name in unread if name not in layout.meta]

    def text(self, value: Any, field: str) -> str:
        """The clean text of a cell. A number is text too: a spreadsheet makes one of the answer `42`."""
        if type(value) is not str:
            if not _is_text(value):
                key = next(iter(value), None) if isinstance(value, dict) else None
                cure = f"name its part that is, as in --map {field}=NAME.{key}" if key else "write it as a string"
                raise BadRecord("wrong_type", f"the {field} is not text; {cure}")
            return "" if value is None or value != value else str(value)
        if "<" in value or "&" in value or value.startswith(("[THINK]", "◁")):
            if field == "answer" and (answer := without_reasoning(value)) is not None:
                self.notes.add("a model's reasoning before {count} of its answers is left out.")
                value = answer
            if self._html and (text := without_markup(value, self._html)) is not None:
                self.notes.add("the HTML in {count} of its texts became text. To keep the tags, give --keep-html.")
                return text
        return clean_text(value)

    def thread(self, cells: Sequence[Any], columns: Columns) -> Thread:
        """The question may be empty: it is for the caller to say what that means."""
        question, _, description, url, subject, site = columns
        given = (
            cells[question],
            None if description is None else cells[description],
            None if url is None else cells[url],
            None if subject is None else cells[subject],
            None if site is None else cells[site],
        )
        if self._last is None or given != self._last[0]:  # Most rows repeat the question above them.
            self._last = given, self._thread(*given)
        return self._last[1]

    def _thread(self, question: Any, description: Any, url: Any, subject: Any, site: Any) -> Thread:
        title = self.text(question, "question")
        body = self.text(description, "description") if description and _is_text(description) else ""
        return Thread(
            title or body,
            url=_label(url),
            site=_label(site),
            subject=_first_tag(_label(subject)),
            description=body if title and body and body != title else None,
        )

    def answer(self, cells: Sequence[Any], columns: AnswerColumns, spans: tuple[Span, ...] = ()) -> Answer:
        """The text may be empty. It is cleaned unless spans point into it."""
        answer, likes, accepted, author, author_url, licence, meta = columns
        value = cells[answer]
        if type(value) is list and all(type(paragraph) is str for paragraph in value):
            text = "\n".join(filter(None, (self.text(paragraph, "answer") for paragraph in value)))
        else:
            text = str(value) if spans else self.text(value, "answer")
        name, link = (None, None) if author is None else _author(cells[author])
        if name and self._html:
            name = without_markup(name, self._html) or name
        own = own_fields([(name, cells[at]) for name, at in meta]) if meta else {}
        return Answer(
            text,
            None if likes is None else _likes(cells[likes], self.notes),
            accepted is not None and _accepted(cells[accepted], self.notes),
            spans,
            author=name,
            author_url=link if author_url is None else _label(cells[author_url]),
            licence=None if licence is None else _label(cells[licence]),
            **own,
        )


def own_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An answer's `meta`, and those of `PLACES` that stand among these fields."""
    meta = as_meta((name, value.strip() if type(value) is str else value) for name, value in pairs) or {}
    if isinstance(meta.get("meta"), dict):
        meta |= meta.pop("meta")
    places = {name: value for name in PLACES if name in meta and (value := as_field(name, meta[name])) is not None}
    return places | {"meta": {name: value for name, value in meta.items() if name not in places} or None}


def _is_text(value: Any) -> bool:
    return not isinstance(value, list | dict | bool | bytes)


def _label(value: Any) -> str | None:
    if value is None:
        return None
    if type(value) is str:
        return clean_text(value) or None
    if isinstance(value, list):  # Of several tags, the first is the broadest.
        return _label(value[0]) if value else None
    if isinstance(value, dict):
        return _label(value.get("name"))
    return str(value) if _is_text(value) and value == value else None


def _first_tag(subject: str | None) -> str | None:
    """Stack Exchange's exports write tags as `<tea><tin>` or `|tea|tin|`."""
    return found[1] if subject and (found := _TAG.match(subject)) else subject


def _author(value: Any) -> tuple[str | None, str | None]:
    if isinstance(value, dict):
        return _label(value.get("name") or value.get("display_name")), _label(value.get("url") or value.get("link"))
    return _label(value), None


def _likes(value: Any, notes: Notes) -> int | None:
    if type(value) is str:
        likes = parse_likes(value)
    else:
        is_count = type(value) in (int, float, Decimal) and abs(value) < MAX_LIKES and value % 1 == 0
        likes = int(value) if is_count else None
    if likes is None and not _NOTHING.fullmatch(str(value).strip().lower()):
        notes.add(
            "the likes of {count} of its answers, such as {example}, are no certain count and are taken as unknown. "
            "Write them like 1234, 1,234, 1.2万 or 3k, and import the file again.",
            f"{value!r:.40}",
        )
    return likes


def _accepted(value: Any, notes: Notes) -> bool:
    word = str(value).strip().lower()
    if _YES.fullmatch(word):
        return True
    if not (_NO.fullmatch(word) or _NOTHING.fullmatch(word)):
        notes.add(
            "'accepted' is neither yes nor no for {count} of its answers, such as {example}, and is taken as no. "
            "Write yes, true, 1 or 是.",
            f"{value!r:.40}",
        )
    return False
