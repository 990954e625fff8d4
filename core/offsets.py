"""Checking and repairing the offsets that a file gives for its spans, by comparing their texts with the context."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from . import fields
from .errors import BadRecord
from .quotes import place_quotes
from .records import Span
from .text import comparable

# A "counting" is the unit in which a tool counts offsets. This gives a character's width under each.
_WIDTHS: dict[str, Callable[[str], int]] = {
    "code-points": lambda character: 1,
    "utf-16": lambda character: 1 + (character > "\uffff"),
    "utf-8": lambda character: len(character.encode("utf-8", "surrogatepass")),
    "without-nul": lambda character: int(character != "\0"),
    "without-cr": lambda character: int(character != "\r"),
}
_COUNTINGS = tuple(_WIDTHS)
_AMBIGUOUS_WIDTH = re.compile("[\0\U00010000-\U0010ffff]")
_EDGE = "(?:answer|span)?(?:char(?:acter)?)?(?:{})s?(?:char(?:acter)?|index|idx|offset|pos|position)?"
_SPAN_KEYS = {
    "start": re.compile(_EDGE.format("start|begin|offset") + "|(?:答案)?(?:起始|开始)(?:位置)?"),
    "end": re.compile(_EDGE.format("end|stop") + "|(?:答案)?结束(?:位置)?"),
    "text": re.compile("(?:answer|span)?texts?|answer|span|答案"),
}
_NEAR, _FAR = 20, 200
_LINE_BREAK = re.compile("[\r\n]")


class Claim(NamedTuple):
    """A span as a file gives it, not yet checked against the context. It has at least its text or both offsets."""

    start: int | None
    end: int | None
    text: str | None
    confidence: float | None = None
    part: str | None = None
    label: str | None = None

    @classmethod
    def of(cls, span: Any) -> "Claim":
        """Read an object with `start`, `end` and `text`, a list `[start, end]` or `[start, end, text]`, or a text."""
        label = None
        if isinstance(span, dict):
            if "start" not in span or "end" not in span:
                span = {_span_key(key): value for key, value in span.items()}
            start, end, text = span.get("start"), span.get("end"), span.get("text")
            label = span.get("label") or span.get("labels")
            label = label[0] if label and isinstance(label, list) else label
        elif isinstance(span, list) and len(span) in (2, 3):
            start, end, text = (*span, None)[:3]
        elif isinstance(span, str):
            start, end, text = None, None, span
        else:
            raise fields.wrong_type("spans", [span], 'a list of [start, end], or of {"start", "end", "text"}')
        offsets = fields.optional_offset("start", start), fields.optional_offset("end", end)
        # Our own screens label every span "answer", which is no class.
        is_class = isinstance(label, str) and label.strip().lower() not in ("", "answer", "答案")
        return cls(*offsets, fields.optional_text("text", text), label=fields.json_data(label) if is_class else None)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def at(self, span: Span) -> Span:
        """The span, with this claim's confidence, part and label."""
        if self.confidence is None and self.part is None and self.label is None:
            return span
        return Span(span.start, span.end, span.text, self.confidence, self.part, self.label)


@lru_cache(256)
def _span_key(key: str) -> str:
    """Our name for a key such as `answer_start`, `startChar` or `answer_text`. A token offset is none of ours."""
    plain = comparable(key)
    return next((name for name, pattern in _SPAN_KEYS.items() if pattern.fullmatch(plain)), plain)


class Repair(NamedTuple):
    """A fault in a record that was corrected while it was read."""

    kind: Literal[
        "wrong_offset",
        "no_offset",
        "repeated_span",
        "overlapping_spans",
        "wrong_tags",
        "wrong_text",
        "wrong_confidences",
    ]
    message: str
    was: tuple[Span, ...] = ()
    now: Span | None = None
    """If the repair changed spans: `was` holds them as the file had them, and `now` the one that replaces them."""


