"""Words, through jieba, and Chinese scripts, through OpenCC. They guide decisions, and never change stored text."""

import logging
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jieba import Tokenizer


@cache
def segmenter() -> "Tokenizer":
    """jieba with a cache of this user's own; its shared one breaks for a machine's second user."""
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
    """The text with traditional Chinese folded to simplified: for comparing, never for storing.

    It goes a character at a time, so the length stays, and a character folds alike wherever it stands.
    """
    return text if text.isascii() else text.translate(_simplified_forms())


@cache
def _simplified_forms() -> dict[int, str]:
    from opencc import OpenCC

    convert = OpenCC("t2s").convert
    codes = [*range(0x3400, 0xA000), *range(0x20000, 0x2EBE1)]
    forms = convert(convert("\n".join(map(chr, codes)))).split("\n")  # A few simplified forms have a simpler one.
    folded = {code: form for code, form in zip(codes, forms, strict=True) if form != chr(code) and len(form) == 1}
    # Everyday forms of Taiwan and Hong Kong, which OpenCC folds only when it is told the region.
    return folded | str.maketrans(dict(zip("著妳祂牠衞敍痺簷暱", "着你他它卫叙痹檐昵", strict=True)))
