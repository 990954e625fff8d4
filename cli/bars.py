"""The two ways in which progress is shown."""

import time

from rich import progress as rich
from rich.console import Console

from ..core.progress import Progress
from .terminal import printable, say

_SECONDS_BETWEEN_LINES = 15


def _count(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,}/{total:,}"


class Bars(Progress):
    def __init__(self) -> None:
        self.display = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(24),
            rich.TextColumn("{task.fields[count]}", markup=False),
            rich.TimeRemainingColumn(elapsed_when_finished=True),
            rich.TextColumn("{task.fields[detail]}", markup=False),
            console=Console(stderr=True),
            redirect_stdout=False,
        )
        self._tasks: dict[str, rich.TaskID] = {}

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        if task not in self._tasks:
            self._tasks[task] = self.display.add_task(printable(task), total=total, count="", detail="")
        self.display.update(
            self._tasks[task], completed=done, total=total, count=_count(done, total), detail=printable(detail)
        )

    def warn(self, message: str) -> None:
        say(f"Warning: {message}")


class LogLines(Progress):
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(f"{task}: {_count(done, total)} {detail}".rstrip())

    def warn(self, message: str) -> None:
        say(f"Warning: {message}")
