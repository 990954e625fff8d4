"""doccano's sequence-labelling exports: a file for each member, named after them, which lists every document."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ....core.errors import BadFile
from ....core.fields import Entry, JsonObject, objects_in, read_each
from ....core.file_import import FileImport
from ....core.files import InputFile, input_files
from .tool import Tool, file_annotator, namesakes, region, same_person

_SPAN_FIELDS = ("label", "labels", "entities", "annotations")


def _given_spans(record: JsonObject) -> Any:
    return next((record[name] for name in _SPAN_FIELDS if name in record), None)


def _text(record: JsonObject) -> Any:
    return record.get("text", record.get("data"))


def _is_document(record: JsonObject) -> bool:
    spans = _given_spans(record)
    if not isinstance(spans, list) or not isinstance(_text(record), str):
        return False
    if not spans:
        return "Comments" in record or ("id" in record and "context" not in record and "annotations" not in record)
    return "Comments" in record or any(_region(span)["value"]["start"] is not None for span in spans)


def _region(span: Any) -> JsonObject:
    match span:
        case [start, end, label] | {"start_offset": start, "end_offset": end, "label": label} if type(start) is int:
            return region(start, end, label)
        case _:
            return region(None, None, "")


def _task(member: str, record: JsonObject) -> JsonObject:
    """Old versions name the user on each span."""
    spans = _given_spans(record)
    results: dict[Any, list[JsonObject]] = {}
    for span in spans if isinstance(spans, list) else [None]:
        user = span.get("user") if isinstance(span, dict) else None
        results.setdefault(user if isinstance(user, int | str) else member, []).append(_region(span))
    data = {name: value for name, value in record.items() if name not in (*_SPAN_FIELDS, "Comments", "meta", "data")}
    data = (record["meta"] if isinstance(record.get("meta"), dict) else {}) | data | {"text": _text(record)}
    return {"data": data, "annotations": [{"completed_by": who, "result": made} for who, made in results.items()]}


def _tasks(job: FileImport) -> Iterable[Entry]:
    """A document with no span is "no answer" only if its member went on past it and somebody else labelled it."""
    file, options = job.file, job.options
    if not options.annotator and _has_other_version(file):
        raise same_person(file, "files of this name in other places hold other work on its documents, and", "file")
    member = file_annotator(file, options.annotator)
    entries = list(read_each(file.name, file.json_entries(), partial(_task, member)))
    tasks = list(objects_in(entries))
    empty = [task for task in tasks if not task["annotations"]]
    last = max((number for number, task in enumerate(tasks) if task["annotations"]), default=0)
    passed = [task for task in tasks[:last] if not task["annotations"]]
    if options.empty:
        answered = empty if options.empty == "no_answer" else []
    else:
        labelled = _labelled_by_others(file) if passed else set()
        answered = [task for task in passed if str(task["data"]["text"]) in labelled]
        if unopened := len(empty) - len(answered):
            which = "no document has a span" if unopened == len(tasks) else f"documents with no span ({unopened:,})"
            job.warn(f'{which}; these are taken as not opened yet. If they mean "no answer", give --empty no_answer.')
    for task in answered:
        task["annotations"] = [{"completed_by": member, "result": []}]
    return entries


def _has_other_version(file: InputFile) -> bool:
    """In doccano's own archive a file is named after its member, which only the default names leave in doubt."""
    if file.archive and file.stem not in ("admin", "all"):
        return False
    own = _first_work(file)
    for other in input_files(namesakes(file) if own else ()):
        with suppress(BadFile):
            theirs = _first_work(other) if other.stem == file.stem else {}
            if any(own[text] != theirs[text] for text in own.keys() & theirs):
                return True
    return False


def _first_work(file: InputFile) -> dict[str, Any]:
    """The spans of each labelled text at the file's start."""
    return {str(_text(record)): _task("", record)["annotations"] for record in file.sample(200) if _given_spans(record)}


def _labelled_by_others(file: InputFile) -> set[str]:
    texts = set()
    for other in file.siblings():
        with suppress(BadFile):
            if other.suffix == file.suffix and any(map(_is_document, other.sample())):
                texts |= {str(_text(record)) for record in objects_in(other.json_entries()) if _given_spans(record)}
    return texts


TOOL = Tool(
    "doccano's export",
    "doccano",
    _tasks,
    _is_document,
    defaults={"mapping": {"context": "text"}, "crlf": "one"},
    options=("empty",),
    may_join_people=_has_other_version,
)
