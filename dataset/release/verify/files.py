"""Reading a release's split files strictly, and checking that its other formats and its votes say the same.

The usual reader is not used for the splits: it forgives much, and shares its idea of the layout with the writer.
"""

import json
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.records import Example, Origin, SetAside, Span
from ...formats import FORMATS, read_version
from ...formats.own import encode
from ...formats.reading import ReadExample, read_records
from ...manifest import LATER_FIELDS, ORIGINAL_FOLDER, OWN_FORMAT, VOTES_FOLDER
from .report import VerifyReport

_Filled = Annotated[str, Field(pattern=r"\S")]
_Share = Annotated[float, Field(ge=0, le=1.000001)]
_PER_SPAN_KEYS = ("confidences", "parts", "labels")
_SHAPE_ERRORS = (BadRecord, LookupError, TypeError, AttributeError, ValueError)
_FOREIGN = ("clean", "multispanqa", "squad")
_Mismatch = tuple[str, str]
"""A place in the file, and what is wrong there."""


class _StrictSpan(BaseModel, strict=True, extra="forbid"):
    start: int
    end: int
    text: str


class _StrictExample(BaseModel, strict=True, extra="forbid"):
    """An example in a split file. A key with a default is written only if the example has a value for it."""

    id: str
    question: _Filled
    context: _Filled
    spans: list[_StrictSpan]
    origin: Origin
    kappa: Annotated[float, Field(ge=-1.000001, le=1.000001)] | None
    trust: _Share | None
    confidences: list[_Share]
    parts: list[str]
    url: str | None
    site: str | None
    subject: str | None
    answer_type: str | None
    structure: str | None
    description: str | None
    author: str | None
    author_url: str | None
    licence: str | None
    labels: list[str] = Field(default_factory=list)
    document: str = ""
    document_start: int = 0
    document_page: int = 0
    headings: str = ""
    question_origin: str = ""
    split: Literal["train", "valid", "test"] = "train"
    meta: dict[str, Any] = Field(default_factory=dict)


def checked_examples(file: InputFile, manifest: dict[str, Any], report: VerifyReport) -> Iterator[Example]:
    name, version = file.path.name, manifest["version"]
    absent = dict.fromkeys(LATER_FIELDS) | {"parts": []} if manifest["format"] == 1 else {}
    try:
        if (stated := read_version(file)) != version:
            report.add("schema", "wrong_version", name, f"its version is {stated!r}, not {version!r}; copy it again")
        for entry in file.json_entries():
            if isinstance(entry, SetAside):
                report.add("schema", entry.reason, f"{name}, {entry.record}", entry.message)
            elif not isinstance(entry[1], dict):
                report.add("schema", "not_a_record", f"{name}, {entry[0]}", "not a JSON object; restore it")
            elif example := _checked(absent | entry[1], f"{name}, {entry[0]}", report):
                yield example
    except BadFile as error:
        report.add("schema", "unreadable_file", "", str(error))


def _checked(record: dict[str, Any], place: str, report: VerifyReport) -> Example | None:
    try:
        _StrictExample.model_validate(record)
    except ValidationError as error:
        keys = ", ".join(dict.fromkeys(".".join(map(str, fault["loc"])) for fault in error.errors()))
        kind = "missing_field" if None in map(record.get, ("question", "context", "spans")) else "wrong_field"
        report.add("schema", kind, place, f"missing, unknown or of the wrong type: {keys:.80}")
        return None
    context, written = record["context"], record.pop("spans")
    for key in _PER_SPAN_KEYS:
        if record.get(key) and len(record[key]) != len(written):
            report.add("schema", f"wrong_{key}", place, f"'{key}' does not have one value for each span")
            del record[key]
    spans = []
    for span, *carried in zip_longest(written, *(record.pop(key, ()) for key in _PER_SPAN_KEYS)):
        start, end, text = span["start"], span["end"], span["text"]
        if start == end:
            report.add("offsets", "empty_span", place, f"span {start}-{end} is empty; remove it")
        elif not 0 <= start < end <= len(context) or context[start:end] != text:
            message = f"span {start}-{end} says {text!r:.44}, but the context has {context[start:end]!r:.44} there"
            report.add("offsets", "wrong_offset", place, message)
        spans.append(Span(start, end, context[start:end], *carried))
    if any(first.end > second.start for first, second in pairwise(spans)):
        _report_order(spans, place, report)
        spans.sort()
    return Example(spans=tuple(spans), **record)


def _report_order(spans: list[Span], place: str, report: VerifyReport) -> None:
    if spans != sorted(spans):
        report.add("offsets", "unsorted_spans", place, "its spans are out of order; sort them")
    for first, second in pairwise(sorted(spans)):
        if first == second:
            report.add("offsets", "repeated_span", place, f"{first.text!r:.44} is given twice; remove one")
        elif first.end > second.start:
            report.add("offsets", "overlapping_spans", place, f"{first.text!r:.44} and {second.text!r:.44} overlap")


