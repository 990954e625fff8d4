"""A file's lines. They stay UTF-8 bytes until they are read, since bytes travel to a worker far faster than text."""

from collections.abc import Iterable, Iterator

from ..errors import BadFile, BadRecord

MAX_LINE_BYTES = 1 << 26


def split_lines(source: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each line with its end: LF, CRLF or CR."""
    begun, number = [b""], 1
    for block in blocks:
        begun.append(block)
        if b"\n" in block or b"\r" in block:
            *lines, last = b"".join(begun).splitlines(keepends=True)  # A last CR may be half of a CRLF.
            yield from lines
            begun, number = [last], number + len(lines)
        elif sum(map(len, begun)) > MAX_LINE_BYTES:
            number += begun[0].endswith((b"\n", b"\r"))
            raise BadFile(f"{source}, line {number}: a line may hold 64 MiB. Put one record on each line.")
    yield from b"".join(begun).splitlines(keepends=True)


def text_lines(lines: Iterable[bytes], encoding: str) -> Iterator[str | BadRecord]:
    """Each line's text or, where its bytes are damaged, the reason to set it aside. `encoding` is the file's own."""
    for line in lines:
        try:
            yield line.decode().lstrip("\ufeff") or "\n"  # Files joined with `cat` keep their BOMs.
        except UnicodeDecodeError:
            yield BadRecord("not_text", not_text(encoding))


def not_text(encoding: str) -> str:
    return f"not all of it is {encoding} text; copy the file again if it is cut off, or save it as UTF-8"
