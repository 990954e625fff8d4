"""Recognising the questions that a recipe asks for, by keywords and patterns."""

import re
from collections.abc import Iterable

from ...core.recipe.select import SelectSettings
from ...core.words import segmenter, simplified

_NOTHING = "(?!)"
_REACH = 4  # Characters on either side that can change where jieba cuts.


class QuestionTest:
    """Tells whether a question holds a keyword as a word, so that 无论如何 is no 如何 and "show" is no "how"."""

    def __init__(self, settings: SelectSettings) -> None:
        self._keywords = _any_of(settings.keywords)
        self._not_keywords = _any_of(settings.not_keywords)
        self._patterns = [re.compile(pattern) for pattern in settings.patterns]

    def passes(self, question: str) -> bool:
        folded = simplified(question)
        fits = any(pattern.search(text) for pattern in self._patterns for text in {question, folded})
        return fits or self._has_keyword(folded.casefold())

    def _has_keyword(self, question: str) -> bool:
        # jieba is slow, so it is only asked about the places that a plain search finds.
        question = self._not_keywords.sub("|", question)
        place = -1
        while found := self._keywords.search(question, place + 1):
            place = found.start()
            if _starts_word(question, place):
                return True
        return False


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    choices = []
    for phrase in sorted(dict.fromkeys(simplified(phrase).strip().casefold() for phrase in phrases), key=len)[::-1]:
        end = "(?![a-z])" if _is_latin(phrase[-1]) else ""
        choices.append(r"\s+".join(map(re.escape, phrase.split())) + end)
    return re.compile("|".join(choices) or _NOTHING)


def _is_latin(character: str) -> bool:
    return character.isalpha() and character < "\u0250"


def _starts_word(question: str, place: int) -> bool:
    if place == 0 or not question[place - 1].isalpha():
        return True
    if _is_latin(question[place]):
        return not _is_latin(question[place - 1])
    start = max(place - _REACH, 0)
    # Without the HMM, jieba cuts unknown words into characters and glues nothing.
    for word in segmenter().cut(question[start : place + _REACH], HMM=False):
        if start + len(word) > place:
            break
        start += len(word)
    # jieba's dictionary has compounds such as 制作方法, whose second word counts too.
    return start == place or (place - start > 1 and bool(segmenter().FREQ.get(question[start:place])))
