"""Our own layout. Every example has every key, so that loaders see one schema."""

from itertools import zip_longest
from typing import Any, get_args

from ...core import fields
from ...core.fields import Record
from ...core.offsets import Claim, Repair, locate, place_spans
from ...core.records import Example, Origin, Span

_NAMES = ("url", "site", "subject", "answer_type", "structure", "description", "author", "author_url", "licence")
_OPTIONAL_TEXTS, _OPTIONAL_PLACES = ("document", "headings", "question_origin"), ("document_start", "document_page")
OPTIONAL = (*_OPTIONAL_TEXTS, *_OPTIONAL_PLACES, "meta")
"""The keys that only some datasets have. They are left out where they are empty."""
PROVENANCE = ("origin", "kappa", "confidences", *_NAMES, "trust", "parts", *OPTIONAL, "labels")
KEYS = frozenset({"id", "question", "context", "spans", *PROVENANCE})
_ORIGINS = get_args(Origin)


def encode(example: Example) -> Record:
    spans = [{"start": span.start, "end": span.end, "text": span.text} for span in example.spans]
    return {
        "id": example.id,
        "question": example.question,
        "context": example.context,
        "spans": spans if example.labelled else None,
        "origin": example.origin,
        "kappa": None if example.kappa is None else float(example.kappa),
        "confidences": list(map(float, _of_spans(example, "confidence"))),
        **{name: getattr(example, name) for name in _NAMES},
        "trust": None if example.trust is None else float(example.trust),
        "parts": _of_spans(example, "part"),
        **{name: value for name in OPTIONAL if (value := getattr(example, name)) is not None},
        **({"labels": labels} if (labels := _of_spans(example, "label")) else {}),
    }


def _of_spans(example: Example, name: str) -> list[Any]:
    """A file lists what spans carry beside them, with one value for each span, or with none."""
    values = [getattr(span, name) for span in example.spans]
    if values.count(None) == len(values) or (name == "confidence" and None in values):
        return []
    return ["" if value is None else value for value in values]


def decode(record: Record, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    labelled = record.get("spans") is not None
    claims = list(map(Claim.of, fields.as_rows("spans", record["spans"]))) if labelled else []
    spans = place_spans(context, claims, repairs)
    origin: Any = record.get("origin")
    names: dict[str, Any] = {name: fields.optional_text(name, record.get(name)) for name in _NAMES + _OPTIONAL_TEXTS}
    names |= {name: record[name] for name in _OPTIONAL_PLACES if type(record.get(name)) is int}
    carried: tuple[Any, ...] = (
        _confidences(record, claims, spans, repairs),
        _texts(record, "parts", spans),
        _texts(record, "labels", spans),
    )
    if any(carried):
        spans = tuple(Span(span.start, span.end, span.text, *values) for span, *values in zip_longest(spans, *carried))
    return Example(
        fields.record_id(record, question, context),
        question,
        context,
        spans,
        origin if origin in _ORIGINS else "dataset",
        fields.optional_number("kappa", record.get("kappa")),
        labelled=labelled,
        trust=fields.optional_number("trust", record.get("trust")),
        meta=record["meta"] if isinstance(record.get("meta"), dict) else None,
        **names,
    )


def _texts(record: Record, key: str, spans: tuple[Span, ...]) -> tuple[str, ...]:
    parts = record.get(key)
    if isinstance(parts, list) and len(parts) == len(spans) and all(isinstance(part, str) for part in parts):
        return tuple(parts)
    return ()


def _confidences(
    record: Record, claims: list[Claim], spans: tuple[Span, ...], repairs: list[Repair]
) -> tuple[float, ...]:
    """In the order of the sorted spans."""
    if not record.get("confidences"):
        return ()
    given = fields.as_list("confidences", record["confidences"])
    numbers = [number for value in given if (number := fields.optional_number("confidences", value)) is not None]
    if not len(numbers) == len(given) == len(claims) == len(spans):
        repairs.append(Repair("wrong_confidences", "'confidences' does not have one number for each span"))
        return ()
    starts = (span.start for span in locate(record["context"], claims, []))
    return tuple(number for _, number in sorted(zip(starts, numbers, strict=True)))
