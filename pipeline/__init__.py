"""The Python API, and the one place that joins the stages."""

from pathlib import Path
from typing import Self

from ..core.errors import SpanmillError
from ..core.progress import Progress, ProgressBars
from ..core.recipe import RECIPE_NAMES, Recipe
from ..core.workspace import Workspace
from .agreeing import Agreeing
from .importing import Importing
from .language_models import LanguageModels
from .parsing import Parsing
from .ranking import Ranking
from .release import Release
from .running import Running

__all__ = ["Pipeline", "Release"]


class Pipeline(Importing, Parsing, LanguageModels, Agreeing, Ranking, Running):
    """The whole job on one workspace: everything that the commands do.

    Each step reads the recipe as it is on disk, and first brings the steps that it rests on up to date. It holds the
    workspace only while it runs, so commands can work beside an open notebook.
    """

    @classmethod
    def create(
        cls,
        path: Path | str,
        recipe: str | Recipe = "clean",
        *,
        progress: Progress | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Make a workspace under a named recipe, or under a `Recipe` of your own, and open it."""
        if isinstance(recipe, str):
            if recipe.lower() not in RECIPE_NAMES:
                raise SpanmillError(f"No recipe is called {recipe!r}. Choose one of: {', '.join(RECIPE_NAMES)}.")
            recipe = Recipe.preset(recipe.lower())
        Workspace.create(path, recipe).close()
        return cls.open(path, progress=progress, cluster=cluster)

    @classmethod
    def open(cls, path: Path | str = ".", *, progress: Progress | None = None, cluster: str | None = None) -> Self:
        """Open a workspace. Long steps draw bars in a terminal or a notebook, unless `progress` is given.

        With `cluster`, the address of a Dask scheduler, its workers do the heavy work.
        """
        return cls(Workspace(path), progress or ProgressBars(), cluster)

    def close(self) -> None:
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Pipeline({str(self.workspace.root)!r})"
