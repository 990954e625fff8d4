"""From the spans that a file claims to spans that stand in the context."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ...core.errors import BadRecord
from ...core.records import Span


class Claim(NamedTuple):
    """A span as a file gives it. It has at least its text or both offsets."""

    start: int | None
    end: int | None
    text: str | None


class Repair(NamedTuple):
    """Something that reading a record had to put right."""

    kind: Literal["wrong_offset", "repeated_span", "overlapping_spans", "wrong_tags", "wrong_text", "wrong_confidences"]
    message: str


def place_spans(context: str, claims: Iterable[Claim], repairs: list[Repair]) -> tuple[Span, ...]:
    """The spans, sorted and apart. Raises `BadRecord` if the place of any is not certain."""
    placed: list[Span] = []
    for span in sorted(place_span(context, claim, repairs) for claim in claims):
        if not placed or placed[-1].end <= span.start:
            placed.append(span)
        elif span == placed[-1]:
            repairs.append(Repair("repeated_span", f"{span.text[:40]!r} at {span.start} is listed twice"))
        else:
            last = placed.pop()
            placed.append(Span.cut(context, last.start, max(last.end, span.end)))
            repairs.append(Repair("overlapping_spans", f"{last.text[:40]!r} and {span.text[:40]!r} overlap"))
    return tuple(placed)


def place_span(context: str, claim: Claim, repairs: list[Repair]) -> Span:
    start, end, text = claim
    if not text:
        if start is None or end is None or text is not None:
            raise BadRecord("empty_span", "a span has no text; give its text and offsets, or remove it")
        return Span.cut(context, start, end)
    found = _find(context, text, start)
    if start not in (None, found) or end not in (None, found + len(text)):
        claimed = start if end is None else f"{start}-{end}"
        repairs.append(Repair("wrong_offset", f"{text[:40]!r} is at {found}-{found + len(text)}, not {claimed}"))
    return Span(found, found + len(text), text)


def _find(context: str, text: str, start: int | None) -> int:
    """Where the text starts: as claimed, at its only occurrence, or where one known slip explains the claim."""
    if start is not None and start >= 0 and context.startswith(text, start):
        return start
    first = context.find(text)
    if first < 0:
        raise BadRecord("wrong_offset", f"span {text[:40]!r} is nowhere in the context; copy it from there exactly")
    if context.find(text, first + 1) < 0:
        return first
    if start is not None and 0 <= start <= 4 * len(context):
        explained = {place for place in _slips(context, start) if context.startswith(text, place)}
        if len(explained) == 1:
            return explained.pop()
    fault = "has no offset" if start is None else f"is not at {start}"
    raise BadRecord("wrong_offset", f"span {text[:40]!r} {fault} and occurs more than once; give its exact offset")


def _slips(context: str, start: int) -> list[int]:
    """What an offset means if it includes leading spaces, counts UTF-16 units or bytes, or takes CRLF for LF."""
    with_returns = start
    for line_end in re.finditer("\r\n", context):
        with_returns += line_end.start() < with_returns
    return [
        len(context) - len(context[start:].lstrip()),
        len(context.encode("utf-16-le")[: 2 * start].decode("utf-16-le", "ignore")),
        len(context.encode()[:start].decode(errors="ignore")),
        with_returns,
    ]
