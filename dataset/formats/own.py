"""Our own layout, and the fields that every other layout may carry under our names.

Every example has all the usual keys, so that loaders see one schema.
"""

import re
from collections.abc import Container, Sequence
from typing import Any, get_args

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import JsonObject
from ...core.offsets import Claim, Repair, place_spans
from ...core.records import Example, Origin, Span, is_model_origin, item_id
from ...core.split_names import split_of, stated_split
from .answers import alternatives, with_stated_offsets

_TEXT_FIELDS = ("url", "site", "subject", "answer_type", "structure", "description", "author", "author_url", "licence")
_OPTIONAL_TEXTS, _OPTIONAL_PLACES = ("document", "headings", "question_origin"), ("document_start", "document_page")
OPTIONAL = (*_OPTIONAL_TEXTS, *_OPTIONAL_PLACES, "split", "meta")
"""The keys that only some datasets have. They are left out where they are empty."""
PROVENANCE = ("origin", "kappa", "confidences", *_TEXT_FIELDS, "trust", "parts", *OPTIONAL, "labels")
KEYS = frozenset({"id", "question", "context", "spans", *PROVENANCE})
ALWAYS_HELD = ("origin", "question_origin", "meta")
"""The fields that every readable format keeps, so that no conversion makes a model's label look like people's."""

_ORIGINS = get_args(Origin)
_ORIGIN_KEYS = frozenset({"origin", "label_origin", "label_source", "annotation_source"})
_LABELLER_KEYS = frozenset({"annotator", "annotated_by", "labeled_by", "labelled_by"})
_LABELLER_IS_A_MODEL = re.compile(r"gpt|llm|^model$|^(?:claude|qwen|llama|gemini|deepseek|mistral|glm)[-\d]")
"""Stricter than `is_model_origin`, since people are called Claude and Silver too."""
_SPLIT_KEYS = frozenset({"set", "subset", "partition", "data_split", "dataset_split", "split_name", "划分"})
_LONGEST_NAME = 500
_OWN_KEYS = KEYS | {"sentences"}
_SHARED_FIELDS = frozenset({"origin", "split", *_TEXT_FIELDS, *_OPTIONAL_TEXTS, *_OPTIONAL_PLACES})
_LAYOUT_KEYS = frozenset({"answers", "is_impossible", "annotations", "query", "label", "data", "paragraphs", "qas"})
"""The keys by which layouts are told apart."""


def split_in_meta(example: Example) -> str | None:
    """The split that a field of another name states, such as `"partition": "dev"`."""
    stated = (split_of(value) for key, value in (example.meta or {}).items() if key.lower() in _SPLIT_KEYS)
    return next(filter(None, stated), None)


def encode(example: Example) -> JsonObject:
    spans = [{"start": span.start, "end": span.end, "text": span.text} for span in example.spans]
    return {
        "id": example.id,
        "question": example.question,
        "context": example.context,
        "spans": spans if example.labelled else None,
        "origin": example.origin,
        "kappa": None if example.kappa is None else float(example.kappa),
        "confidences": list(map(float, _span_values(example, "confidence"))),
        **{name: getattr(example, name) for name in _TEXT_FIELDS},
        "trust": None if example.trust is None else float(example.trust),
        "parts": _span_values(example, "part"),
        **{name: value for name in OPTIONAL if (value := getattr(example, name)) is not None},
        **({"labels": labels} if (labels := _span_values(example, "label")) else {}),
    }


def _span_values(example: Example, name: str) -> list[Any]:
    """One attribute of every span, as the list that a file has beside the spans. Empty if the spans lack it."""
    values = [getattr(span, name) for span in example.spans]
    if values.count(None) == len(values) or (name == "confidence" and None in values):
        return []
    return ["" if value is None else value for value in values]


def decode(record: JsonObject, repairs: list[Repair]) -> Example:
    question = fields.filled_text("question", record.get("question"))
    context = fields.filled_text("context", record.get("context"))
    given = record.get("spans")
    labelled = given is not None and given != ""
    claims, *others = alternatives("spans", given, context) if labelled else [[]]
    if confidences := _confidences(record, len(claims), repairs):
        claims = [claim._replace(confidence=value) for claim, value in zip(claims, confidences, strict=True)]
    for key, name in (("parts", "part"), ("labels", "label")):
        texts = record.get(key)
        if texts and isinstance(texts, list) and len(texts) == len(claims) and all(type(one) is str for one in texts):
            claims = [claim._replace(**{name: text}) for claim, text in zip(claims, texts, strict=True)]
    spans = place_spans(context, with_stated_offsets(claims, record, context), repairs)
    kappa, trust = _within("kappa", record.get("kappa"), -1), _within("trust", record.get("trust"), 0)
    return example_of(record, _OWN_KEYS, question, context, spans, labelled, others, kappa=kappa, trust=trust)


