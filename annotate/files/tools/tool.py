"""What the readers of other tools' exports have in common."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....core.errors import Uncertain
from ....core.fields import Entry, JsonObject
from ....core.file_import import FileImport
from ....core.files import InputFile

_COPY = re.compile(r"(?<=\S)(?: ?\(\d{1,2}\)|(?: -)? (?:[Cc]opy|副本)(?: \d| ?\(\d\))?|的副本)$")


@dataclass(frozen=True)
class Tool:
    name: str
    layout: str
    """Its name for `--as`."""
    tasks: Callable[[FileImport], Iterable[Entry]]
    """The file's tasks in the layout of Label Studio's full export."""
    fits_record: Callable[[JsonObject], bool] = lambda record: False
    """Whether one of a JSON file's first records shows it to be this tool's."""
    fits_file: Callable[[InputFile], object] = lambda file: False
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The options that hold unless the user says otherwise."""
    options: tuple[str, ...] = ()
    """Those that mean something for this tool only."""
    may_join_people: Callable[[InputFile], bool] = lambda file: False
    """Whether `tasks` may raise `same_person`."""


def same_person(file: InputFile, cause: str, unit: str) -> Uncertain:
    """The error where equal names may be one person or several: one for each `unit`."""
    readings = {"they are one person": {"annotator": "name"}, f"each {unit} is another person": {"annotator": unit}}
    advice = f"Give --annotator name if they are one, or --annotator {unit} if each is another"
    return Uncertain(file.name, f"{cause} may be one person or several", advice, readings)


def region(start: Any, end: Any, label: Any, text: Any = None) -> JsonObject:
    return {"value": {"start": start, "end": end, "text": text, "labels": [] if label is None else [str(label)]}}


def file_annotator(file: InputFile, unit: str | None) -> str:
    """Whose work a file is, for tools that export a file for each person. A second download is the same person's.

    If the `unit` is `file`, files of one name in several folders or archives are as many people.
    """
    holder = file.path.resolve().parent.name
    if file.archive and file.archive.path == file.path.parent:
        holder = file.archive.stem
    if unit == "folder":
        return _COPY.sub("", holder)
    return f"{holder}/{file.stem}" if unit == "file" and namesakes(file) else _COPY.sub("", file.stem)


def namesakes(file: InputFile) -> list[Path]:
    """The files of this name in neighbouring folders, or the neighbouring archives, which may hold one."""
    if archive := file.archive:
        return [other.path for other in archive.siblings() if other.suffix == archive.suffix]
    here = file.path.resolve()
    others = (folder / here.name for folder in here.parent.parent.glob("*/"))
    return [other for other in others if other.resolve() != here and other.is_file()]
