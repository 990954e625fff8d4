"""Records in JSON files. Ours hold one on each line, so that they can be written and read as a stream."""

import gzip
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ...core.fields import Record
from ...core.files import MAX_LINE_BYTES, InputFile
from ...core.output import replacing, writing
from ...core.records import SetAside

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
_OPENING = re.compile(r'\{(?:"version": ("[^"\\]*"|[\d.]+), )?"data": \[\r?\n')


def write_document(records: Iterable[Record], path: Path, version: str | float | None) -> None:
    with _output(path) as file:
        file.write('{"data": [' if version is None else f'{{"version": {_encode(version)}, "data": [')
        separator = "\n"
        for record in records:
            file.write(separator + _encode(record))
            separator = ",\n"
        file.write("\n]}\n")


def write_lines(records: Iterable[Record], path: Path) -> None:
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


def read_entries(file: InputFile) -> Iterator[tuple[str, Any] | SetAside]:
    """Each record with its place. From where a file departs from one record a line, it is parsed whole."""
    done = 0
    if _OPENING.match(file.head_text):
        with file.open_text() as stream:
            stream.readline()
            line = ","
            while line.endswith(","):
                line = stream.readline(MAX_LINE_BYTES).rstrip()
                try:
                    record = json.loads(line.removesuffix(","))
                except (ValueError, RecursionError):
                    break
                done += 1
                yield f"record {done}", record
            else:
                if stream.read(100).split() == ["]}"]:
                    return
    yield from islice(file.json_entries(), done, None)


def read_version(file: InputFile) -> str:
    if opening := _OPENING.match(file.head_text):
        return (opening[1] or "").strip('"')
    version = file.document.get("version") if isinstance(file.document, dict) else None
    return str(version) if isinstance(version, str | int | float) else ""