def _within(name: str, value: Any, least: int) -> float | None:
    number = fields.optional_number(name, value)
    if number is not None and not least <= round(number, 6) <= 1:
        raise BadRecord("wrong_type", f"'{name}' is {number:g}; give a number from {least} to 1, or null")
    return number


def _confidences(record: JsonObject, spans: int, repairs: list[Repair]) -> list[float]:
    if not record.get("confidences"):
        return []
    given = fields.as_list("confidences", fields.literal(record["confidences"]))
    numbers = [number for value in given if (number := _within("confidences", value, 0)) is not None]
    if not len(numbers) == len(given) == spans:
        repairs.append(Repair("wrong_confidences", "'confidences' does not have one number for each span"))
        return []
    return numbers


def example_of(
    record: JsonObject,
    read: Container[str],
    question: str,
    context: str,
    spans: tuple[Span, ...],
    labelled: bool,
    other_answers: Sequence[list[Claim]] = (),
    **given: Any,
) -> Example:
    """Build the example, taking the id and the other fields that any layout's record may have under our names.

    `read` holds the keys that the layout's decoder has read. Every other key is kept in `meta`, to be written back.
    """
    found: dict[str, Any] = {}
    unread: list[tuple[str, Any]] = []
    for key, value in record.items():
        if value is None or key == "meta":
            continue
        taken = as_field(key, value) if key in _SHARED_FIELDS else None
        if taken is not None:
            found[key] = taken
        if (key in _SHARED_FIELDS and taken is None) or (key not in read and key not in ALWAYS_HELD):
            unread.append((key, value))
    if (meta := record.get("meta")) is not None:
        meta = fields.literal(meta)
        unread += meta.items() if isinstance(meta, dict) else [("meta", meta)]
    if found.get("origin", "dataset") == "dataset" and any(_names_a_model(*field) for field in unread):
        found["origin"] = "model"
    if other_answers:
        unread.append(("alternatives", [[claim.as_json() for claim in claims] for claims in other_answers]))
    own_id = fields.optional_text("id", record.get("id")) or item_id(question, context)
    return Example(own_id, question, context, spans, labelled=labelled, meta=fields.as_meta(unread), **found | given)


def _names_a_model(key: str, value: Any) -> bool:
    """Whether a field of the dataset's own says that a model made the label."""
    key = str(key).lower()
    if key == "by_model":
        return str(value).lower() in ("true", "1", "yes")
    if key in _LABELLER_KEYS:
        return bool(_LABELLER_IS_A_MODEL.search(str(value).lower()))
    return key in _ORIGIN_KEYS and is_model_origin(str(value))


def as_field(key: str, value: Any) -> Any:
    """Convert a value for our field `key`. None if it does not suit that field."""
    if key in _OPTIONAL_PLACES:
        return int(value) if re.fullmatch(r"\d{1,15}", str(value)) else None
    if isinstance(value, list | dict | bool | bytes) or (text := fields.optional_text(key, value)) is None:
        return None
    if key in ("origin", "question_origin"):
        word = text.strip().lower()
        return word if word in _ORIGINS else "model" if is_model_origin(word) else None if key == "origin" else word
    if key == "split":
        return stated_split(text)
    return None if key == "document" and len(text) > _LONGEST_NAME else text


def extra_keys(example: Example, reserved: Container[str]) -> JsonObject:
    """The origin and `meta`, as keys to add to another layout. A key that would be misread is nested in `meta`."""
    record: JsonObject = {} if example.origin == "dataset" else {"origin": example.origin}
    if example.question_origin:
        record["question_origin"] = example.question_origin
    for key, value in (example.meta or {}).items():
        plain = key.strip().lower()
        is_carried = key in _SHARED_FIELDS and key not in ALWAYS_HELD and as_field(key, value) == getattr(example, key)
        if plain not in reserved and (is_carried or not (plain in KEYS or plain in _LAYOUT_KEYS)):
            record[key] = value
        else:
            record.setdefault("meta", {})[key] = value
    return record
