"""Reading threads from JSON objects and Parquet rows. Each holds one answer, or a thread with a list of answers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.errors import BadRecord
from ...core.fields import JsonObject, as_list, as_record, as_text, path_steps, read_many, side_by_side, wrong_type
from ...core.file_import import Layout
from ...core.files import Entry
from ...core.files.input_file import text_lines
from ...core.files.json_records import json_lines
from ...core.offsets import Claim, Repair, place_spans
from ...core.records import Answer, SetAside, Span
from ...core.text import comparable
from .ambiguity import check_certain, keys_within, leaves, no_columns
from .cells import CellReader, Parsed, own_fields
from .columns import OF_AN_ANSWER, TITLES, Columns, HeaderNames, Keys

Reshape = Callable[[JsonObject, Callable[[str], None]], JsonObject]
"""Converts an object of a special layout to the usual keys. Its second argument takes warnings."""

SAMPLE = 50
_MOST_STEPS = 8


class ObjectReader:
    """Flattens each record into objects whose keys work like a table's headers, and reads those.

    The value at a mapped path such as `documents.paragraphs` is copied to a key that is the whole path.
    """

    def __init__(self, mapping: Mapping[str, str], sample: list[JsonObject], reshape: Reshape | None) -> None:
        self._mapping, self._reshape = mapping, reshape
        keys = {key for record in sample for key in record}
        paths = [name for name in mapping.values() if "." in name and name not in keys]
        self._steps = {path: path_steps(path)[:_MOST_STEPS] for path in paths}

    def read_lines(
        self, encoding: str, first: int, lines: list[bytes], cells: CellReader
    ) -> Iterator[Parsed | SetAside]:
        return self.read(json_lines(cells.names.source, text_lines(lines, encoding), first), cells)

    def read(self, values: Iterable[Entry], cells: CellReader) -> Iterator[Parsed | SetAside]:
        def read(place: str, record: JsonObject) -> Iterable[Parsed | SetAside]:
            if len(found := self._objects(record, cells)) == 1:
                return [_parsed(as_record(found[0]), cells)]
            members = ((f"{place}, member {number}", member) for number, member in enumerate(found, 1))
            return read_many(cells.names.source, members, lambda _, member: [_parsed(member, cells)])

        return read_many(cells.names.source, values, read)

    def check(self, sample: list[JsonObject], cells: CellReader, layout: Layout) -> None:
        """Stop unless the first records certainly hold threads, and record in the layout how they are read."""
        names, objects = cells.names, list[JsonObject]()
        for record in sample:
            with suppress(BadRecord):
                objects += [one for one in self._objects(record, cells)[:SAMPLE] if isinstance(one, dict)]
        objects = objects[:SAMPLE]
        offered = dict.fromkeys(path for record in sample[:5] for path, _ in leaves(record))
        keys = [key for one in objects for key in one]
        nested = [key for one in objects for value in one.values() for key in keys_within(value)]
        names.check_mapping(keys + nested, offered)
        readable = [(one, columns) for one in objects if (columns := names.in_object(tuple(one)))]
        if any(not isinstance(one[columns.thread["question"]], dict) for one, columns in readable):
            check_certain(names, readable[0][1].fields(), objects, keys)
            for one, columns in readable:
                _describe(one, columns, cells, layout)
        elif objects:
            raise no_columns(names, sample)

    def _objects(self, record: JsonObject, cells: CellReader) -> Sequence[Any]:
        """An object for each question in the record. The record itself is left as it is."""
        record = self._reshape(record, cells.notes.add) if self._reshape else record
        if not self._steps:
            return _unwrapped(record, cells.names)
        for name, steps in self._steps.items():
            record = _lifted(record, steps, name)
        question, answer = self._mapping.get("question"), self._mapping.get("answer")
        threads = list(self._holders(record, question, {})) if question in self._steps else [record]
        if answer in self._steps:
            for thread in [thread for thread in threads if answer not in thread]:
                if (members := list(self._holders(thread, answer, {}))) or [] in map(thread.get, self._steps[answer]):
                    thread[answer] = members
        return threads or [record]

    def _holders(self, value: Any, name: str, above: JsonObject) -> Iterator[JsonObject]:
        """Yield the objects that hold the path `name`, each with the mapped values of the objects around it."""
        if isinstance(value, list):
            for member in value:
                yield from self._holders(member, name, above) if isinstance(member, dict) else ()
        elif isinstance(value, dict) and name in value:
            yield above | value
        elif isinstance(value, dict):
            above = above | {key: value[key] for key in self._mapping.values() if key in value}
            for step in dict.fromkeys(self._steps[name][:-1]):
                yield from self._holders(value.get(step), name, above)


def _lifted(holder: JsonObject, steps: Sequence[str], name: str) -> JsonObject:
    """A copy with the path's value under the key `name`: in each member of the path's last list, or else at the top."""
    step, rest = steps[0], steps[1:]
    value = holder.get(step)
    if not rest:
        return holder | {name: value} if step in holder else dict(holder)
    if isinstance(value, dict) and rest[0] in value and all(isinstance(member, list) for member in value.values()):
        # Hugging Face writes a list of objects as an object of lists.
        even = {key: members for key, members in value.items() if len(members) == len(value[rest[0]])}
        value = [value | member for member in side_by_side(even)]
    if isinstance(value, list):
        return holder | {step: [_lifted(one, rest, name) if isinstance(one, dict) else one for one in value]}
    if not isinstance(value, dict):
        return dict(holder)
    value = _lifted(value, rest, name)
    return holder | {step: value} | ({name: value.pop(name)} if name in value else {})


def _unwrapped(value: JsonObject, names: HeaderNames) -> Sequence[Any]:
    """The value itself, or the records that it wraps: in a list, under their ids, or as pandas' columns."""
    if (columns := names.in_object(tuple(value))) is None:
        for members in (list(value.values()), *(member for member in value.values() if isinstance(member, list))):
            if members and isinstance(members[0], dict) and _are_records(members[0], names):
                return members
        return [value]
    questions = value[columns.thread["question"]]
    if type(questions) is str or any(type(column) is not type(questions) for column in value.values()):
        return [value]
    if isinstance(questions, dict):
        rows = [{name: column.get(row) for name, column in value.items()} for row in questions if row.isdecimal()]
        return rows or [value]
    is_even = isinstance(questions, list) and questions and set(map(len, value.values())) == {len(questions)}
    return side_by_side(value) if is_even else [value]


