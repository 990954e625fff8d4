"""JSON objects: one for each answer, or one for each thread with its answers in a list."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ....core.errors import BadRecord
from ....core.files import InputFile
from ....core.records import Answer, SetAside, Span, Thread, check_spans
from ....core.store.items import check_storable
from .cells import Doubts, answer_of, thread_of
from .columns import AnswerColumns, Names

_BARE_TEXT = AnswerColumns(0, None, None)


def threads(file: InputFile, names: Names, doubts: Doubts) -> Iterator[Thread | SetAside]:
    if sample := file.sample():
        names.check_mapping([key for record in sample for key in _all_keys(record)])
        if not any(names.in_object(tuple(record)) for record in sample):
            raise names.not_found([list(record) for record in sample])
    return file.records(lambda record: (_thread(record, names, doubts),))


def _all_keys(record: dict[str, Any]) -> list[str]:
    members = [member for value in record.values() for member in (value if isinstance(value, list) else [value])]
    return [*record, *(key for member in members if isinstance(member, dict) for key in member)]


def _thread(record: dict[str, Any], names: Names, doubts: Doubts) -> Thread:
    columns = names.in_object(tuple(record))
    if columns is None:
        raise BadRecord("missing_field", "it lacks a question or an answer; give it the same keys as the others")
    values = list(record.values())
    answers, listed = [], False
    for place in columns.answers:
        value = values[place.text]
        if isinstance(value, list):
            answers += [_nested_answer(member, names, doubts) for member in value]
            listed = True
        elif isinstance(value, dict):
            answers.append(_nested_answer(value, names, doubts))
        else:
            answers.append(answer_of(values, place, doubts))
    thread = thread_of(values, columns, [answer for answer in answers if answer.text])
    if not thread.question:
        raise BadRecord("no_question", "the question is empty; fill it in")
    if not thread.answers and not listed:
        raise BadRecord("no_answer", "the answer is empty; fill it in")
    if listed and len(thread.answers) < len(answers):
        doubts.add("{count} of its threads list answers with no text, which are left out.")
    return thread


def _nested_answer(value: Any, names: Names, doubts: Doubts) -> Answer:
    if not isinstance(value, dict):
        return answer_of([value], _BARE_TEXT, doubts)
    place = names.in_answer(tuple(value))
    if place is None:
        raise BadRecord("missing_field", 'an answer has no text; write it as {"text": ..., "likes": ...}')
    values = list(value.values())
    spans = _spans(values[place.text], value["spans"]) if value.get("spans") else ()
    return answer_of(values, place, doubts, spans)


def _spans(text: Any, given: Any) -> tuple[Span, ...]:
    if not isinstance(text, str) or not isinstance(given, list):
        raise BadRecord("wrong_type", "spans need a text to point into, and go in a list")
    check_storable(text)
    spans = sorted(_span(text, span) for span in given)
    if any(left.end > right.start for left, right in pairwise(spans)):
        raise BadRecord("wrong_offset", "two spans of an answer overlap; join them")
    return tuple(spans)


def _span(text: str, given: Any) -> Span:
    match given:
        case {"start": start, "end": end, "text": str(quoted)}:
            check_spans(text, [span := Span(start, end, quoted)])
            return span
        case [start, end] | {"start": start, "end": end}:
            return Span.cut(text, start, end)
    raise BadRecord("wrong_type", 'a span is neither [start, end] nor {"start": ..., "end": ...}; write it so')
