"""The rows of a dump's XML files.

Each is parsed by itself, so that workers can do it, a bad one costs no other, and no entity is ever defined.
"""

import re
from collections.abc import Iterator

from ....core.errors import BadFile, BadRecord
from ....core.files import MAX_LINE_BYTES, InputFile

_BLOCK = 1 << 20
_ROW = re.compile(r"<row\s[^<]*")  # XML allows no `<` inside a tag.
_ROOT = re.compile(r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+<(\w+)[^>]*>\s*<(?:row\s|/)", re.DOTALL)
_CONTROL = re.compile(r"&#x0*(?:1?[0-8BCEF]|1[9AD]|FFF[EF]);|[\0-\b\v\f\x0e-\x1f]", re.IGNORECASE)


def root_name(file: InputFile) -> str:
    """Such as `posts`, if the file is XML made of rows."""
    found = _ROOT.match(file.head_text[:10_000]) if b"<" in file.head[:100] else None
    return found[1].lower() if found else ""


def row_texts(file: InputFile) -> Iterator[str]:
    rest = ""
    with file.open_text("surrogateescape") as stream:
        while block := stream.read(_BLOCK):
            whole, mark, rest = (rest + block).rpartition("<")
            rest = mark + rest
            yield from _ROW.findall(whole)
            if len(rest) > MAX_LINE_BYTES:
                raise BadFile(f"{file.name}: a row may hold 64 MiB. Copy the file again.")
    if not re.match(rf"</{root_name(file)}\s*>", rest, re.IGNORECASE):
        raise BadFile(f"{file.name}: it is cut off. The rows before the cut were read; copy it again to get the rest.")


def attributes(row: str) -> dict[str, str]:
    import lxml.etree as etree

    try:
        return dict(etree.fromstring(row if row.rstrip().endswith("/>") else f"{row}</row>").items())
    except (etree.XMLSyntaxError, ValueError) as error:
        if _CONTROL.search(row):  # Real dumps hold such characters, which XML forbids and cleaning would drop.
            return attributes(_CONTROL.sub(" ", row))
        raise BadRecord("not_xml", "it is not valid XML; mend the row, or download the dump again") from error


def number(text: str | None) -> int | None:
    return int(text) if text and len(text) < 16 and text.removeprefix("-").isdecimal() else None
