"""How long jobs tell their caller where they are, without printing."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Value = TypeVar("Value")


class Progress:
    """Hears about a job. This one ignores it all; the command line draws bars."""

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        """`task` has reached `done` of `total`."""

    def warn(self, message: str) -> None:
        """Something that the user should know now, though the job goes on."""

    def track(self, task: str, values: Iterable[Value], total: int | None = None) -> Iterator[Value]:
        """The values, counted as they pass."""
        done = 0
        for done, value in enumerate(values, 1):
            yield value
            if done < 200 or done % 100 == 0:
                self.update(task, done, total)
        if done:
            self.update(task, done, done)


SILENT = Progress()
