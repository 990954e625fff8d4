"""From bytes to text, for files and pages alike, as a browser does it. frostwork is the library that Scrapy uses."""

import codecs
import json
from contextlib import suppress

from frostwork import encoding as browser

from ..errors import SpanmillError

_ONLY_IN_FILES = {"cp437", "cp850", "cp852", "cp857", "cp860", "cp863", "cp865", "mac-latin2"}
"""What Excel's "CSV (MS-DOS)" and old Macs write. No browser knows them."""


def known_encoding(name: str | None) -> str | None:
    """Python's name for an encoding that the user gave."""
    try:
        known = name and codecs.lookup(name).name
        if known and not (known.startswith("utf-") or known in _ONLY_IN_FILES or browser.resolve_label(known)):
            raise LookupError(name)
    except (LookupError, ValueError) as error:
        raise SpanmillError(f"No encoding is called {name!r}. Try utf-8, gb18030, big5 or cp1252.") from error
    return known


def find_encoding(data: bytes, named: str | None = None) -> str:
    """UTF-8 if the bytes are that, whatever is claimed. Else their mark, the name, their declaration, or a guess."""
    if (wide := json.detect_encoding(data)).startswith(("utf-16", "utf-32")):
        return wide
    if _is_utf8(data):
        return "utf-8"
    if named and named in _ONLY_IN_FILES:
        return named
    found = browser.codec_name(browser.detect_encoding(data, named))
    if found == "utf-8":  # That claim is false.
        found = browser.codec_name(browser.autodetect_encoding(data))
    return "gb18030" if found == "gbk" else found or "utf-8"


def decode(data: bytes, named: str | None = None) -> tuple[str, str]:
    """The text, with U+FFFD for bad bytes, and the encoding that gave it."""
    encoding = find_encoding(data, named)
    is_legacy = not encoding.startswith("utf") and encoding not in _ONLY_IN_FILES
    text = browser.decode(data, encoding) if is_legacy else data.decode(encoding, "replace")
    return text.removeprefix("\ufeff"), encoding


def to_utf8(data: bytes, named: str | None = None) -> tuple[bytes, str]:
    """`decode` for a parser that takes UTF-8. Most pages are that already, and are not copied."""
    if b"\0" not in data[:2]:
        with suppress(UnicodeDecodeError):
            if not data.isascii():
                data.decode()
            return data.removeprefix(codecs.BOM_UTF8), "utf-8"
    text, encoding = decode(data, named)
    return text.encode(errors="ignore"), encoding


def may_be_chinese(data: bytes, guess: str) -> bool:
    """Whether what was guessed to be letters with accents is, byte for byte, everyday Chinese as well."""
    with suppress(UnicodeDecodeError):
        return len(data.decode("gb2312")) < len(data) == len(data.decode(guess, "replace"))
    return False


def _is_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 but for a few damaged bytes. In any other encoding, most characters would be damaged."""
    try:
        data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        return 5 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))
    return True
