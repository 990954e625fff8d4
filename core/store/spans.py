"""Spans as they are stored: without their text, which is cut from the context again on every read."""

import json
from collections.abc import Iterable

from ..records import Span, check_spans


def pack_spans(context: str, spans: Iterable[Span]) -> str:
    """JSON with `[start, end]` for each span, or `[start, end, confidence, part, label]` if it has any of those."""
    ordered = sorted(spans)
    check_spans(context, ordered)
    return "[" + ",".join(map(_packed, ordered)) + "]"


def _packed(span: Span) -> str:
    if span.confidence is None and span.part is None and span.label is None:
        return f"[{span.start},{span.end}]"
    values = [span.start, span.end, span.confidence, span.part, span.label]
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))


def unpack_spans(context: str, packed: str) -> tuple[Span, ...]:
    return tuple([Span.cut(context, *span) for span in json.loads(packed)])
