"""The reader of JSON: a record on each line, or a document with its records in a list or under `data`."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from ..errors import BadFile, BadRecord
from ..fields import Entry, refused
from ..records import SetAside

MAX_DOCUMENT_CHARACTERS = 1 << 30

OPENING = re.compile(r"""\s*(?:\{\s*["'}]|\[\s*[\[\]{"])""")
LIST_OPENING = re.compile(r"\s*\[\s*[{\]]")
_SCALAR = r'(?:"[^"\\]*"|[\w.+-]+)'
RECORDS_OPENING = re.compile(rf'\s*(?P<wrapper>\{{(?:\s*{_SCALAR}\s*:\s*{_SCALAR}\s*,)*\s*"data"\s*:\s*)?(?=\[\s*\{{)')
"""Matches what comes before a list of records: nothing, or a start such as `{"version": "1", "data": `."""

_BLOCK = 1 << 20
_BEFORE_MEMBER = re.compile(r"\s*(?:,|(?:\]\s*)?\[)\s*")  # `cat` puts one list after another.
_VALUE_START = re.compile(r"[^\s\ufeff\x1a]")
_JSON = json.JSONDecoder(strict=False)  # Allows a raw tab in a string. ijson refuses that, and NaN too.


def json_lines(source: str, lines: Iterable[str | BadRecord], first: int = 1) -> Iterator[Entry]:
    """Parse each line. `first` is the number of the first one."""
    for number, line in enumerate(lines, first):
        if isinstance(line, BadRecord):
            yield refused(source, f"line {number}", line)
        elif not line.isspace():
            try:
                yield f"line {number}", parse_line(line)
            except (ValueError, RecursionError) as error:
                cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
                message = f"not valid JSON ({cause}); mend the line, or copy the file again if it is cut off"
                yield SetAside(source, f"line {number}", "not_json", message, line.strip())


def parse_line(line: str) -> Any:
    text = line.strip().removesuffix(",")
    value, end = _JSON.raw_decode(text)  # `decode` is slower, and is needed only if text is left over.
    return value if end == len(text) else _JSON.decode(text)


def read_document(source: str, stream: IO[str]) -> Any:
    """The file's one value, or a list of them where `jq` or `cat` put several in it."""
    values = _values(source, stream.read(MAX_DOCUMENT_CHARACTERS + 1))
    return values[0] if len(values) == 1 else values


def records_of(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("data"), list):
        return document["data"]
    return document if isinstance(document, list) else [document]


def stream_records(source: str, stream: IO[str], opening: re.Match[str]) -> Iterator[Any]:
    """Like `records_of`, but with few records in memory. `opening` is the match of `RECORDS_OPENING`."""
    lines_above = stream.read(opening.end()).count("\n")
    text, position = "", 0
    while True:
        try:
            if gap := _BEFORE_MEMBER.match(text, position):
                value, end = _JSON.raw_decode(text, gap.end())
                if end < len(text):  # Otherwise a number may go on in the next block.
                    position = end
                    yield value
                    continue
        except (ValueError, RecursionError):
            pass
        lines_above += text.count("\n", 0, position)
        text, position = text[position:], 0
        if len(text) > MAX_DOCUMENT_CHARACTERS or not (more := stream.read(max(_BLOCK, len(text)))):
            break
        text += more
    # The list has ended or is damaged. Parse the rest behind a made-up start, to find errors and further documents.
    start = '{"data":[0' if opening["wrapper"] else "[0"
    for document in _values(source, start + text, lines_above)[1:]:
        yield from records_of(document)


def _values(source: str, text: str, lines_above: int = 0) -> list[Any]:
    values, end = [], 0
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise BadFile(f"{source}: one JSON value may hold 1 GiB. Save the records as JSON Lines (.jsonl).")
    try:
        while start := _VALUE_START.search(text, end):
            value, end = _JSON.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise BadFile(
            f"{source}, line {lines_above + error.lineno}: not valid JSON ({error.msg.removesuffix(' at')}, at "
            f"{text[error.pos : error.pos + 30]!r}). Mend it there, or copy the file again if it is cut off."
        ) from error
    except (RecursionError, ValueError) as error:
        raise BadFile(f"{source}: nesting or a number is too large to read. Export the file again.") from error
    return values
