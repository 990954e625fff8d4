"""`build-dataset release`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ..console import plural, progress_bars, say, show_json, show_table
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...core.workspace import Workspace

_SIZE = "A share, such as 0.1 or 10%, or a count."


def command(
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A new name, such as 1.0.")],
    folder: WorkspaceOption = HERE,
    valid: Annotated[str | None, typer.Option(metavar="SIZE", help=f"The size of the valid split. {_SIZE}")] = None,
    test: Annotated[str | None, typer.Option(metavar="SIZE", help=f"The size of the test split. {_SIZE}")] = None,
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="multi (two or more spans), answerable (one or more) or expand (any)."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="NAME", help="Write this format too, such as parquet. Repeatable."),
    ] = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring selection and the gate up to date, then write releases/VERSION/.

    Options take the place of the settings under [release] in the recipe, for this release only.
    """
    from ...core.workspace import Workspace

    with Workspace(folder, write=True) as workspace:
        names = formats and [name.strip() for given in formats for name in given.split(",")]
        _override(workspace, valid=valid, test=test, variant=variant and variant.lower(), formats=names)
        manifest = release_workspace(workspace, version, cluster=cluster)
        path = workspace.releases / version
    if as_json:
        show_json(manifest)
    else:
        columns = ("examples", "multi_span", "single_span", "unanswerable")
        rows = [(split, *(counts[column] for column in columns)) for split, counts in manifest["splits"].items()]
        show_table(("split", "examples", "multi-span", "single-span", "unanswerable"), rows)
    say(f"Released {plural(manifest['examples'], 'example')} in {path}. Next: `build-dataset verify {path}`.")


def release_workspace(workspace: "Workspace", version: str, *, cluster: str | None = None) -> dict[str, Any]:
    """Select, gate and release, with progress and notes on standard error. Gives the manifest."""
    from ...agreement.verdicts import update_verdicts
    from ...core.executor import open_executor
    from ...dataset.release.build import check_release, release
    from ...dataset.selection.select import select
    from ...pipeline.funnel import workspace_funnel

    if not (manifest := check_release(workspace, version)):
        with open_executor(cluster) as executor, progress_bars() as progress:
            select(workspace, executor, progress)
            update_verdicts(workspace, progress)
            manifest = release(workspace, version, funnel=workspace_funnel, executor=executor, progress=progress)
    _say_notes(manifest)
    return manifest


def _override(workspace: "Workspace", **options: object) -> None:
    from pydantic import ValidationError

    from ...core.recipe.release import ReleaseSettings

    given = {name: value for name, value in options.items() if value}
    try:
        settings = ReleaseSettings.model_validate(workspace.recipe.release.model_dump() | given)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        raise SpanmillError(f"--{fault['loc'][0]} {fault['input']}: {message}.") from error
    workspace.recipe = workspace.recipe.model_copy(update={"release": settings})


def _say_notes(manifest: dict[str, Any]) -> None:
    for step in manifest["funnel"]:
        if step["step"] == "release" and step["dropped"]:
            say("Left out: " + ", ".join(f"{count:,} {reason}" for reason, count in step["dropped"].items()) + ".")
    if withheld := manifest["withheld"]:
        say(
            f"Withheld {plural(len(withheld), 'new example')} that would link two splits, such as "
            f"{withheld[0]['id']}. The manifest lists them under `withheld`."
        )
    if masked := manifest["privacy"]["examples_masked"]:
        say(f"Masked personal details in {plural(masked, 'example')}.")
    if hit := manifest["privacy"]["spans_hit"]:
        say(
            f"Masking touched {plural(len(hit), 'span')}, such as one of {hit[0]['id']}. "
            "The manifest lists them under `privacy`."
        )
    for format, lost in manifest["format_losses"].items():
        say(f"The {format} files cannot hold: " + ", ".join(f"{what} ({n:,})" for what, n in lost.items()) + ".")
