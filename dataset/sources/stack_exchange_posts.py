"""From the rows of a Stack Exchange dump's XML files to posts in plain text.

Each row is parsed by itself, so that workers can do it, a bad one costs no other, and no entity is ever defined.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.files import MAX_LINE_BYTES, InputFile
from ...core.records import SetAside
from ...core.text import clean_text
from .markup import Html

_BLOCK = 1 << 20
_ROW = re.compile(r"<row\s[^<]*")  # XML allows no `<` inside a tag.
_ROOT = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<(\w+)[^>]*>\s*<(?:row\s|/)", re.DOTALL)
_CONTROL = re.compile(r"&#x0*(?:1?[0-8BCEF]|1[9AD]|FFF[EF]);|[\0-\b\v\f\x0e-\x1f]", re.IGNORECASE)
_QUESTION, _ANSWER = "1", "2"
_FIRST_TAG = re.compile(r"[^<>|]+")
# Older dumps do not state a post's licence. It follows from the day of its last edit.
_LICENCE_FROM = (("2018-05-02", "cc-by-sa-4.0"), ("2011-04-08", "cc-by-sa-3.0"), ("", "cc-by-sa-2.5"))
_FIRST_MADE_UP_ID = 1_000_000_000  # Since June 2025, each dump has a made-up thread as a watermark.


class Post(NamedTuple):
    thread: int
    is_answer: int
    id: int
    text: str
    title: str
    tag: str
    accepted: int
    """The id of a question's accepted answer, or 0."""
    score: int | None
    owner: int | None
    name: str
    licence: str
    changed: str
    """When it was last edited or deleted, in ISO 8601."""
    is_deleted: int


def root_name(file: InputFile) -> str:
    """Such as `posts`, if the file is XML made of rows."""
    found = _ROOT.match(file.head_text[:10_000]) if b"<" in file.head[:100] else None
    return found[1].lower() if found else ""


def row_texts(file: InputFile) -> Iterator[str]:
    rest = ""
    with file.open_text("surrogateescape") as stream:
        while block := stream.read(_BLOCK):
            whole, mark, rest = (rest + block).rpartition("<")
            rest = mark + rest
            yield from _ROW.findall(whole)
            if len(rest) > MAX_LINE_BYTES:
                raise BadFile(f"{file.name}: a row may hold 64 MiB. Copy the file again.")
    if not re.match(rf"</{root_name(file)}\s*>", rest, re.IGNORECASE):
        raise BadFile(f"{file.name}: it is cut off. The rows before the cut were read; copy it again to get the rest.")


def attributes(row: str) -> dict[str, str]:
    import lxml.etree as etree

    try:
        return dict(etree.fromstring(row if row.rstrip().endswith("/>") else f"{row}</row>").items())
    except (etree.XMLSyntaxError, ValueError) as error:
        if _CONTROL.search(row):  # Real dumps hold such characters, which XML forbids and cleaning would drop.
            return attributes(_CONTROL.sub(" ", row))
        raise BadRecord("not_xml", "it is not valid XML; mend the row, or download the dump again") from error


def number(text: str | None) -> int | None:
    return int(text) if text and len(text) < 16 and text.removeprefix("-").isdecimal() else None


def read_posts(html: Html, source: str, rows: Iterable[tuple[int, str]]) -> tuple[list[Any], list[SetAside]]:
    """The questions and answers, as plain tuples since those travel fastest, and the rows that are set aside."""
    posts, refused = [], []
    for place, row in rows:
        try:
            fields = attributes(row)
            is_post = fields.get("PostTypeId", _ANSWER) in (_QUESTION, _ANSWER)  # Others describe tags or elections.
            if is_post and (number(fields.get("Id")) or 0) < _FIRST_MADE_UP_ID:
                posts.append(tuple(_post(fields, html)))
        except BadRecord as error:
            refused.append(SetAside(source, f"row {place}", error.reason, str(error), row.strip()))
    return posts, refused


def _post(row: dict[str, str], html: Html) -> Post:
    is_answer, own = row.get("PostTypeId") != _QUESTION, number(row.get("Id"))
    thread = number(row.get("ParentId")) if is_answer else own
    title = "" if is_answer else clean_text(row.get("Title", ""))
    if own is None or thread is None or not (title or is_answer or row.get("DeletionDate")):
        raise BadRecord("missing_field", "it lacks its Id, ParentId or Title; download the dump again")
    tag, day = _FIRST_TAG.search(row.get("Tags", "")), row.get("LastEditDate") or row.get("CreationDate") or "9999"
    licence = row.get("ContentLicense", "").lower().replace(" ", "-")
    return Post(
        thread,
        int(is_answer),
        own,
        html.text(row.get("Body", "")),
        title,
        tag[0] if tag else "",
        number(row.get("AcceptedAnswerId")) or 0,
        number(row.get("Score")),
        number(row.get("OwnerUserId")),
        clean_text(row.get("OwnerDisplayName", "")),
        licence or next(licence for start, licence in _LICENCE_FROM if day >= start),
        max(row.get(name, "") for name in ("CreationDate", "LastEditDate", "DeletionDate")),
        int(bool(row.get("DeletionDate"))),
    )
