"""Checking a release against its own manifest and card."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import jinja2

from ....core.errors import BadFile, BadRecord
from ....core.fields import as_record
from ....core.files import InputFile
from ....core.offsets import Repair
from ....core.output import plural
from ....core.progress import Progress
from ....core.records import Example, SetAside
from ...formats import own, read_version
from ...manifest import LATER_FIELDS, MANIFEST_FILE, SPLITS, checksum, read_manifest
from ..card.facts import CardFacts
from ..statistics import Statistics
from .card import Recount, check_card
from .formats import check_formats
from .leaks import Leaks
from .promises import Promises
from .report import Check, Report, check_of

_PARTS = ("question", "context")
_OF_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, jinja2.UndefinedError)


def verify_release(folder: Path, progress: Progress) -> Report:
    report = Report(get_args(Check))
    manifest = read_manifest(folder)
    try:
        present = _check_files(folder, manifest, report)
        recount = Recount()
        facts = CardFacts(manifest, _check_splits(folder, manifest, recount, report, progress))
        check_formats(folder, present, manifest["format"] < 3, report, progress)
        _check_counts(facts, report)
        _check_funnel(manifest, report)
        check_card(folder, facts, recount, report)
    except _OF_WRONG_SHAPE as error:
        message = f"a value is missing or of the wrong type ({error!r:.80}), so checking stopped; restore the file"
        report.add("manifest", "damaged_manifest", MANIFEST_FILE, message)
    return report


def _check_files(folder: Path, manifest: dict[str, Any], report: Report) -> dict[str, Any]:
    """Gives the manifest's entries for the files that are there."""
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
    folder: Path, manifest: dict[str, Any], recount: Recount, report: Report, progress: Progress
) -> dict[str, Statistics]:
    grouped = [part for part in _PARTS if part in manifest["settings"]["release"]["group_by"]]
    for part in set(_PARTS).difference(grouped):
        report.notes.append(f"The release lets splits share a {part}. To list those that do, verify its split files.")
    grouped += ["document"] if manifest["settings"]["release"].get("by_document") else []
    leaks, promises = Leaks(grouped, ids_span_splits=True), Promises(manifest, report)
    splits = {split: Statistics() for split in SPLITS if split in manifest["splits"]}
    for split, statistics in splits.items():
        examples = _examples(InputFile(folder / f"{split}.json"), manifest, report)
        for example in progress.track(f"Checking {split}", examples, manifest["splits"][split]["examples"]):
            leaks.add(split, example)
            promises.add(split, example)
            recount.add(split, example)
            statistics.add(example)
        report.examples[split] = statistics.examples
    promises.finish()
    # A publisher's own leaks are kept on purpose, but only those that the card owns up to.
    declared = {fault["id"] for fault in (manifest.get("published") or {}).get("faults", ())}
    declared &= promises.in_published_split
    found = list(leaks.faults())
    report.faults += (fault for id, fault in found if id not in declared or fault.kind == "same_id")
    if kept := {id for id, _ in found} & declared:
        report.warnings.append(
            f"The publisher's splits leak or repeat in {plural(len(kept), 'example')}, as the card says. To list them, "
            "verify the split files. To withhold them, release with --mend-splits."
        )
    return splits


def _examples(file: InputFile, manifest: dict[str, Any], report: Report) -> Iterator[Example]:
    name, version = file.path.name, manifest["version"]
    absent = LATER_FIELDS if manifest["format"] == 1 else ()
    try:
        if (stated := read_version(file)) != version:
            report.add("schema", "wrong_version", name, f"its version is {stated!r}, not {version!r}; copy it again")
        for entry in file.json_entries():
            if isinstance(entry, SetAside):
                report.add("schema", entry.reason, f"{name}, {entry.record}", entry.message)
            elif example := _checked(f"{name}, {entry[0]}", entry[1], absent, report):
                yield example
    except BadFile as error:
        report.add("schema", "unreadable_file", "", str(error))


def _checked(place: str, record: Any, absent: tuple[str, ...], report: Report) -> Example | None:
    """Reading forgives much, but a release's record must be just what its example would be written as."""
    repairs: list[Repair] = []
    try:
        example = own.decode(as_record(record), repairs)
    except BadRecord as error:
        report.add(check_of(error.reason), error.reason, place, str(error))
        return None
    for kind, message, *_ in repairs:
        report.add(check_of(kind), kind, place, message)
    sound = {key: value for key, value in own.encode(example).items() if key not in absent}
    if not example.labelled:
        report.add("schema", "missing_field", place, "'spans' is missing; restore it")
    elif not repairs and not _same(record, sound):
        keys = [key for key in sound | record if not _same(record.get(key, ...), sound.get(key, ...))]
        if "spans" in keys and sorted(map(repr, record["spans"])) == sorted(map(repr, sound["spans"])):
            report.add("offsets", "unsorted_spans", place, "its spans are out of order; sort them")
        else:
            report.add("schema", "wrong_field", place, f"missing, unknown or of the wrong type: {', '.join(keys):.80}")
    return example


def _same(found: Any, sound: Any) -> bool:
    """Equal, where 3.0 and true do not pass for the offsets 3 and 1."""
    spans = found.get("spans") if isinstance(found, dict) else found
    if found != sound or not isinstance(spans, list):
        return found == sound
    return all(type(span["start"]) is type(span["end"]) is int for span in spans if isinstance(span, dict))


def _check_counts(facts: CardFacts, report: Report) -> None:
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


def _check_funnel(manifest: dict[str, Any], report: Report) -> None:
    """Each row adds up, and takes in what the row before it kept."""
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