def check_formats(folder: Path, files: dict[str, Any], is_old: bool, report: VerifyReport, progress: Progress) -> None:
    for name, listed in files.items():
        format, own = listed["format"], InputFile(folder / f"{listed['split']}.json")
        if format == OWN_FORMAT or listed["split"] is None:  # A file of no one split has only its checksum.
            continue
        examples = (entry.example for entry in read_records(own) if isinstance(entry, ReadExample))
        examples, file = progress.track(f"Checking {name}", examples), InputFile(folder / name)
        is_original = name.startswith(f"{ORIGINAL_FOLDER}/")
        # The original layout has no types of ours. Before manifest format 3, other layouts held no origin.
        ignored = ("answer_type",) if is_original else ("origin",) if is_old and format in _FOREIGN else ()
        try:
            if format == VOTES_FOLDER:
                mismatches = _votes(file, examples)
            else:
                mismatches = _copies(file, format, examples, is_original, ignored)
            for place, message in mismatches:
                report.add("formats", "other_content", f"{name}, {place}", f"{message}; copy the release again")
        except BadFile as error:
            report.add("formats", "unreadable_file", "", str(error))


def _copies(
    file: InputFile, format: str, examples: Iterator[Example], is_original: bool, ignored: tuple[str, ...]
) -> Iterator[_Mismatch]:
    """Compare a file in another format with its split. Only the original layout may have another order."""
    entries: Iterator[Any] = file.json_entries() if format == "chat" else read_records(file)
    if is_original:
        by_id, entries = {example.id: example for example in examples}, iter(read := list(entries))
        in_order = [by_id.pop(e.example.id) for e in read if isinstance(e, ReadExample) and e.example.id in by_id]
        examples = iter([*in_order, *by_id.values()])
    for entry, example in zip_longest(entries, examples):
        if entry is None or example is None:
            yield "its end", f"it has {'fewer' if entry is None else 'more'} records than the split"
            return
        if isinstance(entry, SetAside):
            yield entry.record, entry.message
            continue
        try:
            differing = list(_in_chat(entry[1], example) if format == "chat" else _in_fields(entry, format, example))
        except _SHAPE_ERRORS:
            differing = ["layout"]
        if differing := [name for name in differing if name not in ignored]:
            yield entry[0], f"it differs from example {example.id} in its {', '.join(differing)}"


def _in_fields(entry: ReadExample, format: str, example: Example) -> Iterator[str]:
    found, written = entry.example, FORMATS[format]
    names = ("id", "question", "context", *written.provenance)
    theirs, ours = encode(found), encode(example)
    if ours.get("meta", {}).items() <= theirs.get("meta", {}).items():  # A layout may add keys of its own.
        theirs["meta"] = ours.get("meta")
    yield from (name for name in names if theirs.get(name) != ours.get(name))
    spans = tuple(filter(None, map(_trimmed, example.spans))) if written.trims_spans else example.spans
    if entry.repairs or not found.labelled or found.spans != spans:
        yield "spans"
    if format == "listreader" and not _sentences_fit(entry.record["sentences"], example):
        yield "sentences"


def _trimmed(span: Span) -> Span | None:
    start, text = span.end - len(span.text.lstrip()), span.text.strip()
    return Span(start, start + len(text), text) if text else None


def _sentences_fit(sentences: list[dict[str, Any]], example: Example) -> bool:
    """Whether the sentences cover the whole context, and each one's label says if it holds a part of the answer."""
    whole = "".join("".join(sentence["text"] for sentence in sentences).split()) == "".join(example.context.split())
    return whole and all(
        sentence["text"] == example.context[sentence["start"] : sentence["end"]]
        and sentence["label"] == any(s.start < sentence["end"] and sentence["start"] < s.end for s in example.spans)
        for sentence in sentences
    )


def _in_chat(record: dict[str, Any], example: Example) -> Iterator[str]:
    """The parts in which a chat record differs. The prompt's wording is not compared, as versions may change it."""
    asked, answered = (message["content"] for message in record["messages"][-2:])
    same = {
        "id": record["id"] == example.id,
        "question": example.question in asked,
        "context": example.context in asked,
        "spans": json.loads(answered)["spans"] == [span.text for span in example.spans],
    }
    return (name for name, holds in same.items() if not holds)


def _votes(file: InputFile, examples: Iterator[Example]) -> Iterator[_Mismatch]:
    """Compare a file of votes with its split. It has the same order, but no record for an example without votes."""
    for entry in file.json_entries():
        if isinstance(entry, SetAside):
            yield entry.record, entry.message
            continue
        place, record = entry
        try:
            if not (example := next((example for example in examples if example.id == record["id"]), None)):
                yield place, "its id is not in the split, or is out of order"
                return
            if (record["question"], record["context"]) != (example.question, example.context):
                yield place, f"its texts are not those of example {example.id}"
            for start, end in (span for vote in record["annotations"] for span in vote["spans"]):
                Span.cut(example.context, start, end)
        except _SHAPE_ERRORS:
            yield place, "a key is missing, or a span is not within the context"
