"""What every step of a `Pipeline` stands on: the workspace, the workers, and the steps before it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, Literal

from ..core.progress import Progress
from ..core.workspace import Workspace

Stage = Literal["pages", "selection", "gate"]
"""What is worked out from stored records, each from the one before, and so can be out of date."""


class Steps(ABC):
    """Each file in this folder adds a few steps. It imports what is heavy where it is used, so `status` starts fast."""

    def __init__(self, workspace: Workspace, progress: Progress, cluster: str | None = None) -> None:
        self.workspace = workspace
        self.progress = progress
        self.cluster = cluster
        self._workers: Executor | None = None

    @contextmanager
    def _reading(self) -> Iterator[Workspace]:
        """The workspace at one moment, under today's recipe, whoever else is writing."""
        self.workspace.reload_recipe()
        with self.workspace.snapshot():
            yield self.workspace

    @contextmanager
    def _writing(self, *, rests_on: Stage | None) -> Iterator[Workspace]:
        """The workspace for this writer alone, with the stage that the step rests on, and those before, up to date."""
        self.workspace.reload_recipe()
        with self.workspace.writing():
            if rests_on:
                self._refresh_pages()
            if rests_on in ("selection", "gate"):
                self._refresh_selection()
            if rests_on == "gate":
                self._refresh_gate()
            yield self.workspace

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        """The cluster's workers, or local processes. Steps inside the block share them."""
        from ..core.executor import open_executor

        if self._workers:
            yield self._workers
            return
        try:
            with open_executor(self.cluster) as self._workers:
                yield self._workers
        finally:
            self._workers = None

    @contextmanager
    def _settings(self, section: str, **changes: Any) -> Iterator[None]:
        """One section of the recipe changed for the block alone. A change that is None changes nothing."""
        self.workspace.reload_recipe()
        recipe = self.workspace.recipe
        changed = recipe.model_copy(update={section: getattr(recipe, section).changed(**changes)})
        self.workspace.recipe = changed
        try:
            yield
        finally:
            if self.workspace.recipe is changed:
                self.workspace.recipe = recipe

    @abstractmethod
    def _refresh_pages(self) -> None: ...

    @abstractmethod
    def _refresh_selection(self) -> None: ...

    @abstractmethod
    def _refresh_gate(self) -> None: ...
