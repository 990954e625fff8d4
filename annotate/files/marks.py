"""Marks: the tool-neutral form of annotations, as JSON Lines with one item to a line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.files import InputFile
from ...core.offsets import Claim, place_marks
from ...core.output import to_json, writing
from ...core.progress import Progress
from ...core.quotes import place_quotes
from ...core.records import AnnotatedItem, Annotation, Item, SetAside, Span, item_id, person_key
from ...core.store.items import ITEM_FIELDS, SOURCE_FIELDS
from .submissions import BAD_CONTEXT, NO_ANSWER, as_flag

_OPTIONAL = {"annotator", "flag", "seconds", "made_at", "prefilled", "kind"}
_TYPES = {"document_start": int, "document_page": int, "meta": dict}


def is_marks(record: fields.Record) -> bool:
    entries = record.get("annotations")
    if not isinstance(entries, list):
        return False
    return "context" in record or any(isinstance(entry, dict) and "annotator" in entry for entry in entries)


def read_marks(file: InputFile, mapping: Mapping[str, str], progress: Progress) -> Iterator[AnnotatedItem | SetAside]:
    reader = _MarksReader(file, mapping)
    yield from file.records(reader.item)
    if reader.dropped_quotes:
        progress.warn(
            f"{file.name}: dropped quotes that are not in their context ({len(reader.dropped_quotes):,}), "
            f"such as {reader.dropped_quotes[0]!r:.60}."
        )


class _MarksReader:
    def __init__(self, file: InputFile, mapping: Mapping[str, str]) -> None:
        self.file, self.mapping = file, mapping
        self.first_spellings: dict[str, str] = {}
        self.dropped_quotes: list[str] = []

    def item(self, record: fields.Record) -> Iterator[AnnotatedItem | SetAside]:
        id_name, question_name, context_name = (self.mapping.get(name, name) for name in ("id", "question", "context"))
        question = self.mapping.get("ask") or fields.filled_text(question_name, record.get(question_name))
        context = fields.filled_text(context_name, record.get(context_name))
        own_id = fields.optional_text(id_name, record.get(id_name)) or item_id(question, context)
        source = {name: record[name] for name in SOURCE_FIELDS if isinstance(record.get(name), _TYPES.get(name, str))}
        if "annotations" not in record:
            raise BadRecord("missing_field", "'annotations' is missing; add it, as [] if there are none")
        sound: dict[str, Annotation] = {}
        entries = fields.as_objects("annotations", record["annotations"])
        for number, entry in reversed(list(enumerate(entries, 1))):  # Backwards, so that a person's last one counts.
            try:
                annotation = self._annotation(entry, context)
                if sound.setdefault(annotation.annotator, annotation) is not annotation:
                    raise BadRecord("duplicate", "its annotator comes again on this item; the later one counts")
            except BadRecord as fault:
                place, content = (
                    f"item {own_id}, annotation {number}",
                    json.dumps(entry.get("spans"), ensure_ascii=False),
                )
                annotator = str(entry.get("annotator") or "")
                yield SetAside(self.file.name, place, fault.reason, str(fault), content, own_id, annotator)
        yield AnnotatedItem(Item(own_id, question, context, **source), tuple(reversed(sound.values())))

    def _annotation(self, entry: fields.Record, context: str) -> Annotation:
        name = fields.as_name("annotator", entry.get("annotator"))
        annotator = self.first_spellings.setdefault(person_key(name), name.strip())
        spans = self._spans(fields.as_list("spans", entry.get("spans") or []), context)
        if len(entry) == 2 and "spans" in entry:
            return Annotation(annotator, spans)
        flag, kind = as_flag(entry.get("flag")), str(entry.get("kind") or "person").strip().lower()
        if entry.get("flag") and not flag:
            raise BadRecord("unknown_flag", f'{entry["flag"]!r:.40} is no flag; write "bad_context", or leave it out')
        if kind not in ("person", "model"):
            raise fields.wrong_type("kind", entry["kind"], '"person" or "model"')
        if "spans" not in entry and entry.keys() - _OPTIONAL:
            raise BadRecord("missing_field", "'spans' is missing; add it, as [] for \"no answer\"")
        if flag == NO_ANSWER and spans:
            raise BadRecord("no_answer_with_spans", 'it says "no answer" and has spans; keep one or the other')
        return Annotation(
            annotator,
            spans,
            BAD_CONTEXT if flag == BAD_CONTEXT else None,
            fields.as_seconds(entry.get("seconds")),
            fields.as_moment(entry.get("made_at")),
            entry.get("prefilled") in (True, "true"),
            kind,
        )

    def _spans(self, given: list[Any], context: str) -> tuple[Span, ...]:
        if all(type(pair) is list and len(pair) == 2 and type(pair[0]) is type(pair[1]) is int for pair in given):
            return tuple([Span.cut(context, *pair) for pair in given])
        claims = list(map(Claim.of, given))
        quotes = [claim.text for claim in claims if claim.start is None and claim.text is not None]
        with_offsets = [claim for claim in claims if claim.start is not None or claim.text is None]
        placed = place_quotes(context, quotes)
        if placed.dropped and not placed.spans and not with_offsets:
            raise BadRecord(
                "not_in_context", f"no quote is in the context, not even {quotes[0]!r:.40}; copy them from it"
            )
        self.dropped_quotes += placed.dropped
        return tuple(sorted({*placed.spans, *place_marks(context, with_offsets, "code-points")}))


def write_marks(items: Iterable[AnnotatedItem], path: Path) -> int:
    """Write the file whole or not at all, and count its items."""
    count = 0
    with writing(path) as file:
        for annotated in items:
            item = annotated.item
            record = {name: getattr(item, name) for name in ITEM_FIELDS}
            record["annotations"] = list(map(_as_marks, annotated.annotations))
            file.write(to_json(_without_nulls(record)) + "\n")
            count += 1
    return count


def _as_marks(annotation: Annotation) -> dict[str, Any]:
    spans = [[span.start, span.end] for span in annotation.spans]
    optional = {"flag": annotation.flag, "seconds": annotation.seconds, "made_at": annotation.made_at}
    optional |= {"prefilled": annotation.prefilled or None, "kind": "model" if annotation.kind == "model" else None}
    return {"annotator": annotation.annotator, "spans": spans, **_without_nulls(optional)}


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}
