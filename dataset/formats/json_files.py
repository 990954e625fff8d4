"""Writing JSON files. Ours hold one record on each line, so that they can be compared line by line."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ...core.fields import JsonObject
from ...core.output import replacing, writing

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def write_document(records: Iterable[JsonObject], path: Path, version: str | float | None) -> None:
    with _output(path) as file:
        file.write('{"data": [' if version is None else f'{{"version": {_encode(version)}, "data": [')
        separator = "\n"
        for record in records:
            file.write(separator + _encode(record))
            separator = ",\n"
        file.write("\n]}\n")


def write_lines(records: Iterable[JsonObject], path: Path) -> None:
    with _output(path) as file:
        file.writelines(_encode(record) + "\n" for record in records)


@contextmanager
def _output(path: Path) -> Iterator[IO[str]]:
    if path.suffix.lower() != ".gz":
        with writing(path) as file:
            yield file
        return
    with (
        replacing(path) as scratch,
        scratch.open("wb") as raw,
        io.TextIOWrapper(gzip.GzipFile("", "wb", 6, raw, mtime=0), "utf-8", "backslashreplace", "") as file,
    ):
        yield file
