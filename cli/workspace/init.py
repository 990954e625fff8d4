"""`build-dataset init`."""

from pathlib import Path
from typing import Annotated

import typer

from ..console import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")],
    recipe: Annotated[str, typer.Option(metavar="NAME", help="clean, lists, wikihow or webqa.")] = "clean",
) -> None:
    """Make a workspace with a commented recipe."""
    from ...core.workspace import RECIPE_FILE
    from ...pipeline import Pipeline

    Pipeline.create(folder, recipe).close()
    say(f"Made the workspace {folder}; its settings are in {folder / RECIPE_FILE}.")
    say("Next, in that folder: `build-dataset import PATH` for dumps or saved pages, or `build-dataset crawl URL`.")
