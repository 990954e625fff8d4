"""`build-dataset init`, `run`, `status` and `explain`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import open_pipeline, plural, say, show, show_funnel, show_json
from .datasets.release import ReleaseOptions
from .options import HERE, ClusterOption, JsonOption, WorkspaceOption, with_option_groups

if TYPE_CHECKING:
    from ..core.records import SetAside
    from ..pipeline.status import Status

_UNITS = ("pages", "threads", "answers", "items", "annotations")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")],
    recipe: Annotated[str, typer.Option(metavar="NAME", help="clean, lists, wikihow, webqa or documents.")] = "clean",
) -> None:
    """Make a workspace with a commented recipe."""
    from ..core.workspace import RECIPE_FILE
    from ..pipeline import Pipeline

    Pipeline.create(folder, recipe).close()
    say(f"Made the workspace {folder}; its settings are in {folder / RECIPE_FILE}.")
    if recipe.lower() == "documents":
        say("Next, in that folder: `build-dataset import FOLDER`, and `build-dataset import FILE --as questions`.")
    else:
        say("Next, in that folder: `build-dataset import PATH` for dumps or saved pages, or `build-dataset crawl URL`.")


@with_option_groups
def run(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Crawl from these first.", show_default=False)
    ] = None,
    folder: WorkspaceOption = HERE,
    version: Annotated[
        str | None, typer.Option("--release", metavar="VERSION", help="End with a release under this name.")
    ] = None,
    *,
    options: ReleaseOptions,
    cluster: ClusterOption = None,
) -> None:
    """Do every step that can run now, then say what is waited for.

    It finishes a crawl, parses stale pages again, selects, pulls annotations and gates. It never starts on the
    recipe's sources, hands out work or names a release by itself. With --release, it takes the options of `release`.
    """
    from .annotate.work import say_pulled
    from .collect.crawl import say_crawled

    with open_pipeline(folder, cluster) as pipeline:
        done = pipeline.run(*urls or (), release=version, **options.given())
    if done.crawled:
        say_crawled(done.crawled)
    if done.pulled:
        say_pulled(done.pulled)
    if done.release is not None:
        for note in done.release.notes:
            say(note)
        say(f"Released {plural(len(done.release), 'example')} in {done.release.folder}.")
    show_status(done.status)


def status(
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


def show_status(state: "Status") -> None:
    held = ", ".join(plural(count, unit.removesuffix("s")) for unit in _UNITS if (count := getattr(state, unit)))
    show(f"Recipe {state.recipe}: {held or 'empty'}.")
    if state.funnel:
        show()
        show_funnel(state.funnel)
        show()
    if state.set_aside:
        counts = ", ".join(f"{reason} {count:,}" for reason, count in state.set_aside.items())
        show(f"Set aside: {counts}. `build-dataset status --set-aside` lists them.")
    if state.releases:
        show(f"Releases: {', '.join(state.releases)}.")
    for line in state.next:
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


def explain(
    key: Annotated[
        str, typer.Argument(metavar="ID_OR_URL", help="An id of any record, a URL, an imported file or a question.")
    ],
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Tell one record's story, from its page to its release."""
    with open_pipeline(folder, bars=False) as pipeline:
        lines = pipeline.explain(key)
    if as_json:
        show_json({"key": key, "story": lines})
    else:
        show("\n".join(lines))
