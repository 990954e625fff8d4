"""`build-dataset correct`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, plural, say, say_set_aside, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline import Pipeline

_NEXT = "Next: `build-dataset release VERSION --dry-run`."


def command(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="CSV or JSON Lines, with id, reason, and any of spans, question, context and drop."
        ),
    ] = None,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="One example, in place of a file.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is published with the release.")] = "",
    spans: Annotated[
        list[str] | None,
        typer.Option("--span", metavar="TEXT", help="A span of the right answer, or its [start, end]. Repeatable."),
    ] = None,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="The right question.")] = None,
    context: Annotated[str | None, typer.Option(metavar="TEXT", help="The right context.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Leave the example out of every later release.")] = False,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take back this example's newest correction.")] = None,
    list_all: Annotated[bool, typer.Option("--list", help="Show the corrections. --json adds the originals.")] = False,
    workspace: WorkspaceOption = HERE,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct examples' spans, questions or contexts, or drop them. Each edit keeps its reason and the original."""
    if sum(map(bool, (file, id, undo, list_all))) != 1 or (not id and any((reason, spans, question, context, drop))):
        raise SpanmillError("Give one of these: a FILE, --id with --reason and the change, --undo ID, or --list.")
    with open_pipeline(workspace) as pipeline:
        if list_all:
            _list(pipeline, as_json)
            return
        if undo:
            result = {"undone": pipeline.undo_correction(undo)}
            say(f"Took back the correction of {undo}: {result['undone']}")
        elif file:
            done = pipeline.correct_from(file, encoding=encoding)
            result = {"applied": done.applied, "unchanged": done.unchanged, "set_aside": len(done.set_aside)}
            say_set_aside(done.set_aside, len(done.set_aside))
            rest = {"changed nothing": done.unchanged, "set aside": len(done.set_aside)}
            counts = "".join(f"; {count:,} {name}" for name, count in rest.items() if count)
            say(f"Applied {plural(done.applied, 'correction')}{counts}. {_NEXT}")
        else:
            applied = pipeline.correct(
                str(id), reason=reason, spans=spans, question=question, context=context, drop=drop
            )
            result = {"applied": int(applied), "unchanged": int(not applied), "set_aside": 0}
            say(f"Corrected {id}. {_NEXT}" if applied else f"{id} is so already.")
    if as_json:
        show_json(result)
    if result.get("set_aside"):
        raise typer.Exit(1)


def _list(pipeline: "Pipeline", as_json: bool) -> None:
    edits = pipeline.corrections().to_dict("records")
    if as_json:
        show_json(edits)
    elif edits:
        rows = [
            (e["id"], e["made_at"][:10], ", ".join(e["changed"]) + " (undone)" * e["undone"], e["reason"])
            for e in edits
        ]
        show_table(("id", "day", "changed", "reason"), rows)
    else:
        say("Nothing has been corrected.")
