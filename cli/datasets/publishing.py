"""`build-dataset verify`, `diff`, `tables` and `publish`: what is done with a finished release."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.output import to_json
from ..console import plural, progress_bars, say, say_set_aside, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...dataset.release.diff import Change, DatasetDiff
    from ...dataset.release.verify import VerifyReport

ReleaseArgument = Annotated[Path, typer.Argument(metavar="RELEASE", help="A release's folder or version.")]
_SHOWN_OF_A_KIND = 3


def verify(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="A release's folder or version; or anybody's splits, in any format."),
    ],
    workspace: WorkspaceOption = HERE,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a release's files and card, or check anybody's splits for wrong offsets, duplicates and leaks."""
    from ...pipeline import release

    with progress_bars() as progress:
        report = release.verify(paths, workspace=workspace, encoding=encoding, progress=progress)
    kinds = {check: Counter(fault.kind for fault in report.faults if fault.check == check) for check in report.checks}
    if as_json:
        faults = [fault._asdict() for fault in report.faults]
        found = {"ok": report.ok, "examples": report.examples, "checks": kinds, "faults": faults}
        show_json(found | {"warnings": report.warnings, "notes": report.notes})
    else:
        _show_report(report, kinds)
    if report.faults:
        say(f"Found {plural(len(report.faults), 'fault')}." + ("" if as_json else " --json lists every one."))
        raise typer.Exit(1)


def _show_report(report: "VerifyReport", kinds: dict[str, Counter[str]]) -> None:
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


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A release's version or folder, or a dataset file.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="Likewise.")],
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Examples to list for each kind of change.")] = 10,
    errata: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each change but additions, with its reason: .csv, .md or .jsonl."),
    ] = None,
    workspace: WorkspaceOption = HERE,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what was added, removed and relabelled between two versions, as their files have it."""
    from ...pipeline import release

    with progress_bars() as progress:
        difference = release.diff(old, new, workspace=workspace, encoding=encoding, progress=progress)
    say_set_aside(difference.set_aside)
    changes, written = difference.by_kind, errata and difference.write_errata(errata)
    if as_json:
        show_json(
            {
                "old": difference.old,
                "new": difference.new,
                "unchanged": difference.unchanged,
                **{kind: list(map(_change_as_json, found)) for kind, found in changes.items()},
                "settings": {key: {"old": was, "new": now} for key, (was, now) in difference.settings.items()},
                "set_aside": len(difference.set_aside),
            }
        )
    else:
        _show_difference(
            difference, {kind.replace("_", " ").capitalize(): found for kind, found in changes.items()}, limit
        )
    if errata:
        say(f"Wrote the errata to {errata}: {plural(written or 0, 'row')}.")


def _change_as_json(change: "Change") -> dict[str, Any]:
    described: dict[str, Any] = {"id": change.id, "split": change.split, "question": change.question}
    if change.kind == "relabelled":
        described["spans_added"] = [span.as_json() for span in change.spans_added]
        described["spans_removed"] = [span.as_json() for span in change.spans_removed]
    if change.kind == "text_changed":
        described["texts"] = {name: {"old": old, "new": new} for name, old, new in change.texts}
    if change.kind == "moved":
        described["old_split"] = change.old_split
    return described


def _show_difference(difference: "DatasetDiff", changes: dict[str, list["Change"]], limit: int) -> None:
    columns = {"Old": difference.old, "New": difference.new}
    columns |= {title: Counter(change.split for change in found) for title, found in changes.items()}
    splits = difference.old | difference.new
    show_table(("Split", *columns), ((split, *(column[split] for column in columns.values())) for split in splits))
    show(f"\n{plural(difference.unchanged, 'example')} unchanged.")
    for key, (was, now) in difference.settings.items():
        show(f"The setting {key} went from {to_json(was):.60} to {to_json(now):.60}.")
    for title, found in changes.items():
        if found and limit:
            show(f"\n{title}" + (f" (the first {limit:,} of {len(found):,}):" if len(found) > limit else ":"))
        for change in found[:limit]:
            place = f"{change.old_split} to {change.split}" if change.old_split else change.split
            show(" ".join(f"{change.id} ({place}) {change.question:.80}".split()))
            for _, old, new in change.texts:
                show(f"  - {old!r:.200}\n  + {new!r:.200}")
            for sign, spans in (("-", change.spans_removed), ("+", change.spans_added)):
                for span in spans:
                    text = span.text if len(span.text) <= 80 else f"{span.text[:40]}…{span.text[-40:]}"
                    show(f"  {sign} {span.start}-{span.end} {text!r}")


def tables(
    release: ReleaseArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the .tex and .csv files.")] = Path("tables"),
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Write a paper's tables as LaTeX and CSV: sizes, spans, answer types, agreement, the audit and baselines."""
    from ...pipeline.release import open_release

    opened = open_release(release, workspace=workspace)
    tables = opened.paper_tables(out)
    if as_json:
        show_json({name: asdict(table) for name, table in tables.items()})
    for table in () if as_json else tables.values():
        show(table.caption)
        show_table(table.header, table.rows)
        show()
    say(f"Wrote {plural(len(tables), 'table')} to {out}, each as .tex and .csv. The LaTeX needs the package booktabs.")
    if "baselines" not in tables:
        say(f"For a table of baselines, run `build-dataset benchmark {opened.folder}` first.")


def publish(
    release: ReleaseArgument,
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The dataset on the Hub, made if need be.")],
    public: Annotated[bool, typer.Option("--public", help="Let everybody see it. It is private otherwise.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Verify and list the files, but send nothing.")] = False,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Verify a release, then upload it to the Hugging Face Hub as one tagged commit."""
    from ...pipeline.release import open_release

    with progress_bars() as progress:
        opened = open_release(release, workspace=workspace, progress=progress)
        done = opened.publish(repository, private=not public, dry_run=dry_run)
    if as_json:
        show_json(asdict(done))
    else:
        show_table(("file", "bytes"), [*done.files.items(), *((name, "removed") for name in done.removed)])
    for warning in done.warnings:
        say(f"Warning: {warning}")
    where = f"the {'private' if done.private else 'public'} dataset {done.repository}, under the tag {done.tag}"
    if dry_run:
        say(f"Would upload {plural(len(done.files), 'file')} to {where}. Leave out --dry-run to do it.")
    else:
        say(f"Uploaded {plural(len(done.files), 'file')} to {where}: {done.url}")
