"""One dataset file into another, with an account of every record."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import BadFile, SpanmillError
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import Example, SetAside
from . import beir
from .folders import is_release, split_named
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
    least_spans = _least_spans(variant)
    if target.exists() and any(source.path.exists() and target.samefile(source.path) for source in sources):
        raise SpanmillError(f"{target} is the file being read. Give another name for the result.")
    if target.exists() and is_release(target.parent):
        raise SpanmillError(f"{target} is part of a release, which is never overwritten. Write to another folder.")
    conversion = Conversion(str(target))
    examples = _examples(sources, conversion, least_spans, answers, progress)
    conversion.lost = write_examples(examples, target, format, read_version(sources[0]))
    return conversion


def to_beir(
    files: Mapping[str, Sequence[InputFile]], folder: Path, *, variant: str, answers: str | None, progress: Progress
) -> Conversion:
    """All splits as one folder. An example that states no split, in a file that names none, is for testing."""
    conversion, splits = Conversion(str(folder)), dict[str, list[Example]]()
    for sources in files.values():
        for example in _examples(sources, conversion, _least_spans(variant), answers, progress):
            splits.setdefault(split_named(sources[0].name) or example.split or "test", []).append(example)
    beir.write(splits, folder)
    conversion.lost = {"spans": sum(bool(example.spans) for examples in splits.values() for example in examples)}
    return conversion


def _least_spans(variant: str) -> int:
    if variant not in LEAST_SPANS:
        raise SpanmillError(f"No variant is called {variant!r}. Choose one of: {', '.join(LEAST_SPANS)}.")
    return LEAST_SPANS[variant]


def _examples(
    sources: Sequence[InputFile], conversion: Conversion, least_spans: int, answers: str | None, progress: Progress
) -> Iterator[Example]:
    for source in sources:
        entries = reported(source, read_records(source, answers), progress)
        yield from (read.example for read in _accounted(entries, conversion, least_spans))
    if conversion.set_aside and not conversion.written:
        raise BadFile(f"No record could be read. The first: {conversion.set_aside[0]}.")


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
