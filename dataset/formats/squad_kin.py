"""Layouts that are SQuAD's under other names: MRQA, CMRC 2018, and Haystack's, which has a record for each span."""

import json
from collections.abc import Iterator
from typing import Any

from ...core.fields import JsonObject
from ...core.files import Entry, InputFile
from ...core.files.delimited import Header, csv_records, find_header
from ...core.records import SetAside

CMRC_NAMES = {"context_text": "context", "query_text": "question", "query_id": "id"}
KEYS = frozenset({*CMRC_NAMES, "detected_answers", "document_id", "qid"})
_MRQA_DERIVED = ("detected_answers", "context_tokens", "question_tokens", "qid")
_TEXTS = ("text", "answer_text", "answer")
_STARTS = ("answer_start", "start")
_OF_A_SPAN = (
    *_TEXTS,
    *_STARTS,
    "answer_end",
    "end",
    "answer_id",
    "answer_category",
    "label",
    "document_id",
    "question_id",
)


def as_squad(record: JsonObject) -> JsonObject:
    """The record under SQuAD's names, whichever of its kin wrote it."""
    if "query_text" in record and isinstance(record.get("answers"), list):
        record = record | {"answers": record["answers"][:1]}  # CMRC lists alternatives.
    if "query_text" in record or ("context_text" in record and "qas" in record):
        record = {CMRC_NAMES.get(name, name): value for name, value in record.items()}
    if "detected_answers" in record:
        return _from_mrqa(record)
    return _from_haystack(record) if "document_id" in record else record


def is_mrqa_header(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() == {"header"}


def _from_mrqa(record: JsonObject) -> JsonObject:
    """Its ends are inclusive, and the first place of the first alternative is the answer."""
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
    """A paragraph with the entries of each question joined."""
    if isinstance(record.get("qas"), list):
        joined: dict[str, Any] = {}
        for number, entry in enumerate(record["qas"]):
            sound = isinstance(entry, dict) and isinstance(entry.get("answers"), list)
            key = json.dumps([entry.get("id"), entry.get("question")], default=str) if sound else str(number)
            if (first := joined.setdefault(key, entry)) is not entry:
                answers = first["answers"] + entry["answers"]
                joined[key] = first | {"answers": answers, "is_impossible": not answers}
        return record | {"qas": list(joined.values())}
    return record


def span_rows_header(file: InputFile) -> Header | None:
    """Of a CSV file with a span on each row."""

    def fits(names: set[str]) -> bool:
        return {"question", "context"} <= names and not names.isdisjoint(_TEXTS) and not names.isdisjoint(_STARTS)

    return find_header(file, fits)


def span_rows(file: InputFile, header: Header) -> Iterator[Entry]:
    """The rows of each question and context, as one of SQuAD's questions."""
    questions: dict[tuple[str, str], tuple[str, JsonObject]] = {}
    for entry in csv_records(file, header):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, row = entry
        ids = [row.get(name, "").strip() for name in ("document_id", "question_id")]
        record = {"id": "-".join(ids) if all(ids) else None, "question": row["question"], "context": row["context"]}
        record |= {name: cell for name, cell in row.items() if name not in _OF_A_SPAN and name not in ("answers", "id")}
        _, record = questions.setdefault((row["question"], row["context"]), (place, record | {"answers": []}))
        text, start = (next(row[name] for name in names if name in row) for names in (_TEXTS, _STARTS))
        # A row with a start has an answer, so its empty text must not pass for "no answer".
        text = text or (None if start.strip() not in ("", "-1") else "")
        record["answers"].append({"text": text, "answer_start": start or None, "label": row.get("label") or None})
    yield from questions.values()
