"""Input files as people save them: gzipped or not, in any encoding, as JSON or JSON Lines."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from .errors import BadFile, BadRecord
from .records import SetAside

HEAD_BYTES = 1 << 20
MAX_DOCUMENT_CHARACTERS = 1 << 30
MAX_LINE_CHARACTERS = 1 << 26

Record = TypeVar("Record")


def decode(data: bytes, *named: str | None, html: bool = False) -> tuple[str, str]:
    """The text, and the encoding that gave it: a BOM's, UTF-8, a named one, the declared one or a guess."""
    from bs4.dammit import UnicodeDammit

    result = UnicodeDammit(data, user_encodings=["utf-8", *filter(None, named)], is_html=html)
    return result.unicode_markup or "", result.original_encoding or "utf-8"


def expand(paths: Iterable[Path]) -> Iterator[Path]:
    """These files and those in these folders, in a fixed order, without hidden ones."""
    for path in paths:
        if path.is_dir():
            yield from expand(sorted(child for child in path.iterdir() if not child.name.startswith((".", "~$"))))
        else:
            yield path


class InputFile:
    """One file to read. Every fault of the file as a whole is a `BadFile` that names it."""

    def __init__(self, path: Path | str, encoding: str | None = None) -> None:
        self.path = Path(path)
        self.name = str(path)
        self.named_encoding = encoding
        self.suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked if they are gzip."""
        try:
            raw = self.path.open("rb")
        except OSError as error:
            raise BadFile(f"{self.name}: {error.strerror}. Check the path.") from error
        with raw:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise BadFile(f"{self.name}: the gzip data is cut off or damaged. Copy the file again.") from error

    @cached_property
    def head(self) -> bytes:
        """The first bytes: enough to tell what kind of file this is."""
        with self.open() as stream:
            head = stream.read(HEAD_BYTES)
        if not head.strip():
            raise BadFile(f"{self.name}: the file is empty. Save or copy it again.")
        return head

    @cached_property
    def _decoded_head(self) -> tuple[str, str]:
        head = self.head
        if len(head) == HEAD_BYTES:  # Half a character at the cut would mislead the decoder.
            head = head[: max(head.rfind(b"\n"), head.rfind(b'",'))]
        return decode(head, self.named_encoding or "gb18030")

    @property
    def head_text(self) -> str:
        return self._decoded_head[0]

    @property
    def encoding(self) -> str:
        return self._decoded_head[1]

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """The text, without a BOM and with its line ends untouched."""
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="")
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeError as error:
                raise BadFile(
                    f"{self.name}: not all of it is {self.encoding} text. Save it as UTF-8, or give --encoding."
                ) from error

    @property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl", ".ndjson") or self.head_text.lstrip().startswith(("{", "["))

    @cached_property
    def document(self) -> Any:
        """The parsed file if it is one JSON value; None if it is JSON Lines."""
        if self.suffix in (".jsonl", ".ndjson") and not self.head_text.lstrip().startswith(("[", "{\n", "{\r")):
            return None
        with self.open_text() as stream:
            text = stream.read(MAX_DOCUMENT_CHARACTERS + 1)
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise BadFile(f"{self.name}: one JSON document may hold 1 GiB. Save it as JSON Lines (.jsonl).")
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":
                return None
            raise BadFile(
                f"{self.name}, line {error.lineno}: not valid JSON ({error.msg}). If it is cut off, copy it again."
            ) from error
        except (RecursionError, ValueError) as error:
            raise BadFile(f"{self.name}: nesting or a number is too large to read. Export the file again.") from error

    def json_entries(self) -> Iterator[tuple[str, Any] | SetAside]:
        """Each record with its place: the lines of JSON Lines, or the members of a list or of `data`."""
        document = self.document
        if document is None:
            yield from self._json_lines()
            return
        if isinstance(document, dict) and isinstance(document.get("data"), list):
            document = document["data"]
        for number, value in enumerate(document if isinstance(document, list) else [document], 1):
            yield f"record {number}", value

    def _json_lines(self) -> Iterator[tuple[str, Any] | SetAside]:
        with self.open_text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise BadFile(f"{self.name}, line {number}: a line may hold 64 MiB. Put one record on each line.")
                if line.isspace():
                    continue
                try:
                    yield f"line {number}", json.loads(line)
                except (ValueError, RecursionError):
                    message = "not valid JSON; mend the line, or copy the file again if it is cut off"
                    yield SetAside(self.name, f"line {number}", "not_json", message, line.strip())

    def sample(self, size: int = 20) -> list[dict[str, Any]]:
        """The first JSON objects, from which a reader tells whether the file is its kind."""
        found = []
        for entry in self.json_entries() if self.is_json else ():
            if not isinstance(entry, SetAside) and isinstance(entry[1], dict):
                found.append(entry[1])
                if len(found) == size:
                    break
        return found

    def records(self, build: Callable[[dict[str, Any]], Iterable[Record | SetAside]]) -> Iterator[Record | SetAside]:
        """What `build` makes of each JSON object. Where it raises `BadRecord`, that object is set aside."""
        for entry in self.json_entries():
            if isinstance(entry, SetAside):
                yield entry
                continue
            place, value = entry
            try:
                if not isinstance(value, dict):
                    raise BadRecord("not_a_record", "not a JSON object; write each record as {...}")
                yield from build(value)
            except BadRecord as error:
                yield SetAside(self.name, place, error.reason, str(error), json.dumps(value, ensure_ascii=False))
