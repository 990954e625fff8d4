"""Words, through jieba. They guide decisions and are never the basis of a stored offset."""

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
