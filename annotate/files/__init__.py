"""Annotations as files: our marks, and other tools' exports."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from ...core.errors import BadFile
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import AnnotatedItem, Example, SetAside
from .exports import ExportReader
from .marks import is_marks, read_marks, write_marks
from .tools import TOOL_NAMES, find_tool

__all__ = ["kind_of", "read_annotations", "read_for_import", "recognises", "write_marks"]


def kind_of(file: InputFile) -> str | None:
    """In words, such as `doccano's export`; None if the file holds no annotations."""
    if tool := find_tool(file):
        return tool.name
    return "marks" if any(map(is_marks, file.sample(200))) else None


def recognises(file: InputFile) -> bool:
    return kind_of(file) is not None


def read_annotations(
    file: InputFile, mapping: Mapping[str, str] = MappingProxyType({}), progress: Progress = SILENT
) -> Iterator[AnnotatedItem | SetAside]:
    """Each item with its sound annotations, every span checked against the context, and the rest set aside.

    An item may have no annotations, and may come more than once. `mapping` gives the file's own names for
    `question`, `context` and `id`; docs/reference/other-tools.md lists what else it can say.
    """
    records = read_for_import(file, {**mapping, "final": "no"}, progress)
    return (record for record in records if not isinstance(record, Example))


def read_for_import(
    file: InputFile, mapping: Mapping[str, str], progress: Progress = SILENT, *, gold: bool = False
) -> Iterator[AnnotatedItem | Example | SetAside]:
    """As `read_annotations`, but labels that are final come as examples. With `gold`, so does ground truth."""
    if tool := find_tool(file):
        mapping = {**tool.mapping, **mapping}
        return ExportReader(file, mapping, progress, gold).read(tool.tasks(file, mapping, progress))
    if not recognises(file):
        raise BadFile(f"{file.name}: no annotations are in it. Give marks, or an export of {TOOL_NAMES}.")
    if gold:
        raise BadFile(f"{file.name} holds annotators' marks, and gold needs final spans. Import it without --gold.")
    return read_marks(file, mapping, progress)
