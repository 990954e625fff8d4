"""Haystack's annotation tool. It writes a record for each span, and one question may be asked of many documents."""

import json
from collections.abc import Iterator
from typing import Any

from ...core.csv_records import Header, csv_records, find_header
from ...core.fields import Record
from ...core.files import InputFile
from ...core.records import SetAside

_TEXTS = ("text", "answer_text", "answer")
_STARTS = ("answer_start", "start")


def as_squad(record: Record) -> Record:
    """A paragraph with the entries of each question joined, or a question under an id that names its document."""
    if isinstance(record.get("qas"), list):
        joined: dict[str, Any] = {}
        for number, entry in enumerate(record["qas"]):
            sound = isinstance(entry, dict) and isinstance(entry.get("answers"), list)
            key = json.dumps([entry.get("id"), entry.get("question")], default=str) if sound else str(number)
            if (first := joined.setdefault(key, entry)) is not entry:
                answers = first["answers"] + entry["answers"]
                joined[key] = first | {"answers": answers, "is_impossible": not answers}
        return record | {"qas": list(joined.values())}
    if type(record.get("id")) is int and "answers" in record:
        return record | {"id": f"{record['document_id']}-{record['id']}"}
    return record


def header(file: InputFile) -> Header | None:
    """Of a CSV file with a span on each row."""

    def fits(names: set[str]) -> bool:
        return {"question", "context"} <= names and not names.isdisjoint(_TEXTS) and not names.isdisjoint(_STARTS)

    return find_header(file, fits)


def read_entries(file: InputFile, header: Header) -> Iterator[tuple[str, Any] | SetAside]:
    """The rows of each question and context, as one of SQuAD's questions."""
    questions: dict[tuple[str, str], tuple[str, Record]] = {}
    for entry in csv_records(file, header):
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, row = entry
        ids = [row.get(name, "").strip() for name in ("document_id", "question_id")]
        record = {"id": "-".join(ids) if all(ids) else None, "question": row["question"], "context": row["context"]}
        _, record = questions.setdefault((row["question"], row["context"]), (place, record | {"answers": []}))
        text, start = (next(row[name] for name in names if name in row) for names in (_TEXTS, _STARTS))
        # A row with a start has an answer, so its empty text must not pass for "no answer".
        record["answers"].append(
            {"text": text or (None if start.strip() not in ("", "-1") else ""), "answer_start": start or None}
        )
    yield from questions.values()
