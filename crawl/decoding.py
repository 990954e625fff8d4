"""A page's bytes as text, though its declared encoding may lie and a character may be cut in half."""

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


def decode_page(body: bytes, named: str | None = None) -> tuple[str, str]:
    """The text and its encoding. A few damaged bytes are dropped: left in, they would garble the whole page."""
    for name in () if body.startswith(_WIDE_MARKS) else _candidates(body, named):
        try:
            body.decode(name)
        except UnicodeDecodeError:
            mended = body.decode(name, "ignore").encode(name, "ignore")
            if (len(body) - len(mended)) * _SOUND_BYTES_PER_FAULT > len(body.translate(None, _ASCII)):
                continue
            body = mended
        except (LookupError, ValueError):
            continue
        return decode(body, name, html=True)
    return decode(body, html=True)


def _candidates(body: bytes, named: str | None) -> Iterator[str]:
    """UTF-8, the named encoding and the declared one, as browsers take them: gb2312 means gb18030."""
    yield "utf-8"
    for name in (named, EncodingDetector.find_declared_encoding(body[:65536], True, search_entire_document=True)):
        if name and (wider := resolve_encoding(name)):
            yield wider
