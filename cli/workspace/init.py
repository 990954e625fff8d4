"""`build-dataset init`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")],
    recipe: Annotated[str, typer.Option(metavar="NAME", help="clean, wikihow or webqa.")] = "clean",
) -> None:
    """Make a workspace with a commented recipe."""
    from ...core.recipe import RECIPE_NAMES, Recipe
    from ...core.workspace import RECIPE_FILE, Workspace

    if recipe.lower() not in RECIPE_NAMES:
        raise SpanmillError(f"No recipe is called {recipe!r}. Choose one of: {', '.join(RECIPE_NAMES)}.")
    Workspace.create(folder, Recipe.preset(recipe.lower())).close()
    say(f"Made the workspace {folder}; its settings are in {folder / RECIPE_FILE}.")
    say("Next, in that folder: `build-dataset import PATH` for saved pages or tables, or `build-dataset crawl URL`.")
