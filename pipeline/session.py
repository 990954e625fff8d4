"""What every call of a `Pipeline` runs in: the workspace under that call's settings, and the workers."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..core.progress import Progress
from ..core.workspace import Workspace
from .stages import LAST_STAGE, StageName, is_up_to_date, refresh

Options = Mapping[str, Any]
"""A call's options for one section of the recipe. One that is None changes nothing."""
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Session:
    """A call gets its workspace from `reading` or `writing`, and every stage's result in it is up to date.

    A call that needs fewer stages says so with `through`. So one that says nothing is slower, but never stale.
    """

    def __init__(self, workspace: Workspace, progress: Progress, cluster: str | None = None) -> None:
        self.workspace, self.progress, self.cluster = workspace, progress, cluster
        self._current: Workspace | None = None
        self._workers: Executor | None = None

    def settled(self, **options: Options) -> Workspace:
        """The workspace under today's recipe and these options, by section. Its settings never change again.

        A call inside another starts from the settings of that one.
        """
        if self._current is None:
            self.workspace.reload()
        recipe = (self._current or self.workspace).recipe
        changed = {section: getattr(recipe, section).changed(**given) for section, given in options.items()}
        return self.workspace.under(recipe.model_copy(update=changed))

    @contextmanager
    def writing(self, through: StageName | None = LAST_STAGE, **options: Options) -> Iterator[Workspace]:
        """The workspace for this writer alone, as in `writing(release={"valid": 0})`."""
        with self.workspace.writing(), self._inside(self.settled(**options)) as workspace:
            self.refresh(workspace, through)
            yield workspace

    @contextmanager
    def reading(self, through: StageName | None = LAST_STAGE) -> Iterator[Workspace]:
        """The workspace at one moment, whoever else is writing. It is written only if a stage is out of date."""
        with self._inside(self.settled()) as workspace:
            self.refresh(workspace, through)
            with workspace.snapshot():
                yield workspace

    def refresh(self, workspace: Workspace, through: StageName | None = LAST_STAGE) -> None:
        """For a call that has changed what the stages rest on, and goes on to use their results."""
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
    """A function of the session, as a method with the same arguments and help, for a class that has a `session`."""

    @wraps(call)
    def method(owner: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return call(owner.session, *arguments, **options)

    return method
