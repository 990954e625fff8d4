"""`annotate tasks` and `export`: out as files. They come back through `import`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import open_pipeline, plural, say
from ..options import HERE, WorkspaceOption
from .work import LimitOption


def tasks(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    folder: WorkspaceOption = HERE,
    limit: LimitOption = None,
) -> None:
    """Write tasks, a screen and guidelines, to import into a Label Studio project by hand."""
    with open_pipeline(folder) as pipeline:
        count = pipeline.campaign.write_tasks(out, limit)
    say(f"Wrote {plural(count, 'task')} to {out / 'tasks.json'}.")
    say("In a new project, paste screen.xml under Labeling Interface and guidelines.html under Annotation settings,")
    say("and import the tasks. On a server run by `annotate serve`, give the project the description `team`.")
    say("Next, when people are done: export as JSON, and run `build-dataset import FILE`.")


def export(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The marks file to write, such as marks.jsonl.")],
    folder: WorkspaceOption = HERE,
    everything: Annotated[
        bool, typer.Option("--all", help="Add gold and retired items, and the work of excluded people.")
    ] = False,
) -> None:
    """Write the annotations as marks, under pseudonyms."""
    with open_pipeline(folder) as pipeline:
        count = pipeline.campaign.export(out, everything=everything)
    say(f"Wrote {plural(count, 'item')} to {out}. `build-dataset agreement` and `import` read it.")
