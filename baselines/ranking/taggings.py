"""All that a tagger thinks of a context, and the measures, from 0 to 1, of how worth annotating that makes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...core.errors import SpanmillError
from ...core.output import replacing
from ...core.progress import SILENT, Progress
from ...core.records import Example, Span, Suggestion
from ..data.tags import B, O
from ..predictor import Predictor, Reading
from ..settings import Settings

_FORMAT = 1
_PARTS = ("words", "chances", "spans")


@dataclass(frozen=True)
class Tagging:
    """An example that the model cannot read has no words."""

    words: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    """Each word's start and end in the context."""
    chances: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    """[word, tag]."""
    spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    """The start and end of each predicted span."""

    def cut(self, context: str) -> tuple[Span, ...]:
        return tuple(Span.cut(context, start, end) for start, end in self.spans.tolist())


def require_tags(settings: Settings) -> None:
    if settings.model in ("sse", "mtmsn") or settings.without == "spans":
        raise SpanmillError(f"This {settings.model} gives no probability for each word's tag. Use tase or toast.")


def read(predictor: Predictor, examples: Sequence[Example], progress: Progress = SILENT) -> Iterator[Tagging]:
    """Each example's tagging, in order."""
    require_tags(predictor.reader.settings)
    return (_tagging(found) if found else Tagging() for _, found in predictor.readings(examples, progress))


def _tagging(reading: Reading) -> Tagging:
    words = reading.features.context
    spans = np.array([(span.start, span.end) for span in reading.prediction.spans], np.int32).reshape(-1, 2)
    return Tagging(words.offsets, reading.scores["tags"][: len(words)].softmax(-1).numpy(), spans)


def save_taggings(taggings: Sequence[Tagging], path: Path) -> None:
    arrays = {"format": np.array(_FORMAT)}
    for part in _PARTS:
        rows = [getattr(tagging, part) for tagging in taggings]
        arrays |= {part: np.concatenate(rows), f"{part}_ends": np.cumsum(list(map(len, rows)))}
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_taggings(path: Path) -> list[Tagging]:
    try:
        with np.load(path) as arrays:
            if arrays["format"] != _FORMAT:
                raise ValueError("another format")
            parts = [np.split(arrays[part], arrays[f"{part}_ends"][:-1]) for part in _PARTS]
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise SpanmillError(f"{path} is damaged or comes from a newer spanmill. Delete it to train anew.") from error
    return list(map(Tagging, *parts))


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
