"""`build-dataset release` and `correct`: making a version, and correcting examples for the next one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, plural, say, say_set_aside, show, show_json, show_table
from ..options import (
    HERE,
    ClusterOption,
    EncodingOption,
    JsonOption,
    OptionGroup,
    WorkspaceOption,
    taking,
    with_option_groups,
)

if TYPE_CHECKING:
    from ...pipeline import Pipeline

_SIZE = "A share, such as 0.1 or 10%, or a count."
_SIZES = ("examples", "multi_span", "single_span", "unanswerable")
_NEXT = "Next: `build-dataset release VERSION --dry-run`."


@dataclass
class ReleaseOptions(OptionGroup):
    """The options of `release`, which `run --release` takes too."""

    valid: Annotated[str | None, taking("SIZE", f"The size of the valid split. {_SIZE}")] = None
    test: Annotated[str | None, taking("SIZE", f"The size of the test split. {_SIZE}")] = None
    variant: Annotated[
        str | None, taking("NAME", "multi (two or more spans), answerable (one or more) or expand (any).")
    ] = None
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help="Write this format too, such as parquet or chat. Repeatable."),
    ] = None
    rescue: Annotated[bool | None, typer.Option(help="Add trusted items that failed the gate, to train only.")] = None
    model_labels: Annotated[
        str | None, taking("MODEL", "Add this model's marks on items that nobody has annotated, to train.")
    ] = None
    votes: Annotated[bool | None, typer.Option(help="Add each annotator's own spans, under pseudonyms.")] = None
    join_lines: Annotated[
        bool | None, typer.Option(help="Put each context on one line, so that layout gives no answer away.")
    ] = None
    relabel: Annotated[
        bool, typer.Option("--relabel", help="Give released examples the spans that today's merge gives.")
    ] = False
    mend_splits: Annotated[
        bool | None, typer.Option(help="Withhold the leaks and repeats of the splits that a publisher gave.")
    ] = None
    redeal: Annotated[
        bool, typer.Option("--redeal", help="Deal all examples to the splits afresh, wherever they were published.")
    ] = False
    without_pull: Annotated[
        bool, typer.Option("--without-pull", help="Go on without the work that waits on the campaign's server.")
    ] = False

    def given(self) -> dict[str, Any]:
        formats = [name.strip() for given in self.formats or () for name in given.split(",")]
        return super().given() | ({"formats": formats} if formats else {})


@with_option_groups
def release(
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A new name, such as 1.0.")],
    options: ReleaseOptions,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be written. It leaves no file, and fixes no split.")
    ] = False,
    folder: WorkspaceOption = HERE,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pull the campaign's work, bring selection and the gate up to date, then write releases/VERSION/.

    Options take the place of the settings under [release] in the recipe, for this release only.
    """
    with open_pipeline(folder, cluster) as pipeline:
        done = pipeline.release(version, dry_run=dry_run, **options.given())
    for note in done.notes:
        say(note)
    if as_json:
        show_json(done.manifest)
    else:
        rows = [(split, *(counts[size] for size in _SIZES)) for split, counts in done.manifest["splits"].items()]
        show_table(("split", "examples", "multi-span", "single-span", "unanswerable"), rows)
        if dry_run:
            show()
            show_table(("file", "bytes"), [(name, file["bytes"]) for name, file in done.manifest["files"].items()])
    examples = plural(len(done), "example")
    if dry_run:
        say(f"Would release {examples}. Nothing was written: leave out --dry-run to do it.")
    else:
        say(f"Released {examples} in {done.folder}. Next: `build-dataset verify {done.folder}`.")


def correct(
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
