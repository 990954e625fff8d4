"""The filters of selection. Each gives the reason to drop an answer, or None to keep it.

To add one, write its function and name it in `filters`: it then has a row in the funnel.
"""

from collections.abc import Callable
from functools import partial

from ...core.recipe.select import SelectSettings
from ...core.store.answers import StoredAnswer
from ...core.text import language
from .questions import QuestionTest

Filter = Callable[[StoredAnswer], str | None]


def filters(settings: SelectSettings) -> dict[str, Filter]:
    """The filters that these settings turn on, by the name of their funnel row, in the order in which they judge."""
    every: dict[str, tuple[object, Filter]] = {
        "likes": (settings.min_likes, partial(_likes, settings)),
        "whole text": (True, lambda answer: answer.defect),
        "keywords": (settings.keywords or settings.patterns, partial(_keywords, QuestionTest(settings))),
        "length": (True, partial(_length, settings)),
        "score": (settings.min_score, partial(_score, settings)),
        "language": (settings.languages, partial(_language, settings)),
        "structure": (settings.min_spans or settings.min_confidence, partial(_structure, settings)),
    }
    return {name: judge for name, (wanted, judge) in every.items() if wanted}


def _likes(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    if answer.likes is None:
        return None if settings.keep_unknown_likes else "unknown_likes"
    return "few_likes" if answer.likes < settings.min_likes else None


def _keywords(test: QuestionTest, answer: StoredAnswer) -> str | None:
    return None if test.passes(answer.question) else "no_keyword"


def _length(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    if len(answer.question) < settings.min_question:
        return "short_question"
    if 0 < settings.max_question < len(answer.question):
        return "long_question"
    if len(answer.text) < settings.min_context:
        return "short_answer"
    return "long_answer" if 0 < settings.max_context < len(answer.text) else None


def _score(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    """The score is a guess at what people would find, so it never drops what they have worked on."""
    return None if answer.pinned or (answer.score or 0) >= settings.min_score else "low_score"


def _language(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    return None if language(answer.text) in settings.languages else "other_language"


def _structure(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    if answer.span_count < settings.min_spans:
        return "few_spans"
    return "low_confidence" if answer.confidence is not None and answer.confidence < settings.min_confidence else None
