"""Checking a release against its own manifest and card, or anybody's splits by themselves."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import jinja2

from ....core.errors import BadFile, SpanmillError
from ....core.files import InputFile
from ....core.output import plural
from ....core.progress import SILENT, Progress
from ....core.records import Example, SetAside
from ...formats.folders import find_splits, is_release
from ...formats.reading import read_records
from ...manifest import MANIFEST_FILE, SPLITS, checksum, read_manifest
from ..card import read_readme
from ..card.blocks import find_blocks
from ..card.facts import CardFacts
from ..statistics import Statistics
from .card import Recount, check_card
from .files import check_formats, checked_examples
from .leaks import Leaks
from .report import CheckName, VerifyReport
from .settings import SettingsCheck, check_further_files

_OFFSET_FAULTS = ("wrong_offset", "empty_span", "wrong_tags", "repeated_span", "overlapping_spans")
_PARTS = ("question", "context")
_SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, jinja2.UndefinedError)


def verify(paths: Sequence[Path], progress: Progress = SILENT, *, encoding: str | None = None) -> VerifyReport:
    """Check one release's folder in full, or check these files and folders as the splits of one dataset."""
    if len(paths) == 1 and is_release(paths[0]):
        return _verify_release(paths[0], progress)
    if sum(map(is_release, paths)) > 1:
        raise SpanmillError("Verify one release at a time. `build-dataset diff` compares two.")
    splits = find_splits(paths, encoding)
    compared = ("question", "context", "document") if len(splits) > 1 else ()
    report = VerifyReport(("schema", "offsets", "duplicates"))
    if compared:
        report.checks += ("leakage",)
    else:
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
    if len(paths) == 1 and _has_our_card(paths[0]):
        report.checks += ("manifest",)
        report.add("manifest", "missing_file", MANIFEST_FILE, "the card is a release's, but this is gone; restore it")
    return report


def _has_our_card(folder: Path) -> bool:
    try:
        return bool(find_blocks(read_readme(folder)[1]))
    except BadFile:
        return False


def _check_of(reason: str) -> CheckName:
    return "offsets" if reason in _OFFSET_FAULTS else "schema"


def _examples(files: Sequence[InputFile], report: VerifyReport) -> Iterator[Example]:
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


def _verify_release(folder: Path, progress: Progress) -> VerifyReport:
    report = VerifyReport(get_args(CheckName))
    manifest = read_manifest(folder)
    try:
        present = _check_files(folder, manifest, report)
        recount = Recount()
        facts = CardFacts(manifest, _check_splits(folder, manifest, recount, report, progress))
        check_formats(folder, present, manifest["format"] < 3, report, progress)
        if manifest["settings"]["privacy"]["mask"]:
            check_further_files(folder, present, report)
        _check_counts(facts, report)
        _check_funnel(manifest, report)
        check_card(folder, facts, recount, report)
    except _SHAPE_ERRORS as error:
        message = f"a value is missing or of the wrong type ({error!r:.80}), so checking stopped; restore the file"
        report.add("manifest", "damaged_manifest", MANIFEST_FILE, message)
    return report


def _check_files(folder: Path, manifest: dict[str, Any], report: VerifyReport) -> dict[str, Any]:
    """Check each file's size and checksum. Returns the manifest's entries for the files that exist."""
    present = dict(manifest["files"])
    for name, listed in manifest["files"].items():
        path = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
            report.add("checksums", "missing_file", name, "it is not in the release's folder; copy the release again")
            del present[name]
        elif (path.stat().st_size, checksum(path)) != (listed["bytes"], listed["sha256"]):
            report.add("checksums", "changed_file", name, "its size or SHA-256 is not the manifest's; copy it again")
    for split in SPLITS:
        name = f"{split}.json"
        if ((folder / name).exists() or split in manifest["splits"]) and name not in manifest["files"]:
            report.add("checksums", "unlisted_file", name, "the manifest has no checksum for it; restore the release")
    return present


