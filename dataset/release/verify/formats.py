"""Checking that a release's further formats, and its votes, say what its own split files say."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ....core.errors import BadFile, BadRecord
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.records import Example, SetAside, Span
from ...formats import FORMATS
from ...formats.own import encode
from ...formats.reading import ReadExample, read_records
from ...manifest import ORIGINAL_FOLDER, OWN_FORMAT, VOTES_FOLDER
from .report import Report

_OF_WRONG_SHAPE = (BadRecord, LookupError, TypeError, AttributeError, ValueError)
_FOREIGN = ("clean", "multispanqa", "squad")
_Difference = tuple[str, str]
"""A place in the file, and what is wrong there."""


def check_formats(folder: Path, files: dict[str, Any], is_old: bool, report: Report, progress: Progress) -> None:
    for name, listed in files.items():
        format, own = listed["format"], InputFile(folder / f"{listed['split']}.json")
        if format == OWN_FORMAT or listed["split"] is None:  # A file of no one split has only its checksum.
            continue
        examples = (entry.example for entry in read_records(own) if isinstance(entry, ReadExample))
        examples, file = progress.track(f"Checking {name}", examples), InputFile(folder / name)
        is_original = name.startswith(f"{ORIGINAL_FOLDER}/")
        # The original layout has no types of ours. Before manifest format 3, other layouts held no origin.
        unheld = ("answer_type",) if is_original else ("origin",) if is_old and format in _FOREIGN else ()
        try:
            if format == VOTES_FOLDER:
                differences = _votes(file, examples)
            else:
                differences = _copies(file, format, examples, is_original, unheld)
            for place, message in differences:
                report.add("formats", "other_content", f"{name}, {place}", f"{message}; copy the release again")
        except BadFile as error:
            report.add("formats", "unreadable_file", "", str(error))


def _copies(
    file: InputFile, format: str, examples: Iterator[Example], is_original: bool, unheld: tuple[str, ...]
) -> Iterator[_Difference]:
    """Records come in the order of the split file, but the original layout has its own."""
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
        except _OF_WRONG_SHAPE:
            differing = ["layout"]
        if differing := [name for name in differing if name not in unheld]:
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
    """Wherever they were cut, they hold the whole context, and each says whether it holds part of the answer."""
    whole = "".join("".join(sentence["text"] for sentence in sentences).split()) == "".join(example.context.split())
    return whole and all(
        sentence["text"] == example.context[sentence["start"] : sentence["end"]]
        and sentence["label"] == any(s.start < sentence["end"] and sentence["start"] < s.end for s in example.spans)
        for sentence in sentences
    )


def _in_chat(record: dict[str, Any], example: Example) -> Iterator[str]:
    """The prompt's own words are free, since another version of spanmill may put them otherwise."""
    asked, answered = (message["content"] for message in record["messages"][-2:])
    same = {
        "id": record["id"] == example.id,
        "question": example.question in asked,
        "context": example.context in asked,
        "spans": json.loads(answered)["spans"] == [span.text for span in example.spans],
    }
    return (name for name, holds in same.items() if not holds)


def _votes(file: InputFile, examples: Iterator[Example]) -> Iterator[_Difference]:
    """Records come in the order of the split file, but an example that nobody annotated has none."""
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
        except _OF_WRONG_SHAPE:
            yield place, "a key is missing, or a span is not within the context"
