"""What speaks for or against a candidate: the ballots, the record of those who cast them, and its own shape."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sums
from ..metrics.marks import Marks
from .candidate_votes import CandidateVotes

_PRIOR_SPANS = 10
"""Everyone starts with this many spans of average work, so that a short record says little."""


class TrackRecords(NamedTuple):
    """For each annotation, its annotator's record on all their other items, as a log ratio to the crowd's."""

    recall: Array
    """Of others' spans, the share that they touch: low for those who miss spans."""
    precision: Array
    """Of their spans, the share that others draw too: low for those who over-mark."""
    boundaries: Array
    """Of their spans that others touch, the share with the same boundaries."""


def learn_habits(marks: Marks, ballots: CandidateVotes) -> TrackRecords:
    def record(hits: Array, chances: Array) -> Array:
        crowd = (hits.sum() + 1) / (chances.sum() + 1)
        elsewhere = []
        for values in (hits, chances):
            here = sums(ballots.annotation, values, len(marks.item))
            elsewhere.append(np.bincount(marks.annotator, here)[marks.annotator] - here)
        return np.log((elsewhere[0] / crowd + _PRIOR_SPANS) / (elsewhere[1] + _PRIOR_SPANS))

    drawn = ballots.drawn & (ballots.voters > 1)[ballots.candidate]
    support, touching = ballots.among_others(drawn), ~ballots.missed
    return TrackRecords(
        recall=record(support * touching, support),
        precision=record(support * drawn, drawn),
        boundaries=record(support * drawn, ballots.among_others(touching) * drawn),
    )


def ballot_evidence(marks: Marks, ballots: CandidateVotes, habits: TrackRecords) -> Iterator[Array]:
    """Columns with a value for each ballot, which the model averages over annotators. The plain votes come first."""
    yield from (votes - 0.5 for votes in (ballots.drawn, ballots.cover, ballots.likeness))
    yield from (votes - 0.5 for votes in (ballots.same_start, ballots.same_end))
    yield ballots.within
    yield ballots.likeness * habits.precision[ballots.annotation]
    # Passing over a span says more from someone who misses few, and who was thorough on this very item.
    spans = marks.span_counts[ballots.annotation]
    yield ballots.missed * habits.recall[ballots.annotation]
    yield ballots.missed * np.log(np.maximum(spans, 1))
    yield spans == 0


def shape_evidence(marks: Marks, ballots: CandidateVotes) -> Iterator[Array]:
    """Columns with a value for each candidate. What a good span looks like is learned, not assumed."""
    start, end, edges = ballots.start, ballots.end, marks.characters.edges
    length = np.log(end - start)
    length = (length - length.mean()) / max(length.std(), 0.1)
    yield from (length, length**2)

    def punctuated(first: Array, stop: Array) -> Array:
        return np.searchsorted(marks.punctuation, first) < np.searchsorted(marks.punctuation, stop)

    yield punctuated(start - 1, start) | (start == edges[ballots.item])
    yield from (punctuated(start, start + 1), punctuated(start, end - 1), punctuated(end - 1, end))
    yield punctuated(end, end + 1) | (end == edges[ballots.item + 1])
