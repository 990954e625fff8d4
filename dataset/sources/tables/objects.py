"""JSON objects and Parquet rows: one for each answer, or one for each thread with its answers in a list."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ....core.errors import BadRecord
from ....core.fields import JsonObject, as_record, read_each, refused
from ....core.files import Entry, InputFile
from ....core.files.input_file import text_lines
from ....core.files.json_records import json_lines
from ....core.records import Answer, SetAside, Span, check_spans
from ....core.store.items import check_storable
from ....core.text import comparable
from .cells import CellReader, Parsed, own_fields
from .chunks import Chunk, batches, continues
from .columns import TITLES, AnswerColumns, Columns, HeaderNames
from .paths import Paths, keys_within, leaves, transposed
from .readings import check_certain, no_columns

Reshape = Callable[[JsonObject, Callable[[str], None]], JsonObject]
"""Gives an object of a special layout the usual keys, and tells its second argument what it leaves out."""

_SAMPLE = 50
_OBJECT_WEIGHT = 2000  # In characters. Measuring a parsed object would cost as much as reading it.
_BARE_TEXT = AnswerColumns(0)


def chunks(file: InputFile, cells: CellReader, reshape: Reshape | None) -> Iterator[Chunk]:
    records = file.sample(_SAMPLE)
    reader = _ObjectReader(Paths(cells.names.mapping, records), reshape)
    if records:
        _check_sample(records, reader, cells)
    if file.is_parquet or not file.is_json_lines:
        for values in batches(file.entries(), lambda _: _OBJECT_WEIGHT, partial(_may_split, reader.entries, cells)):
            yield partial(reader.entries, values)
        return
    read, number = partial(reader.line_entries, file.encoding), 1
    lines = chain.from_iterable(file.byte_line_batches())
    for batch in batches(lines, len, partial(_may_split, partial(read, 1), cells)):
        yield partial(read, number, batch)
        number += len(batch)


def _may_split(read: Callable[..., Iterable[Parsed | SetAside]], cells: CellReader, above: Any, below: Any) -> bool:
    """Not inside a thread, where two people's equal answers would pass for one answer and its repeat."""
    first, second = (
        [entry[0] for entry in read([one], cells.for_trial()) if not isinstance(entry, SetAside)]
        for one in (above, below)
    )
    return not (first and second and continues(second[0], first[-1]))


class _ObjectReader(NamedTuple):
    paths: Paths
    reshape: Reshape | None

    def objects(self, value: JsonObject, cells: CellReader) -> Sequence[Any]:
        """Those in one record of the file, with keys that a table's headers could be."""
        value = self.reshape(value, cells.notes.add) if self.reshape else value
        return self.paths.reshaped(value) if self.paths else _unwrapped(value, cells.names)

    def line_entries(
        self, encoding: str, first: int, lines: list[bytes], cells: CellReader
    ) -> Iterator[Parsed | SetAside]:
        return self.entries(json_lines(cells.names.source, text_lines(lines, encoding), first), cells)

    def entries(self, values: Iterable[Entry], cells: CellReader) -> Iterator[Parsed | SetAside]:
        source = cells.names.source
        for entry in read_each(source, values, lambda value: (value, self.objects(value, cells))):
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, (value, found) = entry
            for number, record in enumerate(found, 1):
                try:
                    yield _entry(as_record(record), cells)
                except BadRecord as error:
                    within, content = (f", member {number}", record) if len(found) > 1 else ("", value)
                    yield refused(source, place + within, error, content)


def _unwrapped(value: JsonObject, names: HeaderNames) -> Sequence[Any]:
    """The value itself, or the records that it wraps: in a list, under their ids, or as pandas' columns."""
    if (columns := names.in_object(tuple(value))) is None:
        for members in (list(value.values()), *(member for member in value.values() if isinstance(member, list))):
            if members and isinstance(members[0], dict) and _are_records(members[0], names):
                return members
        return [value]
    questions = value[key := list(value)[columns.question]]
    if type(questions) is str or any(type(column) is not type(questions) for column in value.values()):
        return [value]
    if isinstance(questions, dict):
        rows = [{name: column.get(row) for name, column in value.items()} for row in questions if row.isdecimal()]
        return rows or [value]
    is_even = isinstance(questions, list) and questions and set(map(len, value.values())) == {len(questions)}
    return transposed(value, key) if is_even else [value]


def _are_records(first: JsonObject, names: HeaderNames) -> bool:
    """A list of passages has a `title` and a `text` too, and is part of a record."""
    if (columns := names.in_object(tuple(first))) is None:
        return False
    question, answer = (comparable(list(first)[at]) for at in (columns.question, columns.answers[0].answer))
    has_likes = columns.answers[0].likes is not None
    return question not in TITLES or answer not in ("text", "content", "body") or has_likes or bool(names.mapping)


