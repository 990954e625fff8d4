"""Our own layout. Every example has every key, so that loaders see one schema."""

from typing import Any, get_args

from ...core import fields
from ...core.fields import Record
from ...core.offsets import Claim, Repair, locate, place_spans
from ...core.records import Example, Origin, Span

_NAMES = ("url", "site", "subject", "answer_type", "structure", "description", "author", "author_url", "licence")
PROVENANCE = ("origin", "kappa", "confidences", *_NAMES, "trust", "parts")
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
        "confidences": list(map(float, example.confidences)),
        **{name: getattr(example, name) for name in _NAMES},
        "trust": None if example.trust is None else float(example.trust),
        "parts": list(example.parts),
    }


def decode(record: Record, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    labelled = record.get("spans") is not None
    claims = list(map(Claim.of, fields.as_rows("spans", record["spans"]))) if labelled else []
    spans = place_spans(context, claims, repairs)
    origin: Any = record.get("origin")
    names: dict[str, Any] = {name: fields.optional_text(name, record.get(name)) for name in _NAMES}
    return Example(
        fields.record_id(record, question, context),
        question,
        context,
        spans,
        origin if origin in _ORIGINS else "dataset",
        fields.optional_number("kappa", record.get("kappa")),
        _confidences(record, claims, spans, repairs),
        labelled=labelled,
        trust=fields.optional_number("trust", record.get("trust")),
        parts=_parts(record, spans),
        **names,
    )


def _parts(record: Record, spans: tuple[Span, ...]) -> tuple[str, ...]:
    parts = record.get("parts")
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
