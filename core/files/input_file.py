"""One file to read, as bytes, text, lines or JSON records."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from ..errors import BadFile, BadRecord
from ..records import SetAside
from . import compression
from .encodings import text_encoding
from .lines import MAX_LINE_BYTES, not_text, split_lines, text_lines

HEAD_BYTES = 1 << 20
LARGE_BYTES = 1 << 24
"""A JSON list in a larger file is streamed. A smaller one is checked whole before any of it is used."""
MAX_DOCUMENT_CHARACTERS = 1 << 30

Record = TypeVar("Record")

_SEARCHED_BLOCKS = 64
_BLOCK_BYTES = 1 << 16
_JSON_OPENING = re.compile(r"""\s*(?:\{\s*["'}]|\[\s*[\[\]{"])""")
_LIST_OPENING = re.compile(r"\s*\[\s*[{\]]")
_BETWEEN_MEMBERS = re.compile(r"\s*(?:,|(?:\]\s*)?\[)\s*")
_VALUE_START = re.compile(r"[^\s\ufeff\x1a]")
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_JSON = json.JSONDecoder(strict=False)  # A tab typed inside a string is a tab.


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or a system's own."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def expand(paths: Iterable[Path], _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """These files and those in these folders, in a fixed order, without hidden ones or a system's clutter."""
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in _above:  # A link can lead back up the tree.
            wanted = sorted(child for child in path.iterdir() if not is_clutter(child.name))
            yield from expand(wanted, _above | {path.resolve()})


class InputFile:
    """One file to read. Every fault of the file as a whole is a `BadFile` that names it."""

    archive: "InputFile | None" = None
    """The archive that holds it. A member's `path` is the archive's and then its own, and is not on any disk."""

    def __init__(self, path: Path | str, encoding: str | None = None) -> None:
        self.path = Path(path)
        self.name = str(path)
        self.named_encoding = encoding
        plain = self.path.with_suffix("") if self.path.suffix.lower() in compression.SUFFIXES else self.path
        self.stem, self.suffix = plain.stem, plain.suffix.lower()

    def sibling(self, name: str) -> "InputFile | None":
        """The file of this name beside this one, in the same folder or archive."""
        path = self.path.parent / name
        return InputFile(path, self.named_encoding) if path.is_file() else None

    def siblings(self) -> list["InputFile"]:
        """The other files beside this one, in the order of their names."""
        paths = sorted(path for path in self.path.parent.iterdir() if path.is_file() and not is_clutter(path.name))
        return [InputFile(path, self.named_encoding) for path in paths if path.name != self.path.name]

    @property
    def size(self) -> int:
        """In bytes, before any unpacking."""
        return self.path.stat().st_size

    @property
    def allowance(self) -> int:
        """The most bytes that it may unpack to."""
        return compression.allowance(self.size)

    def open_packed(self) -> IO[bytes]:
        """The bytes as they are stored."""
        if self.path.is_fifo():  # It is opened more than once, and a pipe would lose what was read before.
            raise BadFile(f"{self.name}: a pipe cannot be read twice. Save its content to a file.")
        try:
            return self.path.open("rb")
        except OSError as error:
            raise BadFile(f"{self.name}: {error.strerror}. Check the path.") from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked if they are gzip, bzip2, xz or Zstandard."""
        with self._opened() as (_, stream):
            yield stream

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        try:
            with self.open_packed() as packed, compression.unpacked(packed, self.size, self.allowance) as stream:
                yield packed, stream
        except compression.Bomb as error:
            raise compression.refusal(self.name) from error
        except compression.Damaged as error:
            raise BadFile(f"{self.name}: the {error} data is cut off or damaged. Copy the file again.") from error

    @cached_property
    def head(self) -> bytes:
        """The first bytes: enough to tell what kind of file this is."""
        with self._opened() as (packed, stream):
            head = stream.read(HEAD_BYTES)
            with suppress(compression.Damaged):  # Skipping ahead finds a bomb far sooner than parsing it would.
                while packed.tell() < HEAD_BYTES and stream.read(HEAD_BYTES):
                    pass
        if not head.removeprefix(codecs.BOM_UTF8).strip():
            raise BadFile(f"{self.name}: the file is empty. Save or copy it again.")
        return head

    @cached_property
    def _encoding(self) -> str | None:
        """As the first stretch that is not plain ASCII shows it."""
        block = self.head
        if len(block) == HEAD_BYTES:
            with self.open() as stream, suppress(compression.Damaged):
                blocks = (stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES) for _ in range(_SEARCHED_BLOCKS))
                block = block if b"\0" in block else next((block for block in blocks if not block.isascii()), block)
        return text_encoding(block, self.named_encoding)

    @property
    def encoding(self) -> str:
        return self._encoding or "utf-8"

    @cached_property
    def head_text(self) -> str:
        """The first text, for telling kinds of file apart. It may hold U+FFFD."""
        plain = self.head.isascii() and b"\0" not in self.head
        return self.head.decode("ascii" if plain else self.encoding, "replace").lstrip("\ufeff")

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
        """The text, without a BOM and with its line ends untouched."""
        if len(_BINARY.findall(self.head_text[:1000])) > 3 + len(self.head_text[:1000]) // 50:
            raise BadFile(f"{self.name}: this is binary, not text. Export its content as CSV or JSON, in UTF-8.")
        if not self._encoding:
            raise BadFile(
                f"{self.name}: it is not UTF-8, and its encoding is uncertain. "
                "Save it as UTF-8, or name the encoding, as in --encoding cp1252, gb18030 or big5."
            )
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, errors, newline="")
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeDecodeError as error:
                raise BadFile(f"{self.name}: {not_text(self.encoding)}.") from error

    def lines(self) -> Iterator[str | BadRecord]:
        """Each line with its end or, where its bytes are damaged, the reason to set it aside."""
        return text_lines(self.byte_lines(), self.encoding)

    def byte_lines(self) -> Iterator[bytes]:
        """Each line with its end, in UTF-8. A damaged one stays invalid."""
        with self.open_text("surrogateescape") as text:
            if self.encoding == "utf-8":
                text.seek(0)
                blocks = iter(partial(cast(io.BufferedReader, text.buffer).read1, _BLOCK_BYTES), b"")
            else:
                blocks = iter(lambda: text.read(_BLOCK_BYTES).encode("utf-8", "surrogatepass"), b"")
            yield from split_lines(self.name, blocks)

    @property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl", ".ndjson") or bool(_JSON_OPENING.match(self.head_text))

    @property
    def is_json_lines(self) -> bool:
        """Of a JSON file, whether it has a record on each line."""
        first, rest = [*re.split(r"[\r\n]+", self.head_text.lstrip(), maxsplit=1), ""][:2]
        if self.suffix in (".jsonl", ".ndjson"):
            return not (_LIST_OPENING.match(self.head_text) or first.rstrip().endswith(("{", "[")))
        try:
            return bool(rest.strip()) and isinstance(_parse_line(first), dict)
        except (ValueError, RecursionError):
            return False

    @cached_property
    def document(self) -> Any:
        """The parsed file if it is one JSON value, or a list of the values that follow each other in it.

        None if it is JSON Lines.
        """
        if self.is_json_lines:
            return None
        with self.open_text() as stream:
            text = stream.read(MAX_DOCUMENT_CHARACTERS + 1)
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise BadFile(f"{self.name}: one JSON document may hold 1 GiB. Save it as JSON Lines (.jsonl).")
        try:
            values = list(_values(text))
        except json.JSONDecodeError as error:
            raise BadFile(
                f"{self.name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Mend it there, or copy the file again if it is cut off."
            ) from error
        except (RecursionError, ValueError) as error:
            raise BadFile(f"{self.name}: nesting or a number is too large to read. Export the file again.") from error
        return values[0] if len(values) == 1 else values

    def json_entries(self) -> Iterator[tuple[str, Any] | SetAside]:
        """Each record with its place: the lines of JSON Lines, or the members of a list or of `data`."""
        if self.size > LARGE_BYTES and _LIST_OPENING.match(self.head_text):
            yield from ((f"record {number}", value) for number, value in enumerate(self._list_members(), 1))
            return
        document = self.document
        if document is None:
            yield from json_lines(self.name, self.lines())
            return
        if isinstance(document, dict) and isinstance(document.get("data"), list):
            document = document["data"]
        for number, value in enumerate(document if isinstance(document, list) else [document], 1):
            yield f"record {number}", value

    def _list_members(self) -> Iterator[Any]:
        """By the decoder that reads small files, so that size changes nothing: ijson refuses NaN and typed tabs."""
        with self.open_text() as stream:
            text, position = stream.read(HEAD_BYTES), 0
            while True:
                try:
                    if not (gap := _BETWEEN_MEMBERS.match(text, position)):
                        raise ValueError("the list does not go on or end")
                    value, end = _JSON.raw_decode(text, gap.end())
                    if end == len(text):
                        raise ValueError("the list does not end")
                except (ValueError, RecursionError) as error:
                    text, position = text[position:], 0
                    if more := len(text) < MAX_LINE_BYTES and stream.read(max(HEAD_BYTES, len(text))):
                        text += more
                    elif text.strip().rstrip("\x1a") == "]":
                        return
                    else:
                        raise BadFile(
                            f"{self.name}: not valid JSON from {text.strip()[:40]!r} on, or a record above 64 MiB. "
                            "Mend it there, or copy the file again if it is cut off."
                        ) from error
                else:
                    position = end
                    yield value

    def sample(self, size: int = 20) -> list[dict[str, Any]]:
        """The first JSON objects, from which a reader tells whether the file is its kind."""
        entries = islice(self.json_entries() if self.is_json else (), 1000 + size)
        values = (entry[1] for entry in entries if not isinstance(entry, SetAside))
        return list(islice((value for value in values if isinstance(value, dict)), size))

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


def json_lines(source: str, lines: Iterable[str | BadRecord], first: int = 1) -> Iterator[tuple[str, Any] | SetAside]:
    """The value on each line, with its place."""
    for number, line in enumerate(lines, first):
        if isinstance(line, BadRecord):
            yield SetAside(source, f"line {number}", line.reason, str(line))
        elif not line.isspace():
            try:
                yield f"line {number}", _parse_line(line)
            except (ValueError, RecursionError) as error:
                cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
                message = f"not valid JSON ({cause}); mend the line, or copy the file again if it is cut off"
                yield SetAside(source, f"line {number}", "not_json", message, line.strip())


def _parse_line(line: str) -> Any:
    text = line.strip().removesuffix(",")
    value, end = _JSON.raw_decode(text)  # `decode` is slower, and is needed only to judge what is left.
    return value if end == len(text) else _JSON.decode(text)


def _values(text: str) -> Iterator[Any]:
    """Each JSON value in turn: `jq` and `cat` put several in one file."""
    end = 0
    while start := _VALUE_START.search(text, end):
        value, end = _JSON.raw_decode(text, start.start())
        yield value
