"""SQuAD's layout, as Quoref and DROP use it: `answers` lists the spans of one answer."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import Record
from ...core.offsets import Claim, Repair, place_spans
from ...core.records import Example
from . import haystack, mrqa

KEYS = frozenset({"id", "question", "context", "answers", "is_impossible", "url"})
# CMRC 2018's own names. Its `answers` are alternatives, so the first is taken.
_CMRC_NAMES = {"context_text": "context", "query_text": "question", "query_id": "id"}
_LEVELS = (("data", "record"), ("paragraphs", "paragraph"), ("qas", "question"))


def articles(examples: Iterable[Example]) -> Iterator[Record]:
    """An article for each run of examples that share a context and a source."""
    for (context, url), run in groupby(examples, lambda example: (example.context, example.url)):
        paragraph = {"context": context, "qas": list(map(_encode, run))}
        yield {"title": "", **({"url": url} if url else {}), "paragraphs": [paragraph]}


def _encode(example: Example) -> Record:
    record: Record = {"id": example.id, "question": example.question}
    if example.labelled:
        record["answers"] = [{"text": span.text, "answer_start": span.start} for span in example.spans]
        record["is_impossible"] = not example.spans
    return record


def _as_squad(record: Record) -> Record:
    """The record under SQuAD's names, whichever of its kin wrote it."""
    if "query_text" in record and isinstance(record.get("answers"), list):
        record["answers"] = record["answers"][:1]
    if "query_text" in record or ("context_text" in record and "qas" in record):
        record = {_CMRC_NAMES.get(name, name): value for name, value in record.items()}
    if "detected_answers" in record:
        return mrqa.as_squad(record)
    return haystack.as_squad(record) if "document_id" in record else record


def flatten(place: str, record: Any, levels: tuple[tuple[str, str], ...] = _LEVELS) -> Iterator[tuple[str, Any]]:
    """Each question of a document, article or paragraph, with the fields around it. Other records stand alone."""
    if isinstance(record, dict):
        record = _as_squad(fields.with_plain_keys(record))
        for depth, (key, noun) in enumerate(levels, 1):
            if isinstance(record.get(key), list):
                around = {name: value for name, value in record.items() if name not in (key, "id", "version")}
                for number, member in enumerate(record[key], 1):
                    inner = around | member if isinstance(member, dict) else member
                    yield from flatten(f"{place}, {noun} {number}", inner, levels[depth:])
                return
    yield place, record


def decode(record: Record, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    answers = record.get("answers")
    claims = [] if answers is None else list(map(_claim, fields.as_rows("answers", answers)))
    claims = [claim for claim in claims if claim.text != ""]  # DuReader's "no answer"
    impossible = fields.optional_flag("is_impossible", record.get("is_impossible"))
    if impossible and claims:
        raise BadRecord("contradiction", "'is_impossible' is true, yet there are answers; correct one of the two")
    return Example(
        fields.record_id(record, question, context),
        question,
        context,
        place_spans(context, claims, repairs),
        url=fields.optional_text("url", record.get("url")),
        # A question that is possible and has no answers is one whose answers are withheld.
        labelled=bool(claims) or (answers is not None if impossible is None else impossible),
    )


def _claim(answer: Any) -> Claim:
    if not isinstance(answer, dict):
        return Claim(None, None, fields.optional_text("answers", answer))
    answer = fields.with_plain_keys(answer)
    start = fields.optional_offset("answer_start", answer.get("answer_start", answer.get("start")))
    return Claim(start, None, fields.optional_text("text", answer.get("text")))
