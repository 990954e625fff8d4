"""Writing output: JSON, counts with their nouns, and atomic files, which appear whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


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


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
