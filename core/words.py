"""Word segmentation by jieba, and simplified Chinese by OpenCC. Both are for comparing, and change no stored text."""

import logging
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jieba import Tokenizer
    from opencc import OpenCC


@cache
def segmenter() -> "Tokenizer":
    """jieba's tokenizer, with a cache for this user. Its default cache fails for a machine's second user."""
    import jieba
    from platformdirs import user_cache_path

    jieba.setLogLevel(logging.CRITICAL)
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = str(user_cache_path("spanmill", ensure_exists=True))  # pyright: ignore[reportAttributeAccessIssue]
    return tokenizer


def words(text: str) -> list[str]:
    """The text cut into words, spaces and punctuation. Joined, they give the text back."""
    return list(segmenter().cut(text))


def simplified(text: str) -> str:
    """The text with traditional Chinese converted to simplified: for comparing, never for storing.

    Each character is converted by itself, so the length stays the same and the neighbours make no difference.
    """
    return text if text.isascii() else text.translate(_SIMPLIFIED)


class _SimplifiedForms(dict[int, int]):
    """A table for `str.translate` that fills as it is used."""

    def __missing__(self, code: int) -> int:
        form = chr(code)
        if 0x3400 <= code < 0xA000 or 0x20000 <= code <= 0x2EBE0:
            convert = _converter().convert
            form = convert(convert(form))  # A few simplified forms have a simpler one.
        self[code] = ord(form) if len(form) == 1 else code
        return self[code]


# Everyday forms of Taiwan and Hong Kong, which OpenCC folds only when it is told the region.
_SIMPLIFIED = _SimplifiedForms(str.maketrans("著妳祂牠衞敍痺簷暱", "着你他它卫叙痹檐昵"))


@cache
def _converter() -> "OpenCC":
    from opencc import OpenCC

    return OpenCC("t2s")
