"""The Python API, and the one place that joins the stages."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..core.errors import SpanmillError
from ..core.progress import Progress, ProgressBars
from ..core.recipe import RECIPE_NAMES, Recipe
from ..core.workspace import Workspace
from . import agreeing, crawling, importing, language_models, parsing, ranking, running, selecting
from . import release as releasing
from . import status as inspecting
from .documents import Documents
from .release import Release
from .session import Session
from .session import session_method as _method

if TYPE_CHECKING:
    from .campaign import Campaign

__all__ = ["Pipeline", "Release"]


class Pipeline:
    """The whole job on one workspace: everything that the commands do.

    Each call reads the recipe as it is on disk, and first brings the stages that it needs up to date. It locks the
    workspace only while it runs, so commands can work beside an open notebook.
    """

    import_files = _method(importing.import_files)
    preview = _method(importing.preview)
    add = _method(importing.add)
    crawl = _method(crawling.crawl)
    parse = _method(parsing.parse)
    reparse = _method(parsing.reparse)

    select = _method(selecting.select)
    sample_answers = _method(selecting.sample_answers)
    selection_samples = _method(selecting.selection_samples)
    selection_report = _method(selecting.selection_report)
    items_to_check = _method(selecting.items_to_check)
    check_selection = _method(selecting.check_selection)

    annotate_with_model = _method(language_models.annotate_with_model)
    estimate_model_run = _method(language_models.estimate_model_run)
    suggest_from_model = _method(language_models.suggest_from_model)
    rank_items = _method(ranking.rank_items)
    rank_labels = _method(ranking.rank_released_labels)

    agreement = _method(agreeing.agreement)
    annotators = _method(agreeing.annotators)
    report = _method(agreeing.report)

    release = _method(releasing.release)
    releases = _method(releasing.releases)
    correct = _method(releasing.correct)
    correct_from = _method(releasing.correct_from)
    undo_correction = _method(releasing.undo_correction)
    corrections = _method(releasing.corrections)
    run = _method(running.run)

    status = _method(inspecting.status)
    explain = _method(inspecting.explain)
    set_aside = _method(inspecting.set_aside)
    items = _method(inspecting.items)

    def __init__(self, workspace: Workspace, progress: Progress, cluster: str | None = None) -> None:
        self.session = Session(workspace, progress, cluster)
        self.documents = Documents(self.session)
        """A team's own documents and questions: everything that `build-dataset documents` does."""

    @cached_property
    def campaign(self) -> "Campaign":
        """The team, its server and its work: everything that `build-dataset annotate` does."""
        from .campaign import Campaign  # On first use, so that `status` starts fast.

        return Campaign(self.session)

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace

    @property
    def progress(self) -> Progress:
        return self.session.progress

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
