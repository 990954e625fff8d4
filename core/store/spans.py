"""Spans as they are stored: offsets only, cut from the context again on every read."""

import json
from collections.abc import Iterable

from ..output import to_json
from ..records import Span, check_spans


def pack_spans(context: str, spans: Iterable[Span]) -> str:
    ordered = sorted(spans)
    check_spans(context, ordered)
    return "[" + ",".join(f"[{span.start},{span.end}]" for span in ordered) + "]"


def pack_parts(parts: tuple[str, ...]) -> str | None:
    return to_json(parts) if parts else None


def unpack_spans(context: str, packed: str) -> tuple[Span, ...]:
    return tuple(Span.cut(context, start, end) for start, end in json.loads(packed))
