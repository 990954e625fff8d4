"""A page's bytes as UTF-8."""

import codecs
from contextlib import suppress

_FEW = 8
_MOST_DAMAGE = 0.25
_MOST_DAMAGE_UNDECLARED = 0.02


def to_utf8(body: bytes, named: str | None = None) -> tuple[bytes, str]:
    """The page in UTF-8, and the encoding that it was read in. Bad bytes become U+FFFD and change nothing else.

    UTF-8 comes first, as saved pages often declare an encoding that they no longer have. Then come a byte order mark,
    the named encoding, the declared one and, if the page is in none of them, the guess that a browser would make.
    """
    with suppress(UnicodeDecodeError):
        if not body.isascii():
            body.decode()
        return body.removeprefix(codecs.BOM_UTF8), "utf-8"
    text, encoding = _decode(body, named)
    return text.removeprefix("\ufeff").encode(errors="ignore"), encoding


def _decode(body: bytes, named: str | None) -> tuple[str, str]:
    from w3lib.encoding import html_body_declared_encoding, html_encoding, read_bom, resolve_encoding, to_unicode

    if _damage(text := body.decode(errors="replace"))[1] <= _MOST_DAMAGE_UNDECLARED:
        return text, "utf-8"  # No other encoding looks this much like UTF-8 by chance.
    for encoding in (read_bom(body)[0], named, html_body_declared_encoding(body)):
        with suppress(LookupError, ValueError):  # A server can name anything.
            if encoding:
                bad, share = _damage(text := to_unicode(body, encoding))
                if bad <= _FEW or share <= _MOST_DAMAGE:
                    return text, resolve_encoding(encoding) or encoding
    encoding = html_encoding(None, body.replace(b"<", b" "))  # Without its tags, the page declares nothing.
    return to_unicode(body, encoding), encoding


def _damage(text: str) -> tuple[int, float]:
    """How many characters could not be read, and their share of those beyond ASCII."""
    bad = text.count("\ufffd")
    return bad, bad and bad / (len(text) - len(text.encode("ascii", "ignore")))
