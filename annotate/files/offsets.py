"""Placing another tool's offsets in a context, with the span's own text as the proof."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ...core.errors import BadRecord
from ...core.records import Span

Claim = tuple[Any, Any, Any]
"""A start, an end and a text (or None) as a file states them, of whatever type."""

# How many units a character takes, under each way of counting that exports are known to use.
_WIDTHS = {
    "utf-16": lambda character: 1 + (character > "\uffff"),
    "without-nul": lambda character: int(character != "\0"),
    "without-cr": lambda character: int(character != "\r"),
}
COUNTINGS = ("code-points", *_WIDTHS)
_COUNTED_OTHERWISE = re.compile("[\0\U00010000-\U0010ffff]")
_LINE_BREAK = re.compile("[\r\n]")


def place_spans(context: str, claims: Sequence[Claim], counting: str | None = None) -> tuple[Span, ...]:
    """One annotation's spans in code points, sorted and without repeats.

    Unless `counting` is given, it is the first under which every span's text stands at its offsets.
    """
    if counting is None:
        _refuse_unproved(context, claims)
    faults = []
    for tried in [counting] if counting else COUNTINGS:
        try:
            return tuple(sorted(set(_placed(context, claims, tried))))
        except BadRecord as fault:
            if any(text is None for _, _, text in claims):
                raise
            faults.append(fault)
    raise faults[0]


def _refuse_unproved(context: str, claims: Sequence[Claim]) -> None:
    for start, end, text in claims:
        if text is None and type(end) is int and _COUNTED_OTHERWISE.search(context, 0, min(end, len(context))):
            raise BadRecord(
                "unproved_offset",
                f"span {start}-{end} lies past an emoji or the like, and has no text to show how that was counted; "
                "give --map offsets=code-points or --map offsets=utf-16",
            )


def _placed(context: str, claims: Sequence[Claim], counting: str) -> list[Span]:
    edges = list(accumulate(map(_WIDTHS[counting], context), initial=0)) if counting in _WIDTHS else None
    spans = []
    for start, end, text in claims:
        if edges and type(start) is int and type(end) is int:
            first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
            if last == len(edges) or (edges[first], edges[last]) != (start, end):
                raise BadRecord("wrong_offset", f"span {start}-{end} cuts no whole characters; correct the offsets")
            start, end = first, last
        span = Span.cut(context, start, end)
        if text is not None and text != span.text and text not in _as_exported(span.text):
            raise BadRecord(
                "wrong_offset",
                f"span {start}-{end} says {text!r:.44} but the context has {span.text!r:.44} there; mark it again",
            )
        spans.append(span)
    return spans


def _as_exported(text: str) -> list[str]:
    """Label Studio's editor drops NUL, and writes each line break as a backslash and an n."""
    forms = [text.replace("\0", ""), text.replace("\r", "")]
    return forms + [_LINE_BREAK.sub(r"\\n", form) for form in forms]
