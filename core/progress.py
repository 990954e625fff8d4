"""How long jobs tell their caller where they are, without printing."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import TypeVar

Value = TypeVar("Value")

_SECONDS_BETWEEN_DRAWINGS = 0.1


class Progress:
    """Receives a job's progress and messages. This base class ignores them; `ProgressBars` shows them."""

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        """`task` has reached `done` of `total`."""

    def warn(self, message: str) -> None:
        """Report a problem that the user should know of now, though the job goes on."""

    def tell(self, message: str) -> None:
        """Report news that is no problem, such as how long the job will take."""

    def warn_of(self, set_aside: Sequence[object]) -> None:
        for line in set_aside_lines(set_aside):
            self.warn(line)

    def track(self, task: str, values: Iterable[Value], total: int | None = None) -> Iterator[Value]:
        """Yield the values, and report how many have passed."""
        done = 0
        for done, value in enumerate(values, 1):
            yield value
            if done < 200 or done % 100 == 0:
                self.update(task, done, total)
        if done:
            self.update(task, done, done)


SILENT = Progress()


class CollectedWarnings(Progress):
    def __init__(self) -> None:
        self.texts: list[str] = []

    def warn(self, message: str) -> None:
        self.texts.append(message)


class ProgressBars(Progress):
    """Draws a bar for the current task, only in a terminal or a notebook. Messages go to Python's logging."""

    def __init__(self, delay: float = 0.5) -> None:
        """A task that ends within `delay` seconds draws nothing."""
        self._delay, self._task, self._began, self._drawn_at = delay, "", 0.0, 0.0
        self._on_screen = False

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        now = time.monotonic()
        if task != self._task:
            self.close()
            self._task, self._began = task, now
        is_due = now - self._drawn_at >= _SECONDS_BETWEEN_DRAWINGS and now - self._began >= self._delay
        if (is_due or (done == total and self._on_screen)) and ("ipykernel" in sys.modules or sys.stderr.isatty()):
            self._draw(task, done, total, detail, now)
        if done == total:
            self.close()

    def _draw(self, task: str, done: int, total: int | None, detail: str, now: float) -> None:
        """Overwrite one line, which works in a notebook as well as in a terminal."""
        from rich.console import Console
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        console = Console(stderr=True, force_jupyter=False)
        bar = ProgressBar(total, done, width=24).__rich_console__(console, console.options) if total else ()
        seconds = (now - self._began) * ((total - done) / done if total and 0 < done < total else 1)
        before, after = ("".join(filter(str.isprintable, text)) for text in (task, detail))
        line = Text.assemble(
            f"{before} ",
            *((piece.text, piece.style or "") for piece in bar),  # pyright: ignore[reportAttributeAccessIssue]
            f" {counted(done, total)} {timedelta(seconds=round(seconds))} {after}",
        )
        line.truncate(console.width - 1, pad=True)
        sys.stderr.write("\r")
        console.print(line, end="", soft_wrap=True)
        self._drawn_at, self._on_screen = now, True

    def warn(self, message: str) -> None:
        self.close()
        logging.getLogger("spanmill").warning("%s", message)

    def tell(self, message: str) -> None:
        self.close()
        logging.getLogger("spanmill").info("%s", message)

    def close(self) -> None:
        """End the bar's line, so that other text starts on its own."""
        if self._on_screen:
            sys.stderr.write("\n")
            self._on_screen, self._drawn_at = False, time.monotonic()


def set_aside_lines(records: Sequence[object], shown: int = 5) -> Iterator[str]:
    """Name the first few records that were set aside, and count the rest."""
    yield from (f"Set aside {record}" for record in records[:shown])
    if len(records) > shown:
        yield f"Set aside {len(records) - shown:,} more."


def counted(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,}/{total:,}"
