"""`annotate tasks` and `export`: out as files. They come back through `import`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import plural, progress_bars, say
from ..options import HERE, WorkspaceOption
from .work import LimitOption


def tasks(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    folder: WorkspaceOption = HERE,
    limit: LimitOption = None,
) -> None:
    """Write tasks, a screen and guidelines, to import into a Label Studio project by hand."""
    from ...annotate.studio.by_file import write_tasks
    from ...core.workspace import Workspace

    with Workspace(folder) as workspace, workspace.snapshot():
        count = write_tasks(workspace, out, limit)
    if not count:
        raise SpanmillError("No item waits for annotators. `build-dataset status` says what comes next.")
    say(f"Wrote {plural(count, 'task')} to {out / 'tasks.json'}.")
    say("In a new project, paste screen.xml under Labeling Interface and guidelines.html under Annotation settings,")
    say("and import the tasks. Next, when people are done: export as JSON, and run `build-dataset import FILE`.")


def export(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The marks file to write, such as marks.jsonl.")],
    folder: WorkspaceOption = HERE,
    everything: Annotated[
        bool, typer.Option("--all", help="Add gold and retired items, and the work of excluded people.")
    ] = False,
) -> None:
    """Write the annotations as marks, under pseudonyms."""
    from ...annotate.files import write_marks
    from ...annotate.studio.by_file import shareable_annotations
    from ...core.workspace import Workspace

    with Workspace(folder) as workspace, workspace.snapshot(), progress_bars() as progress:
        if not workspace.count("SELECT EXISTS (SELECT 1 FROM annotations)"):
            raise SpanmillError("There are no annotations yet. Run `build-dataset annotate pull`, or `import` some.")
        count = write_marks(progress.track("Writing marks", shareable_annotations(workspace, everything)), out)
    say(f"Wrote {plural(count, 'item')} to {out}. `build-dataset agreement` and `import` read it.")
