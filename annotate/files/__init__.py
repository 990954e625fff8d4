"""The importer of annotation files: our own marks, and other tools' exports."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.errors import BadFile, SpanmillError
from ...core.file_import import FileImport
from ...core.files.input_file import SAMPLE_SIZE, InputFile
from ...core.progress import SILENT, Progress
from ...core.recipe.importing import ImportOptions
from ...core.records import AnnotatedItem, Example, SetAside
from ...core.store.annotations import PackedMarks
from .exports import ExportReader, Tool, labels_in
from .marks import MarksReader, is_marks, write_marks
from .per_person import BRAT, DOCCANO, PRODIGY, file_annotator
from .platforms import LABEL_STUDIO, MTURK, SAGEMAKER

__all__ = ["FIELDS", "LAYOUTS", "read", "read_annotations", "recognises", "write_marks"]

FIELDS = ("question", "context", "id")
_FOR_EVERY_TOOL = ("gold", "ask", "label", "annotator", "final", "offsets", "crlf", "meta")
_TOOLS = (BRAT, *LABEL_STUDIO, PRODIGY, *SAGEMAKER, DOCCANO, MTURK)  # brat is asked first, as its files may be empty.
_TOOL_NAMES = "Label Studio, doccano, Prodigy, brat, MTurk or SageMaker"
LAYOUTS = ("marks", *dict.fromkeys(tool.layout for tool in _TOOLS))


def _find_tool(file: InputFile, layout: str | None = None) -> Tool | None:
    """The tool that exported this file. If the user names a `layout`, only that layout's tools are considered."""
    tools = [tool for tool in _TOOLS if layout not in LAYOUTS or tool.layout == layout]
    for tool in tools:
        if tool.fits_file(file) or any(map(tool.fits_record, file.sample(SAMPLE_SIZE))):
            return tool
    return tools[0] if layout in LAYOUTS and tools else None


def kind_of(file: InputFile, layout: str | None = None) -> str | None:
    """The kind of file in words, such as `doccano's export`. None if the file holds no annotations."""
    if tool := _find_tool(file, layout):
        return tool.name
    return "marks" if layout == "marks" or any(map(is_marks, file.sample(SAMPLE_SIZE))) else None


def recognises(job: FileImport) -> bool:
    return kind_of(job.file) is not None


def options_for(job: FileImport) -> Iterable[str]:
    """The import options that apply to this file."""
    try:
        tool = _find_tool(job.file, job.options.as_)
    except BadFile:  # The error is raised again when the file is read.
        return job.options.given()
    return (*_FOR_EVERY_TOOL, *tool.options) if tool else ("gold", "ask", "meta")


def may_be_uncertain(job: FileImport) -> bool:
    """Whether reading the file may have to ask the user which names are one person."""
    with suppress(BadFile):
        tool = _find_tool(job.file, job.options.as_)
        return bool(tool and not job.options.annotator and tool.may_join_people(job.file))
    return False


def check_label(label: str, jobs: Iterable[FileImport]) -> None:
    """Stop if no span has this label. With a mistyped `--label`, every annotation would be "no answer"."""
    labels: set[str] = set()
    for job in jobs:
        with suppress(BadFile):
            tool = _find_tool(job.file, job.options.as_)
            labels |= labels_in(tool.tasks(replace(job, progress=SILENT)) if tool else ())
        if label in labels:
            return
    if labels:
        raise SpanmillError(f"No span has the label {label!r}. Give --label one of: {', '.join(sorted(labels)):.200}.")


def read(job: FileImport, packs: bool = True) -> Iterator[AnnotatedItem | PackedMarks | Example | SetAside]:
    """Yield the file's records; final labels become examples. With `packs`, plain marks come as `PackedMarks`."""
    file, options = job.file, job.options
    job.layout.kind = kind_of(file, options.as_) or ""
    if tool := _find_tool(file, options.as_):
        job = replace(job, options=options.over(tool.defaults))
        owner = file_annotator(file, options.annotator) if options.annotator in ("file", "folder") else None
        return ExportReader(job, owner).read(list(tool.tasks(job)))
    if not job.layout.kind:
        raise BadFile(f"{file.name}: no annotations are in it. Give marks, or an export of {_TOOL_NAMES}.")
    if options.gold:
        raise BadFile(f"{file.name} holds annotators' marks, and gold needs final spans. Import it without --gold.")
    return MarksReader(job, packs and not job.preview).read()


def read_annotations(
    file: InputFile, mapping: Mapping[str, str] | None = None, progress: Progress = SILENT, **options: Any
) -> Iterator[AnnotatedItem | SetAside]:
    """Yield each item with its valid annotations, checked against the context, and set the others aside.

    An item may have no annotations, and may come more than once. `mapping` gives the file's own names for `question`,
    `context` and `id`. The `options` are those of `Pipeline.import_files`.
    """
    given = ImportOptions.of(mapping, **options | {"final": False})
    if unknown := given.mapping.keys() - FIELDS:
        raise SpanmillError(f"Annotations have no field '{min(unknown)}'. Map one of: {', '.join(FIELDS)}.")
    job = FileImport(file, options=given, progress=progress)
    if given.label and "empty" not in options_for(job):  # A file of brat or doccano is only a part of the project.
        check_label(given.label, [job])
    records = read(job, packs=False)
    return (record for record in records if isinstance(record, AnnotatedItem | SetAside))
