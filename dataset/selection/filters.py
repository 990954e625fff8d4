"""The filters of selection. Each gives the reason to drop an answer, or None to keep it.

To add one, write its function and name it in `filters`: it then has a row in the funnel.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...core.recipe.select import SelectSettings
from ...core.text import language
from .questions import QuestionTest


class StoredAnswer(NamedTuple):
    number: int
    id: str
    question: str
    text: str
    likes: int | None
    accepted: bool
    spans: str
    """As stored: `[[start,end],...]`."""
    defect: str | None


Filter = Callable[[StoredAnswer], str | None]


def filters(settings: SelectSettings) -> dict[str, Filter]:
    """The filters that these settings turn on, by the name of their funnel row, in the order in which they judge."""
    every: dict[str, tuple[object, Filter]] = {
        "likes": (settings.min_likes, partial(_likes, settings)),
        "whole text": (True, lambda answer: answer.defect),
        "keywords": (settings.keywords or settings.patterns, partial(_keywords, QuestionTest(settings))),
        "length": (True, partial(_length, settings)),
        "language": (settings.languages, partial(_language, settings)),
        "structure": (settings.min_spans, partial(_structure, settings)),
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


def _language(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    return None if language(answer.text) in settings.languages else "other_language"


def _structure(settings: SelectSettings, answer: StoredAnswer) -> str | None:
    return "few_spans" if answer.spans.count("[") - 1 < settings.min_spans else None
