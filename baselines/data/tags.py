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


def viterbi(steps: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    """For each example, the best tagging in which no I follows an O. Padding is tagged O.

    `steps[e, i, s, t]` is the log score of giving word i the tag t after the tag s. A text starts after an O.
    """
    count, words = steps.shape[:2]
    steps = np.broadcast_to(steps, (count, words, 3, 3)).astype(float)
    steps[:, :, O, I] = -np.inf
    steps[np.arange(words) >= np.array(lengths)[:, None]] = [0, -np.inf, -np.inf]
    best, came_from = np.tile([0, -np.inf, -np.inf], (count, 1)), np.empty((words, count, 3), np.intp)
    for word in range(words):
        paths = best[:, :, None] + steps[:, word]
        came_from[word], best = paths.argmax(1), paths.max(1)
    tags, rows = np.empty((count, words), np.intp), np.arange(count)
    tags[:, -1] = best.argmax(1)
    for word in range(words - 1, 0, -1):
        tags[:, word - 1] = came_from[word, rows, tags[:, word]]
    return tags
