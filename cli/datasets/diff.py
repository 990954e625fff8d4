"""`build-dataset diff`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.output import to_json
from ..console import plural, progress_bars, say, say_set_aside, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...dataset.release.diff import Change, Difference


def command(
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
    from ...pipeline.release import diff

    with progress_bars() as progress:
        difference = diff(old, new, workspace=workspace, encoding=encoding, progress=progress)
    say_set_aside(difference.set_aside)
    changes, written = difference.by_kind, errata and difference.write_errata(errata)
    if as_json:
        show_json(
            {
                "old": difference.old,
                "new": difference.new,
                "unchanged": difference.unchanged,
                **{kind: list(map(_as_json, found)) for kind, found in changes.items()},
                "settings": {key: {"old": was, "new": now} for key, (was, now) in difference.settings.items()},
                "set_aside": len(difference.set_aside),
            }
        )
    else:
        _show(difference, {kind.replace("_", " ").capitalize(): found for kind, found in changes.items()}, limit)
    if errata:
        say(f"Wrote the errata to {errata}: {plural(written or 0, 'row')}.")


def _as_json(change: "Change") -> dict[str, Any]:
    described: dict[str, Any] = {"id": change.id, "split": change.split, "question": change.question}
    if change.kind == "relabelled":
        described["spans_added"] = [span.as_json() for span in change.spans_added]
        described["spans_removed"] = [span.as_json() for span in change.spans_removed]
    if change.kind == "text_changed":
        described["texts"] = {name: {"old": old, "new": new} for name, old, new in change.texts}
    if change.kind == "moved":
        described["old_split"] = change.old_split
    return described


def _show(difference: "Difference", changes: dict[str, list["Change"]], limit: int) -> None:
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
