"""A model of what one more careful annotator would do. It needs no gold.

Each annotator is hidden in turn, and two logistic regressions learn to tell from the others' votes whether the
hidden one drew a candidate, and how much of it they marked.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sigmoid
from .features import STARTING_WEIGHTS, Lengths, Poll, features

_MOST_ROWS = 100_000
_FIRMNESS = 8.0
"""The precision of the Gaussian prior around the starting weights. A few hundred items outweigh it."""
_LEVELS_FIRMNESS = 0.3
"""Crowds differ most in how well they agree at all, so that, the first weight, is learned from a few items."""


class Forecast(NamedTuple):
    drawn: Array
    """For each candidate, the chance that a further annotator draws exactly it."""
    covered: Array
    """The share of it that they would mark."""
    spans: Array
    """For each item, how many spans they would draw."""


class FurtherAnnotator:
    """Fitted to a sample of batches."""

    def __init__(self, sample: Sequence[Poll]) -> None:
        lengths = np.log(np.concatenate([votes.end - votes.start for _, votes, _ in sample]))
        self._lengths = Lengths(lengths.mean(), max(lengths.std(), 0.1)) if len(lengths) else Lengths(0, 1)
        counts = np.concatenate([marks.span_counts for marks, _, _ in sample])
        self._usual_spans = counts.sum() / max(len(counts), 1)
        parts = [self._training_rows(poll, _MOST_ROWS // len(sample)) for poll in sample]
        rows, records, care, *outcomes = map(np.concatenate, zip(*parts, strict=True))
        starts = np.array(list(STARTING_WEIGHTS.values())).T
        self._drawn, self._covered = (_fit(rows, records, care, *pair) for pair in zip(outcomes, starts, strict=True))

    def forecast(self, poll: Poll) -> Forecast:
        rows, marks = features(poll, self._lengths), poll.marks
        # The item's mean, drawn towards the crowd's as if by half an annotator who did the usual.
        own, pull = marks.per_item(marks.span_counts) / np.maximum(marks.raters, 1), 1 / (2 * marks.raters + 1)
        spans = own ** (1 - pull) * self._usual_spans**pull
        return Forecast(sigmoid(rows @ self._drawn), sigmoid(rows @ self._covered), spans)

    def _training_rows(self, poll: Poll, most: int) -> tuple[Array, ...]:
        """A training row hides one vote on a candidate that someone else drew."""
        marks, votes, records = poll
        sound = ~(marks.flagged | marks.rejected[marks.item])
        hidden = np.flatnonzero(sound[votes.annotation] & (votes.drawers[votes.candidate] > votes.drawn))
        if len(hidden) > most:
            hidden = np.random.default_rng(0).choice(hidden, most, replace=False)
        who = votes.annotation[hidden]
        own = np.stack(records, axis=1)[who]
        return features(poll, self._lengths, hidden), own, records.care[who], votes.drawn[hidden], votes.cover[hidden]


def _fit(rows: Array, records: Array, care: Array, outcomes: Array, start: Array) -> Array:
    """The likeliest weights for the rows' columns, under a Gaussian around `start`. Outcomes may be shares.

    Careful people's rows count for more. The hidden one's own records are given too, so that a careless person's
    answer is put down to them and not to the candidate. The further annotator has the mean of those records.
    """
    from scipy.optimize import minimize

    if not len(rows):
        return start[: rows.shape[1]]
    care = care / care.mean()
    table = np.hstack([rows, records - np.average(records, axis=0, weights=care)])
    firmness = np.r_[_LEVELS_FIRMNESS, np.full(len(start) - 1, _FIRMNESS)]

    def loss(weights: Array) -> tuple[float, Array]:
        logits, offset = table @ weights, weights - start
        value = care @ (np.logaddexp(0, logits) - outcomes * logits) + firmness @ offset**2 / 2
        return float(value), table.T @ (care * (sigmoid(logits) - outcomes)) + firmness * offset

    def curvature(weights: Array) -> Array:
        chance = sigmoid(table @ weights)
        return (table.T * (care * chance * (1 - chance))) @ table + np.diag(firmness)

    return minimize(loss, start, jac=True, hess=curvature, method="trust-exact").x[: rows.shape[1]]
