"""JSON objects and Parquet rows: one for each answer, or one for each thread with its answers in a list."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile
from ....core.files.input_file import json_lines
from ....core.files.lines import text_lines
from ....core.records import Answer, SetAside, Span, check_spans
from ....core.store.items import check_storable
from .cells import Cells, Entry
from .columns import AnswerColumns, Columns, Names, listed
from .other_kinds import check_is_q_and_a
from .paths import Object, Paths, leaves, text_paths, transposed
from .sections import Section, continues, stretches

_SAMPLE = 50
_OBJECT_WEIGHT = 2000  # In characters. Measuring a parsed object would cost as much as reading it.
_BARE_TEXT = AnswerColumns(0)


def is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1")


def sample(file: InputFile) -> list[Object]:
    """The first objects of a JSON or Parquet file."""
    if is_parquet(file):
        return [entry[1] for entry in islice(_values(file), _SAMPLE) if not isinstance(entry, SetAside)]
    return file.sample(_SAMPLE)


def sections(file: InputFile, cells: Cells) -> Iterator[Section]:
    records = sample(file)
    paths = Paths(cells.names.mapping, records)
    if records:
        _look_at(records, paths, cells)
    if is_parquet(file) or not file.is_json_lines:
        read = partial(_entries, paths)
        for values in stretches(_values(file), lambda _: _OBJECT_WEIGHT, partial(_may_part, read, cells)):
            yield partial(read, values)
        return
    read, number = partial(_line_entries, paths, file.encoding), 1
    for lines in stretches(file.byte_lines(), len, partial(_may_part, partial(read, 1), cells)):
        yield partial(read, number, lines)
        number += len(lines)


def _may_part(read: Callable[..., Iterable[Entry | SetAside]], cells: Cells, above: Any, below: Any) -> bool:
    """Not inside a thread, where two people's equal answers would pass for one answer and its repeat."""
    first, second = (
        [entry[0] for entry in read([one], cells.apart()) if not isinstance(entry, SetAside)] for one in (above, below)
    )
    return not (first and second and continues(second[0], first[-1]))


def _line_entries(
    paths: Paths, encoding: str, first: int, lines: list[bytes], cells: Cells
) -> Iterator[Entry | SetAside]:
    return _entries(paths, json_lines(cells.names.source, text_lines(lines, encoding), first), cells)


def _entries(paths: Paths, values: Iterable[tuple[str, Any] | SetAside], cells: Cells) -> Iterator[Entry | SetAside]:
    names = cells.names
    for entry in values:
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, value = entry
        found = _objects(value, paths, names)
        for number, record in enumerate(found, 1):
            try:
                yield _entry(record, cells)
            except BadRecord as error:
                content = json.dumps(record if len(found) > 1 else value, ensure_ascii=False, default=str)
                within = f", member {number}" if len(found) > 1 else ""
                yield SetAside(names.source, place + within, error.reason, str(error), content)


def _values(file: InputFile) -> Iterator[tuple[str, Any] | SetAside]:
    if not is_parquet(file):
        return file.json_entries()
    from ...formats import parquet  # pyarrow is slow to import

    return parquet.read_entries(file)


def _objects(value: Any, paths: Paths, names: Names) -> Sequence[Any]:
    """The value itself, or the records that it wraps: in a list, under their ids, or as pandas' columns."""
    if not isinstance(value, dict):
        return [value]
    if paths:
        return paths.reshaped(value)
    if (columns := names.in_object(tuple(value))) is None:
        for members in (list(value.values()), *(member for member in value.values() if isinstance(member, list))):
            if members and isinstance(members[0], dict) and names.in_object(tuple(members[0])):
                return members
        return [value]
    questions = value[key := list(value)[columns.question]]
    if type(questions) is str:
        return [value]
    if any(type(column) is not type(questions) for column in value.values()):
        return [value]
    if isinstance(questions, dict):
        rows = [{name: column.get(row) for name, column in value.items()} for row in questions if row.isdecimal()]
        return rows or [value]
    is_even = (
        isinstance(questions, list) and questions and {len(column) for column in value.values()} == {len(questions)}
    )
    return transposed(value, key) if is_even else [value]


def _look_at(records: list[Object], paths: Paths, cells: Cells) -> None:
    """Stop if the first records hold no threads, and note how their fields are read."""
    names = cells.names
    found = chain.from_iterable(_objects(record, paths, names) for record in records)
    objects = [one for one in islice(found, _SAMPLE) if isinstance(one, dict)]
    offered = dict.fromkeys(path for record in records[:5] for path, _ in leaves(record))
    names.check_mapping([key for one in objects for key in (*one, *_keys_within(one))], offered)
    readable = [(one, columns) for one in objects if (columns := names.in_object(tuple(one)))]
    if not readable:
        raise BadFile(
            f"{names.source}: found no fields for the question and the answer among: "
            f"{listed(text_paths(records) or offered)}. Name them with --map question=NAME --map answer=NAME."
        )
    first, columns = readable[0]
    check_is_q_and_a(names, list(first)[columns.answers[0].answer], objects)
    if all(isinstance(list(one.values())[columns.question], dict) for one, columns in readable):
        key = list(first)[columns.question]
        parts = listed(path for path in text_paths(objects) if path.startswith(f"{key}."))
        raise BadFile(f"{names.source}: '{key}' has several parts. Give --map question=NAME with one of: {parts}.")
    for one, columns in readable:
        _note_fields(one, columns, cells)


def _note_fields(record: Object, columns: Columns, cells: Cells) -> None:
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


def _keys_within(record: Object) -> list[str]:
    members = [member for value in record.values() for member in (value if isinstance(value, list) else [value])]
    return [key for member in members if isinstance(member, dict) for key in member]


def _entry(record: Any, cells: Cells) -> Entry:
    if not isinstance(record, dict):
        raise BadRecord("not_a_record", "not a JSON object; write each record as {...}")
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
        given += answers
    thread, answers = cells.thread(values, columns), [answer for answer in given if answer.text]
    if not thread.question:
        raise BadRecord("no_question", "the question is empty; fill it in")
    if not answers and not is_list:
        raise BadRecord("no_answer", "the answer is empty; fill it in")
    if is_list and len(answers) < len(given):
        cells.doubts.add("{count} of its threads list answers with no text, which are left out.")
    return thread, answers


def _members(record: Object, place: AnswerColumns, names: Names) -> list[Any]:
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
    if uneven := [key for key, members in lists.items() if len(members) != len(record[keys[place.answer]])]:
        raise BadRecord("uneven_lists", f"'{uneven[0]}' is not as long as the list of answers; give one for each")
    return transposed(lists, keys[place.answer])


def _nested_answer(value: Any, cells: Cells) -> Answer:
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
