"""A model of what one more careful annotator would do. It needs no gold.

Each annotator is hidden in turn (leave-one-out). Two logistic regressions predict whether the hidden one drew a
candidate span, and how much of it they marked, from the others' votes and track records and from the span's shape.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..arrays import Array, sigmoid
from .votes import Votes

FEATURES = (
    "level",
    *("drawn", "cover", "likeness", "same start", "same end"),
    *("within a longer span", "marked by the precise", "missed by the thorough", "missed among many spans"),
    *("drawn among many spans", "nothing marked", "blurred by the exact", "drawn by the exact"),
    *("length", "length squared", "after punctuation", "starts with punctuation", "holds punctuation"),
    *("ends with punctuation", "before punctuation"),
)
WEIGHTS = (*FEATURES, "hidden one's recall", "hidden one's precision", "hidden one's boundaries")
OUTCOMES = ("drawn", "covered")

_PRIOR_PRECISION = np.r_[0.3, np.full(len(WEIGHTS) - 1, 8.0)]
"""The precision of the Gaussian prior around the starting weights. A few hundred items outweigh it. The first weight,
the level of agreement, differs most between crowds, so its prior is weak."""
_NEUTRAL_VOTES = 2
"""Two neutral votes are added to each item (additive smoothing), so 3 of 3 counts for more than 1 of 1."""
_PRIOR_SPANS = 10
"""This many average spans are added to each track record (additive smoothing), so a short one has little effect."""
_MOST_ROWS = 50_000


class CandidatePrediction(NamedTuple):
    votes: Votes
    drawn: Array
    """For each candidate, the chance that a further annotator draws exactly it."""
    covered: Array
    """The share of each candidate's characters that they would mark."""
    spans: Array
    """For each item, how many spans they would draw."""


@cache
def _starting_weights() -> Array:
    """The weights that `benchmarks/merge_weights.py` fitted to public crowds.

    A weight keeps this value if the data say nothing of it: with two annotators, hiding one leaves only one vote.
    """
    weights = json.loads((files(__package__ or "") / "starting_weights.json").read_text("utf-8"))["weights"]
    return np.array([[weights[name][outcome] for name in WEIGHTS] for outcome in OUTCOMES])


