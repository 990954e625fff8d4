"""Classifying what a question asks for, by each language's patterns. The score and the answer types both use it."""

import re
from functools import cache
from typing import Any, NamedTuple

from . import KINDS, lexicon

MOST_CHARACTERS = 1000
"""Only this much of a title or a description is read, which bounds the time that a pattern takes."""

_CHINESE = re.compile("[\u3400-\u9fff]{2}")
_SENTENCE = re.compile(r"[^。.!?\n]+\??")


class QuestionKind(NamedTuple):
    language: str
    """The language whose patterns were used. All that is not Chinese is read as English."""
    kind: str


def classify_question(title: str, description: str = "") -> QuestionKind:
    """Classify a question by its title, or by its description if the title asks nothing. Both must be `folded`."""
    asked = _classify(title[:MOST_CHARACTERS])
    if asked.kind != "topic" or not description:
        return asked
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(description[:MOST_CHARACTERS])]
    # An English statement is full of "which" and "when", so only its questions count.
    asking = [_classify(sentence) for sentence in sentences if sentence.endswith("?") or _CHINESE.search(sentence)]
    return min([asked, *asking], key=lambda found: [*KINDS].index(found.kind))


def _classify(question: str) -> QuestionKind:
    language = "zh" if _CHINESE.search(question) else "en"
    for asked, fits in _patterns(language):
        if fits(question):
            return asked
    return QuestionKind(language, "topic")


@cache
def _patterns(language: str) -> list[tuple[QuestionKind, Any]]:
    parts, written = lexicon(language).get("parts", {}), lexicon(language)["questions"]

    def expanded(pattern: str) -> str:
        return re.sub(r"<([a-z_]+)>", lambda named: expanded(parts[named[1]]), pattern)

    return [
        (QuestionKind(language, kind), re.compile(expanded("|".join(written[kind]))).search)
        for kind in KINDS
        if kind in written
    ]
