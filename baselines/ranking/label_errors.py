"""How likely an example's spans are wrong, judged by a model that never saw them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.errors import SpanmillError
from ...core.records import Example, Span
from ..data.tags import B, I, O, word_range
from ..settings import Settings
from .taggings import Tagging

LEAST_F1 = 30
"""Below it the taggers miss most right spans, so the most doubted labels would mostly be their own mistakes."""


class LabelError(NamedTuple):
    """One that is suspected. The larger its `size`, the likelier it is."""

    size: float = 0
    kind: Literal["none", "missing span", "extra span", "boundary"] = "none"
    start: int = 0
    end: int = 0
    """The span in question: the model's if it is missing, else the given one."""


class Suspect(NamedTuple):
    example: Example
    doubt: LabelError
    spans: tuple[Span, ...]
    """The model's."""

    def as_json(self) -> dict[str, Any]:
        example, doubt = self.example, self.doubt
        return {
            "id": example.id,
            "doubt": round(doubt.size, 4),
            "suspicion": doubt.kind,
            "at": {"start": doubt.start, "end": doubt.end, "text": example.context[doubt.start : doubt.end]},
            "question": example.question,
            "spans": [span.as_json() for span in example.spans],
            "predicted": [span.as_json() for span in self.spans],
        }


def rank_labels(taggings: Iterable[tuple[Example, Tagging]]) -> list[Suspect]:
    """The most doubted first.

    The two kinds of error have no common scale, so each size becomes its percentile rank, and the larger counts.
    """
    read = [
        (example, tagging.cut(example.context), likeliest_errors(example, tagging)) for example, tagging in taggings
    ]
    scales = np.sort([[doubt.size for doubt in own] for _, _, own in read], axis=0).T

    def worst(own: Iterable[LabelError]) -> LabelError:
        pairs = zip(own, scales, strict=True)
        return max(doubt._replace(size=int(scale.searchsorted(doubt.size)) / len(read)) for doubt, scale in pairs)

    suspects = (Suspect(example, worst(own), spans) for example, spans, own in read)
    return sorted(suspects, key=lambda suspect: (-suspect.doubt.size, suspect.example.id))


def likeliest_errors(example: Example, tagging: Tagging) -> tuple[LabelError, LabelError]:
    """The worst of the spans that the label lacks, and the worst of those that it has. A sum would blame length."""
    given = {word_range(tagging.words, span.start, span.end): (span.start, span.end) for span in example.spans}
    found = {word_range(tagging.words, start, end): (start, end) for start, end in tagging.spans.tolist()}
    chances = tagging.chances.astype(float).clip(1e-9, 1 - 1e-7)
    lacking = [words for words in found if not _touches(words, given)]
    # Where the model finds many spans that the label lacks and few that it has, the model is likelier at fault.
    agreed = len(given.keys() & found.keys())
    weight = (agreed + 1) / (agreed + max(len(lacking), 1))
    missing = (LabelError(weight * _odds(chances, words), "missing span", *found[words]) for words in lacking)
    wrong = (
        LabelError(_edge_surprise(chances, words), "boundary" if _touches(words, found) else "extra span", *place)
        for words, place in given.items()
        if words and words not in found
    )
    return max([LabelError(), *missing]), max([LabelError(), *wrong])


def _odds(chances: np.ndarray, words: range) -> float:
    """The mean log odds of the likeliest tag against O."""
    return float(np.log(chances[words].max(1) / chances[words, O]).mean())


def _edge_surprise(chances: np.ndarray, words: range) -> float:
    """The surprise that a span starts and ends here, less the surprise that its words are an answer at all."""
    inside = 1 - chances[words, O]
    ends = inside[-1] * (1 - chances[words.stop, I] if words.stop < len(chances) else 1)
    return float(np.median(np.log(inside)) - np.log(chances[words.start, B] * ends))


def _touches(words: range, others: Iterable[range]) -> bool:
    return any(other.start < words.stop and words.start < other.stop for other in others)


def held_out_f1(suspects: Sequence[Suspect], settings: Settings, folds: int) -> float:
    """The taggers' exact span F1 against the labels, in per cent. It stops if they are too weak to judge those."""
    shared = sum(len({*suspect.spans} & {*suspect.example.spans}) for suspect in suspects)
    total = sum(len(suspect.spans) + len(suspect.example.spans) for suspect in suspects)
    if (f1 := 200 * shared / total if total else 100) < LEAST_F1:
        # A small set gets more epochs than `settings.epochs`, so "more" alone could lead to fewer.
        epochs = settings.epoch_count(max(len(suspects) * (folds - 1) // folds, 1))
        remedy = f"`--epochs {2 * epochs}`" + ("" if settings.larger_encoder else " or `--preset strong`")
        raise SpanmillError(
            f"The taggers are too weak to judge these labels: their exact F1 on the held-out folds is {f1:.0f}, and "
            f"{LEAST_F1} is needed. Run the same command with {remedy}, or label more."
        )
    return f1
