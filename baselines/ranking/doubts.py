"""How likely an example's spans are wrong, judged by a model that never saw them."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.records import Example, Span
from ..tags import O, tag_words
from .readings import Reading


class Doubt(NamedTuple):
    size: float = 0
    """The log odds of the model's tag against the given one, at the word where they are highest."""
    kind: Literal["none", "missing span", "extra span", "boundary"] = "none"
    start: int = 0
    end: int = 0
    """The span in question: the model's if it is missing, else the given one."""


class Suspect(NamedTuple):
    example: Example
    doubt: Doubt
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
            "spans": [*map(asdict, example.spans)],
            "predicted": [*map(asdict, self.spans)],
        }


def rank_labels(readings: Iterable[tuple[Example, Reading]]) -> list[Suspect]:
    """The most doubted first."""
    suspects = (
        Suspect(example, doubt(example, reading), reading.cut(example.context)) for example, reading in readings
    )
    return sorted(suspects, key=lambda suspect: (-suspect.doubt.size, suspect.example.id))


def doubt(example: Example, reading: Reading) -> Doubt:
    """The worst word decides. A sum would put long and hard examples first, whose labels are no likelier wrong."""
    given = tag_words(reading.words, example.spans)
    chances = np.log(reading.chances.clip(min=1e-12))
    odds = chances.max(1) - chances[np.arange(len(given)), given]
    if not odds.any():
        return Doubt()
    worst = int(odds.argmax())
    start, end = reading.words[worst].tolist()
    labelled, predicted = [(span.start, span.end) for span in example.spans], reading.spans.tolist()
    size = float(odds[worst])
    if given[worst] != O:
        place = _touching(labelled, start, end) or (start, end)
        return Doubt(size, "boundary" if _touching(predicted, *place) else "extra span", *place)
    place = _touching(predicted, start, end) or (start, end)
    near = _touching(labelled, *place)
    return Doubt(size, "boundary", *near) if near else Doubt(size, "missing span", *place)


def _touching(places: Iterable[tuple[int, int]], start: int, end: int) -> tuple[int, int] | None:
    return next(((first, last) for first, last in places if first < end and start < last), None)
