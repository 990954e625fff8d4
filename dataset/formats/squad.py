"""SQuAD's layout and its variants: MRQA, CMRC 2018, DROP, and Haystack's, which has a record for each span.

`answers` lists the spans of one answer, as in Quoref. A file's other keys are kept in `meta`, and written back at their
own level. In `meta`, an unusual key of an article or a paragraph is called `article.NAME` or `paragraph.NAME`.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import JsonObject
from ...core.files import Entry, InputFile
from ...core.files.delimited import find_header
from ...core.files.tables import named_rows
from ...core.offsets import Repair, place_spans
from ...core.records import Example, SetAside
from . import own
from .answers import alternatives, with_stated_offsets

_CMRC_NAMES = {"context_text": "context", "query_text": "question", "query_id": "id"}
VARIANT_KEYS = frozenset({*_CMRC_NAMES, "detected_answers", "document_id", "qid"})
_MRQA_DERIVED = ("detected_answers", "context_tokens", "question_tokens", "qid")
_TEXTS = ("text", "answer_text", "answer")
_STARTS = ("answer_start", "start", "start_char")
_CONTEXTS = ("context", "passage", "paragraph")
_SPAN_COLUMNS = (*_TEXTS, *_STARTS, "answer_end", "end", "end_char", "answer_id", "answer_category", "label")
KEYS = frozenset({"id", "question", "context", "answers", "is_impossible", "url"})
_LEVELS = (("data", "record", ""), ("paragraphs", "paragraph", "article"), ("qas", "question", "paragraph"))
_USUAL = {"article": ("title",), "paragraph": ("context_id", "document_id")}
_STRUCTURE = frozenset({"data", "paragraphs", "qas", "version", *KEYS, *VARIANT_KEYS})


def articles(examples: Iterable[Example], *, states_possible: bool = True) -> Iterator[JsonObject]:
    """Group neighbouring examples into paragraphs by their context, and into articles by their title.

    SQuAD 2.0 gives every question an `is_impossible`. Without `states_possible`, only one with no answer gets it.
    """
    levels = (_levels(example, states_possible) for example in examples)
    for (article, _), run in groupby(levels, lambda level: (level[0], level[0]["title"] or level[1]["context"])):
        paragraphs = groupby(run, lambda level: level[1])
        yield article | {"paragraphs": [one | {"qas": [level[2] for level in qas]} for one, qas in paragraphs]}


def _levels(example: Example, states_possible: bool) -> tuple[JsonObject, JsonObject, JsonObject]:
    question: JsonObject = {"id": example.id, "question": example.question}
    if example.labelled:
        question["answers"] = [
            {"text": span.text, "answer_start": span.start} | ({"label": span.label} if span.label else {})
            for span in example.spans
        ]
        if states_possible or not example.spans:
            question["is_impossible"] = not example.spans
    article = {"title": "", **({"url": example.url} if example.url else {})}
    levels = {"article": article, "paragraph": {"context": example.context}}
    for key, value in own.extra_keys(example, KEYS).items():
        level, _, name = key.partition(".")
        if level in levels and name and (name in ("id", "version") or name not in _STRUCTURE):
            levels[level][name] = value
        else:
            next((levels[level] for level, usual in _USUAL.items() if key in usual), question)[key] = value
    return levels["article"], levels["paragraph"], question


def flatten(
    place: str, record: Any, known: frozenset[str], depth: int = 0, above: JsonObject | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield each question in a document, article or paragraph as one record, with the fields of the levels `above`.

    Any other record is yielded by itself. The `known` keys may be written in any letter case.
    """
    if not isinstance(record, dict):
        yield place, record
        return
    if not record.keys() <= known:
        record = {plain if (plain := key.strip().lower()) in known else key: one for key, one in record.items()}
    for below, (key, noun, level) in enumerate(_LEVELS[depth:], depth + 1):
        if isinstance(record.get(key), list):
            record = _as_squad(record)
            # Of the keys beside `data`, only our own fields, such as `origin`, apply to each example.
            names = [name for name in record if name != key and (level or (name in own.KEYS and name != "id"))]
            around = (above or {}) | {_name(name, level, known): record[name] for name in names if name != "version"}
            for number, member in enumerate(record[key], 1):
                yield from flatten(f"{place}, {noun} {number}", member, known, below, around)
            return
    yield place, _as_squad(above | record if above else record)


def _name(key: str, level: str, known: frozenset[str]) -> str:
    return key if (key in known and key != "id") or key in _USUAL.get(level, ()) else f"{level}.{key}"


