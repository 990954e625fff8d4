"""Checking a release, or anybody's splits."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ....core.errors import BadFile, SpanmillError
from ....core.files import InputFile
from ....core.output import plural
from ....core.progress import SILENT, Progress
from ....core.records import Example, SetAside
from ...formats.folders import find_splits, is_release
from ...formats.reading import read_records
from ...manifest import MANIFEST_FILE
from ..card.blocks import find_blocks
from ..card.files import read_readme
from .leaks import Leaks
from .release import verify_release
from .report import Check, Fault, Report

__all__ = ["Fault", "Report", "verify"]

_OF_OFFSETS = ("wrong_offset", "empty_span", "wrong_tags", "repeated_span", "overlapping_spans")


def verify(paths: Sequence[Path], progress: Progress = SILENT, *, encoding: str | None = None) -> Report:
    """Check one release's folder in full, or check these files and folders as the splits of one dataset."""
    if len(paths) == 1 and is_release(paths[0]):
        return verify_release(paths[0], progress)
    if sum(map(is_release, paths)) > 1:
        raise SpanmillError("Verify one release at a time. `build-dataset diff` compares two.")
    report = _verify_splits(find_splits(paths, encoding), progress)
    if len(paths) == 1 and _has_our_card(paths[0]):
        report.checks += ("manifest",)
        report.add("manifest", "missing_file", MANIFEST_FILE, "the card is a release's, but this is gone; restore it")
    return report


def _has_our_card(folder: Path) -> bool:
    try:
        return bool(find_blocks(read_readme(folder)[1]))
    except BadFile:
        return False


def _verify_splits(splits: Mapping[str, Sequence[InputFile]], progress: Progress) -> Report:
    compared = ("question", "context", "document") if len(splits) > 1 else ()
    report = Report(("schema", "offsets", "duplicates", "leakage") if compared else ("schema", "offsets", "duplicates"))
    if not compared:
        report.notes.append("Leakage takes two splits or more. Give them all in one command.")
    leaks = Leaks(compared, ids_span_splits=False)
    for split, files in splits.items():
        examples = unlabelled = 0
        for example in progress.track(f"Checking {split}", _examples(files, report)):
            leaks.add(split, example)
            examples += 1
            unlabelled += not example.labelled
        report.examples[split] = examples
        if unlabelled:
            report.notes.append(f"{split}: {unlabelled:,} of {examples:,} examples have no labels to check.")
    report.faults += (fault for _, fault in leaks.faults())
    return report


def _check_of(reason: str) -> Check:
    return "offsets" if reason in _OF_OFFSETS else "schema"


def _examples(files: Sequence[InputFile], report: Report) -> Iterator[Example]:
    for file in files:
        empty, guessed = True, list[str]()
        try:
            for entry in read_records(file):
                empty = False
                if isinstance(entry, SetAside):
                    report.add(_check_of(entry.reason), entry.reason, f"{file.name}, {entry.record}", entry.message)
                    continue
                for kind, message, *_ in entry.repairs:
                    place = f"{file.name}, {entry.place} (id {entry.example.id})"
                    if kind == "no_offset":
                        guessed.append(place)
                    else:
                        report.add(_check_of(kind), kind, place, message)
                yield entry.example
        except BadFile as error:
            report.add("schema", "unreadable_file", "", str(error))
        else:
            if empty:
                report.add("schema", "empty_file", file.name, "it holds no examples; remove it, or fill it")
        if guessed:
            report.warnings.append(
                f"In {plural(len(guessed), 'example')}, a span has no offsets and its text stands more than once in "
                f"the context, so its place is a guess. The first is {guessed[0]}."
            )
