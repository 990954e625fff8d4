"""One dataset file into another, with an account of every record."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import BadFile, SpanmillError
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside
from .folders import is_release
from .reading import ReadExample, read_records, read_version, reported
from .writing import write_examples

LEAST_SPANS = {"multi": 2, "answerable": 1, "expand": 0}


@dataclass
class Conversion:
    target: str
    written: int = 0
    unlabelled: int = 0
    """Of those written."""
    outside_variant: int = 0
    set_aside: list[SetAside] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    lost: dict[str, int] = field(default_factory=dict)
    """Fields that are not in the target, each with the number of examples that had it."""


def convert(
    sources: Sequence[InputFile],
    target: Path,
    format: str,
    *,
    variant: str = "expand",
    answers: str | None = None,
    progress: Progress = SILENT,
) -> Conversion:
    """Write the sources' examples as one file. Nothing is written if there are records but none is usable."""
    if variant not in LEAST_SPANS:
        raise SpanmillError(f"No variant is called {variant!r}. Choose one of: {', '.join(LEAST_SPANS)}.")
    if target.exists() and any(source.path.exists() and target.samefile(source.path) for source in sources):
        raise SpanmillError(f"{target} is the file being read. Give another name for the result.")
    if target.exists() and is_release(target.parent):
        raise SpanmillError(f"{target} is part of a release, which is never overwritten. Write to another folder.")
    conversion = Conversion(str(target))

    def examples() -> Iterator[Example]:
        for source in sources:
            entries = reported(source, read_records(source, answers), progress)
            for reading in _accounted(entries, conversion, LEAST_SPANS[variant]):
                yield reading.example
        if conversion.set_aside and not conversion.written:
            raise BadFile(f"No record could be read. The first: {conversion.set_aside[0]}.")

    conversion.lost = write_examples(examples(), target, format, read_version(sources[0]))
    return conversion


def _accounted(
    entries: Iterable[ReadExample | SetAside], conversion: Conversion, least_spans: int
) -> Iterator[ReadExample]:
    for entry in entries:
        if isinstance(entry, SetAside):
            conversion.set_aside.append(entry)
            continue
        conversion.repairs += (f"{entry.place}: {repair.message}" for repair in entry.repairs)
        if entry.example.labelled and len(entry.example.spans) < least_spans:
            conversion.outside_variant += 1
            continue
        conversion.written += 1
        conversion.unlabelled += not entry.example.labelled
        yield entry
