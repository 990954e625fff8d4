"""From bytes to text. A byte-order mark decides, then UTF-8 if the bytes are that, then a name, then chardet."""

import codecs

# With every encoding to choose from, chardet takes a few accents in English for Czech or Greek.
_GUESSED = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949", "cp1251", "cp1252"),
)
_LEAST_CONFIDENCE = 0.015  # chardet's scale is its own: right guesses on one short line get 0.02 to 0.4.
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc_kr": "cp949"}


def decode(data: bytes, named: str | None = None) -> tuple[str, str]:
    """The text, with U+FFFD for bad bytes, and the encoding that gave it."""
    encoding = text_encoding(data, named) or "cp1252"
    return data.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def text_encoding(sample: bytes, named: str | None) -> str | None:
    """The encoding of a text file that holds this sample. None if it is uncertain."""
    if 4 * sample.count(0) <= len(sample) and _is_utf8(sample):  # UTF-16 in Latin letters is valid UTF-8 too.
        return "utf-8"
    if named and not sample.startswith(_MARKS):
        name = codecs.lookup(named).name
        return _SUPERSETS.get(name, name)
    return _guess(sample)


def _is_utf8(data: bytes) -> bool:
    """Whether it is UTF-8 but for a few damaged bytes. In any other encoding, most characters would be damaged."""
    try:
        data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        return 5 * text.count("\ufffd") < len(text) - len(text.encode("ascii", "ignore"))
    return True


def _guess(data: bytes) -> str | None:
    import chardet

    telling = data if b"\0" in data else b"\n".join(line for line in data.splitlines() if not line.isascii())
    found = chardet.detect(telling, compat_names=False, include_encodings=_GUESSED, no_match_encoding=None)
    return found["encoding"] if found["confidence"] >= _LEAST_CONFIDENCE else None
