"""The one door through which texts, records and ids leave a workspace."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from itertools import compress
from operator import attrgetter, is_
from typing import Any, TypeVar

from ..records import AnnotatedItem, Answer, Span, stable_id
from .details import LOGIN, mask, masked_ranges

__all__ = ["hidden_ids", "mask", "masked_ranges", "public", "public_id", "public_url"]

Value = TypeVar("Value")

_NAMES = ("id", "document", "annotator")
"""Fields that tell records apart, which stars would not."""
_URLS = ("url", "author_url")
# A hash or a serial number holds a telephone number's digits only by chance.
_HASH_OR_NUMBER = re.compile(r"[0-9a-f-]+", re.IGNORECASE)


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
    """The ids that leave as hashes, each under its hash, so that work on them finds its way back."""
    return {shown: id for id in ids if (shown := public_id(id)) != id}


def public_url(url: str | None) -> str | None:
    """The URL without a user name and password. A local path is no source, and often names its owner."""
    if not (url and url.lower().startswith(("http://", "https://"))):
        return None
    while "@" in url and (shorter := LOGIN.sub("", url)) != url:
        url = shorter
    return url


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
    """A key announces its value as a word in a text does: `{"phone": 55550100}`."""
    if not (isinstance(key, str) and (isinstance(value, str) or type(value) is int)):
        return _public(value, masked, None)
    if key in _NAMES and isinstance(value, str):
        return public_id(value, masked)
    if not masked:
        return value
    text, cue = str(value), key.replace("_", " ") + ": "
    alone = mask(text)
    announced = mask(cue + alone)[len(cue) :]
    if type(value) is int and not re.search("phone|tel|mobile|qq|电话|手机", key, re.IGNORECASE):
        return value  # A count or a serial number.
    return value if announced == text else announced


def _record(record: Any, masked: bool, context: str | None) -> Any:
    done: dict[str, Any] = {}
    if isinstance(record, AnnotatedItem):
        done["item"] = _record(record.item, masked, None)
        context = done["item"].context
    elif isinstance(record, Answer):
        context = done["text"] = _public(record.text, masked, None)
    elif isinstance(getattr(record, "context", None), str):
        context = done["context"] = _public(record.context, masked, None)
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
def _fields(kind: type) -> tuple[tuple[str, ...], Callable[[Any], tuple[Any, ...]]]:
    """A record's field names, and what reads all their values at once."""
    names = tuple(field.name for field in fields(kind))
    return names, attrgetter(*names) if len(names) > 1 else lambda record: tuple(
        getattr(record, name) for name in names
    )
