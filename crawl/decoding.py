"""A page's bytes as UTF-8, though its declared encoding may lie and a character may be cut in half."""

import codecs
import re
from collections.abc import Iterator

from bs4.dammit import EncodingDetector
from w3lib.encoding import resolve_encoding

from ..core.files import decode

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_ASCII = bytes(range(128))
_SOUND_BYTES_PER_FAULT = 100


def is_binary(body: bytes) -> bool:
    return not body.startswith(_WIDE_MARKS) and len(_CONTROL.findall(body, 0, 1024)) > 20


def to_utf8(body: bytes, named: str | None = None) -> tuple[bytes, str]:
    """The page in UTF-8, which the HTML parser reads without a copy, and the encoding that it had."""
    for name in () if body.startswith(_WIDE_MARKS) else _candidates(body, named):
        if (sound := _sound_part(body, name)) is not None:
            if name == "utf-8":
                return sound.removeprefix(codecs.BOM_UTF8), name
            body, named = sound, name
            break
    text, encoding = decode(body, named, html=True)
    return text.encode(errors="ignore"), encoding


def _sound_part(body: bytes, encoding: str) -> bytes | None:
    """The bytes without a few damaged ones, which would garble the whole page; None if many do not fit."""
    try:
        body.decode(encoding)
    except UnicodeDecodeError as error:
        if error.end == len(body) and not body[: error.start].isascii():  # Only the last character is cut.
            return body[: error.start]
        sound = body.decode(encoding, "ignore").encode(encoding, "ignore")
        few = len(body.translate(None, _ASCII)) / _SOUND_BYTES_PER_FAULT
        return sound if len(body) - len(sound) <= few else None
    except (LookupError, ValueError):
        return None
    return body


def _candidates(body: bytes, named: str | None) -> Iterator[str]:
    """UTF-8; the named and the declared encoding as browsers take them (gb2312 means gb18030); a guess."""
    yield "utf-8"
    for name in (named, EncodingDetector.find_declared_encoding(body[:65536], True, search_entire_document=True)):
        wider = name and name.isprintable() and resolve_encoding(name)
        if wider and not wider.startswith(("utf-16", "utf-32")):  # Only a byte-order mark proves those.
            yield wider
    # Half a character at a cut would mislead the guess.
    yield decode(body.rpartition(b">")[0], html=True)[1]
