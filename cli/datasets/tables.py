"""`build-dataset tables`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..console import plural, say, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption


def command(
    release: Annotated[Path, typer.Argument(metavar="RELEASE", help="A release's folder or version.")],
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
