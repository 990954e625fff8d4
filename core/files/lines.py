"""A file's lines, a batch at a time. They stay UTF-8 bytes until they are read, since bytes reach a worker faster."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..errors import BadFile, BadRecord

MAX_LINE_BYTES = 1 << 26

Line = str | BadRecord
"""A line with its end or, where its bytes are damaged, the reason to set it aside."""


def split_lines(source: str, blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines that each block completes, with their ends: LF, CRLF or CR."""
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


def text_lines(lines: list[bytes], encoding: str) -> list[Line]:
    """`encoding` is the file's own."""
    with suppress(UnicodeDecodeError):
        return [line.decode().lstrip("\ufeff") or "\n" for line in lines]  # Files joined with `cat` keep their BOMs.
    if len(lines) == 1:
        return [BadRecord("not_text", not_text(encoding))]
    return [text_lines([line], encoding)[0] for line in lines]


def not_text(encoding: str) -> str:
    return f"not all of it is {encoding} text; copy the file again if it is cut off, or save it as UTF-8"
