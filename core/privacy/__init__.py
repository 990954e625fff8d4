"""Masking personal details in texts, records and ids. Everything that leaves a workspace goes through `public`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import compress
from operator import attrgetter, is_
from typing import Any, TypeVar

from ..records import AnnotatedItem, Answer, Span, stable_id
from .details import LOGIN, mask, masked_ranges

__all__ = ["hidden_ids", "mask", "masked_ranges", "public", "public_id", "public_quote", "public_url"]

Value = TypeVar("Value")

_NAMES = ("id", "document", "annotator")
"""Fields that identify a record. They are hashed, because masking would make different values equal."""
_URLS = ("url", "author_url")
# A hash or a serial number holds a telephone number's digits only by chance.
_HASH_OR_NUMBER = re.compile(r"[0-9a-f-]+", re.IGNORECASE)
_HOLDS_A_DETAIL = re.compile(
    r"phone|tel|mobile|fax|contact|card|qq|wechat|电话|手机|联系|微信|卡号|身份证", re.IGNORECASE
)
_SHORTEST_QUOTE = 5  # A shorter text may match a part of a detail by chance.


def public(value: Value, masked: bool = True) -> Value:
    """A text, a record or JSON data with every personal detail masked, and with every offset where it was.

    A record's spans are cut again from its masked context. Its ids go through `public_id`, and its addresses through
    `public_url`, which holds even where `masked` is false. What needs no change is given back as the same object.
    """
    return _public(value, masked, None)


def public_id(id: str, masked: bool = True) -> str:
    """The id itself, or a hash in its place if it holds a personal detail."""
    is_plain = _HASH_OR_NUMBER.fullmatch(id) or not (mask(id) != id if masked else LOGIN.search(id))
    return id if is_plain else stable_id("example", id)


def hidden_ids(ids: Iterable[str]) -> dict[str, str]:
    """Map each hash that `public_id` gives back to its id, so that returned work can be matched to its item."""
    return {shown: id for id in ids if (shown := public_id(id)) != id}


def public_url(url: str | None) -> str | None:
    """The URL without a user name and password. A local path gives None, since it often names its owner."""
    if not (url and url.lower().startswith(("http://", "https://"))):
        return None
    while "@" in url and (shorter := LOGIN.sub("", url)) != url:
        url = shorter
    return url


def public_quote(value: Any, context: str, masked_context: str) -> Any:
    """Mask a text, or JSON data, that quotes the context: a part of a detail would not be found by itself."""
    if isinstance(value, dict):
        return {key: public_quote(member, context, masked_context) for key, member in value.items()}
    if isinstance(value, list):
        return [public_quote(member, context, masked_context) for member in value]
    if isinstance(value, str) and len(value) >= _SHORTEST_QUOTE and value not in masked_context and value in context:
        start = context.index(value)
        return masked_context[start : start + len(value)]
    return value


def _public(value: Any, masked: bool, context: str | None) -> Any:
    """`context` is the masked text that any span within `value` points into."""
    if isinstance(value, str):
        return mask(value) if masked else value
    if isinstance(value, Span) and context is not None and not (value.part or value.label):
        text = context[value.start : value.end]
        return value if text == value.text else replace(value, text=text)
    if isinstance(value, dict):
        entries = {_public(key, masked, None): _entry(key, member, masked) for key, member in value.items()}
        return value if entries == value else entries
    if isinstance(value, list | tuple):
        members = [_public(member, masked, context) for member in value]
        return value if all(map(is_, members, value)) else getattr(value, "_make", type(value))(members)
    return _record(value, masked, context) if is_dataclass(value) else value


def _entry(key: Any, value: Any, masked: bool) -> Any:
    """Mask one value of a dict. Its key is a cue, like a word before it in a text: `{"phone": 55550100}`."""
    if isinstance(key, str) and type(value) in (int, float, list) and _HOLDS_A_DETAIL.search(key):
        if isinstance(value, list):
            return [_entry(key, member, masked) for member in value]
        digits = str(value).removesuffix(".0")  # A data frame makes floats of a column with gaps.
        return value if (shown := _entry(key, digits, masked)) == digits else shown
    if not (isinstance(key, str) and isinstance(value, str)):
        return _public(value, masked, None)  # Any other number is a count or a serial number.
    if key == "annotator" and masked and value.isdecimal() and mask(value) != value:
        return stable_id("example", value)  # On many platforms, an account is a telephone number.
    if key in _NAMES:
        return public_id(value, masked)
    if not masked:
        return value
    cue = key.replace("_", " ") + ": "
    return mask(cue + mask(value))[len(cue) :]


def _record(record: Any, masked: bool, context: str | None) -> Any:
    done: dict[str, Any] = {}
    if isinstance(record, AnnotatedItem):
        done["item"] = _record(record.item, masked, None)
        context = done["item"].context
    elif isinstance(record, Answer):
        context = done["text"] = _public(record.text, masked, None)
    elif isinstance(getattr(record, "context", None), str):
        context = done["context"] = _public(record.context, masked, None)
        if context and context != record.context and getattr(record, "meta", None):
            done["meta"] = _public(public_quote(record.meta, record.context, context), masked, None)
    elif isinstance(record, Span) and context is not None:
        done["text"] = context[record.start : record.end]
    changes = {}
    names, read = _fields(type(record))
    for name, value in compress(zip(names, values := read(record), strict=True), values):
        if isinstance(value, (int, float)):
            continue
        if name in done:
            shown = done[name]
        elif name in _NAMES and isinstance(value, str):
            shown = public_id(value, masked)
        else:
            shown = _public(public_url(value) if name in _URLS else value, masked, context)
        # Spans that differ only in their part are equal.
        if shown is not value and (shown != value or not isinstance(value, str)):
            changes[name] = shown
    return replace(record, **changes) if changes else record


@cache
def _fields(kind: type) -> tuple[tuple[str, ...], Callable[[Any], Sequence[Any]]]:
    """A record type's field names, and a function that reads all their values at once."""
    names = tuple(field.name for field in fields(kind))
    return names, attrgetter(*names) if len(names) > 1 else lambda record: [getattr(record, name) for name in names]
