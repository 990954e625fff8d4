"""`build-dataset status`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import open_pipeline, plural, say, show, show_json
from ..funnel import show_funnel
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.records import SetAside
    from ...pipeline.status import Status

_UNITS = ("pages", "threads", "answers", "items", "annotations")


def command(
    folder: WorkspaceOption = HERE,
    list_set_aside: Annotated[
        bool,
        typer.Option("--set-aside", help="List the records that could not be taken in; --json adds their content."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the funnel: what entered each step, what was kept, and why the rest was not."""
    with open_pipeline(folder, bars=False) as pipeline:
        if list_set_aside:
            _show_set_aside(pipeline.set_aside(), as_json)
        elif as_json:
            show_json(pipeline.status().as_json())
        else:
            show_status(pipeline.status())


def show_status(status: "Status") -> None:
    held = ", ".join(plural(count, unit.removesuffix("s")) for unit in _UNITS if (count := getattr(status, unit)))
    show(f"Recipe {status.recipe}: {held or 'empty'}.")
    if status.funnel:
        show()
        show_funnel(status.funnel)
        show()
    if status.set_aside:
        counts = ", ".join(f"{reason} {count:,}" for reason, count in status.set_aside.items())
        show(f"Set aside: {counts}. `build-dataset status --set-aside` lists them.")
    if status.releases:
        show(f"Releases: {', '.join(status.releases)}.")
    for line in status.next:
        say(line)


def _show_set_aside(records: "Iterable[SetAside]", as_json: bool) -> None:
    record = None
    for record in records:
        if as_json:
            show_json(asdict(record), indent=None)
        else:
            about = [f"{name} {value}" for name, value in (("item", record.item), ("by", record.annotator)) if value]
            show(f"{record} [{', '.join([record.reason, *about])}]")
    if record is None:
        say("Nothing was set aside.")
