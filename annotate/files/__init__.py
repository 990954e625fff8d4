"""Annotations as files: marks, Label Studio's exports and doccano's."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from ...core.errors import BadFile
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import AnnotatedItem, SetAside
from .doccano import doccano_tasks, is_doccano
from .exports import ExportReader, full_tasks, is_task, is_task_list
from .flat import WHAT_IS_DROPPED, csv_layout, csv_rows, flat_tasks, is_row
from .marks import is_marks, read_marks, write_marks

__all__ = ["read_annotations", "recognises", "write_marks"]


def _is_user(record: dict[str, Any]) -> bool:
    return {"email", "active_organization"} <= record.keys()


_KINDS = {
    "tasks": lambda record: is_task(record) or is_task_list(record),
    "marks": is_marks,
    "rows": is_row,
    "doccano": is_doccano,
    "users": _is_user,
}


def _kind(file: InputFile) -> str | None:
    if file.suffix in (".xlsx", ".xls", ".parquet", ".warc", ".html", ".htm"):
        return None
    sample = file.sample(200)
    kind = next((kind for kind, fits in _KINDS.items() if any(map(fits, sample))), None)
    return kind or ("csv" if not sample and csv_layout(file) else None)


def recognises(file: InputFile) -> bool:
    return _kind(file) is not None


def read_annotations(
    file: InputFile, mapping: Mapping[str, str] = MappingProxyType({}), progress: Progress = SILENT
) -> Iterator[AnnotatedItem | SetAside]:
    """Each item with its sound annotations, every span checked against the context, and the rest set aside.

    An item may have no annotations, and may come more than once. `mapping` gives the file's own names for
    `question`, `context` and `id`; docs/annotation.md lists what else it can say.
    """
    kind = _kind(file)
    if kind == "marks":
        return read_marks(file, mapping)
    if kind == "users":
        raise BadFile(f"{file.name}: this lists Label Studio's users, and no annotations. Export a project as JSON.")
    if kind is None:
        raise BadFile(f"{file.name}: no annotations are in it. Give marks, or an export of Label Studio or doccano.")
    if kind in ("rows", "csv"):
        progress.warn(f"{file.name}: {WHAT_IS_DROPPED}")
        layout = csv_layout(file) if kind == "csv" else None
        tasks = flat_tasks(csv_rows(file, *layout) if layout else file.json_entries())
    else:
        tasks = full_tasks(file) if kind == "tasks" else doccano_tasks(file)
    return ExportReader(file, mapping).read(tasks, progress)
