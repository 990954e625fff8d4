"""The session, which gives each call of a `Pipeline` its workspace, its settings and its workers."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..core.progress import Progress
from ..core.workspace import Workspace
from .stages import LAST_STAGE, StageName, is_up_to_date, refresh

Options = Mapping[str, Any]
"""A call's options for one section of the recipe. An option that is None changes nothing."""
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Session:
    """Gives a call its workspace, through `reading` or `writing`, with every stage up to date.

    A call that needs fewer stages names the last one as `through`. A call that does not is slower, but never stale.
    """

    def __init__(self, workspace: Workspace, progress: Progress, cluster: str | None = None) -> None:
        self.workspace, self.progress, self.cluster = workspace, progress, cluster
        self._current: Workspace | None = None
        self._workers: Executor | None = None

    def settled(self, **options: Options) -> Workspace:
        """A view of the workspace with fixed settings: the current recipe, changed by these options by section.

        A call inside another starts from the outer call's settings.
        """
        if self._current is None:
            self.workspace.reload()
        recipe = (self._current or self.workspace).recipe
        changed = {section: getattr(recipe, section).changed(**given) for section, given in options.items()}
        return self.workspace.under(recipe.model_copy(update=changed))

    @contextmanager
    def writing(self, through: StageName | None = LAST_STAGE, **options: Options) -> Iterator[Workspace]:
        """Lock the workspace for writing. Options go by section, as in `writing(release={"valid": 0})`."""
        with self.workspace.writing(), self._inside(self.settled(**options)) as workspace:
            self.refresh(workspace, through)
            yield workspace

    @contextmanager
    def reading(self, through: StageName | None = LAST_STAGE) -> Iterator[Workspace]:
        """A snapshot of the workspace, whoever else is writing. This writes only if a stage is out of date."""
        with self._inside(self.settled()) as workspace:
            self.refresh(workspace, through)
            with workspace.snapshot():
                yield workspace

    def refresh(self, workspace: Workspace, through: StageName | None = LAST_STAGE) -> None:
        """Bring the stages up to date. Call it after changing their inputs, before using their results."""
        if through and not is_up_to_date(workspace, through):
            with workspace.writing(), self.executor() as executor:
                refresh(workspace, through, executor, self.progress)

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        """The cluster's workers, or local processes. Calls inside the block share them."""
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
    def _inside(self, workspace: Workspace) -> Iterator[Workspace]:
        outer, self._current = self._current, workspace
        try:
            yield workspace
        finally:
            self._current = outer


def session_method(
    call: Callable[Concatenate[Session, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Result]:
    """Turn a function of a `Session` into a method for a class that has a `session`, keeping its signature."""

    @wraps(call)
    def method(owner: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return call(owner.session, *arguments, **options)

    return method