def place_marks(
    context: str, claims: Sequence[Claim], counting: str | None = None, *, crlf_as_one: bool = False
) -> tuple[Span, ...]:
    """Check one annotator's spans, and return them in code points, sorted and without repeats. They may overlap.

    If `counting` is not given and the unit of the offsets matters, the spans' texts must show which unit it is.
    """
    if counting is None and all(claim.text is None for claim in claims):
        _refuse_unproved(context, claims)
        counting = _COUNTINGS[0]
    if not counting or (spans := _spans_in(context, claims, counting, crlf_as_one)) is None:
        spans = _verified(context, claims, search=False)
    return tuple(sorted(dict.fromkeys(map(Claim.at, claims, spans))))


def place_spans(context: str, claims: Iterable[Claim], repairs: list[Repair]) -> tuple[Span, ...]:
    """Check a dataset's spans, sort them and join overlapping ones. Raises `BadRecord` if a place is uncertain."""
    placed: list[Span] = []
    for span in sorted(locate(context, list(claims), repairs)):
        if not placed or placed[-1].end <= span.start:
            placed.append(span)
        elif span == placed[-1]:
            message = f"{span.text[:40]!r} at {span.start} is listed twice"
            repairs.append(Repair("repeated_span", message, (span, span), span))
        else:
            last = placed.pop()
            placed.append(last.moved(context, last.start, max(last.end, span.end)))
            message = f"{last.text[:40]!r} and {span.text[:40]!r} overlap"
            repairs.append(Repair("overlapping_spans", message, (last, span), placed[-1]))
    return tuple(placed)


def locate(context: str, claims: Sequence[Claim], repairs: list[Repair]) -> list[Span]:
    """Find each claim's span, and note any repairs. The order is kept, unless texts without offsets occur twice."""
    if any(claim.text == "" or (claim.text is None and None in claim[:2]) for claim in claims):
        raise BadRecord("empty_span", "a span has no text; give its text and offsets, or remove it")
    if all(claim.start is None for claim in claims) and any(context.count(claim.text or "") != 1 for claim in claims):
        by_text = {claim.text: claim for claim in claims}
        spans = _quoted(context, [claim.text or "" for claim in claims], repairs)
        return [by_text[span.text].at(span) if span.text in by_text else span for span in spans]
    spans = _verified(context, claims, search=True)
    for (start, end, text, *_), span in zip(claims, spans, strict=True):
        if start not in (None, span.start) or end not in (None, span.end):
            claimed = start if end is None else f"{start}-{end}"
            first = span.start if start is None else start
            was = Span(first, first + len(text or "") if end is None else end, text or span.text)
            message = f"{span.text[:40]!r} is at {span.start}-{span.end}, not {claimed}"
            repairs.append(Repair("wrong_offset", message, (was,), span))
    return list(map(Claim.at, claims, spans))


def _quoted(context: str, texts: list[str], repairs: list[Repair]) -> list[Span]:
    placed = place_quotes(context, texts)
    if missing := placed.dropped or (not placed.spans and texts):
        raise _not_in_context(missing[0])
    places = ", ".join(f"{span.start}-{span.end}" for span in placed.spans)
    repairs.append(Repair("no_offset", f"the spans have no offsets, and their likeliest places are {places}"))
    return list(placed.spans)


def _not_in_context(text: str) -> BadRecord:
    return BadRecord("wrong_offset", f"span {text[:40]!r} is nowhere in the context; copy it from there exactly")


def _verified(context: str, claims: Sequence[Claim], search: bool) -> list[Span]:
    """The spans under the one counting that fits all the claims. If there is none, each is repaired by itself."""
    if (spans := _spans_in(context, claims, _COUNTINGS[0])) is not None:
        return spans
    if all(claim.text for claim in claims):
        readings = {tuple(spans) for counting in _COUNTINGS[1:] if (spans := _spans_in(context, claims, counting))}
        if len(readings) == 1:
            return list(readings.pop())
    return [_repaired(context, claim, search) for claim in claims]


