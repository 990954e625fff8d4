"""Which items are worth annotating first. Each measure runs from 0 to 1."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core.records import Example, Suggestion
from ..data.tags import B, O
from .taggings import Tagging


def multi_span(tagging: Tagging) -> float:
    """The probability that two or more words open a span, if each decides alone."""
    opens = tagging.chances[:, B].astype(float).clip(max=1 - 1e-9)
    none = np.prod(1 - opens)
    return float(1 - none * (1 + (opens / (1 - opens)).sum()))


def uncertainty(tagging: Tagging) -> float:
    """How far two taggings drawn from the model would differ: one less their expected F1 over answer words.

    Unlike a sum or mean of entropies, it hardly depends on the context's length. Both taggings are given one more
    word, on which they agree, so that a sure "no answer" is sure.
    """
    answers = np.delete(tagging.chances, O, axis=1)
    return float(1 - (1 + (answers**2).sum()) / (1 + answers.sum()))


MEASURES: dict[str, Callable[[Tagging], float]] = {"multi-span": multi_span, "uncertainty": uncertainty}


def rank_items(taggings: Iterable[tuple[Example, Tagging]], by: str, model: str) -> list[Suggestion]:
    """The highest priority first."""
    suggestions = (
        Suggestion(item.item, tagging.cut(item.context), MEASURES[by](tagging), model) for item, tagging in taggings
    )
    return sorted(suggestions, key=lambda suggestion: (-(suggestion.score or 0), suggestion.item.id))
