"""From the cells of one row, or the values of one JSON object, to a thread and its answers with clean text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from html import unescape
from html.entities import name2codepoint
from operator import itemgetter
from typing import Any

from ...core.errors import BadRecord
from ...core.fields import as_meta
from ...core.file_import import Html, Layout
from ...core.likes import MAX_LIKES, parse_likes
from ...core.recipe.importing import ImportOptions
from ...core.records import Answer, Span, Thread
from ...core.text import clean_text
from ..formats.own import as_field
from .columns import PLACES, Columns, HeaderNames, Keys

_FIRST_TAG = re.compile(r"[<|]([^<>|]+)[>|]")
_YES = re.compile(r"true|yes|[yt1x是真对對√✓✔✅]\ufe0f?|1\.0|accepted|best|[已被]?[采採][纳納]|最佳(?:答案|回答)?")
_NO = re.compile(r"false|no|[nf0否假×✗]|0\.0|不是|未[采採][纳納]")
_NOTHING = re.compile(r"[-—/]*|#?n/?a|nan|null|none|unknown|[暂暫]?[无無]|未知")
_CODE = re.compile(r"(```.*?```|`[^`]++`)", re.DOTALL)  # Markdown quotes tags as code.
_BREAKS = re.compile(r"<(?:br|p|div|li|pre|table|h[1-6])\b", re.IGNORECASE)
_SHOWS_MARKUP = re.compile(r"<(?:code|pre)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?([A-Za-z][A-Za-z\d]{1,30}|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_ENTITY_NAMES = {*name2codepoint, "apos"}
"""The entities of HTML 4. Later ones, such as `&map;`, are more often code."""
_ESCAPED_HTML = re.compile(r"\s*&lt;(?:p|div|!--)\b.*&gt;\s*", re.DOTALL)
_TAG = re.compile(
    r"""<(?:[!?]|/?(?P<name>[a-z][\w:-]*+)(?P<attributes>(?:\s*+[^\s<>=/"']++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?)*+)"""
    r"\s*+/?>)?",
    re.IGNORECASE,
)
_LONE_TAGS = {"br", "hr", "p", "li", "ul", "ol", "div", "tr", "td", "th", "dd", "dt", "img", "wbr", "span", "mspace"}
_REASONING = re.compile(
    r"\s*[<\[◁](?:\|begin_of_)?(think|thinking|thought|reasoning)\|?[>\]▷].*?(?:[<\[◁](?:/|\|end_of_)\1\|?[>\]▷])"
    r"|\s*<(think|thinking|thought|reasoning)>.*|.*?</think>",
    re.DOTALL | re.IGNORECASE,
)
_WRAPPED = re.compile(r"<answer>(.*)</answer>|<\|begin_of_solution\|>(.*)<\|end_of_solution\|>", re.DOTALL)

Parsed = tuple[Thread, list[Answer]]
"""The content of one row or object: a thread without answers, and the answers to add to it."""


class Notes:
    """Collects warnings about a table, to show each kind once, with a count and an example."""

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
    """Reads the values of one table, or of one chunk of it."""

    def __init__(self, source: str, options: ImportOptions, html: Html) -> None:
        self.names, self.notes = HeaderNames(source, options), Notes()
        self._html = None if options.keep_html else html
        self._last: tuple[tuple[Any, ...], Thread] | None = None

    def describe(self, layout: Layout, fields: Iterable[tuple[str, str]], names: Iterable[str]) -> None:
        """Record in the layout which column is read as which field. The other `names` are meta, or ignored."""
        for field, name in fields:
            known = layout.fields[field].split(", ") if field in layout.fields else []
            layout.fields[field] = ", ".join(dict.fromkeys([*known, name]))
        read = f", {', '.join(layout.fields.values())}, "
        others = dict.fromkeys([*layout.meta, *layout.ignored, *names])
        unread = [name for name in others if name.strip() and f", {name}, " not in read]
        layout.meta = [name for name in unread if self.names.keeps(name)]
        layout.ignored = [name for name in unread if name not in layout.meta]

    def text(self, value: Any, field: str) -> str:
        """The clean text of a cell. A number counts as text, since a spreadsheet stores the answer `42` as one."""
        if type(value) is not str:
            if not _is_text(value):
                key = next(iter(value), None) if isinstance(value, dict) else None
                cure = f"name its part that is, as in --map {field}=NAME.{key}" if key else "write it as a string"
                raise BadRecord("wrong_type", f"the {field} is not text; {cure}")
            return "" if value is None or value != value else str(value)
        if "<" in value or "&" in value or value.startswith(("[THINK]", "◁")):
            if field == "answer" and (answer := _without_reasoning(value)) is not None:
                self.notes.add("a model's reasoning before {count} of its answers is left out.")
                value = answer
            if self._html and (text := _without_markup(value, self._html)) is not None:
                self.notes.add("the HTML in {count} of its texts became text. To keep the tags, give --keep-html.")
                return text
        return clean_text(value)

    def thread(self, cells: Any, columns: Columns) -> Thread:
        """The row's thread, without answers. Its question may be empty, which the caller has to handle."""
        values = columns, itemgetter(*columns.thread.values())(cells)
        if self._last and values == self._last[0]:  # Most rows repeat the question above them.
            return self._last[1]
        given = {field: cells[key] for field, key in columns.thread.items()}
        title, body = self.text(given["question"], "question"), given.get("description")
        body = self.text(body, "description") if body and _is_text(body) else ""
        url, site, subject = _label(given.get("url")), _label(given.get("site")), _label(given.get("subject"))
        if subject and (tag := _FIRST_TAG.match(subject)):  # Stack Exchange writes `<tea><tin>` or `|tea|tin|`.
            subject = tag[1]
        thread = Thread(
            title or body, (), url, site, subject, description=body if title and body not in ("", title) else None
        )
        self._last = values, thread
        return thread

    def answer(self, cells: Any, keys: Keys, meta: list[tuple[str, Any]], spans: tuple[Span, ...] = ()) -> Answer:
        """One answer of the row. Its text may be empty, and is cleaned unless spans point into it."""
        value = cells[keys["answer"]]
        if type(value) is list and all(type(paragraph) is str for paragraph in value):
            text = "\n".join(filter(None, (self.text(paragraph, "answer") for paragraph in value)))
        else:
            text = str(value) if spans else self.text(value, "answer")
        name, link = _author(cells[keys["author"]]) if "author" in keys else (None, None)
        if name and self._html:
            name = _without_markup(name, self._html) or name
        return Answer(
            text,
            _likes(cells[keys["likes"]], self.notes) if "likes" in keys else None,
            "accepted" in keys and _accepted(cells[keys["accepted"]], self.notes),
            spans,
            author=name,
            author_url=_label(cells[keys["author_url"]]) if "author_url" in keys else link,
            licence=_label(cells[keys["licence"]]) if "licence" in keys else None,
            **own_fields([(name, cells[key]) for name, key in meta]) if meta else {},
        )


def own_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Sort the user's own fields into `Answer`'s arguments: those named in `PLACES`, and `meta` for the rest."""
    meta = as_meta((name, value.strip() if type(value) is str else value) for name, value in pairs) or {}
    if isinstance(meta.get("meta"), dict):
        meta |= meta.pop("meta")
    places = {name: value for name in PLACES if name in meta and (value := as_field(name, meta[name])) is not None}
    for name in places:
        del meta[name]
    return places | {"meta": meta or None}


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


def _without_reasoning(text: str) -> str | None:
    """The text after a model's `<think>` block, whose opening tag may be missing. None if there is no block."""
    found = _REASONING.match(text)
    if not found or (not found.lastindex and ("<think>" in found[0] or "`" in found[0][-9:])):
        return None
    answer = text[found.end() :].strip()
    return inner[inner.lastindex or 0] if (inner := _WRAPPED.fullmatch(answer)) else answer


def _without_markup(text: str, html: Html) -> str | None:
    """The clean text that a browser would show. None if the text holds neither tags nor entities."""
    if _ESCAPED_HTML.fullmatch(text):  # Reddit's `body_html`
        text = unescape(text)
    pieces = _CODE.split(text) if "`" in text else [text]
    prose = "".join(pieces[::2])
    if not html.is_in(prose):
        return clean_text(_decoded(text)) if any(map(_is_entity, _ENTITY.finditer(prose))) else None
    closed = set(re.findall(r"</([\w:-]+)", prose.lower()))
    pieces[::2] = [_TAG.sub(lambda tag: _escaped_if_text(tag, closed), piece) for piece in pieces[::2]]
    pieces[1::2] = [piece.replace("<", "&lt;") for piece in pieces[1::2]]
    # If no tag breaks lines, the text's own line breaks are meant, so `<pre>` keeps them.
    seen = html.text(("" if _BREAKS.search(prose) else "<pre><code>" if "```" in text else "<pre>") + "".join(pieces))
    return clean_text(_decoded(seen)) if "&" in seen and not _SHOWS_MARKUP.search(prose) else seen


def _decoded(text: str) -> str:
    """Decode HTML entities, also those that were escaped twice, such as `&amp;#x200B;`."""
    return _ENTITY.sub(lambda found: unescape(f"&{found[1]};") if _is_entity(found) else found[0], text)


def _is_entity(found: re.Match[str]) -> bool:
    return found[1] in _ENTITY_NAMES or found[1].startswith("#")


def _escaped_if_text(tag: re.Match[str], closed: set[str]) -> str:
    """Escape a `<` that starts no real tag, as in `ALT<AST` or `List<int>`. A browser would drop text there."""
    name, attributes = (tag["name"] or "").lower(), tag["attributes"] or ""
    is_known = name in closed or (name in _LONE_TAGS and not attributes)
    is_quoted, is_all_set = re.search("=\\s*[\"']", attributes), all("=" in word for word in attributes.split())
    has_attributes = "=" in attributes and (is_quoted or is_all_set or name in _LONE_TAGS)  # Not `x<y, z=3 and w>2`.
    is_tag = is_known or has_attributes or tag[0].endswith("/>") or tag[0] in ("<!", "<?")
    return tag[0] if is_tag else f"&lt;{tag[0][1:]}"
