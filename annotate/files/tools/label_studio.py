"""Label Studio's exports. JSON-MIN and CSV have a row for each annotation, and are rebuilt as tasks."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ....core.errors import BadFile
from ....core.fields import Entry, JsonObject
from ....core.file_import import FileImport
from ....core.files import InputFile
from ....core.files.delimited import find_header
from ....core.files.tables import named_rows
from ....core.records import SetAside
from ..submissions import as_flag
from .tool import Tool

_ROW_KEYS = {"annotation_id", "annotator"}
_BOOKKEEPING = {"id", *_ROW_KEYS, "created_at", "updated_at", "lead_time"}
_SPAN_LIST = re.compile(r'\s*\[\s*\{.*?"start"', re.DOTALL)


def _is_task_list(record: JsonObject) -> bool:
    """What the server answers at /api/tasks."""
    return isinstance(record.get("tasks"), list) and "total" in record


def _is_full_export(record: JsonObject) -> bool:
    is_task = isinstance(record.get("data"), dict) and bool(record.keys() & {"annotations", "completions"})
    return is_task or _is_task_list(record)


def _full_tasks(job: FileImport) -> Iterable[Entry]:
    for entry in job.file.json_entries():
        if not isinstance(entry, SetAside) and isinstance(entry[1], dict) and _is_task_list(entry[1]):
            yield from ((f"record {number}", task) for number, task in enumerate(entry[1]["tasks"], 1))
        else:
            yield entry


def _refuse_users(job: FileImport) -> Iterable[Entry]:
    raise BadFile(f"{job.file.name}: this lists Label Studio's users, and no annotations. Export a project as JSON.")


def _header(file: InputFile) -> object:
    return find_header(file, _ROW_KEYS.issubset)


def _flat_tasks(job: FileImport) -> Iterable[Entry]:
    file = job.file
    job.warn(
        "JSON-MIN and CSV drop skips, ground-truth marks and who edited an annotation, so "
        "cross-edited work cannot be told from the rest. Prefer the full JSON export."
    )
    rows = named_rows(file, _ROW_KEYS.issubset) if _header(file) else file.json_entries()
    tasks: dict[str, tuple[str, dict[str, Any]]] = {}
    for entry in rows:
        if isinstance(entry, SetAside) or not isinstance(entry[1], dict):
            yield entry
            continue
        place, row = entry
        results = {name: _results(name, value) for name, value in row.items() if name not in _BOOKKEEPING}
        data = {name: row[name] for name, found in results.items() if not found and row[name] != ""}
        key = repr([row.get("id"), *(value for value in data.values() if isinstance(value, str))])
        _, task = tasks.setdefault(key, (place, {"data": data, "annotations": []}))
        if row.get("annotation_id") not in (None, ""):
            task["annotations"].append(_submission(row, [result for found in results.values() for result in found]))
    yield from tasks.values()


def _submission(row: dict[str, Any], results: list[dict[str, Any]]) -> dict[str, Any]:
    author = row.get("annotator")
    if isinstance(author, str) and (number := re.fullmatch(r"\s*(\d{1,18})(\.0)?\s*", author)):
        author = int(number[1])
    times = {name: row.get(name) for name in ("created_at", "updated_at", "lead_time")}
    return {"id": row["annotation_id"], "completed_by": author, "result": results, **times}


def _results(column: str, cell: Any) -> list[dict[str, Any]]:
    """The spans or the flag that a cell holds; nothing if it is one of the task's own fields."""
    if as_flag(cell):
        return [{"value": {"choices": [cell]}}]
    if isinstance(cell, str) and _SPAN_LIST.match(cell):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):  # Cut off by a spreadsheet: refuse it as a span, don't read "no answer".
            return [{"value": {"start": cell[:20], "end": None}}]
    spans = cell if isinstance(cell, list) else []
    return [{"value": span, "to_name": column} for span in spans if isinstance(span, dict) and "start" in span]


def _is_user(record: JsonObject) -> bool:
    return record.keys() >= {"email", "active_organization"}


_OPTIONS = ("rejected", "keep_edited", "keep_ground_truth")
TOOLS = (
    Tool("Label Studio's export", "label-studio", _full_tasks, _is_full_export, options=_OPTIONS),
    Tool("Label Studio's flat export", "label-studio", _flat_tasks, _ROW_KEYS.issubset, _header),
    Tool("Label Studio's users", "label-studio", _refuse_users, _is_user),
)
