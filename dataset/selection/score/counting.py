"""Counting the phrases and patterns of the lexicons in many answers at once."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow.compute import MatchSubstringOptions, call_function

from .questions import LANGUAGES, lexicon
from .tokens import Flags, Floats, Hashes, Indices, Tokens

_FILTER_BITS = 16
_SHIFT = np.uint64(64 - _FILTER_BITS)


def count_phrases(tokens: Tokens, clauses: Flags) -> dict[str, Floats]:
    """For each list under [phrases], how many of its phrases stand in these clauses of each text."""
    phrases, texts = _phrases(), len(tokens.text_starts) - 1
    places = np.flatnonzero(phrases.may_start.take((tokens.hashes >> _SHIFT).view(np.intp)))
    places = places[clauses[tokens.clause_of(places)]]
    keys, counts = tokens.hashes[places], np.zeros((len(phrases.lists), texts))
    for length in range(phrases.longest):
        nearest = np.minimum(np.searchsorted(phrases.keys, keys), len(phrases.keys) - 1)
        begun = phrases.keys[nearest] == keys
        places, keys, lists = places[begun], keys[begun], phrases.list_of[nearest[begun]]
        np.add.at(counts, (lists[lists >= 0], np.searchsorted(tokens.text_tokens, places[lists >= 0], "right") - 1), 1)
        goes_on = tokens.has_next[places + length]
        places = places[goes_on]
        keys = keys[goes_on] + tokens.pairs[places + length]
    return dict(zip(phrases.lists, counts, strict=True))


class _Phrases(NamedTuple):
    """A trie. A phrase's key is the hash of its first token plus those of its pairs, so it grows a token at a time."""

    lists: list[str]
    keys: Hashes
    """Of every phrase and every start of one, sorted."""
    list_of: Indices
    """For each key, the number of its list, or -1 if it is only a start."""
    may_start: Flags
    """By the top bits of a token's hash. It spares most tokens the search."""
    longest: int


@cache
def _phrases() -> _Phrases:
    lists = list(lexicon(LANGUAGES[0])["phrases"])
    listed = [
        (phrase, number)
        for number, name in enumerate(lists)
        for language in LANGUAGES
        for phrase in _expanded(lexicon(language)["phrases"][name])
    ]
    tokens, list_of = Tokens([phrase for phrase, _ in listed]), dict[int, int]()
    starts = tokens.text_tokens
    for start, end, (_, number) in zip(starts[:-1], starts[1:], listed, strict=True):
        terms = np.concatenate([tokens.hashes[start : start + 1], tokens.pairs[start : end - 1]])
        *begun, whole = np.cumsum(terms).tolist()
        list_of.update({key: list_of.get(key, -1) for key in begun} | {whole: number})
    may_start = np.zeros(1 << _FILTER_BITS, np.bool_)
    may_start[(tokens.hashes[starts[:-1]] >> _SHIFT).view(np.intp)] = True
    keys = sorted(list_of)
    longest = int(np.diff(starts).max())
    return _Phrases(lists, np.array(keys, np.uint64), np.array([list_of[key] for key in keys]), may_start, longest)


def _expanded(written: str) -> Iterator[str]:
    """Phrases are separated by commas, and `(a|b) c` stands for `a c` and `b c`."""
    for phrase in written.split(","):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", phrase.strip()))))


def count_matches(name: str, texts: list[str], chosen: Flags, languages: Indices) -> Floats:
    """How often the patterns under [answers] match each chosen text, in its language. The others count 0.

    Arrow matches with RE2, which is several times as quick as `re`, and takes linear time.
    """
    counts = np.zeros(len(texts))
    for number, language in enumerate(LANGUAGES):
        if rows := np.flatnonzero(chosen & (languages == number)).tolist():
            pattern = MatchSubstringOptions("|".join(lexicon(language)["answers"][name]))
            column = _column([texts[row] for row in rows])
            counts[rows] = np.from_dlpack(call_function("count_substring_regex", [column], pattern))
    return counts


def _column(texts: list[str]) -> pa.Array:
    """As `pa.array` gives it, but that would load pandas into every worker."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int64)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
