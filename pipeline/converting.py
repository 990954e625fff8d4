"""Converting a dataset from one format to another, and counting what became of each record. It needs no workspace."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from ..core.errors import BadFile, SpanmillError
from ..core.files import InputFile
from ..core.progress import SILENT, Progress
from ..core.recipe.importing import ImportOptions
from ..core.recipe.release import LEAST_SPANS
from ..core.records import Example, SetAside
from ..core.split_names import split_named
from ..dataset.formats import beir
from ..dataset.formats.folders import find_splits, is_release
from ..dataset.formats.reading import read_records, read_version, reported
from ..dataset.formats.writing import find_format, write_examples

_FORMAT_OF_SUFFIX = {".json": "spanmill", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


@dataclass
class Conversion:
    target: str
    written: int = 0
    unlabelled: int = 0
    """How many of the written examples have no labels."""
    outside_variant: int = 0
    set_aside: list[SetAside] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    lost: dict[str, int] = field(default_factory=dict)
    """Fields that are not in the target, each with the number of examples that had it."""


def target_format(source: Path, target: Path, to: str | None) -> str:
    to_folder = source.is_dir() or target.is_dir()
    if format := to or ("spanmill" if to_folder else _FORMAT_OF_SUFFIX.get(InputFile(target).suffix)):
        return format.lower()
    raise SpanmillError(f"{target}: its suffix names no format. End it in .json, .jsonl or .parquet, or give --to.")


def convert(
    source: Path | str,
    target: Path | str,
    to: str | None = None,
    *,
    variant: str = "expand",
    first_answer: bool = False,
    answers: str | None = None,
    encoding: str | None = None,
    progress: Progress = SILENT,
) -> list[Conversion]:
    """Write a dataset file, or each split of a folder, in the format `to`; by default the target's suffix names it.

    Each result counts what was written, repaired, set aside, and lost because the format cannot hold it.
    `answers` says whether SQuAD's lists hold `parts` or `alternatives`; `first_answer` stands for the latter.
    """
    source, target = Path(source), Path(target)
    answers = ImportOptions.of(answers="alternatives" if first_answer else answers).answers
    format, to_folder = target_format(source, target, to), source.is_dir() or target.is_dir()
    if (least_spans := LEAST_SPANS.get(variant.lower())) is None:
        raise SpanmillError(f"No variant is called {variant!r}. Choose one of: {', '.join(LEAST_SPANS)}.")
    read = partial(_examples, least_spans, answers, progress)
    if format == "beir":
        return [_to_beir(find_splits([source], encoding).values(), target, read)]
    suffix, conversions = find_format(format).suffix, []
    for split, files in find_splits([source], encoding).items():
        path = target / (split.strip("./").replace("/", "-") + suffix) if to_folder else target
        if path.exists() and any(file.path.exists() and path.samefile(file.path) for file in files):
            raise SpanmillError(f"{path} is the file being read. Give another name for the result.")
        if path.exists() and is_release(path.parent):
            raise SpanmillError(f"{path} is part of a release, which is never overwritten. Write to another folder.")
        conversions.append(conversion := Conversion(str(path)))
        conversion.lost = write_examples(read(files, conversion), path, format, read_version(files[0]))
    return conversions


def _to_beir(splits: Iterable[list[InputFile]], folder: Path, read: Callable[..., Iterator[Example]]) -> Conversion:
    """Write all splits into one folder. An example goes into `test` if neither it nor its file names a split."""
    conversion, examples = Conversion(str(folder)), dict[str, list[Example]]()
    for files in splits:
        for example in read(files, conversion):
            examples.setdefault(split_named(files[0].name) or example.split or "test", []).append(example)
    beir.write(examples, folder)
    conversion.lost = {"spans": sum(bool(example.spans) for split in examples.values() for example in split)}
    return conversion


def _examples(
    least_spans: int, answers: str | None, progress: Progress, files: list[InputFile], conversion: Conversion
) -> Iterator[Example]:
    """Yield the examples to write. If there are records and none is usable, raise, so that no file is written."""
    for entry in chain.from_iterable(reported(file, read_records(file, answers), progress) for file in files):
        if isinstance(entry, SetAside):
            conversion.set_aside.append(entry)
            continue
        conversion.repairs += (f"{entry.place}: {repair.message}" for repair in entry.repairs)
        if entry.example.labelled and len(entry.example.spans) < least_spans:
            conversion.outside_variant += 1
        else:
            conversion.written += 1
            conversion.unlabelled += not entry.example.labelled
            yield entry.example
    if conversion.set_aside and not conversion.written:
        raise BadFile(f"No record could be read. The first: {conversion.set_aside[0]}.")
