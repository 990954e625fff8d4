"""Whether an answer is a description, an entity or a number: the three types of the CLEAN paper."""

import re
import unicodedata
from collections.abc import Sequence

from ..core.records import Example
from ..core.words import simplified
from .selection.score.questions import classify_question

ANSWER_TYPES = ("description", "entity", "numeric")

_NAMED = {"desc": "description", "num": "numeric", "hum": "entity", "loc": "entity", "enty": "entity"}
_NAMED |= {name: name for name in ANSWER_TYPES}
_ASK_FOR_A_DESCRIPTION = ("way", "cause", "difference", "opinion")
_ASK_FOR_A_NUMBER = ("time", "extent", "amount")
_NUMBER = re.compile(
    r"\d[\d.,:/]*[a-z%]*"
    r"|[一二两兩三四五六七八九十百千万萬亿億半]+(?:[年月日天周岁歲次元米克斤度倍号號]|[个個]月|小[时時]|分[钟鐘]|公[里斤])"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|[mb]illion)\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\u2e80-\U0003ffff]+|\w{1,2}")  # Two Chinese characters count as one.
_CLAUSE_BREAK = re.compile("[，。；！？;!?\n].")
_WORDS_BESIDE_A_NUMBER = 2
_WORDS_IN_AN_ENTITY = 4
_LONGEST_CONSIDERED = 60


def answer_type(example: Example) -> str | None:
    """One of `ANSWER_TYPES`, or None if the example has no spans."""
    return classify(example.question, [span.text for span in example.spans], example.answer_type)


def classify(question: str, texts: Sequence[str], named: str | None = None) -> str | None:
    """The type that the source `named`, else `description` for a how or why question, else the type of most spans."""
    if not texts:
        return None
    if named and named.lower() in _NAMED:
        return _NAMED[named.lower()]
    if 2 * sum(map(_is_a_clause, texts)) >= len(texts):  # No question could change that, and reading one is slow.
        return "description"
    kind = classify_question(simplified(unicodedata.normalize("NFKC", question)).lower()).kind
    if kind in _ASK_FOR_A_DESCRIPTION:
        return "description"
    number_asked = kind in _ASK_FOR_A_NUMBER
    return max(ANSWER_TYPES, key=[_span_type(text, number_asked) for text in texts].count)


def _span_type(text: str, number_asked: bool) -> str:
    if _is_a_clause(text):
        return "description"
    if _NUMBER.search(text) and (number_asked or _within(_NUMBER.sub("", text), _WORDS_BESIDE_A_NUMBER)):
        return "numeric"
    return "entity" if _within(text, _WORDS_IN_AN_ENTITY) else "description"


def _is_a_clause(text: str) -> bool:
    return len(text) > _LONGEST_CONSIDERED or bool(_CLAUSE_BREAK.search(text))


def _within(text: str, words: int) -> bool:
    return len(text) <= words or len(_WORD.findall(text)) <= words
