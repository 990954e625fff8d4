"""CLEAN's layout: a `query`, a BIO tag for each character, and three lists for the spans, with exclusive ends."""

from ...core import fields
from ...core.fields import JsonObject
from ...core.offsets import Claim, Repair, place_spans
from ...core.records import Example
from . import own
from .answers import tagged_runs, tags_of

_STARTS, _ENDS, _TEXTS = SPAN_KEYS = ("pos_answer_starts", "pos_answer_ends", "answer_span_texts")
KEYS = frozenset({"id", "query", "question", "context", "label", *SPAN_KEYS})


def encode(example: Example) -> JsonObject:
    record: JsonObject = {"id": example.id, "query": example.question, "context": example.context}
    if example.labelled:
        record["label"] = tags_of(((span.start, span.end) for span in example.spans), len(example.context))
        record[_STARTS] = [span.start for span in example.spans]
        record[_ENDS] = [span.end for span in example.spans]
        record[_TEXTS] = [span.text for span in example.spans]
    return record | own.extra_keys(example, KEYS)


def decode(record: JsonObject, repairs: list[Repair]) -> Example:
    question = fields.filled_text("query", record.get("query", record.get("question")))
    context = fields.filled_text("context", record.get("context"))
    tags = record.get("label")
    columns = {key: record[key] for key in SPAN_KEYS if record.get(key) is not None}
    if _STARTS in columns or (columns and tags is None):
        spans = place_spans(context, map(_claim, fields.side_by_side(columns)), repairs)
        runs = [(span.start, span.end) for span in spans]
        if tags is not None and not repairs and not _tags_agree(tags, runs, len(context)):
            repairs.append(Repair("wrong_tags", "'label' disagrees with the listed spans, which count"))
    else:
        runs = [] if tags is None else tagged_runs(tags, len(context))
        spans = place_spans(context, (Claim(*run, None) for run in runs), repairs)
    return own.example_of(record, KEYS, question, context, spans, bool(columns) or tags is not None)


def _claim(row: JsonObject) -> Claim:
    start, end = (fields.optional_offset(key, row.get(key)) for key in (_STARTS, _ENDS))
    return Claim(start, end, fields.optional_text(_TEXTS, row.get(_TEXTS)))


def _tags_agree(tags: object, runs: list[tuple[int, int]], length: int) -> bool:
    return isinstance(tags, list) and len(tags) == length and tagged_runs(tags, length) == runs
