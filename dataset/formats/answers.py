"""Reading the answers of datasets: as spans, as lists of alternatives, or as texts with their offsets elsewhere."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import JsonObject
from ...core.offsets import Claim

_TEXT_KEYS = ("spans", "answers", "answer_texts", "answer_text", "answer")
_PLACES_KEY = re.compile(r"answers?_?(?:indices|starts?|offsets?|positions?|start_char)|start_char|char_start", re.I)
_OFFSET_NAME = re.compile(r"(?!.*(?:token|word|document_start)).*(?:start|begin|offset|indices|起始|开始)", re.I)
_PLACE = re.compile(r"\s*[(\[]?\s*(-?\d{1,15})(?:\.0)?\s*(?:[,:]\s*(\d{1,15})\s*[)\]]?\s*)?")
_CONTEXT_KEYS = ("passage", "paragraph", "document", "story", "article", "text", "content", "上下文", "段落", "原文")


def alternatives(name: str, given: Any, context: str = "") -> list[list[Claim]]:
    """The claims of each alternative answer; at least one list. In `given`, a nested list is one whole answer."""
    given = fields.literal(given)
    members = [given] if isinstance(given, str) else fields.as_rows(name, given)
    if name == "answers":  # CMRC's years were saved as numbers.
        members = [fields.optional_text(name, one) if type(one) in (int, float) else one for one in members]
    if not any(map(_is_whole_answer, members)):
        return [[_claim(member, context) for member in members]]
    lists = (member if _is_whole_answer(member) else [member] for member in members)
    return [[_claim(span, context) for span in spans] for spans in lists if spans] or [[]]


def _claim(span: Any, context: str) -> Claim:
    """Read one span. A number under an unknown key is taken as its start if the span's text is at that offset."""
    if isinstance(span, dict) and "start" not in span and "answer_start" not in span:
        places = [value[0] if isinstance(value, list) and len(value) == 2 else value for value in span.values()]
        numbers = [place for place in places if type(place) is int and 0 <= place < len(context)]
        texts = {key: value for key, value in span.items() if isinstance(value, str)}
        if numbers and (claim := Claim.of(texts)).text and claim.start is None:
            proved = {number for number in numbers if context.startswith(claim.text, number)}
            if len(proved) == 1:
                return claim._replace(start=proved.pop())
    return Claim.of(span)


def with_stated_offsets(claims: list[Claim], record: JsonObject, context: str) -> list[Claim]:
    """Give spans without offsets the offsets found elsewhere in their record, if every text is at one of them."""
    if any(claim.start is not None or not claim.text for claim in claims):
        return claims
    counts, numbers = Counter(claim.text or "" for claim in claims), sorted(set(_offsets_within(record)))
    proved = {text: [number for number in numbers if context.startswith(text, number)] for text in counts}
    if any(len(proved[text]) != count for text, count in counts.items()):
        return claims
    return [claim._replace(start=proved[claim.text or ""].pop(0)) for claim in claims]


def _offsets_within(value: Any, is_offset: bool = False, depth: int = 5) -> Iterator[int]:
    if is_offset and isinstance(value, int | float | str):
        yield from map(int, re.findall(r"(?<![\d.-])\d{1,9}(?!\d)", str(value)))
    elif isinstance(value, dict) and depth:
        for key, member in value.items():
            yield from _offsets_within(member, bool(_OFFSET_NAME.match(str(key)[:50])), depth - 1)
    elif isinstance(value, list) and depth:
        for member in value:
            yield from _offsets_within(member, is_offset, depth - 1)


def _is_whole_answer(member: Any) -> bool:
    """Whether a member is a list of spans, and not one span written as `[start, end]`."""
    if not isinstance(member, list):
        return False
    is_pair = len(member) in (2, 3) and all(not isinstance(one, dict | list) for one in member)
    return not (is_pair and all(not isinstance(one, str) or one.strip().isdecimal() for one in member[:2]))


def repeat_or_overlap(claims: Iterable[Claim]) -> bool:
    """Whether any spans repeat or overlap. The parts of one answer never do, and alternative answers mostly do."""
    claims = [claim for claim in claims if claim.text]
    if any(claim.start is None for claim in claims):
        return len({claim.text for claim in claims}) < len(claims)
    places = sorted((claim.start or 0, (claim.start or 0) + len(claim.text or "")) for claim in claims)
    return any(end > start for (_, end), (start, _) in pairwise(places))


def with_usual_keys(record: JsonObject) -> JsonObject:
    """Rename a record's keys to `answers` and `context`, if it has offsets and calls those fields otherwise."""
    if places_key := next(filter(_PLACES_KEY.fullmatch, record), None):
        record = _with_offsets(record, places_key)
    if "context" not in record and _has_offsets(record.get("answers", record.get("spans"))):
        keys = [key for key, value in record.items() if key.lower() in _CONTEXT_KEYS and isinstance(value, str)]
        if len(keys) == 1:
            return {"context" if key == keys[0] else key: value for key, value in record.items()}
    return record


def _has_offsets(answers: Any) -> bool:
    try:
        return bool(answers) and any(claim.start is not None for claim in alternatives("", answers)[0])
    except BadRecord:
        return False


def _with_offsets(record: JsonObject, places_key: str) -> JsonObject:
    """Join parallel lists into `answers`, such as ESTER's `answer_texts` and `"answer_indices": ["(218,303)"]`."""
    if (key := next((key for key in _TEXT_KEYS if key in record), None)) is None:
        return record
    texts, places = (fields.literal(record[name]) for name in (key, places_key))
    if not isinstance(texts, list):
        texts, places = [texts], [places]
    if not isinstance(places, list) or any(isinstance(text, dict | list) for text in texts):
        return record
    found = [_PLACE.fullmatch(str(place)) for place in places]
    starts = [one[1] if one else place or None for one, place in zip(found, places, strict=True)]
    others = {name: value for name, value in record.items() if name not in (key, places_key)}
    return others | {"answers": {"text": texts, "answer_start": starts}}
