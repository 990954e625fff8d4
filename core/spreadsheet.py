"""Writing CSV files that Excel opens correctly, and in which no text can run as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .output import writing

# Where the list separator is `;`, Excel also starts a cell after each `;`, tab or line break, whatever the quotes.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "\u3000\ufeff]*[=+\-@＝＋－＠])|^(?=[\t\r\n])""")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?%?")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file whole or not at all. Text that could run as a formula gets an apostrophe before it."""
    with writing(path) as file:
        file.write("\ufeff")  # Without it, Excel reads Chinese in the system's code page.
        writer = csv.writer(file)
        writer.writerow(map(_escaped, header))
        writer.writerows(map(_escaped, row) for row in rows)


def _escaped(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    text = str(cell).replace("\0", "")
    return text if _NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text)
