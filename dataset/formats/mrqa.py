"""MRQA's layout: SQuAD's, with every place at which each alternative answer was found, and inclusive ends."""

from typing import Any

from ...core.fields import Record

_DERIVED = ("detected_answers", "context_tokens", "question_tokens", "qid")


def is_header(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() == {"header"}


def as_squad(record: Record) -> Record:
    """The first place of the first alternative is the answer. One of another shape is left for SQuAD's checks."""
    match record["detected_answers"]:
        case (
            [{"char_spans": [[int(start), int(end)], *_]}, *_]
            | {"char_spans": [{"start": [int(start), *_], "end": [int(end), *_]}, *_]}  # As `datasets` saves it.
        ) if isinstance(record.get("context"), str) and 0 <= start <= end < len(record["context"]):
            answers = [{"answer_start": start, "text": record["context"][start : end + 1]}]
        case other:
            answers = str(other) if other else None
    plain = {name: value for name, value in record.items() if name not in _DERIVED}
    return plain | {"id": record.get("qid") or record.get("id"), "answers": answers}
