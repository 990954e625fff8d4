"""Writing output: JSON, spreadsheets, counts with their nouns, and atomic files, which appear whole or not at all."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Where the list separator is `;`, Excel also starts a cell after each `;`, tab or line break, whatever the quotes.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "\u3000\ufeff]*[=+\-@＝＋－＠])|^(?=[\t\r\n])""")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?%?")


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON with Chinese left readable."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to. It atomically replaces `path` if the block ends without an error."""
    if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe or device cannot be replaced.
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[IO[str]]:
    """A UTF-8 text file that appears only once it is complete."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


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


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
