"""BIO tags: from spans to words and back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.records import Span

O, B, I = range(3)  # noqa: E741


class WordRange(NamedTuple):
    """Words `start` up to `end` make one answer."""

    start: int
    end: int
    confidence: float


def word_range(offsets: np.ndarray, start: int, end: int) -> range:
    """The words that these characters cover, even in part, given the words' offsets."""
    return range(np.searchsorted(offsets[:, 1], start, side="right"), np.searchsorted(offsets[:, 0], end))


def tag_words(offsets: np.ndarray, spans: Iterable[Span]) -> np.ndarray:
    """A tag for each word."""
    tags = np.full(len(offsets), O, np.int8)
    for span in spans:
        if words := word_range(offsets, span.start, span.end):
            tags[words.start], tags[words.start + 1 : words.stop] = B, I
    return tags


def runs(tags: Sequence[int], probabilities: np.ndarray) -> list[WordRange]:
    """The answers in a tagging. An I after an O opens one, as in MultiSpanQA's scorer.

    The confidence is that of the weakest decision: a word's tag, or that the next word does not continue it.
    """
    chosen = probabilities[np.arange(len(tags)), tags]
    found, start = [], None
    for index, tag in enumerate([*tags, O]):
        if start is not None and tag != I:
            ends_here = 1 - probabilities[index, I] if index < len(tags) else 1
            found.append(WordRange(start, index, float(min(ends_here, chosen[start:index].min()))))
            start = None
        if start is None and tag != O:
            start = index
    return found


def viterbi(steps: np.ndarray) -> list[int]:
    """The best tagging in which no I follows an O.

    `steps[i, s, t]` is the log score of giving word i the tag t after the tag s. The text starts after an O.
    """
    allowed = np.zeros((3, 3))
    allowed[O, I] = -np.inf
    best = np.array([0, -np.inf, -np.inf])
    came_from = []
    for step in steps + allowed:
        paths = best[:, None] + step
        came_from.append(paths.argmax(0))
        best = paths.max(0)
    tags = [int(best.argmax())]
    for previous in reversed(came_from[1:]):
        tags.append(int(previous[tags[-1]]))
    return tags[::-1]