def _check_splits(
    folder: Path, manifest: dict[str, Any], recount: Recount, report: VerifyReport, progress: Progress
) -> dict[str, Statistics]:
    grouped = [part for part in _PARTS if part in manifest["settings"]["release"]["group_by"]]
    for part in set(_PARTS).difference(grouped):
        report.notes.append(f"The release lets splits share a {part}. To list those that do, verify its split files.")
    grouped += ["document"] if manifest["settings"]["release"].get("by_document") else []
    leaks, settings = Leaks(grouped, ids_span_splits=True), SettingsCheck(manifest, report)
    splits = {split: Statistics() for split in SPLITS if split in manifest["splits"]}
    for split, statistics in splits.items():
        examples = checked_examples(InputFile(folder / f"{split}.json"), manifest, report)
        for example in progress.track(f"Checking {split}", examples, manifest["splits"][split]["examples"]):
            leaks.add(split, example)
            settings.add(split, example)
            recount.add(split, example)
            statistics.add(example)
        report.examples[split] = statistics.examples
    settings.finish()
    # A publisher's own leaks are kept on purpose, but only those that the manifest lists.
    declared = {fault["id"] for fault in (manifest.get("published") or {}).get("faults", ())}
    declared &= settings.in_published_split
    found = list(leaks.faults())
    report.faults += (fault for id, fault in found if id not in declared or fault.kind == "same_id")
    if kept := {id for id, _ in found} & declared:
        report.warnings.append(
            f"The publisher's splits leak or repeat in {plural(len(kept), 'example')}, all declared. To list them, "
            "verify the split files. To withhold them, release with --mend-splits."
        )
    return splits


def _check_counts(facts: CardFacts, report: VerifyReport) -> None:
    manifest, whole = facts.manifest, facts.whole
    claims = {
        "examples": (manifest["examples"], whole.examples),
        "origins": (manifest["origins"], dict(whole.origins)),
        "the sum of sources": (sum(source["examples"] for source in manifest["sources"]), whole.examples),
    }
    for split, counts in manifest["splits"].items():
        spans = facts.splits[split].span_counts
        found = {"examples": spans.total(), "single_span": spans[1], "multi_span": spans.at_least(2)}
        for key, number in (found | {"unanswerable": spans[0]}).items():
            claims[f"splits.{split}.{key}"] = (counts[key], number)
    for name, (claimed, found) in claims.items():
        if claimed != found:
            report.add("manifest", "wrong_count", MANIFEST_FILE, f"{name} is {claimed}, but the files have {found}")


def _check_funnel(manifest: dict[str, Any], report: VerifyReport) -> None:
    """Check that each row of the funnel adds up, and takes in what the row before it kept."""
    steps = manifest["funnel"]
    for step in steps:
        if step["in"] != (out := step["kept"] + sum(step["dropped"].values()) + sum(step["waiting"].values())):
            message = f"the funnel's step {step['step']!r} takes in {step['in']} and accounts for {out}"
            report.add("manifest", "wrong_count", MANIFEST_FILE, message)
    if (kept := steps[-1]["kept"] if steps else 0) != manifest["examples"]:
        message = f"the funnel ends with {kept}, but the release has {manifest['examples']} examples"
        report.add("manifest", "broken_funnel", MANIFEST_FILE, message)
    for before, after in pairwise(steps):
        # A page may hold any number of threads, and a thread any number of answers. Only rows of one unit compare.
        if before["unit"] == after["unit"] and before["kept"] != after["in"]:
            message = f"{before['step']!r} keeps {before['kept']}, but {after['step']!r} takes in {after['in']}"
            # In the first format, labels that needed no gate went past its row, so a gap there proves nothing.
            if manifest["format"] == 1:
                report.notes.append(f"In the funnel, {message}. Imported labels and page structure skip the gate.")
            else:
                report.add("manifest", "broken_funnel", MANIFEST_FILE, f"in the funnel, {message}")
