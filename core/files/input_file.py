"""One file to read, as bytes, text, lines or JSON records."""

import codecs
import hashlib
import io
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from ..errors import BadFile, BadRecord
from ..fields import Entry, objects_in, refused
from ..records import SetAside
from . import json_records
from .encodings import certain_encoding
from .streams import COMPRESSED_SUFFIXES, CompressionBomb, Damaged, Part, Spool, allowance, unpacked

DecodedLine = str | BadRecord
"""A line with its line break, or a `BadRecord` if its bytes cannot be decoded."""

MAX_LINE_BYTES = 1 << 26
HEAD_BYTES = 1 << 20
"""The size of `InputFile.head`. A longer JSON document is streamed; a shorter one is parsed whole first."""
SAMPLE_SIZE = 200
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_SEARCHED_BLOCKS = 64
_BLOCK_BYTES = 1 << 16
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or belongs to the operating system."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def expand(paths: Iterable[Path], _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the given files and the files in the given folders, in a fixed order, without hidden or system files."""
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in _above:  # A link can lead back up the tree.
            wanted = sorted(child for child in path.iterdir() if not is_clutter(child.name))
            yield from expand(wanted, _above | {path.resolve()})


class Content(NamedTuple):
    """The bytes of a file that has no path of its own on disk, such as an archive's member."""

    size: int
    open: Callable[[], IO[bytes]]


