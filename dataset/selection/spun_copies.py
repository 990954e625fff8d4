"""Finding answers that were spun from another: the same sentences in the same order, with synonyms for many words.

Such a pair shares too few n-grams to be a near-copy. So the sketches only propose pairs, and their texts are aligned.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
from rapidfuzz.distance import Indel

from ..copies.near_copies import Indices, Sketches, join

_PROPOSED = 0.2  # The least share of n-grams that a pair must have in common to be aligned.
_ALIGNED = 2 / 3  # The least share of words, or of Chinese characters, that a spun copy keeps in their order.
_SHORTEST = 20  # Two shorter texts are alike by chance.
_PARTNERS = 3  # A text is aligned with this many others at most, which keeps the work linear.
_FEW_TEXTS = 30_000  # Up to here, bands of two values do not bring too many texts together by chance.
_PAIRS_AT_ONCE = 2000
_WORD = re.compile(r"[\u2e80-\uffff](?<=\w)|[^\W\u2e80-\uffff]+")
_NUMBER = re.compile(r"\d+")

Pairs = tuple[Indices, Indices]


def spun_groups(sketches: Sketches, threshold: float, read: Callable[[Indices], list[str]]) -> Indices:
    """As `Sketches.groups`, with spun copies too. `read` gives the texts of some rows."""
    proposed = np.zeros((2, 0), np.intp)

    def near_copies() -> Iterator[Pairs]:
        nonlocal proposed
        waiting, count = [], 0
        for first, second in sketches.links(_PROPOSED, band=2 if len(sketches) <= _FEW_TEXTS else 3):
            near = sketches.similarity(first, second) >= threshold
            yield first[near], second[near]
            waiting.append(np.stack([first[~near], second[~near]]))
            if (count := count + waiting[-1].shape[1]) > len(sketches):
                proposed, waiting, count = _closest(sketches, np.hstack([proposed, *waiting])), [], 0
        proposed = _closest(sketches, np.hstack([proposed, *waiting]))

    groups = join(sketches.originals(), near_copies())
    apart = proposed[:, groups[proposed[0]] != groups[proposed[1]]]
    return join(groups, _aligned(apart, read))


def _closest(sketches: Sketches, pairs: Indices) -> Indices:
    """For each text, its most similar partners among those with a higher digest."""
    digests = sketches.digests
    pairs = np.where(digests[pairs[0]] < digests[pairs[1]], pairs, pairs[::-1])
    first, second = np.divmod(np.unique(pairs[0] * len(sketches) + pairs[1]), max(len(sketches), 1))
    order = np.lexsort((digests[second], -sketches.similarity(first, second), first))
    first, second = first[order], second[order]
    return np.stack([first, second])[:, np.arange(len(first)) - np.searchsorted(first, first) < _PARTNERS]


def _aligned(pairs: Indices, read: Callable[[Indices], list[str]]) -> Iterator[Pairs]:
    for start in range(0, pairs.shape[1], _PAIRS_AT_ONCE):
        first, second = pairs[:, start : start + _PAIRS_AT_ONCE]
        rows = np.union1d(first, second)
        texts = dict(zip(rows.tolist(), read(rows), strict=True))
        spun = [is_spun(texts[one], texts[other]) for one, other in zip(first.tolist(), second.tolist(), strict=True)]
        yield first[spun], second[spun]


def is_spun(text: str, other: str) -> bool:
    """Spinning keeps numbers, so two forms that were filled in with different ones are no copies."""
    if set(_NUMBER.findall(text)) != set(_NUMBER.findall(other)):
        return False
    words, other_words = _WORD.findall(text), _WORD.findall(other)
    return len(words) >= _SHORTEST <= len(other_words) and Indel.normalized_similarity(words, other_words) >= _ALIGNED
