"""One example's score by offsets: an answer counts only where it stands."""

from collections.abc import Iterable

from ...core.records import Example, Span
from ...core.text import sentences
from ..predictions import Prediction
from .texts import Tally


def tally(example: Example, prediction: Prediction) -> dict[str, Tally]:
    cuts = sentences(example.context)

    def touched(spans: Iterable[Span]) -> set[tuple[int, int]]:
        return {(start, end) for span in spans for start, end in cuts if span.start < end and start < span.end}

    return {
        "span": _compare(_trimmed(example.spans), _trimmed(prediction.spans), prediction.unplaced),
        "sentence": _compare(touched(example.spans), touched(prediction.sentences)),
    }


def _trimmed(spans: Iterable[Span]) -> set[tuple[int, int]]:
    return {
        (span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip()))
        for span in spans
        if span.text.strip()
    }


def _compare(gold: set[tuple[int, int]], predicted: set[tuple[int, int]], unplaced: int = 0) -> Tally:
    shared = len(gold & predicted)
    return Tally(shared, len(predicted) + unplaced, shared, len(gold))
