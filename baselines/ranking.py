"""Ranking the items to annotate by a tagger's probabilities (active learning)."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import SpanmillError
from ..core.progress import Progress
from ..core.records import Example, Span, Suggestion
from .features import B, O
from .hardware import Hardware
from .predictor import Predictor
from .settings import Settings


class Tagging(NamedTuple):
    """A tagger's output for one context. An example that it cannot read has no words."""

    words: np.ndarray = np.zeros((0, 2), np.int32)
    """Each word's start and end in the context."""
    chances: np.ndarray = np.zeros((0, 3), np.float32)
    """[word, tag]."""
    spans: np.ndarray = np.zeros((0, 2), np.int32)
    """The start and end of each predicted span."""

    def cut(self, context: str) -> tuple[Span, ...]:
        return tuple(Span.cut(context, start, end) for start, end in self.spans.tolist())


def tag(predictor: Predictor, examples: Sequence[Example], progress: Progress) -> Iterator[Tagging]:
    require_tags(predictor.reader.settings)
    for _, output in predictor.outputs(examples, progress):
        if output:
            words = output.features.context.offsets
            spans = np.array([(span.start, span.end) for span in output.prediction.spans], np.int32).reshape(-1, 2)
            yield Tagging(words, output.scores["tags"][: len(words)].softmax(-1).numpy(), spans)
        else:
            yield Tagging()


def require_tags(settings: Settings) -> None:
    if settings.model in ("sse", "mtmsn") or settings.without == "spans":
        raise SpanmillError(f"This {settings.model} gives no probability for each word's tag. Use tase or toast.")


def multi_span(tagging: Tagging) -> float:
    """The probability that two or more words start a span, taking the words as independent."""
    opens = tagging.chances[:, B].astype(float).clip(max=1 - 1e-9)
    none = np.prod(1 - opens)
    return float(1 - none * (1 + (opens / (1 - opens)).sum()))


def uncertainty(tagging: Tagging) -> float:
    """1 minus the expected F1, over answer words, between two taggings that are sampled from the model.

    Unlike a sum or mean of entropies, it hardly depends on the context's length. One is added to both counts
    (additive smoothing), so that a confident "no answer" scores 0.
    """
    answers = np.delete(tagging.chances, O, axis=1)
    return float(1 - (1 + (answers**2).sum()) / (1 + answers.sum()))


MEASURES = {"multi-span": multi_span, "uncertainty": uncertainty}
"""The ways to score an item's priority for annotation, each from 0 to 1."""


def rank_items(
    model: Path, items: Sequence[Example], by: str, hardware: Hardware, progress: Progress
) -> list[Suggestion]:
    """Each item with its priority and the model's spans, the highest priority first."""
    taggings, name = tag(Predictor.load(model, hardware=hardware), items, progress), model.resolve().name
    suggestions = (
        Suggestion(item.item, tagging.cut(item.context), MEASURES[by](tagging), name)
        for item, tagging in zip(items, taggings, strict=True)
    )
    return sorted(suggestions, key=lambda suggestion: (-(suggestion.score or 0), suggestion.item.id))
