"""Printing. Results go to standard output and the rest to standard error. Control characters are escaped."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.funnel import Step
from ..core.output import plural as plural
from ..core.output import to_json
from ..core.progress import SILENT, Progress, ProgressBars, counted, set_aside_lines
from ..core.records import SetAside

if TYPE_CHECKING:
    from ..pipeline import Pipeline

_NUMBER = re.compile(r"[-+−]?[\d,.]+ ?%?|-?")
# What a terminal would obey and not show: control characters and direction overrides.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 15


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(message: str) -> None:
    """Print a message about the work to standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    """Print a result to standard output."""
    print(printable(text))


def show_json(value: Any, indent: int | None = 2) -> None:
    show(to_json(value, indent))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, numbers to the right. No cell is cut short, whatever the terminal's width."""
    from rich.cells import cell_len

    cells = [
        [f"{cell:,}" if type(cell) is int else printable(" ".join(str(cell).split("\n"))) for cell in row]
        for row in rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(header, *cells, strict=True)]
    numeric = [all(_NUMBER.fullmatch(row[index]) for row in cells) for index in range(len(header))]
    for row in (header, ["─" * width for width in widths], *cells):
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (pad + cell if right else cell + pad for cell, pad, right in zip(row, padding, numeric, strict=True))
        print("  ".join(padded).rstrip())


def say_set_aside(records: Sequence[SetAside], shown: int = 5) -> None:
    for line in set_aside_lines(records, shown):
        say(line)


class _ConsoleProgress(ProgressBars):
    """Draws bars in a terminal. When the output goes to a file, it prints a line now and then."""

    def __init__(self) -> None:
        super().__init__()
        self._last_line = time.monotonic()

    def update(self, task: str, done: int, total: int | None = None, detail: str = "") -> None:
        super().update(task, done, total, detail)
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES and not sys.stderr.isatty():
            self._last_line = time.monotonic()
            say(f"{task}: {counted(done, total)} {detail}".rstrip())

    def warn(self, message: str) -> None:
        self.tell(f"Warning: {message}")

    def tell(self, message: str) -> None:
        self.close()
        say(message)


def progress_bars() -> AbstractContextManager[Progress]:
    return closing(_ConsoleProgress())


@contextmanager
def open_pipeline(folder: Path, cluster: str | None = None, *, bars: bool = True) -> "Iterator[Pipeline]":
    """The workspace's pipeline, with its progress on standard error. Print results after the block."""
    from ..pipeline import Pipeline

    shown = progress_bars() if bars else nullcontext(SILENT)
    with shown as progress, Pipeline.open(folder, progress=progress, cluster=cluster) as pipeline:
        yield pipeline


def show_funnel(steps: list[Step]) -> None:
    rows = []
    for step in steps:
        rows.append((f"{step.name} ({step.unit})", step.entered, step.kept, "", ""))
        rows += [(f"  {name}", "", count, "", "") for name, count in step.kept_as.items()]
        rows += [(f"  {reason}", "", "", count, "") for reason, count in step.dropped.items() if count]
        rows += [(f"  {reason}", "", "", "", count) for reason, count in step.waiting.items() if count]
        if step.unaccounted:
            rows.append(("  UNACCOUNTED FOR", "", "", step.unaccounted, ""))
    show_table(("step", "in", "kept", "dropped", "waiting"), rows)
