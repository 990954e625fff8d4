"""The filters of selection. Each gives the reason to drop an answer, or None to keep it."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from ...core.recipe.select import SelectSettings
from ...core.store.answers import StoredAnswer
from ...core.text import language
from ...core.words import segmenter, simplified
from .own_functions import OwnResults, low_reason, own_names, own_points

_NOTHING = "(?!)"
_REACH = 4  # Characters on either side that can change where jieba cuts.


class Signals(NamedTuple):
    """What selection has worked out about an answer, beside what is stored with it."""

    score: float
    """The score, or 0 if the recipe does not score."""
    pinned: bool
    """Whether people have worked on its item, or checked it."""
    own: OwnResults


Filter = Callable[[StoredAnswer, Signals], str | None]


def filters(settings: SelectSettings) -> dict[str, Filter]:
    """The filters that these settings turn on, by the name of their funnel row, in the order in which they judge."""
    every: dict[str, tuple[object, Filter]] = {
        "likes": (settings.min_likes, partial(_likes, settings)),
        "whole text": (True, lambda answer, _: answer.defect),
        "keywords": (settings.keywords or settings.patterns, KeywordTest(settings)),
        "length": (True, partial(_length, settings)),
        **{name: (True, partial(_own, settings, name)) for name in own_names(settings)},
        "score": (settings.min_score, partial(_score, settings)),
        "language": (settings.languages, partial(_language, settings)),
        "structure": (settings.min_spans or settings.min_confidence, partial(_structure, settings)),
    }
    return {name: judge for name, (wanted, judge) in every.items() if wanted}


def _likes(settings: SelectSettings, answer: StoredAnswer, _: Signals) -> str | None:
    if answer.likes is None:
        return None if settings.keep_unknown_likes else "unknown_likes"
    return "few_likes" if answer.likes < settings.min_likes else None


def _length(settings: SelectSettings, answer: StoredAnswer, _: Signals) -> str | None:
    if len(answer.question) < settings.min_question:
        return "short_question"
    if 0 < settings.max_question < len(answer.question):
        return "long_question"
    if len(answer.text) < settings.min_context:
        return "short_answer"
    return "long_answer" if 0 < settings.max_context < len(answer.text) else None


def _own(settings: SelectSettings, name: str, answer: StoredAnswer, found: Signals) -> str | None:
    """Apply a user's filter or score. An answer that users' scores take below `min_score` is charged to the lowest."""
    result = None if found.pinned else found.own.get(name)
    if result is None or isinstance(result, str):
        return result
    lowered = {name: points for name, points in own_points(found.own).items() if points < 0}
    if not _score(settings, answer, found) or name != min(lowered, key=lowered.__getitem__, default=None):
        return None
    score = max(found.score, 1e-4)
    without = score / (score + (1 - score) * math.exp(sum(lowered.values())))
    return low_reason(name) if without >= settings.min_score else None


def _score(settings: SelectSettings, _: StoredAnswer, found: Signals) -> str | None:
    """Drop a low score, but never an answer that people have worked on: the score only guesses what they would find."""
    return None if found.pinned or found.score >= settings.min_score else "low_score"


def _language(settings: SelectSettings, answer: StoredAnswer, _: Signals) -> str | None:
    return None if language(answer.text) in settings.languages else "other_language"


def _structure(settings: SelectSettings, answer: StoredAnswer, _: Signals) -> str | None:
    if answer.span_count < settings.min_spans:
        return "few_spans"
    return "low_confidence" if answer.confidence is not None and answer.confidence < settings.min_confidence else None


class KeywordTest:
    """The filter for keywords. They must be words, so that 无论如何 is no 如何 and "show" is no "how"."""

    def __init__(self, settings: SelectSettings) -> None:
        self._keywords = _any_of(settings.keywords)
        self._not_keywords = _any_of(settings.not_keywords)
        self._patterns = [re.compile(pattern) for pattern in settings.patterns]

    def __call__(self, answer: StoredAnswer, _: Signals) -> str | None:
        return None if self.passes(answer.question) else "no_keyword"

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
