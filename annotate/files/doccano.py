"""doccano's sequence-labelling exports, rebuilt as tasks."""

from typing import Any

from ...core.files import InputFile
from ...core.records import SetAside
from .exports import Tasks, file_annotator

_SPAN_FIELDS = ("label", "labels", "entities", "annotations")


def _given_spans(record: dict[str, Any]) -> Any:
    return next((record[name] for name in _SPAN_FIELDS if name in record), None)


def is_doccano(record: dict[str, Any]) -> bool:
    spans = _given_spans(record)
    if not isinstance(spans, list) or not isinstance(record.get("text", record.get("data")), str):
        return False
    return "Comments" in record or any(_region(span)["start"] is not None for span in spans)


def _region(span: Any) -> dict[str, Any]:
    match span:
        case [start, end, label] | {"start_offset": start, "end_offset": end, "label": label} if type(start) is int:
            return {"start": start, "end": end, "labels": [str(label)]}
        case _:
            return {"start": None, "end": None}


def doccano_tasks(file: InputFile) -> Tasks:
    """doccano writes a file for each user, named after them; old versions name the user on each span."""
    for entry in file.json_entries():
        if isinstance(entry, SetAside) or not isinstance(entry[1], dict):
            yield entry
            continue
        place, record = entry
        spans = _given_spans(record)
        results: dict[Any, list[dict[str, Any]]] = {}
        for span in spans if isinstance(spans, list) else [None]:
            user = span.get("user") if isinstance(span, dict) else None
            author = user if isinstance(user, int | str) else file_annotator(file)
            results.setdefault(author, []).append({"value": _region(span)})
        data = {name: value for name, value in record.items() if name not in (*_SPAN_FIELDS, "Comments", "meta")}
        if isinstance(record.get("meta"), dict):
            data = record["meta"] | data
        if "text" not in data:
            data["text"] = data.pop("data", None)
        by_author = (results or {file_annotator(file): []}).items()
        yield place, {"data": data, "annotations": [{"completed_by": who, "result": made} for who, made in by_author]}
