"""Input files as people save them: gzipped or not, in any encoding, as JSON or JSON Lines."""

import codecs
import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from ..errors import BadFile, BadRecord
from ..records import SetAside

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

HEAD_BYTES = 1 << 20
MAX_DOCUMENT_CHARACTERS = 1 << 30
MAX_LINE_CHARACTERS = 1 << 26

Record = TypeVar("Record")

# The guesses that are believed, each with the superset that Windows writes. Any other has to be named by the user.
_BELIEVED = {"utf-16-le": "utf-16-le", "utf-16-be": "utf-16-be", "cp1252": "cp1252", "big5": "cp950", "cp950": "cp950"}
_BELIEVED |= dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030")
# UTF-8 taken for Western text, and Western text taken for Chinese.
_GARBLED = re.compile("â€|Ã[\xa0-\xbf]|\\A[^\u3400-\u9fff]*+(?<=[A-Za-z])[\u3400-\u9fff][a-z]")
_JSON_OPENING = re.compile(r"""\s*(?:\{\s*["'}]|\[\s*[\[\]{"])""")
_LIST_OPENING = re.compile(r"\s*\[\s*[{\]]")
_VALUE_START = re.compile(r"[^\s\ufeff\x1a]")
_BINARY = re.compile("[\x00-\x08\x0e-\x19]")
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_JSON = json.JSONDecoder(strict=False)  # A tab typed inside a string is a tab.


def decode(data: bytes, *named: str | None, html: bool = False) -> tuple[str, str]:
    """The text, and the encoding that gave it: a BOM's, UTF-8, a named one, the declared one or a guess."""
    result = _read(data, named, html)
    return result.unicode_markup or "", result.original_encoding or "utf-8"


def _read(data: bytes, named: Iterable[str | None], html: bool = False) -> "UnicodeDammit":
    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Its warning names no file; our messages do.
    return UnicodeDammit(data, user_encodings=["utf-8", *filter(None, named)], is_html=html)


def expand(paths: Iterable[Path], _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """These files and those in these folders, in a fixed order, without hidden ones or a system's clutter."""
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in _above:  # A link can lead back up the tree.
            children = (child for child in path.iterdir() if not child.name.startswith((".", "~$")))
            wanted = sorted(child for child in children if child.name.lower() not in _CLUTTER)
            yield from expand(wanted, _above | {path.resolve()})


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
        if self.path.is_fifo():  # It is opened more than once, and a pipe would lose what was read before.
            raise BadFile(f"{self.name}: a pipe cannot be read twice. Save its content to a file.")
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
        if not head.removeprefix(codecs.BOM_UTF8).strip():
            raise BadFile(f"{self.name}: the file is empty. Save or copy it again.")
        return head

    def _telling_bytes(self) -> bytes:
        """The first stretch that is not plain ASCII, and so shows the encoding."""
        with self.open() as stream:
            block = self.head
            if block.isascii():
                stream.seek(len(block))
            while block.isascii() and b"\0" not in block and (following := stream.read(HEAD_BYTES)):
                block = following + stream.readline(HEAD_BYTES)
        # Half a character, where the block or the file is cut, would mislead the decoder.
        whole = block[: max(map(block.rfind, b'\n", ')) + 1]
        return block if whole.isascii() or b"\0" in block else whole

    @cached_property
    def _guess(self) -> tuple[str, bool]:
        """The encoding, and whether it is believed."""
        named = self.named_encoding and codecs.lookup(self.named_encoding).name
        # Most Big5 and Western text is valid GB18030, but hardly any is valid GB2312.
        result = _read(self._telling_bytes(), [named or "gb2312"])
        marked = result.detector.sniffed_encoding
        found = codecs.lookup(marked or result.original_encoding or "utf-8").name
        if marked or found == "utf-8":
            return found, True
        if named:
            return _BELIEVED.get(named, named), True
        return _BELIEVED.get(found, found), found in _BELIEVED and not _GARBLED.search(result.unicode_markup or "")

    @property
    def encoding(self) -> str:
        return self._guess[0]

    @cached_property
    def head_text(self) -> str:
        """The first text, for telling kinds of file apart. It may hold U+FFFD."""
        return self.head.decode("ascii" if self.head.isascii() else self.encoding, "replace").lstrip("\ufeff")

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """The text, without a BOM and with its line ends untouched."""
        if len(_BINARY.findall(self.head_text[:1000])) > 3 + len(self.head_text[:1000]) // 50:
            raise BadFile(f"{self.name}: this is binary, not text. If it is packed, unpack it; else save it as UTF-8.")
        if not self._guess[1]:
            raise BadFile(
                f"{self.name}: it is not UTF-8, and its encoding is uncertain (perhaps {self.encoding}). "
                "Save it as UTF-8, or name the encoding, as in --encoding cp1252, gb18030 or big5."
            )
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, errors, newline="")
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except UnicodeDecodeError as error:
                raise BadFile(f"{self.name}: {self._not_text}.") from error

    @property
    def _not_text(self) -> str:
        return f"not all of it is {self.encoding} text; copy the file again if it is cut off, or save it as UTF-8"

    def lines(self) -> Iterator[str | BadRecord]:
        """Each line with its end or, where its bytes are damaged, the reason to set it aside."""
        with self.open_text("surrogateescape") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise BadFile(f"{self.name}, line {number}: a line may hold 64 MiB. Put one record on each line.")
                try:
                    line.encode()
                except UnicodeEncodeError:
                    yield BadRecord("not_text", self._not_text)
                else:
                    yield line.lstrip("\ufeff") or "\n"  # Files joined with `cat` keep their BOMs.

    @property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl", ".ndjson") or bool(_JSON_OPENING.match(self.head_text))

    def _is_json_lines(self) -> bool:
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
        if self._is_json_lines():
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
        document = self.document
        if document is None:
            yield from self._json_lines()
            return
        if isinstance(document, dict) and isinstance(document.get("data"), list):
            document = document["data"]
        for number, value in enumerate(document if isinstance(document, list) else [document], 1):
            yield f"record {number}", value

    def _json_lines(self) -> Iterator[tuple[str, Any] | SetAside]:
        for number, line in enumerate(self.lines(), 1):
            if isinstance(line, BadRecord):
                yield SetAside(self.name, f"line {number}", line.reason, str(line))
            elif not line.isspace():
                try:
                    yield f"line {number}", _parse_line(line)
                except (ValueError, RecursionError) as error:
                    cause = (
                        f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
                    )
                    message = f"not valid JSON ({cause}); mend the line, or copy the file again if it is cut off"
                    yield SetAside(self.name, f"line {number}", "not_json", message, line.strip())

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


def _parse_line(line: str) -> Any:
    return _JSON.decode(line.strip().removesuffix(","))


def _values(text: str) -> Iterator[Any]:
    """Each JSON value in turn: `jq` and `cat` put several in one file."""
    end = 0
    while start := _VALUE_START.search(text, end):
        value, end = _JSON.raw_decode(text, start.start())
        yield value