def decode(record: JsonObject, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    answers = None if record.get("answers") == "" else record.get("answers")
    claims, *others = [[]] if answers is None else alternatives("answers", answers, context)
    claims = [claim for claim in claims if claim.text != ""]  # DuReader's "no answer"
    claims = with_stated_offsets(claims, record, context)
    impossible = fields.optional_flag("is_impossible", record.get("is_impossible"))
    if impossible and claims:
        raise BadRecord("contradiction", "'is_impossible' is true, yet there are answers; correct one of the two")
    spans = place_spans(context, [claim._replace(end=None) if claim.text else claim for claim in claims], repairs)
    # A question that is possible and has no answers is one whose answers are withheld.
    labelled = bool(claims) or (answers is not None if impossible is None else impossible)
    return own.example_of(record, KEYS, question, context, spans, labelled, others)


def _as_squad(record: JsonObject) -> JsonObject:
    """The record under SQuAD's names, whichever variant it is in."""
    if "query_text" in record and isinstance(record.get("answers"), list):
        record = record | {"answers": record["answers"][:1]}  # CMRC lists alternatives.
    if "query_text" in record or ("context_text" in record and "qas" in record):
        record = {_CMRC_NAMES.get(name, name): value for name, value in record.items()}
    if "detected_answers" in record:
        return _from_mrqa(record)
    return _from_haystack(record) if "document_id" in record and isinstance(record.get("qas"), list) else record


def from_drop(record: JsonObject) -> list[JsonObject]:
    """Convert DROP's one object, which has each passage under its id, to paragraphs. Empty for any other record."""
    if not all(isinstance(one, dict) and "passage" in one and "qa_pairs" in one for one in record.values()):
        return []
    return [
        {"context": one["passage"], "context_id": name, "url": one.get("wiki_url")}
        | {"qas": [_drop_question(pair) for pair in pairs] if isinstance(pairs := one["qa_pairs"], list) else [pairs]}
        for name, one in record.items()
    ]


def _drop_question(pair: Any) -> Any:
    """Convert one question. An answer that is a number or a date is no span, so that question is unlabelled."""
    match pair:
        case {"answer": {"spans": [_, *_] as spans}, **rest}:
            return {"id": rest.pop("query_id", None), **rest, "answers": spans}
        case {**rest}:
            return {"id": rest.pop("query_id", None), **rest, "answers": None}
    return pair


def _from_mrqa(record: JsonObject) -> JsonObject:
    """Convert a question, taking the first span of its first alternative as the answer. MRQA's ends are inclusive."""
    match record["detected_answers"]:
        case (
            [{"char_spans": [[int(start), int(end)], *_]}, *_]
            | {"char_spans": [{"start": [int(start), *_], "end": [int(end), *_]}, *_]}  # As `datasets` saves it.
        ) if isinstance(record.get("context"), str) and 0 <= start <= end < len(record["context"]):
            answers = [{"answer_start": start, "text": record["context"][start : end + 1]}]
        case other:
            answers = str(other) if other else None
    plain = {name: value for name, value in record.items() if name not in _MRQA_DERIVED}
    return plain | {"id": record.get("qid") or record.get("id"), "answers": answers}


def _from_haystack(record: JsonObject) -> JsonObject:
    """Join the entries of each question in a paragraph, since Haystack writes one for each span."""
    joined: dict[str, Any] = {}
    for number, entry in enumerate(record["qas"]):
        sound = isinstance(entry, dict) and isinstance(entry.get("answers"), list)
        key = json.dumps([entry.get("id"), entry.get("question")], default=str) if sound else str(number)
        if (first := joined.setdefault(key, entry)) is not entry:
            answers = first["answers"] + entry["answers"]
            joined[key] = first | {"answers": answers, "is_impossible": not answers}
    return record | {"qas": list(joined.values())}


def span_rows(file: InputFile, mapping: Mapping[str, str]) -> Iterator[Entry] | None:
    """The questions of a table that has a span on each row, with its offset. None if the file is no such table."""
    named = {field: name.lower() for field, name in mapping.items()}
    choices = (
        [named.get("question", "question")],
        [named["context"]] if "context" in named else _CONTEXTS,
        [given] if (given := named.get("spans") or named.get("answers")) else _TEXTS,
        _STARTS,
    )

    def fits(names: set[str]) -> bool:
        return not any(map(names.isdisjoint, choices))

    rows = named_rows(file, fits)
    if file.is_workbook:
        first = next(rows, None)
        return _joined(chain([first], rows), choices) if isinstance(first, tuple) and fits(set(first[1])) else None
    return _joined(rows, choices) if find_header(file, fits) else None


def _joined(rows: Iterable[Entry], choices: Sequence[Sequence[str]]) -> Iterator[Entry]:
    """Join the rows with the same question and context into one of SQuAD's questions."""
    questions: dict[tuple[str, str], tuple[str, JsonObject]] = {}
    for entry in rows:
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, row = entry
        question, context, text, start = (row.pop(next(filter(row.__contains__, names), ""), "") for names in choices)
        ids = [row.get(name, "").strip() for name in ("document_id", "question_id")]
        record = {"id": "-".join(ids) if all(ids) else None, "question": question, "context": context}
        record |= {name: cell for name, cell in row.items() if name not in _SPAN_COLUMNS and name not in record}
        _, record = questions.setdefault((question, context), (place, record | {"answers": []}))
        # A row with a start has an answer, so its empty text must not pass for "no answer".
        text = text or (None if start.strip() not in ("", "-1") else "")
        record["answers"].append({"text": text, "answer_start": start or None, "label": row.get("label") or None})
    yield from questions.values()