def _spans_in(context: str, claims: Sequence[Claim], counting: str, crlf_as_one: bool = False) -> list[Span] | None:
    """The spans, if the offsets are in this unit. None if a span's text is not at its offsets then."""
    edges = None
    if counting != _COUNTINGS[0] or (crlf_as_one and "\r\n" in context):
        counted = context.replace("\r\n", "\ud800\n") if crlf_as_one else context  # A lone surrogate is in no text.
        widths = (0 if character == "\ud800" else _WIDTHS[counting](character) for character in counted)
        edges = list(accumulate(widths, initial=0))
    spans = []
    for start, end, text, _, _, _ in claims:
        if start is None:
            return None
        first = bisect_right(edges, start) - 1 if edges else start
        last = first + len(text or "") if end is None else bisect_left(edges, end) if edges else end
        whole = not edges or (last < len(edges) and edges[first] == start and end in (None, edges[last]))
        if text is None and not whole:
            raise BadRecord("wrong_offset", f"span {start}-{end} cuts no whole characters; correct the offsets")
        if text is not None and not (
            whole and 0 <= first < last <= len(context) and _matches(context[first:last], text)
        ):
            return None
        spans.append(Span.cut(context, first, last))
    return spans


def _matches(piece: str, text: str) -> bool:
    """Allows for Label Studio's editor, which drops NUL and writes each line break as a backslash and an n."""
    if piece == text:
        return True
    forms = [piece.replace("\0", ""), piece.replace("\r", "")]
    return text in forms or any(text == _LINE_BREAK.sub(r"\\n", form) for form in forms)


def _repaired(context: str, claim: Claim, search: bool) -> Span:
    start, end, text = claim[:3]
    if spans := _spans_in(context, [claim], _COUNTINGS[0]):
        return spans[0]
    if not text or text.isspace():
        raise BadRecord("empty_span", "a span has no text; give its text and offsets, or remove it")
    if search and (first := context.find(text)) >= 0 and context.find(text, first + 1) < 0:
        return Span(first, first + len(text), text)
    explained = set(_near_misses(context, Claim(start, None, text) if search else claim))
    if len(explained) == 1:
        return explained.pop()
    if search and start is not None and not explained and (drifted := _drifted(context, start, text)):
        return drifted
    if text.strip() not in context:
        raise _not_in_context(text)
    if search or start is None:
        fault = "has no offset" if start is None else f"is not at {start}"
        raise BadRecord("wrong_offset", f"span {text[:40]!r} {fault} and occurs more than once; give its exact offset")
    cause = f"span {start}-{end} says {text!r:.44} but the context has {context[max(start, 0) : end]!r:.44} there"
    raise BadRecord("wrong_offset", f"{cause}; mark it again")


def _drifted(context: str, start: int, text: str) -> Span | None:
    """Find a span that an edit above it moved a little. Any other occurrence of its text must be far away."""
    first = context.find(text, max(0, start - _FAR))
    if first < 0 or abs(first - start) > _NEAR or 0 <= context.find(text, first + 1) <= start + _FAR:
        return None
    return Span(first, first + len(text), text)


def _near_misses(context: str, claim: Claim) -> Iterator[Span]:
    """The spans that a claim may mean, if it uses another counting or miscounts the white space beside it."""
    start, end, text = claim.start, claim.end, claim.text or ""
    if start is None or not 0 <= start <= 4 * len(context):
        return
    for counting in _COUNTINGS:
        with suppress(BadRecord):
            yield from _spans_in(context, [claim], counting) or ()
    bare = text.strip()
    if end is not None and context[start:end].strip() != bare and end - start not in (len(text), len(bare)):
        return
    places = {len(context) - len(context[start:].lstrip()), start + len(context) - len(context.lstrip())}
    if context[max(start - 2, 0) : start - 1].isspace():
        places.add(start - 1)
    yield from (Span(place, place + len(bare), bare) for place in places if context.startswith(bare, place))


def _refuse_unproved(context: str, claims: Sequence[Claim]) -> None:
    for start, end, *_ in claims:
        if end is not None and _AMBIGUOUS_WIDTH.search(context, 0, max(0, min(end, len(context)))):
            raise BadRecord(
                "unproved_offset",
                f"span {start}-{end} lies past an emoji or the like, and has no text to show how that was counted; "
                "give --offsets code-points or --offsets utf-16",
            )
