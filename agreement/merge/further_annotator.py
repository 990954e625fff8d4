"""A model of what one more careful annotator would do. It needs no gold.

Each annotator is hidden in turn, and two logistic regressions learn to tell from the others' votes whether the
hidden one drew a candidate, and how much of it they marked.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sigmoid
from .features import FEATURES, Evidence, Lengths, features

WEIGHTS = (*FEATURES, "hidden one's recall", "hidden one's precision", "hidden one's boundaries")
OUTCOMES = ("drawn", "covered")

_MOST_ROWS = 50_000
PRIOR_PRECISION = np.r_[0.3, np.full(len(WEIGHTS) - 1, 8.0)]
"""Of the Gaussian prior around the starting weights. A few hundred items outweigh it. Crowds differ most in how well
they agree at all, so that, the first weight, is learned from a few items."""


class Prediction(NamedTuple):
    drawn: Array
    """For each candidate, the chance that a further annotator draws exactly it."""
    covered: Array
    """The share of it that they would mark."""
    spans: Array
    """For each item, how many spans they would draw."""


@cache
def starting_weights() -> Array:
    """A row for each outcome, as `benchmarks/merge_weights.py` fits them to public crowds.

    A weight of which the data say nothing stays here: with two annotators, hiding one leaves no second vote to weigh.
    """
    weights = json.loads((files(__package__ or "") / "starting_weights.json").read_text("utf-8"))["weights"]
    return np.array([[weights[name][outcome] for name in WEIGHTS] for outcome in OUTCOMES])


class FurtherAnnotator:
    """Fitted to a sample of batches."""

    def __init__(self, sample: Sequence[Evidence], start: Array, precision: Array = PRIOR_PRECISION) -> None:
        lengths = np.log(np.concatenate([votes.end - votes.start for _, votes, _ in sample]))
        self._lengths = Lengths(lengths.mean(), max(lengths.std(), 0.1)) if len(lengths) else Lengths(0, 1)
        counts = np.concatenate([marks.span_counts for marks, _, _ in sample])
        self._usual_spans = counts.sum() / max(len(counts), 1)
        parts = [self._training_rows(evidence, _MOST_ROWS // len(sample)) for evidence in sample]
        rows, records, row_weights, *outcomes = map(np.concatenate, zip(*parts, strict=True))
        self.weights = start
        """As in `starting_weights`."""
        if len(rows):
            # The hidden one's own records are given too, so that a careless person's answer is put down to them and
            # not to the candidate. The further annotator has the mean of those records, which is 0 here.
            table = np.hstack([rows, records - np.average(records, axis=0, weights=row_weights)])
            fits = (
                _fit(table, row_weights / row_weights.mean(), *pair, precision)
                for pair in zip(outcomes, start, strict=True)
            )
            self.weights = np.array(list(fits))

    def predict(self, evidence: Evidence) -> Prediction:
        marks = evidence.marks
        # The item's mean, drawn towards the crowd's as if by half an annotator who did the usual.
        own, pull = marks.per_item(marks.span_counts) / np.maximum(marks.raters, 1), 1 / (2 * marks.raters + 1)
        drawn, covered = sigmoid(self.weights[:, : len(FEATURES)] @ features(evidence, self._lengths).T)
        return Prediction(drawn, covered, own ** (1 - pull) * self._usual_spans**pull)

    def _training_rows(self, evidence: Evidence, most: int) -> tuple[Array, ...]:
        """A training row hides one vote on a candidate that someone else drew."""
        marks, votes, records = evidence
        sound = ~(marks.flagged | marks.rejected[marks.item])
        hidden = np.flatnonzero(sound[votes.annotation] & (votes.drawers[votes.candidate] > votes.drawn))
        if len(hidden) > most:
            hidden = np.random.default_rng(0).choice(hidden, most, replace=False)
        who = votes.annotation[hidden]
        rows, own = features(evidence, self._lengths, hidden), np.stack(records, axis=1)[who]
        return rows, own, records.weight[who], votes.drawn[hidden], votes.cover[hidden]


def _fit(table: Array, row_weights: Array, outcomes: Array, start: Array, precision: Array) -> Array:
    """A weighted logistic regression with a Gaussian prior around `start`, by Newton's method. Outcomes may be shares.

    SciPy's optimisers take longer to import than this takes to run, and every gate runs it.
    """
    weights = start
    for _ in range(100):
        chance = sigmoid(table @ weights)
        slope = table.T @ (row_weights * (chance - outcomes)) + precision * (weights - start)
        scaled = table * np.sqrt(row_weights * chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(precision), slope)
        # A step that would move some logit far is shortened, for there the curvature is no guide.
        longest = np.abs(table @ step).max()
        weights = weights - step * (np.log1p(longest) / longest if longest > 1 else 1)
        if longest < 0.01:
            break
    return weights