def _are_records(first: JsonObject, names: HeaderNames) -> bool:
    """Whether a list that starts with this object holds threads. A list of passages has `title` and `text` too."""
    if (columns := names.in_object(tuple(first))) is None:
        return False
    question, answer = comparable(columns.thread["question"]), comparable(columns.answers[0]["answer"])
    is_passage = question in TITLES and answer in ("text", "content", "body") and "likes" not in columns.answers[0]
    return bool(names.mapping) or not is_passage


def _describe(record: JsonObject, columns: Columns, cells: CellReader, layout: Layout) -> None:
    """Record this object's fields in the layout. Those of a nested answer are named by path, as `answers.score`."""
    fields, keys = columns.fields(), list(record)
    for key in (answer["answer"] for answer in columns.answers):
        if record[key] == []:
            return
        first = record[key][0] if isinstance(record[key], list) else record[key]
        if isinstance(first, dict) and (inner := cells.names.in_answer(tuple(first))):
            parent = key.rpartition(".")[0] or key
            paths = {name: name if "." in name else f"{parent}.{name}" for name in first}
            fields = [(field, name) for field, name in fields if field not in OF_AN_ANSWER or field == "licence"]
            fields += [(field, paths[name]) for field, name in inner.answers[0].items()]
            keys = [name for name in (*keys, *paths.values()) if name not in (key, f"{parent}.spans")]
    parents = {name.partition(".")[0] for _, name in fields if "." in name}
    cells.describe(layout, fields, [name for name in keys if name not in parents])


