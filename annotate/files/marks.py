"""Marks: our own file format for annotations, which is JSON Lines with one item on each line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core import fields
from ...core.errors import BadRecord
from ...core.fields import read_many, refused
from ...core.file_import import FileImport
from ...core.offsets import Claim, place_marks
from ...core.output import to_json, writing
from ...core.quotes import place_quotes
from ...core.records import AnnotatedItem, Annotation, Item, SetAside, Span, item_id, person_key
from ...core.split_names import stated_split
from ...core.store.annotations import Mark, PackedMarks
from ...core.store.items import ITEM_FIELDS, SOURCE_FIELDS
from .submissions import BAD_CONTEXT, NO_ANSWER, as_flag

_OPTIONAL_KEYS = {"annotator", "flag", "seconds", "made_at", "prefilled", "kind", "guidelines"}
_KEYS = frozenset({"id", "question", "context", "annotations"})
_PLAIN_KEYS = frozenset({"annotator", "spans", "seconds"})
_TYPES = {"document_start": int, "document_page": int, "meta": dict}


def is_marks(record: fields.JsonObject) -> bool:
    entries = record.get("annotations")
    if not isinstance(entries, list):
        return False
    return "context" in record or any(isinstance(entry, dict) and "annotator" in entry for entry in entries)


class MarksReader:
    def __init__(self, job: FileImport, packs: bool) -> None:
        self.job, self.file, self.options, self.packs = job, job.file, job.options, packs
        self.names = [job.mapping.get(name, name) for name in ("id", "question", "context")]
        self.first_spellings: dict[str, str] = {}
        self.plain_names: dict[str, str] = {}
        self.dropped_quotes: list[str] = []

    def read(self) -> Iterator[AnnotatedItem | PackedMarks | SetAside]:
        yield from read_many(self.file.name, self.file.entries(), self._item)
        if dropped := self.dropped_quotes:
            example = f"{dropped[0]!r:.60}"
            self.job.warn(f"dropped quotes that are not in their context ({len(dropped):,}), such as {example}.")

    def _item(self, place: str, record: fields.JsonObject) -> Iterator[AnnotatedItem | PackedMarks | SetAside]:
        id_name, question_name, context_name = self.names
        question = self.options.ask or fields.filled_text(question_name, record.get(question_name))
        context = fields.filled_text(context_name, record.get(context_name))
        own_id = fields.optional_text(id_name, record.get(id_name)) or item_id(question, context)
        if "annotations" not in record:
            raise BadRecord("missing_field", "'annotations' is missing; add it, as [] if there are none")
        item = Item(own_id, question, context, **({} if record.keys() <= _KEYS else self._source(record)))
        if self.packs and (marks := self._plain_marks(record["annotations"], len(context))) is not None:
            yield PackedMarks(item, marks)
            return
        sound: dict[str, Annotation] = {}
        entries = fields.as_objects("annotations", record["annotations"])
        for number, entry in reversed(list(enumerate(entries, 1))):  # Backwards, so that a person's last one counts.
            try:
                annotation = self._annotation(entry, context)
                if sound.setdefault(annotation.annotator, annotation) is not annotation:
                    raise BadRecord("duplicate", "its annotator comes again on this item; the later one counts")
            except BadRecord as fault:
                aside = refused(self.file.name, f"item {own_id}, annotation {number}", fault, entry.get("spans"))
                yield replace(aside, item=own_id, annotator=str(entry.get("annotator") or ""))
        yield AnnotatedItem(item, tuple(reversed(sound.values())))

    def _source(self, record: fields.JsonObject) -> dict[str, Any]:
        source = {name: record[name] for name in SOURCE_FIELDS if isinstance(record.get(name), _TYPES.get(name, str))}
        if split := stated_split(source.pop("split", None)):
            source["split"] = split
        taken = {*_KEYS, *self.names, *source}
        own = [pair for pair in record.items() if pair[0] not in taken and self.options.keeps(pair[0])]
        return source | {"meta": fields.as_meta([*own, *source.get("meta", {}).items()])}

    def _plain_marks(self, entries: Any, length: int) -> list[Mark] | None:
        """The fast path, for known annotators and valid, sorted `[start, end]` pairs. None for anything else."""
        marks = []
        try:
            for entry in entries:
                spans, previous = entry["spans"], -1
                for start, end in spans:
                    if not (type(start) is type(end) is int and previous < start < end <= length):
                        return None
                    previous = start
                packed = repr(spans).replace(" ", "")
                if type(spans) is not list or not entry.keys() <= _PLAIN_KEYS:
                    return None
                seconds = fields.as_seconds(entry["seconds"]) if "seconds" in entry else None
                marks.append(Mark(self.plain_names[entry["annotator"]], packed, None, seconds))
        except (TypeError, ValueError, KeyError):
            return None
        return marks if type(entries) is list and len({mark[0] for mark in marks}) == len(marks) else None

    def _annotation(self, entry: fields.JsonObject, context: str) -> Annotation:
        name = fields.filled_text("annotator", fields.optional_text("annotator", entry.get("annotator")))
        annotator = self.first_spellings.setdefault(person_key(name), name.strip())
        self.plain_names[name] = annotator
        flag, kind = as_flag(entry.get("flag")), str(entry.get("kind") or "person").strip().lower()
        spans = self._spans(fields.as_list("spans", entry.get("spans") or []), context)
        if len(entry) == 2 and "spans" in entry:
            return Annotation(annotator, spans)
        if entry.get("flag") and not flag:
            raise BadRecord("unknown_flag", f'{entry["flag"]!r:.40} is no flag; write "bad_context", or leave it out')
        if kind not in ("person", "model"):
            raise fields.wrong_type("kind", entry["kind"], '"person" or "model"')
        if "spans" not in entry and entry.keys() - _OPTIONAL_KEYS:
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
            fields.optional_text("guidelines", entry.get("guidelines")),
        )

    def _spans(self, given: list[Any], context: str) -> tuple[Span, ...]:
        if all(type(pair) is list and len(pair) == 2 and type(pair[0]) is type(pair[1]) is int for pair in given):
            return tuple([Span.cut(context, *pair) for pair in given])
        claims = list(map(Claim.of, given))
        quotes = [claim.text for claim in claims if claim.start is None and claim.text is not None]
        with_offsets = [claim for claim in claims if claim.start is not None or claim.text is None]
        placed = place_quotes(context, quotes)
        if placed.dropped and not (placed.spans or with_offsets):
            raise BadRecord("not_in_context", f"the quote {placed.dropped[0]!r:.40} is not in the context; correct it")
        self.dropped_quotes += placed.dropped
        return tuple(sorted({*placed.spans, *place_marks(context, with_offsets, "code-points")}))


def write_marks(items: Iterable[AnnotatedItem], path: Path) -> int:
    """Write the file atomically, and return the number of items."""
    count = 0
    with writing(path) as file:
        for annotated in items:
            record = {name: getattr(annotated.item, name) for name in ITEM_FIELDS}
            record["annotations"] = list(map(_as_marks, annotated.annotations))
            file.write(to_json(_without_nulls(record)) + "\n")
            count += 1
    return count


def _as_marks(annotation: Annotation) -> dict[str, Any]:
    spans = [
        {"start": span.start, "end": span.end, "label": span.label} if span.label else [span.start, span.end]
        for span in annotation.spans
    ]
    optional = {name: getattr(annotation, name) for name in ("flag", "seconds", "made_at", "guidelines")}
    optional |= {"prefilled": annotation.prefilled or None, "kind": "model" if annotation.kind == "model" else None}
    return {"annotator": annotation.annotator, "spans": spans, **_without_nulls(optional)}


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}
