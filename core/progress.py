"""How long jobs tell their caller where they are, without printing."""

import logging
import sys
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


class ProgressBars(Progress):
    """A bar for the task in hand, in a terminal or a notebook and nowhere else. Warnings go to Python's logging."""

    def __init__(self, delay: float = 0.5) -> None:
        """A task that ends within `delay` seconds draws nothing."""
        self._delay, self._task, self._bar = delay, "", None

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        from tqdm import tqdm

        if self._bar is None or task != self._task:
            if done == total and task == self._task:
                return
            self._close()
            hidden = not ("ipykernel" in sys.modules or sys.stderr.isatty())
            self._task, self._bar = task, tqdm(desc=task, total=total, delay=self._delay, disable=hidden)
        self._bar.total = total
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(done - self._bar.n)
        if done == total:
            self._close()

    def warn(self, message: str) -> None:
        logging.getLogger("spanmill").warning("%s", message)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
