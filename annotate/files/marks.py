"""Marks: the tool-neutral form of annotations, as JSON Lines with one item to a line."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...core.errors import BadRecord
from ...core.files import InputFile
from ...core.output import to_json, writing
from ...core.records import AnnotatedItem, Annotation, Item, SetAside, Span, check_spans, item_id
from .fields import as_moment, as_offset, as_seconds, name_field, objects_field, text_field
from .submissions import BAD_CONTEXT, NO_ANSWER, as_flag

_PROVENANCE = ("url", "site", "subject")


def is_marks(record: dict[str, Any]) -> bool:
    entries = record.get("annotations")
    if not isinstance(entries, list):
        return False
    return "context" in record or any(isinstance(entry, dict) and "annotator" in entry for entry in entries)


def read_marks(file: InputFile, mapping: Mapping[str, str]) -> Iterator[AnnotatedItem | SetAside]:
    id_name, question_name, context_name = (mapping.get(name, name) for name in ("id", "question", "context"))

    first_spellings: dict[str, str] = {}

    @cache
    def spelling(name: str) -> str:
        """Names that differ only in case, width or spaces around them are one person's."""
        return first_spellings.setdefault(normalize("NFKC", name).strip().casefold(), name.strip())

    def build(record: dict[str, Any]) -> Iterator[AnnotatedItem | SetAside]:
        question, context = mapping.get("ask") or text_field(record, question_name), text_field(record, context_name)
        own_id = item_id(question, context) if record.get(id_name) in (None, "") else name_field(record, id_name)
        provenance = (value if isinstance(value, str) else None for value in map(record.get, _PROVENANCE))
        if "annotations" not in record:
            raise BadRecord("missing_field", "'annotations' is missing; add it, as [] if there are none")
        sound: dict[str, Annotation] = {}
        entries = objects_field(record, "annotations")
        for number in range(len(entries), 0, -1):  # Backwards, so that a person's last one counts.
            try:
                annotation = _annotation(entries[number - 1], context, spelling)
                if sound.setdefault(annotation.annotator, annotation) is not annotation:
                    raise BadRecord("duplicate", "its annotator comes again on this item; the later one counts")
            except BadRecord as fault:
                content = json.dumps(entries[number - 1].get("spans"), ensure_ascii=False)
                yield SetAside(file.name, f"item {own_id}, annotation {number}", fault.reason, str(fault), content)
        yield AnnotatedItem(Item(own_id, question, context, *provenance), tuple(reversed(sound.values())))

    return file.records(build)


def _annotation(entry: dict[str, Any], context: str, spelling: Callable[[str], str]) -> Annotation:
    annotator, pairs = spelling(name_field(entry, "annotator")), entry.get("spans") or []
    if type(pairs) is not list:
        raise BadRecord("wrong_type", "'spans' is not a list; write it as [[start, end], ...]")
    spans = tuple([_span(pair, context) for pair in pairs])
    if len(entry) == 2 and "spans" in entry:
        return Annotation(annotator, spans)
    flag = as_flag(entry.get("flag"))
    if entry.get("flag") and not flag:
        raise BadRecord("unknown_flag", f'{entry["flag"]!r:.40} is no flag; write "bad_context", or leave it out')
    if "spans" not in entry and entry.keys() - {"annotator", "flag", "seconds", "made_at", "prefilled"}:
        raise BadRecord("missing_field", "'spans' is missing; add it, as [] for \"no answer\"")
    if flag == NO_ANSWER and spans:
        raise BadRecord("no_answer_with_spans", 'it says "no answer" and has spans; keep one or the other')
    seconds, made_at = as_seconds(entry.get("seconds")), as_moment(entry.get("made_at"))
    return Annotation(
        annotator,
        spans,
        BAD_CONTEXT if flag == BAD_CONTEXT else None,
        seconds,
        made_at,
        entry.get("prefilled") in (True, "true"),
    )


def _span(given: Any, context: str) -> Span:
    if type(given) is list and len(given) == 2:
        start, end = given
        return Span.cut(context, *(given if type(start) is type(end) is int else map(as_offset, given)))
    if type(given) is not dict or not {"start", "end"} <= given.keys():
        raise BadRecord("wrong_type", f"{given!r:.40} is not a span; write it as [start, end]")
    span = Span.cut(context, as_offset(given["start"]), as_offset(given["end"]))
    check_spans(context, [Span(span.start, span.end, str(given.get("text", span.text)))])
    return span


def write_marks(items: Iterable[AnnotatedItem], path: Path) -> int:
    """Write the file whole or not at all, and count its items."""
    count = 0
    with writing(path) as file:
        for annotated in items:
            item = annotated.item
            record = {name: getattr(item, name) for name in ("id", "question", "context", *_PROVENANCE)}
            record["annotations"] = list(map(_as_marks, annotated.annotations))
            file.write(to_json(_without_nulls(record)) + "\n")
            count += 1
    return count


def _as_marks(annotation: Annotation) -> dict[str, Any]:
    spans = [[span.start, span.end] for span in annotation.spans]
    optional = {"flag": annotation.flag, "seconds": annotation.seconds, "made_at": annotation.made_at}
    optional["prefilled"] = annotation.prefilled or None
    return {"annotator": annotation.annotator, "spans": spans, **_without_nulls(optional)}


def _without_nulls(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}
