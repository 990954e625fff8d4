"""Label Studio's JSON-MIN and CSV, which have a row for each annotation, rebuilt as tasks."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from ...core.errors import BadFile
from ...core.files import MAX_LINE_CHARACTERS, InputFile
from ...core.records import SetAside
from .exports import Tasks
from .submissions import as_flag

WHAT_IS_DROPPED = (
    "JSON-MIN and CSV drop skips, ground-truth marks and who edited an annotation, so cross-edited work "
    "cannot be told from the rest. Prefer the full JSON export."
)
_BOOKKEEPING = {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
_HEADER_WITHIN_LINES = 20
_SPAN_LIST = re.compile(r'\s*\[\s*\{.*?"start"', re.DOTALL)


def is_row(record: dict[str, Any]) -> bool:
    return {"annotation_id", "annotator"} <= record.keys()


def csv_layout(file: InputFile) -> tuple[int, str] | None:
    """The count of lines above the header, and the separator, if this is an exported table."""
    if b"annotation_id" not in file.head[:100_000].replace(b"\0", b"").lower():
        return None
    for above, line in enumerate(file.head_text[:100_000].splitlines()[:_HEADER_WITHIN_LINES]):
        for separator in ",;\t|":
            if is_row(dict.fromkeys(cell.strip().strip('"').strip().lower() for cell in line.split(separator))):
                return above, separator
    return None


def csv_rows(file: InputFile, above: int, separator: str) -> Iterator[tuple[str, Any] | SetAside]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    with file.open_text() as stream:
        for _ in range(above):
            stream.readline()
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=False, strict=True)
        try:
            header = [name.strip().lower() for name in next(reader)]
            while not header[-1]:
                header.pop()
            for number, cells in enumerate(reader, above + 2):
                if not "".join(cells).strip():
                    continue
                if len(cells) < len(header) or any(cells[len(header) :]):
                    message = f"it has {len(cells)} cells, and the header {len(header)}; export the project again"
                    yield SetAside(file.name, f"row {number}", "wrong_cells", message)
                else:
                    yield f"row {number}", dict(zip(header, cells, strict=False))
        except csv.Error as error:
            raise BadFile(
                f"{file.name}, line {above + reader.line_num}: not valid CSV ({error}). Export the project again."
            ) from error


def flat_tasks(rows: Tasks) -> Tasks:
    tasks: dict[str, tuple[str, dict[str, Any]]] = {}
    for entry in rows:
        if isinstance(entry, SetAside) or not isinstance(entry[1], dict):
            yield entry
            continue
        place, row = entry
        results = {name: _results(value) for name, value in row.items() if name not in _BOOKKEEPING}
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


def _results(cell: Any) -> list[dict[str, Any]]:
    """The spans or the flag that a cell holds; nothing if it is one of the task's own fields."""
    if as_flag(cell):
        return [{"value": {"choices": [cell]}}]
    if isinstance(cell, str) and _SPAN_LIST.match(cell):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):  # Cut off by a spreadsheet: refuse it as a span, don't read "no answer".
            return [{"value": {"start": cell[:20], "end": None}}]
    spans = cell if isinstance(cell, list) else []
    return [{"value": span} for span in spans if isinstance(span, dict) and "start" in span]
