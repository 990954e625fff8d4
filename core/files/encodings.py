"""Decoding files and pages as a browser does. frostwork, which Scrapy also uses, does the work."""

import codecs
import re
from contextlib import suppress

from frostwork import encoding as browser

from ..errors import SpanmillError

_UNMISTAKABLE = ("utf-8", "utf-16-le", "utf-16-be", "gb18030", "euc_jp", "cp949")
_TO_CONFIRM = ("cp1252", "cp1251", "big5hkscs", "cp932")
_KNOWN_TO_FIREFOX = (*(f"cp125{n}" for n in range(9)), "big5hkscs", "cp932", "gb18030")
_MAC_AND_DOS = ("mac-roman", "cp850")
_AROUND_NON_ASCII = re.compile(rb"[\0-\x7f]{0,6}[\x80-\xff]+[\0-\x7f]{0,6}")


def find_encoding(data: bytes, named: str | None = None) -> str:
    """The encoding by the byte-order mark, the given name, a page's declaration, or else Firefox's guess.

    Only the bytes say whether it is UTF-8, since a page that is saved in another encoding keeps its old declaration.
    """
    is_utf8 = _is_utf8(data)
    if named and not (is_utf8 or browser.resolve_label(named) or browser.bom_encoding(data)):
        with suppress(SpanmillError):  # No browser knows cp850, which Excel's "CSV (MS-DOS)" writes, but Python does.
            return known_encoding(named) or named
    found = browser.detect_encoding(data, "utf-8" if is_utf8 else named)
    if found == "UTF-8" and not is_utf8:
        found = browser.autodetect_encoding(data)
    return "gb18030" if found == "GBK" else browser.codec_name(found) or "utf-8"


def decode(data: bytes, named: str | None = None) -> tuple[str, str]:
    """The text, with U+FFFD for bad bytes, and the encoding that gave it."""
    encoding = find_encoding(data, named)
    text = browser.decode(data, encoding) if browser.resolve_label(encoding) else data.decode(encoding, "replace")
    return text.removeprefix("\ufeff"), encoding


def to_utf8(data: bytes, named: str | None = None) -> tuple[bytes, str]:
    """`decode` for a parser that takes UTF-8. Most pages are that already, and are not copied."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data[:2] and (data.isascii() or data.decode()):
            return data.removeprefix(codecs.BOM_UTF8), "utf-8"
    text, encoding = decode(data, named)
    return text.encode(), encoding


def certain_encoding(data: bytes, named: str | None) -> str | None:
    """A file's encoding; None if it is ambiguous: `£` in one code page is `Ł` in the next, and `öß` is also Chinese."""
    found = find_encoding(data.replace(b"<", b" "), named)  # HTML in a table's cell must not count as a declaration.
    if named:  # UTF-32's byte-order mark looks like UTF-16's to a browser.
        return found if found == "utf-8" or browser.resolve_label(named) else named
    return found if found in _UNMISTAKABLE or (found in _TO_CONFIRM and _is_likeliest(data, found)) else None


def _is_likeliest(data: bytes, guess: str) -> bool:
    """Whether chardet confirms Firefox's guess. It may tie with an encoding that Firefox also considered."""
    import chardet

    data = b" ".join(_AROUND_NON_ASCII.findall(data))  # chardet scores only the start, which may be all ASCII.
    candidates, text = (*_KNOWN_TO_FIREFOX, *_MAC_AND_DOS), data.decode(guess, "replace")
    ranked = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data), compat_names=False, include_encodings=candidates
    )
    scores = {found["encoding"] or "ascii": found["confidence"] for found in ranked}
    rivals = {name: score for name, score in scores.items() if data.decode(name, "replace") != text}
    own = max((score for name, score in scores.items() if name not in rivals), default=-1)
    return all(own > score if name in _MAC_AND_DOS else own >= score for name, score in rivals.items())


def known_encoding(name: str | None) -> str | None:
    """Python's name for an encoding that the user gave."""
    try:
        b"\xff".decode(name or "utf-8", "replace")
    except (LookupError, ValueError) as error:
        raise SpanmillError(f"No encoding is called {name!r}. Try utf-8, gb18030, big5 or cp1252.") from error
    return name and codecs.lookup(name).name


def _is_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 apart from a few bad bytes. With any other encoding, most non-ASCII bytes would be bad."""
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    return "\0" not in text[:2] and 5 * damaged <= len(text) - len(text.encode("ascii", "ignore"))
