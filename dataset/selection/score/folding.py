"""Text in the one form that the cues are written for."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from ....core.words import simplified


def folded(texts: Sequence[str]) -> list[str]:
    """Each text in simplified Chinese, half-width signs and small letters. Its length stays."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    whole = _forms().take(codes, mode="clip").tobytes().decode("utf-16-le")
    return [whole[start:end] for start, end in pairwise(accumulate(map(len, texts), initial=0))]


@cache
def _forms() -> NDArray[np.uint16]:
    """A table is much quicker than `str.translate`. No cue needs a character beyond its end."""
    forms = np.frombuffer(simplified("".join(map(chr, range(0x10000)))).encode("utf-32-le", "surrogatepass"), "<u4")
    forms = np.where(forms > 0xFFFF, np.arange(0x10000), forms).astype("<u2")
    forms[0xD800:0xE000] = 0xFFFD  # Lone surrogates.
    for code in (0xA0, 0x3000, *range(0xFF01, 0xFF5F)):
        forms[code] = ord(unicodedata.normalize("NFKC", chr(code)))
    forms[ord("’")] = ord("'")
    forms[(forms >= ord("A")) & (forms <= ord("Z"))] += ord("a") - ord("A")
    return forms
