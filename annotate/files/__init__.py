"""Annotations as files: our marks, and other tools' exports."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.errors import BadFile, SpanmillError
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.recipe.importing import ImportOptions
from ...core.records import AnnotatedItem, Example, SetAside
from ...core.store.annotations import PackedMarks
from .exports import ExportReader
from .marks import is_marks, read_marks, write_marks
from .tools import LAYOUTS, TOOL_NAMES, find_tool

__all__ = ["FIELDS", "LAYOUTS", "kind_of", "options_for", "read_annotations", "read_for_import", "write_marks"]

FIELDS = ("question", "context", "id")
_FOR_EVERY_TOOL = ("gold", "ask", "label", "annotator", "final", "offsets", "crlf", "meta")


def kind_of(file: InputFile, layout: str | None = None) -> str | None:
    """In words, such as `doccano's export`; None if the file holds no annotations. The user may name its `layout`."""
    if tool := find_tool(file, layout):
        return tool.name
    return "marks" if layout == "marks" or any(map(is_marks, file.sample(200))) else None


def options_for(file: InputFile, layout: str | None = None) -> tuple[str, ...]:
    """The options that mean something for this file."""
    return (*_FOR_EVERY_TOOL, *tool.options) if (tool := find_tool(file, layout)) else ("gold", "ask", "meta")


def read_annotations(
    file: InputFile, mapping: Mapping[str, str] | None = None, progress: Progress = SILENT, **options: Any
) -> Iterator[AnnotatedItem | SetAside]:
    """Each item with its sound annotations, every span checked against the context, and the rest set aside.

    An item may have no annotations, and may come more than once. `mapping` gives the file's own names for
    `question`, `context` and `id`. The `options` are those of `Pipeline.import_files`.
    """
    given = ImportOptions.of(mapping, **options).model_copy(update={"final": False})
    if unknown := given.mapping.keys() - FIELDS:
        raise SpanmillError(f"Annotations have no field '{min(unknown)}'. Map one of: {', '.join(FIELDS)}.")
    records = read_for_import(file, given, progress)
    return (record for record in records if isinstance(record, AnnotatedItem | SetAside))


def read_for_import(
    file: InputFile, options: ImportOptions, progress: Progress = SILENT, *, packs: bool = False
) -> Iterator[AnnotatedItem | PackedMarks | Example | SetAside]:
    """As `read_annotations`, but labels that are final come as examples. With `gold`, so does ground truth.

    With `packs`, plain marks come as the store wants them, which is much quicker.
    """
    if tool := find_tool(file, options.as_):
        options = options.over(tool.defaults)
        return ExportReader(file, options, progress).read(tool.tasks(file, options, progress))
    if not kind_of(file, options.as_):
        raise BadFile(f"{file.name}: no annotations are in it. Give marks, or an export of {TOOL_NAMES}.")
    if options.gold:
        raise BadFile(f"{file.name} holds annotators' marks, and gold needs final spans. Import it without --gold.")
    return read_marks(file, options, progress, packs)
