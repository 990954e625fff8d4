"""Auditing anybody's splits."""

from collections.abc import Iterator, Mapping, Sequence

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.progress import Progress
from ....core.records import Example, SetAside
from ....core.wording import plural
from ...formats.reading import read_records
from .leaks import Leaks
from .report import Check, Report

_OF_OFFSETS = ("wrong_offset", "empty_span", "wrong_tags", "repeated_span", "overlapping_spans")


def check_of(reason: str) -> Check:
    return "offsets" if reason in _OF_OFFSETS else "schema"


def audit(splits: Mapping[str, Sequence[InputFile]], progress: Progress) -> Report:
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


def _examples(files: Sequence[InputFile], report: Report) -> Iterator[Example]:
    for file in files:
        empty, guessed = True, list[str]()
        try:
            for entry in read_records(file):
                empty = False
                if isinstance(entry, SetAside):
                    report.add(check_of(entry.reason), entry.reason, f"{file.name}, {entry.record}", entry.message)
                    continue
                for kind, message, *_ in entry.repairs:
                    place = f"{file.name}, {entry.place} (id {entry.example.id})"
                    if kind == "no_offset":
                        guessed.append(place)
                    else:
                        report.add(check_of(kind), kind, place, message)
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
