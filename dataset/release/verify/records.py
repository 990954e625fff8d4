"""Reading a release's split files strictly. The usual reader forgives much, and shares its layout with the writer."""

from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.records import Example, Origin, SetAside, Span
from ...formats import read_version
from ...manifest import LATER_FIELDS
from .report import Report

_Filled = Annotated[str, Field(pattern=r"\S")]
_Share = Annotated[float, Field(ge=0, le=1.000001)]
_OF_EACH_SPAN = ("confidences", "parts", "labels")


class _Span(BaseModel, strict=True, extra="forbid"):
    start: int
    end: int
    text: str


class _Record(BaseModel, strict=True, extra="forbid"):
    """A key with a default stands only in the examples that have a value for it."""

    id: str
    question: _Filled
    context: _Filled
    spans: list[_Span]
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


def checked_examples(file: InputFile, manifest: dict[str, Any], report: Report) -> Iterator[Example]:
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


def _checked(record: dict[str, Any], place: str, report: Report) -> Example | None:
    try:
        _Record.model_validate(record)
    except ValidationError as error:
        keys = ", ".join(dict.fromkeys(".".join(map(str, fault["loc"])) for fault in error.errors()))
        kind = "missing_field" if None in map(record.get, ("question", "context", "spans")) else "wrong_field"
        report.add("schema", kind, place, f"missing, unknown or of the wrong type: {keys:.80}")
        return None
    context, written = record["context"], record.pop("spans")
    for key in _OF_EACH_SPAN:
        if record.get(key) and len(record[key]) != len(written):
            report.add("schema", f"wrong_{key}", place, f"'{key}' does not have one value for each span")
            del record[key]
    spans = []
    for span, *carried in zip_longest(written, *(record.pop(key, ()) for key in _OF_EACH_SPAN)):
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


def _report_order(spans: list[Span], place: str, report: Report) -> None:
    if spans != sorted(spans):
        report.add("offsets", "unsorted_spans", place, "its spans are out of order; sort them")
    for first, second in pairwise(sorted(spans)):
        if first == second:
            report.add("offsets", "repeated_span", place, f"{first.text!r:.44} is given twice; remove one")
        elif first.end > second.start:
            report.add("offsets", "overlapping_spans", place, f"{first.text!r:.44} and {second.text!r:.44} overlap")
