"""From a row of `Posts.xml` to a post in plain text. This is the part that workers do."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ....core.errors import BadRecord
from ....core.records import SetAside
from ....core.text import clean_text
from ..file_import import Html
from .rows import attributes, number

_QUESTION, _ANSWER = "1", "2"
_FIRST_TAG = re.compile(r"[^<>|]+")
# Older dumps do not state a post's licence. It follows from the day of its last edit.
_LICENCE_FROM = (("2018-05-02", "cc-by-sa-4.0"), ("2011-04-08", "cc-by-sa-3.0"), ("", "cc-by-sa-2.5"))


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


def read_posts(html: Html, source: str, rows: Iterable[tuple[int, str]]) -> tuple[list[Any], list[SetAside]]:
    """The questions and answers, as plain tuples since those travel fastest, and the rows that are set aside."""
    posts, refused = [], []
    for place, row in rows:
        try:
            fields = attributes(row)
            if fields.get("PostTypeId", _ANSWER) in (_QUESTION, _ANSWER):  # The others describe tags or elections.
                posts.append(tuple(_post(fields, html)))
        except BadRecord as error:
            refused.append(SetAside(source, f"row {place}", error.reason, str(error), row.strip()))
    return posts, refused


def _post(row: dict[str, str], html: Html) -> Post:
    is_answer, own = row.get("PostTypeId") != _QUESTION, number(row.get("Id"))
    thread = number(row.get("ParentId")) if is_answer else own
    title = "" if is_answer else clean_text(row.get("Title", ""))
    if own is None or thread is None or not (title or is_answer):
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
    )
