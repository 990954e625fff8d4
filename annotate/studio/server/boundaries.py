"""Where a span is likely to begin and end: the words that a drag snaps to, and the phrases that one click marks."""

from typing import NamedTuple

import regex

from ....core.text import Range
from ....core.words import words

# Scripts that are written without spaces, and that jieba does not know, go a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"(?P<chinese>(?:\p{{Han}}(?!\p{{M}}))+)|[\p{{L}}\p{{N}}--[{_UNSPACED}]](?:[\w--[{_UNSPACED}]]|(?<=\d)\.(?=\d))*"
    r"(?!\p{M})|(?!\s)\X",
    regex.VERSION1,
)
_SEPARATOR = regex.compile(
    r"""[\r\n\t、，。；：！？…;!?|•()]
    | (?<!\d)[,:] | [,:](?!\d)  # Not within 1,000 or 9:30.
    | (?<!\b\p{Lu}|\b(?:Mr|Mrs|Ms|Dr|St|Jr)) \.(?![\da-zA-Z])
    | (?<=\p{Han})[ \u3000]+(?=\p{Han})
    | \b(?:and|or)\b
    # The numbers of a list: where a sentence could begin, or between Chinese words.
    | [①-⒛] | （\d{1,2}）
    | (?<=^[ ]{0,8}|[\n。；：！？;][ ]{0,8}|[:.\p{Han}][ ]) \d{1,2} (?:[)）．]|[.、](?!\d))
    | (?<=[\p{Han}，]) \d{1,2}[.．] (?=[ ]?\p{Han})""",
    regex.VERBOSE,
)
_CONJUNCTIONS = frozenset({"和", "及", "以及", "或", "或者", "与", "还有", "跟", "等", "等等"})
_BULLETS = frozenset("-–—*·●■◆")


class Boundaries(NamedTuple):
    words: list[Range]
    """Every word and punctuation mark, in order. Only white space lies between them."""
    phrases: list[Range]
    """The runs of words between two separators."""


def boundaries(text: str) -> Boundaries:
    found = _words(text)
    return Boundaries(found, _phrases(text, found))


def _words(text: str) -> list[Range]:
    found = []
    for token in _TOKEN.finditer(text):
        start = token.start()
        for word in words(token[0]) if token["chinese"] else [token[0]]:
            found.append((start, start := start + len(word)))
    return found


def _phrases(text: str, found: list[Range]) -> list[Range]:
    separating = {at for separator in _SEPARATOR.finditer(text) for at in range(*separator.span())}
    phrases: list[Range] = []
    is_open, reached = False, 0
    for start, end in found:
        word = text[start:end]
        is_open = is_open and separating.isdisjoint(range(reached, start))
        if start in separating or word in _CONJUNCTIONS or (word in _BULLETS and not is_open):
            is_open = False
        else:
            phrases.append((phrases.pop()[0] if is_open else start, end))
            is_open = True
        reached = end
    return phrases