class FurtherAnnotator:
    """Fitted to a sample of batches. `records` holds each annotator's sum of `Votes.record` over all batches."""

    def __init__(self, sample: Sequence[Votes], records: Array) -> None:
        self._sample, self._records = sample, records
        lengths = np.log(np.concatenate([votes.length for votes in sample]))
        self._log_lengths = (lengths.mean(), max(lengths.std(), 0.1)) if len(lengths) else (0, 1)
        counts = np.concatenate([votes.batch.span_counts for votes in sample])
        self._usual_spans = counts.sum() / max(len(counts), 1)
        self._weights = self.fit(_starting_weights(), _PRIOR_PRECISION)

    def fit(self, start: Array, precision: Array) -> Array:
        """A row of `WEIGHTS` for each of the `OUTCOMES`, under a Gaussian prior around `start`."""
        parts = map(self._training_rows, self._sample)
        features, records, *outcomes = map(np.concatenate, zip(*parts, strict=True))
        if not len(features):
            return start
        # Careful annotators weigh more. The hidden one's track record is a feature too, so a careless answer is
        # explained by the person and not by the candidate. The further annotator has the mean record, which is 0.
        care = np.exp(records[:, 0] + records[:, 1])
        table = np.hstack([features, records - np.average(records, axis=0, weights=care)])
        each = zip(outcomes, start, strict=True)
        return np.array([_logistic(table, care / care.mean(), outcome, own, precision) for outcome, own in each])

    def predict(self, votes: Votes, learned_from: bool = True) -> CandidatePrediction:
        batch, features = votes.batch, self._features(votes, self._other_work(votes, learned_from))
        # The item's mean number of spans, shrunk towards the crowd's with the weight of half an annotator.
        own, pull = batch.per_item(batch.span_counts) / np.maximum(batch.raters, 1), 1 / (2 * batch.raters + 1)
        drawn, covered = sigmoid(self._weights[:, : len(FEATURES)] @ features.T)
        return CandidatePrediction(votes, drawn, covered, own ** (1 - pull) * self._usual_spans**pull)

    def _other_work(self, votes: Votes, learned_from: bool = True) -> Array:
        """For each annotation, its author's track record on other items: three log ratios to the crowd's rates."""
        # The last column of the records is empty, for anyone who has none.
        elsewhere = self._records.take(votes.batch.annotator, axis=1, mode="clip") - learned_from * votes.record
        hits, chances = np.split(self._records.sum(axis=1, keepdims=True) + 1, 2)
        return np.log((elsewhere[:3] / (hits / chances) + _PRIOR_SPANS) / (elsewhere[3:] + _PRIOR_SPANS))

    def _training_rows(self, votes: Votes) -> tuple[Array, ...]:
        """Features, track records and outcomes. Each row hides one vote on a candidate that someone else drew."""
        batch, records, most = votes.batch, self._other_work(votes), _MOST_ROWS // len(self._sample)
        unflagged = ~(batch.flagged | batch.rejected[batch.item])
        hidden = np.flatnonzero(unflagged[votes.annotation] & (votes.drawers[votes.candidate] > votes.drawn))
        if len(hidden) > most:
            hidden = np.random.default_rng(0).choice(hidden, most, replace=False)
        own = records.T[votes.annotation[hidden]]
        return self._features(votes, records, hidden), own, votes.drawn[hidden], votes.cover[hidden]

    def _features(self, votes: Votes, records: Array, hidden: Array | None = None) -> Array:
        """The `FEATURES` of each candidate. With `hidden`, a row for each of those votes, computed without it."""
        about = slice(None) if hidden is None else votes.candidate[hidden]

        def total(values: Array) -> Array:
            return votes.total(values)[about] - (0 if hidden is None else values[hidden])

        present = votes.voters[about] - (hidden is not None)
        voters, span_counts = present + _NEUTRAL_VOTES, votes.batch.span_counts
        recall, precision, boundaries = (record[votes.annotation] for record in records)
        many = np.log(np.maximum(span_counts, 1))[votes.annotation]
        # Each is 0 where the only voter drew the candidate, so items with two annotators do not move their weights.
        plain = (votes.drawn, votes.cover, votes.likeness, votes.same_start, votes.same_end)
        weighed = (
            votes.within,
            votes.likeness * precision,
            votes.missed * recall,
            votes.missed * many,
            votes.drawn * many,
            (span_counts == 0)[votes.annotation],
            (~votes.drawn & ~votes.missed) * boundaries,
        )
        columns = [
            # In place of an intercept: better agreement makes a shared span likelier, but not one that one person drew.
            total(votes.likeness) / present,
            *(total(column - 0.5) / voters - 0.5 / (1 + _NEUTRAL_VOTES) for column in plain),
            *(total(column) / voters for column in weighed),
            total(votes.drawn * boundaries) / np.maximum(total(votes.drawn), 1),
            *(column[about] for column in self._shape(votes)),
        ]
        return np.array(columns, float).T

    def _shape(self, votes: Votes) -> list[Array]:
        start, end, edges = votes.start, votes.end, votes.batch.characters.edges
        mean, deviation = self._log_lengths
        length = (np.log(votes.length) - mean) / deviation
        places = np.r_[-2, votes.batch.punctuation, edges[-1] + 1]
        first, after = np.searchsorted(places, start), np.searchsorted(places, end)
        return [
            length,
            length**2,
            (places[first - 1] == start - 1) | (start == edges[votes.item]),
            places[first] == start,
            places[first] < end - 1,
            places[after - 1] == end - 1,
            (places[after] == end) | (end == edges[votes.item + 1]),
        ]


def _logistic(table: Array, row_weights: Array, outcomes: Array, start: Array, precision: Array) -> Array:
    """A weighted logistic regression with a Gaussian prior around `start`, by Newton's method. Outcomes may be shares.

    SciPy's optimisers take longer to import than this takes to run, and every gate runs it.
    """
    weights = start
    for _ in range(100):
        chance = sigmoid(table @ weights)
        slope = table.T @ (row_weights * (chance - outcomes)) + precision * (weights - start)
        scaled = table * np.sqrt(row_weights * chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(precision), slope)
        # A step that would move a logit far is damped, since the quadratic approximation fails there.
        longest = np.abs(table @ step).max()
        weights = weights - step * (np.log1p(longest) / longest if longest > 1 else 1)
        if longest < 0.01:
            break
    return weights
