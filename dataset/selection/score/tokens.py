"""Many texts at once as arrays of tokens, which NumPy reads far quicker than Python reads strings.

A token is one Chinese character, or the stem of a word in an alphabet. So no dictionary is needed.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from ....core.words import simplified
from ...arrays import FIRST_IDEOGRAPH, HASH_FACTOR, Flags, Hashes, Indices, code_points, run_numbers, run_sums

_STEM = 5  # Letters of a word that must match, so that "grinder" finds "grinding".
_OTHER, _LETTER, _IDEOGRAPH, _CLAUSE_END, _SENTENCE_END = range(5)


class Tokens:
    """The tokens, clauses and sentences of these texts. Each is numbered through all texts, in order."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.count = len(texts)
        self._written = code_points("\n".join([*texts, ""]))
        self.codes = _folded_forms().take(self._written, mode="clip")
        classes = _character_classes().take(self.codes)
        dots = np.flatnonzero(self.codes[:-1] == ord("."))
        initial = (classes[dots - 1] == _LETTER) & (classes.take(dots - 2, mode="wrap") != _LETTER)  # As in "J. Doe".
        classes[dots[(self.codes[dots + 1] == ord(" ")) & ~initial]] = _SENTENCE_END

        letters = classes == _LETTER
        edges = np.flatnonzero(np.diff(letters, prepend=False))
        starts_token = classes == _IDEOGRAPH
        starts_token[edges[::2]] = True
        places = np.flatnonzero(starts_token)
        self.is_word: Flags = letters[places]
        self.hashes: Hashes = self.codes[places].astype(np.uint64)
        self.hashes[self.is_word] = self._stems(edges[::2], edges[1::2])
        self.hashes *= HASH_FACTOR

        ends = np.flatnonzero(classes >= _CLAUSE_END)
        self.clause_starts: Indices = np.concatenate([[0], ends + 1])
        """The offset of each clause in characters, and then the end of the last one."""
        self.clause_tokens: Indices = np.searchsorted(places, self.clause_starts)
        """The first token of each clause, and then the number of tokens."""
        self.sentence_clauses: Indices = np.concatenate([[0], np.flatnonzero(classes[ends] == _SENTENCE_END) + 1])
        text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
        self.text_clauses: Indices = np.searchsorted(self.clause_starts, text_starts)
        self.text_tokens: Indices = self.clause_tokens[self.text_clauses]

    def _stems(self, starts: Indices, ends: Indices) -> Hashes:
        lengths = ends - starts
        lengths -= (self.codes[ends - 1] == ord("s")) & (lengths > 3)
        stems = np.zeros(len(starts), np.uint64)
        for offset in range(_STEM):
            stems = (stems + self.codes.take(starts + offset, mode="clip") * (offset < lengths)) * HASH_FACTOR
        return stems

    @cached_property
    def text_of_token(self) -> Indices:
        return run_numbers(self.text_tokens)

    @cached_property
    def has_next(self) -> Flags:
        """Whether another token follows in the same clause."""
        follows = np.ones(len(self.hashes) + 1, np.bool_)
        follows[self.clause_tokens] = False
        return follows[1:]

    @cached_property
    def pairs(self) -> Hashes:
        """A hash of each token with the next one, or 0 at the end of a clause."""
        mixed = (self.hashes >> np.uint64(17)) + np.roll(self.hashes, -1)
        mixed ^= mixed >> np.uint64(29)
        return mixed * HASH_FACTOR * self.has_next

    @cached_property
    def clause_sizes(self) -> Indices:
        """The size of each clause in Chinese characters. A word counts as two."""
        return np.diff(self.clause_tokens) + run_sums(self.is_word, self.clause_tokens)

    @property
    def text_sizes(self) -> Indices:
        return run_sums(self.clause_sizes, self.text_clauses)

    @cached_property
    def clause_hashes(self) -> Hashes:
        return run_sums(self.pairs, self.clause_tokens)

    def clause_of(self, tokens: Indices) -> Indices:
        return np.searchsorted(self.clause_tokens, tokens, "right") - 1

    def texts(self, clauses: Flags, folded: bool = True) -> list[str]:
        """Each text with only the chosen clauses."""
        codes, lengths = self.codes if folded else self._written, np.diff(self.clause_starts)
        if not clauses.all():
            codes, lengths = codes[np.repeat(clauses, lengths)], lengths * clauses
        whole = codes.tobytes().decode("utf-16-le" if folded else "utf-32-le", "surrogatepass")
        starts = np.concatenate([[0], np.cumsum(lengths)])[self.text_clauses].tolist()
        return [whole[start:end].removesuffix("\n") for start, end in pairwise(starts)]


def folded(texts: Sequence[str]) -> list[str]:
    """Each text in simplified Chinese, half-width signs and small letters. Its length stays."""
    whole = _folded_forms().take(code_points("".join(texts)), mode="clip").tobytes().decode("utf-16-le")
    return [whole[start:end] for start, end in pairwise(accumulate(map(len, texts), initial=0))]


@cache
def _folded_forms() -> NDArray[np.uint16]:
    """The folded form of each character up to U+FFFF, which is all that cues need. It beats `str.translate` by far."""
    forms = code_points(simplified("".join(map(chr, range(0x10000)))))
    forms = np.where(forms > 0xFFFF, np.arange(0x10000), forms).astype("<u2")
    forms[0xD800:0xE000] = 0xFFFD  # Lone surrogates.
    for code in (0xA0, 0x3000, *range(0xFF01, 0xFF5F)):
        forms[code] = ord(unicodedata.normalize("NFKC", chr(code)))
    forms[ord("’")] = ord("'")
    small = np.array([ord(chr(code).lower()[0]) for code in range(0x530)])  # Latin, Greek and Cyrillic.
    forms[forms < len(small)] = small[forms[forms < len(small)]]
    return forms


@cache
def _character_classes() -> NDArray[np.uint8]:
    characters = np.arange(0x10000, dtype="<u4").view("<U1")
    classes = np.where(np.strings.isalnum(characters), _LETTER, _OTHER).astype(np.uint8)
    classes[FIRST_IDEOGRAPH:] *= _IDEOGRAPH
    classes[[*map(ord, ",:")]] = _CLAUSE_END
    classes[[*map(ord, "。!?;\n")]] = _SENTENCE_END
    return classes
