"""What the readers of other tools' exports have in common."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from json import dumps
from typing import Any

from ....core.errors import BadRecord
from ....core.fields import JsonObject, as_record
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.recipe.importing import ImportOptions
from ....core.records import SetAside

_COPY = re.compile(r"(?<=\S)(?: ?\(\d{1,2}\)|(?: -)? (?:[Cc]opy|副本)(?: \d| ?\(\d\))?|的副本)$")

Tasks = Iterable[tuple[str, Any] | SetAside]
"""Tasks in the layout of Label Studio's full export, each with its place in the file."""


@dataclass(frozen=True)
class Tool:
    name: str
    layout: str
    """Its name for `--as`."""
    tasks: Callable[[InputFile, ImportOptions, Progress], Tasks]
    fits_record: Callable[[JsonObject], bool] = lambda record: False
    """Whether one of a JSON file's first records shows it to be this tool's."""
    fits_file: Callable[[InputFile], object] = lambda file: False
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The options that hold unless the user says otherwise."""
    options: tuple[str, ...] = ()
    """Those that mean something for this tool only."""


def region(start: Any, end: Any, label: Any, text: Any = None) -> JsonObject:
    return {"value": {"start": start, "end": end, "text": text, "labels": [] if label is None else [str(label)]}}


def rebuilt(
    file: InputFile, entries: Tasks, rebuild: Callable[[JsonObject], JsonObject]
) -> Iterator[tuple[str, Any] | SetAside]:
    """Each record as a task. Where `rebuild` raises `BadRecord`, that record is set aside."""
    for entry in entries:
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, record = entry
        try:
            yield place, rebuild(as_record(record))
        except BadRecord as fault:
            yield SetAside(file.name, place, fault.reason, str(fault), dumps(record, ensure_ascii=False))


def file_annotator(file: InputFile, unit: str | None) -> str:
    """Whose work a file is, for tools that export a file for each person. A second download is the same person's.

    If the `unit` is `file`, files of one name in several folders or archives are as many people.
    """
    holder = file.archive.stem if file.archive and file.archive.path == file.path.parent else folder_name(file)
    if unit == "folder":
        return _COPY.sub("", holder)
    return f"{holder}/{file.stem}" if unit == "file" and has_namesakes(file) else _COPY.sub("", file.stem)


def folder_name(file: InputFile) -> str:
    return file.path.resolve().parent.name


def has_namesakes(file: InputFile) -> bool:
    """Whether a neighbouring folder holds a file of this name, or a neighbouring archive may."""
    if archive := file.archive:
        return any(other.suffix == archive.suffix for other in archive.siblings())
    here = file.path.resolve()
    return any(
        other.resolve() != here and other.is_file()
        for other in (folder / here.name for folder in here.parent.parent.glob("*/"))
    )
