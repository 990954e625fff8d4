"""Printing. Results go to standard output and the rest to standard error; crawled text stays text."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.output import to_json
from ..core.progress import SILENT, Progress
from ..core.records import SetAside
from ..core.wording import plural as plural
from .terminal import printable as printable
from .terminal import say as say

if TYPE_CHECKING:
    from ..pipeline import Pipeline

_NUMBER = re.compile(r"[-+−]?[\d,.]+ ?%?|-?")


def show(text: str = "") -> None:
    """A result."""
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
    """Name the first few records that were set aside, and count the rest."""
    for record in records[:shown]:
        say(f"Set aside {record}")
    if len(records) > shown:
        say(f"Set aside {len(records) - shown:,} more.")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars in a terminal; in a log, a line now and then."""
    from .bars import Bars, LogLines

    if sys.stderr.isatty():
        bars = Bars()
        with bars.display:
            yield bars
    else:
        yield LogLines()


@contextmanager
def open_pipeline(folder: Path, cluster: str | None = None, *, bars: bool = True) -> "Iterator[Pipeline]":
    """The workspace's pipeline, with its progress on standard error. Print results after the block."""
    from ..pipeline import Pipeline

    shown = progress_bars() if bars else nullcontext(SILENT)
    with shown as progress, Pipeline.open(folder, progress=progress, cluster=cluster) as pipeline:
        yield pipeline