def _check_sample(records: list[JsonObject], reader: _ObjectReader, cells: CellReader) -> None:
    """Stop unless the first records hold threads for certain, and note how their fields are read."""
    names = cells.names
    objects: list[JsonObject] = []
    for record in records:
        with suppress(BadRecord):
            objects += [one for one in reader.objects(record, cells.for_trial())[:_SAMPLE] if isinstance(one, dict)]
    objects = objects[:_SAMPLE]
    offered = dict.fromkeys(path for record in records[:5] for path, _ in leaves(record))
    keys = [key for one in objects for key in one]
    nested = [key for one in objects for value in one.values() for key in keys_within(value)]
    names.check_mapping(keys + nested, offered)
    readable = [(one, columns) for one in objects if (columns := names.in_object(tuple(one)))]
    if all(isinstance(list(one.values())[columns.question], dict) for one, columns in readable):
        if objects:
            raise no_columns(names, records)
        return
    first, columns = readable[0]
    check_certain(names, list(columns.named(list(first))), objects, keys)
    for one, columns in readable:
        _note_fields(one, columns, cells)


def _note_fields(record: JsonObject, columns: Columns, cells: CellReader) -> None:
    """The keys of an answer that is an object are given as paths, such as `answers.score`."""
    fields, keys = list(columns.named(list(record))), list(record)
    for key in [key for field, key in fields if field == "answer"]:
        if record[key] == []:
            return
        first = record[key][0] if isinstance(record[key], list) else record[key]
        if isinstance(first, dict) and (place := cells.names.in_answer(tuple(first))):
            parent = key.rpartition(".")[0] or key
            paths = [name if "." in name else f"{parent}.{name}" for name in first]
            fields = [(field, name) for field, name in fields if field not in place._fields or field == "licence"]
            fields += place.named(paths).items()
            keys = [name for name in (*keys, *paths) if name not in (key, f"{parent}.spans")]
    parents = {name.partition(".")[0] for _, name in fields if "." in name}
    cells.note(fields, [name for name in keys if name not in parents])


def _entry(record: JsonObject, cells: CellReader) -> Parsed:
    columns = cells.names.in_object(tuple(record))
    if columns is None:
        raise BadRecord("missing_field", "it lacks a question or an answer; give it the same keys as the others")
    values = list(record.values())
    given, is_list = [], False
    for place in columns.answers:
        value = values[place.answer]
        if type(value) is str or not isinstance(value, list | dict):
            given.append(cells.answer(values, place))
            continue
        members = _members(record, place, cells.names)
        is_list |= isinstance(value, list) or members != [value]
        answers = [_nested_answer(member, cells) for member in members]
        if place.licence is not None and isinstance(licence := values[place.licence], str):
            answers = [replace(answer, licence=answer.licence or licence.strip() or None) for answer in answers]
        own = [(key, values[at]) for key, at in place.meta if not _is_parallel(values[at], value)]
        # Beside a list of answers, the likes and the author are the question's.
        askers = (key for field, key in place.named(list(record)).items() if field not in ("answer", "licence"))
        own += [(key, record[key]) for key in askers if cells.names.keeps(key) and not isinstance(record[key], list)]
        if own:
            answers = [_with_fields(answer, own_fields(own)) for answer in answers]
        given += answers
    thread, answers = cells.thread(values, columns), [answer for answer in given if answer.text]
    if not thread.question:
        raise BadRecord("no_question", "the question is empty; fill it in")
    if not answers and not is_list:
        raise BadRecord("no_answer", "the answer is empty; fill it in")
    if is_list and len(answers) < len(given):
        cells.notes.add("{count} of its threads list answers with no text, which are left out.")
    return thread, answers


def _with_fields(answer: Answer, of_thread: dict[str, Any]) -> Answer:
    gaps = {name: value for name, value in of_thread.items() if getattr(answer, name) is None}
    return replace(answer, **gaps | {"meta": (of_thread["meta"] or {}) | (answer.meta or {}) or None})


def _is_parallel(other: Any, answers: Any) -> bool:
    return isinstance(other, list) and isinstance(answers, list) and len(other) == len(answers) > 1


def _members(record: JsonObject, place: AnswerColumns, names: HeaderNames) -> list[Any]:
    """The answers under this key: a list, one object, or parallel lists inside the key or beside it."""
    keys = list(record)
    value = record[keys[place.answer]]
    if isinstance(value, dict):
        record, keys, inner = value, list(value), names.in_answer(tuple(value))
        if inner is None or not isinstance(value[keys[inner.answer]], list):
            return [value]
        place = inner
    elif any(isinstance(member, dict | list) for member in value):
        return value
    lists = {key: record[key] for key in place.named(keys).values() if isinstance(record[key], list)}
    count = len(record[keys[place.answer]])
    lists |= {key: record[key] for key, _ in place.meta if key in record and _is_parallel(record[key], [0] * count)}
    if uneven := [key for key, members in lists.items() if len(members) != count]:
        raise BadRecord("uneven_lists", f"'{uneven[0]}' is not as long as the list of answers; give one for each")
    return transposed(lists, keys[place.answer])


def _nested_answer(value: Any, cells: CellReader) -> Answer:
    if isinstance(value, list):
        raise BadRecord("wrong_type", "an answer is a list; write it as a string")
    if not isinstance(value, dict):
        return cells.answer([value], _BARE_TEXT)
    place = cells.names.in_answer(tuple(value))
    if place is None:
        raise BadRecord("missing_field", "an answer has no text; name its key, as in --map answer=answers.KEY")
    values = list(value.values())
    spans = _spans(values[place.answer], value["spans"]) if value.get("spans") else ()
    return cells.answer(values, place, spans)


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
