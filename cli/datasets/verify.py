"""`build-dataset verify`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import plural, progress_bars, say, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...dataset.release.verify import Report

_SHOWN_OF_A_KIND = 3


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="A release's folder or version; or anybody's splits, in any format."),
    ],
    workspace: WorkspaceOption = HERE,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a release's files and card, or check anybody's splits for wrong offsets, duplicates and leaks."""
    from ...pipeline.release import verify

    with progress_bars() as progress:
        report = verify(paths, workspace=workspace, encoding=encoding, progress=progress)
    kinds = {check: Counter(fault.kind for fault in report.faults if fault.check == check) for check in report.checks}
    if as_json:
        faults = [fault._asdict() for fault in report.faults]
        found = {"ok": report.ok, "examples": report.examples, "checks": kinds, "faults": faults}
        show_json(found | {"warnings": report.warnings, "notes": report.notes})
    else:
        _show(report, kinds)
    if report.faults:
        say(f"Found {plural(len(report.faults), 'fault')}." + ("" if as_json else " --json lists every one."))
        raise typer.Exit(1)


def _show(report: "Report", kinds: dict[str, Counter[str]]) -> None:
    show("Examples: " + ", ".join(f"{split} {count:,}" for split, count in report.examples.items()) + "\n")
    results = {check: ", ".join(f"{kind} {count:,}" for kind, count in found.items()) for check, found in kinds.items()}
    show_table(("Check", "Faults"), ((check, result or "none") for check, result in results.items()))
    shown: Counter[str] = Counter()
    for fault in sorted(report.faults, key=lambda fault: report.checks.index(fault.check)):
        shown[fault.kind] += 1
        if shown[fault.kind] <= _SHOWN_OF_A_KIND:
            show("\n" * (shown.total() == 1) + ": ".join(filter(None, (fault.place, fault.message))))
    for note in report.notes:
        say(note)
    for warning in report.warnings:
        say(f"Warning: {warning}")