def _parsed(record: JsonObject, cells: CellReader) -> Parsed:
    if (columns := cells.names.in_object(tuple(record))) is None:
        raise BadRecord("missing_field", "it lacks a question or an answer; give it the same keys as the others")
    given, is_list = [], False
    for keys in columns.answers:
        value = record[keys["answer"]]
        if type(value) is str or not isinstance(value, list | dict):
            given.append(cells.answer(record, keys, columns.meta))
            continue
        members = _members(record, keys, columns.meta, cells.names)
        is_list |= isinstance(value, list) or members != [value]
        answers = [_nested_answer(member, cells) for member in members]
        own = [(name, record[key]) for name, key in columns.meta if not _is_parallel(record[key], value)]
        # Beside a list of answers, the likes and the author are the question's.
        askers = (key for field, key in keys.items() if field not in ("answer", "licence"))
        own += [(key, record[key]) for key in askers if cells.names.keeps(key) and not isinstance(record[key], list)]
        shared = own_fields(own) if own else {}
        if "licence" in keys and isinstance(licence := record[keys["licence"]], str):
            shared["licence"] = licence.strip() or None
        given += [_with_fields(answer, shared) for answer in answers] if shared else answers
    thread, answers = cells.thread(record, columns), [answer for answer in given if answer.text]
    if not thread.question:
        raise BadRecord("no_question", "the question is empty; fill it in")
    if not answers and not is_list:
        raise BadRecord("no_answer", "the answer is empty; fill it in")
    if is_list and len(answers) < len(given):
        cells.notes.add("{count} of its threads list answers with no text, which are left out.")
    return thread, answers


def _with_fields(answer: Answer, of_thread: dict[str, Any]) -> Answer:
    gaps = {name: value for name, value in of_thread.items() if getattr(answer, name) is None}
    return replace(answer, **gaps | {"meta": (of_thread.get("meta") or {}) | (answer.meta or {}) or None})


def _is_parallel(other: Any, answers: Any) -> bool:
    return isinstance(other, list) and isinstance(answers, list) and len(other) == len(answers) > 1


def _members(record: JsonObject, keys: Keys, meta: list[tuple[str, Any]], names: HeaderNames) -> list[Any]:
    """Each answer under the key, which may hold a list, one object, or parallel lists inside it or beside it."""
    value = record[keys["answer"]]
    if isinstance(value, dict):
        inner = names.in_answer(tuple(value))
        if inner is None or not isinstance(texts := value[inner.answers[0]["answer"]], list):
            return [value]
        record, keys, meta, value = value, inner.answers[0], inner.meta, texts
    elif any(isinstance(member, dict | list) for member in value):
        return value
    lists = {key: record[key] for key in keys.values() if isinstance(record[key], list)}
    lists |= {key: record[key] for _, key in meta if _is_parallel(record[key], value)}
    if uneven := [key for key, members in lists.items() if len(members) != len(value)]:
        raise BadRecord("uneven_lists", f"'{uneven[0]}' is not as long as the list of answers; give one for each")
    return side_by_side(lists)


def _nested_answer(value: Any, cells: CellReader) -> Answer:
    if isinstance(value, list):
        raise BadRecord("wrong_type", "an answer is a list; write it as a string")
    if not isinstance(value, dict):
        return cells.answer([value], {"answer": 0}, [])
    if (columns := cells.names.in_answer(tuple(value))) is None:
        raise BadRecord("missing_field", "an answer has no text; name its key, as in --map answer=answers.KEY")
    keys = columns.answers[0]
    spans = _spans(as_text(keys["answer"], value[keys["answer"]]), value["spans"]) if value.get("spans") else ()
    return cells.answer(value, keys, columns.meta, spans)


def _spans(text: str, given: Any) -> tuple[Span, ...]:
    """Read an answer's spans. They count as page structure, so they need exact offsets and are never repaired."""
    claims = [Claim.of(span)._replace(label=None) for span in as_list("spans", given)]
    if any(claim.start is None for claim in claims):
        raise wrong_type("spans", given, 'a list of [start, end], or of {"start", "end"}')
    repairs: list[Repair] = []
    spans = place_spans(text, claims, repairs)
    if repairs:
        raise BadRecord("wrong_offset", f"{repairs[0].message}; correct the offsets")
    return spans