class InputFile:
    """One file to read. Every fault of the file as a whole is a `BadFile` that names it."""

    archive: "InputFile | None" = None
    """The archive that holds this file. Its `path` then continues the archive's path, and is not on disk."""

    def __init__(self, path: Path | str, encoding: str | None = None, content: Content | None = None) -> None:
        self.path, self.name, self.named_encoding, self._content = Path(path), str(path), encoding, content
        plain = self.path.with_suffix("") if self.path.suffix.lower() in COMPRESSED_SUFFIXES else self.path
        self.stem, self.suffix = plain.stem, plain.suffix.lower()

    def sibling(self, name: str) -> "InputFile | None":
        """The file of this name beside this one, in the same folder or archive. `../NAME` is one folder up."""
        path = self.path.parent / name
        return InputFile(path, self.named_encoding) if path.is_file() else None

    def siblings(self) -> list["InputFile"]:
        paths = sorted(path for path in self.path.parent.iterdir() if path.is_file() and not is_clutter(path.name))
        return [InputFile(path, self.named_encoding) for path in paths if path.name != self.path.name]

    @property
    def size(self) -> int:
        """The size in bytes, before decompression."""
        return self._content.size if self._content else self.path.stat().st_size

    @property
    def allowance(self) -> int:
        """The most bytes that the file may decompress to. More is taken for a compression bomb."""
        return allowance(self.size)

    def open_packed(self) -> IO[bytes]:
        """Open the bytes as they are stored, without decompression."""
        if self._content:
            return self._content.open()
        if self.path.is_fifo():  # It is opened more than once, and a pipe would lose what was read before.
            raise BadFile(f"{self.name}: a pipe cannot be read twice. Save its content to a file.")
        try:
            return self.path.open("rb")
        except OSError as error:
            raise BadFile(f"{self.name}: {error.strerror}. Check the path.") from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes, decompressed if they are gzip, bzip2, xz or Zstandard."""
        with self._opened() as (_, stream):
            yield stream

    def open_seekable(self) -> IO[bytes]:
        """Like `open`, but seekable. A compressed file is first decompressed into a temporary file."""
        with self.open() as stream:
            if stream.seekable():
                return self.open_packed()
            shutil.copyfileobj(stream, part := Part(Spool(self.name)))
        return part.open()

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        try:
            with self.open_packed() as packed, unpacked(packed, self.size, self.allowance, self.name) as stream:
                yield packed, stream
        except Damaged as error:
            raise BadFile(f"{self.name}: the {error} data is cut off or damaged. Copy the file again.") from error

    def digest(self) -> str:
        """The SHA-1 hash of the stored bytes. Empty if they are damaged."""
        try:
            with self.open_packed() as packed:
                return hashlib.file_digest(cast(Any, packed), "sha1").hexdigest()
        except Damaged:  # The error is raised again when the file is read.
            return ""

    def refused(self, error: BadFile | BadRecord) -> SetAside:
        """A `SetAside` for the whole file."""
        if isinstance(error, BadRecord):
            return refused(self.name, "the file", error)
        return SetAside(self.name, "the file", "unreadable_file", str(error).removeprefix(self.name).lstrip(":, "))

    def forget(self) -> None:
        """Free the cached start, sample and parsed JSON of the file."""
        for name in ("head", "head_text", "document", "_sample"):
            vars(self).pop(name, None)

    @cached_property
    def head(self) -> bytes:
        """The first bytes: enough to tell what kind of file this is."""
        with self._opened() as (packed, stream):
            head = stream.read(HEAD_BYTES)
            with suppress(Damaged):  # Skipping ahead finds a compression bomb far sooner than parsing would.
                while packed.tell() < HEAD_BYTES and stream.read(HEAD_BYTES):
                    pass
        if not head.removeprefix(codecs.BOM_UTF8).strip():
            raise BadFile(f"{self.name}: the file is empty. Save or copy it again.")
        return head

    @cached_property
    def _encoding(self) -> str | None:
        """The encoding, judged by the first block that is not plain ASCII. None if it is uncertain."""
        block = self.head
        if len(block) == HEAD_BYTES:
            with self.open() as stream, suppress(Damaged):
                blocks = (stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES) for _ in range(_SEARCHED_BLOCKS))
                block = block if b"\0" in block else next((block for block in blocks if not block.isascii()), block)
        return certain_encoding(block, self.named_encoding)

    @property
    def encoding(self) -> str:
        return self._encoding or "utf-8"

    @cached_property
    def head_text(self) -> str:
        """`head` as text, for telling kinds of file apart. Undecodable bytes become U+FFFD."""
        plain = self.head.isascii() and b"\0" not in self.head
        return self.head.decode("ascii" if plain else self.encoding, "replace").lstrip("\ufeff")

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
        """The text, without a BOM and with its line ends untouched."""
        if len(_BINARY.findall(self.head_text[:1000])) > 3 + len(self.head_text[:1000]) // 50:
            raise BadFile(
                f"{self.name}: this is binary, not text. Export its content as CSV or JSON, in UTF-8. "
                "If it is UTF-32, or UTF-16 without a byte-order mark, give --encoding utf-32 or utf-16-le."
            )
        if not self._encoding:
            raise BadFile(
                f"{self.name}: it is not UTF-8, and its encoding is uncertain. Save it as UTF-8, or give "
                "--encoding gb18030 for Chinese, --encoding cp1252 for Windows in Western Europe, "
                "--encoding mac-roman for Excel on a Mac, or another such as cp1250."
            )
        with self.open() as stream:
            try:
                if self.head.startswith(mark := "\ufeff".encode(self.encoding, "ignore")):
                    stream.read(len(mark))
                yield io.TextIOWrapper(stream, self.encoding, errors, newline="")
            except UnicodeDecodeError as error:
                raise BadFile(f"{self.name}: {_not_text(self.encoding)}.") from error

    def lines(self) -> Iterator[DecodedLine]:
        return chain.from_iterable(self.line_batches())

    def line_batches(self) -> Iterator[list[DecodedLine]]:
        return (text_lines(batch, self.encoding) for batch in self.byte_line_batches())

    def byte_line_batches(self) -> Iterator[list[bytes]]:
        """Yield lists of lines as UTF-8 bytes, which reach a worker faster than text. Damaged bytes stay invalid."""
        with self.open_text("surrogateescape") as text:
            if self.encoding == "utf-8":
                blocks = iter(partial(cast(io.BufferedReader, text.buffer).read1, _BLOCK_BYTES), b"")
            else:
                blocks = iter(lambda: text.read(_BLOCK_BYTES).encode("utf-8", "surrogatepass"), b"")
            yield from _split_lines(self.name, blocks)

    @property
    def is_workbook(self) -> bool:
        """Judged by content, since exports often call a TSV file `.xls`, and people rename a workbook `.csv`."""
        if self.head.startswith(b"\xd0\xcf\x11\xe0"):  # The container of all old Office files.
            return self.suffix not in (".doc", ".ppt", ".msg", ".db")
        return self.head.startswith(b"PK\3\4") and (self.suffix in WORKBOOK_SUFFIXES or b"xl/work" in self.head)

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(b"PAR1")

    @property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl", ".ndjson") or bool(json_records.OPENING.match(self.head_text))

    @cached_property
    def is_json_lines(self) -> bool:
        """Whether a JSON file has a record on each line."""
        first, rest = [*re.split(r"[\r\n]+", self.head_text.lstrip(), maxsplit=1), ""][:2]
        if self.suffix in (".jsonl", ".ndjson"):
            return not (json_records.LIST_OPENING.match(self.head_text) or first.rstrip().endswith(("{", "[")))
        try:
            return bool(rest.strip()) and isinstance(json_records.parse_line(first), dict)
        except (ValueError, RecursionError):
            return False

    @cached_property
    def document(self) -> Any:
        """The parsed JSON. None if it is JSON Lines."""
        if self.is_json_lines:
            return None
        with self.open_text() as stream:
            return json_records.read_document(self.name, stream)

    def json_entries(self) -> Iterator[Entry]:
        """Each record with its place: the lines of JSON Lines, or the members of a list or of `data`."""
        if self.is_json_lines:
            return json_records.json_lines(self.name, self.lines())
        return ((f"record {number}", value) for number, value in enumerate(self._json_records(), 1))

    def _json_records(self) -> Iterator[Any]:
        if len(self.head) == HEAD_BYTES and (opening := json_records.RECORDS_OPENING.match(self.head_text)):
            with self.open_text() as stream:
                yield from json_records.stream_records(self.name, stream, opening)
        else:
            yield from json_records.records_of(self.document)

    def beside_records(self) -> dict[str, Any]:
        """The top-level keys of a JSON file whose records are in `data`. In a large file, only those before it."""
        if not self.is_json or self.is_json_lines:
            return {}
        if len(self.head) == HEAD_BYTES and (opening := json_records.RECORDS_OPENING.match(self.head_text)):
            return dict(re.findall(r'"(\w+)"\s*:\s*"([^"]*)"', opening[0]))
        return self.document if isinstance(self.document, dict) and "data" in self.document else {}

    def entries(self) -> Iterator[Entry]:
        """The records of a JSON or Parquet file. Any other file has none."""
        if self.is_parquet:
            from . import parquet  # pyarrow is slow to import

            with self.open_seekable() as stream:
                yield from parquet.entries(self.name, stream, self.allowance)
        elif self.is_json:
            yield from self.json_entries()

    @property
    def first_object(self) -> dict[str, Any]:
        return self._sample[0] if self._sample else {}

    def sample(self, size: int = 20) -> list[dict[str, Any]]:
        """The first objects, at most `SAMPLE_SIZE`, by which an importer recognises the file."""
        return self._sample[:size]

    @cached_property
    def _sample(self) -> list[dict[str, Any]]:
        objects: list[dict[str, Any]] = []
        try:
            objects += islice(objects_in(islice(self.entries(), 1000 + SAMPLE_SIZE)), SAMPLE_SIZE)
        except CompressionBomb:
            raise
        except BadFile:
            if not objects:  # Otherwise the records before the fault are imported, and it is reported then.
                raise
        return objects


def _split_lines(source: str, blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """For each block of bytes, yield the lines that it completes, with their line breaks: LF, CRLF or CR."""
    begun, number = [b""], 1
    for block in blocks:
        begun.append(block)
        if b"\n" in block or b"\r" in block:
            *lines, last = b"".join(begun).splitlines(keepends=True)  # A last CR may be half of a CRLF.
            yield lines
            begun, number = [last], number + len(lines)
        elif sum(map(len, begun)) > MAX_LINE_BYTES:
            number += begun[0].endswith((b"\n", b"\r"))
            raise BadFile(f"{source}, line {number}: a line may hold 64 MiB. Put one record on each line.")
    yield b"".join(begun).splitlines(keepends=True)


def text_lines(lines: list[bytes], encoding: str) -> list[DecodedLine]:
    """Decode a list from `byte_line_batches`. The file's own `encoding` is only used in the error message."""
    with suppress(UnicodeDecodeError):
        return [line.decode().lstrip("\ufeff") or "\n" for line in lines]  # Files joined with `cat` keep their BOMs.
    if len(lines) == 1:
        return [BadRecord("not_text", _not_text(encoding))]
    return [text_lines([line], encoding)[0] for line in lines]


def _not_text(encoding: str) -> str:
    return f"not all of it is {encoding} text; copy the file again if it is cut off, or save it as UTF-8"
