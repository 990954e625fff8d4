"""What speaks for or against a candidate: the votes, the records of those who cast them, and its own shape."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array
from ..metrics.marks import Marks
from .candidate_votes import CandidateVotes
from .track_records import TrackRecords

STARTING_WEIGHTS = {
    # Towards a further annotator drawing the candidate, and towards their marking its characters.
    "level": (-0.2, 0.9),
    "drawn": (3.1, 0.3),
    "cover": (0.4, 4.3),
    "likeness": (0.1, 1.6),
    "same start": (1.4, 0.1),
    "same end": (0.9, 0.0),
    "within a longer span": (0.3, 0.7),
    "marked by the precise": (-0.2, 1.2),
    "missed by the thorough": (-2.1, -2.2),
    "missed among many spans": (0.1, -0.1),
    "drawn among many spans": (-0.3, -0.5),
    "nothing marked": (0.1, -0.1),
    "blurred by the exact": (-1.9, 0.0),
    "drawn by the exact": (1.0, 0.2),
    "length": (0.0, 0.0),
    "length squared": (0.0, 0.0),
    "after punctuation": (0.0, 0.0),
    "starts with punctuation": (-0.6, -0.3),
    "holds punctuation": (0.0, 0.1),
    "ends with punctuation": (-0.1, 0.0),
    "before punctuation": (0.0, 0.0),
    "hidden one's recall": (1.8, 2.5),
    "hidden one's precision": (-0.6, -0.9),
    "hidden one's boundaries": (1.5, 0.8),
}
"""Roughly the mean of what five public crowds taught the model, with no gold. Shape mostly starts at nothing,
since a good span looks different in each task. Where the data say nothing of a weight, it stays here: with two
annotators, hiding one leaves no second vote to weigh."""

_IMAGINED_VOTERS = 2
"""Undecided ones, added to every item, so that three of three says more than one of one."""


class Poll(NamedTuple):
    """All that is known of one batch's candidates."""

    marks: Marks
    votes: CandidateVotes
    records: TrackRecords


class Lengths(NamedTuple):
    """Of the crowd's candidates, in logarithms."""

    mean: float
    deviation: float


def features(poll: Poll, lengths: Lengths, hidden: Array | None = None) -> Array:
    """A row for each candidate or, given `hidden` votes, for each of those: its candidate as the others see it.

    The columns are those of `STARTING_WEIGHTS`, without the hidden one's records.
    """
    marks, votes, records = poll
    about = slice(None) if hidden is None else votes.candidate[hidden]

    def total(values: Array) -> Array:
        return votes.total(values)[about] - (0 if hidden is None else values[hidden])

    present = votes.voters[about] - (hidden is not None)
    voters = present + _IMAGINED_VOTERS
    recall, precision, boundaries = (record[votes.annotation] for record in records)
    spans = marks.span_counts[votes.annotation]
    many = np.log(np.maximum(spans, 1))
    # Each is 0 where a sole annotator drew the candidate, so what two annotators teach leaves their weights alone.
    plain = (votes.drawn, votes.cover, votes.likeness, votes.same_start, votes.same_end)
    weighed = (
        votes.within,
        votes.likeness * precision,
        votes.missed * recall,
        votes.missed * many,
        votes.drawn * many,
        spans == 0,
        (~votes.drawn & ~votes.missed) * boundaries,
    )
    columns = [
        # In place of a constant: in a crowd that agrees better, a shared span is surer, but a lone one is not.
        total(votes.likeness) / present,
        *(total(column - 0.5) / voters - 0.5 / (1 + _IMAGINED_VOTERS) for column in plain),
        *(total(column) / voters for column in weighed),
        total(votes.drawn * boundaries) / np.maximum(total(votes.drawn), 1),
        *_shape(marks, votes.start[about], votes.end[about], votes.item[about], lengths),
    ]
    return np.stack(columns, axis=1)


def _shape(marks: Marks, start: Array, end: Array, item: Array, lengths: Lengths) -> list[Array]:
    def punctuated(first: Array, stop: Array) -> Array:
        return np.searchsorted(marks.punctuation, first) < np.searchsorted(marks.punctuation, stop)

    length, edges = (np.log(end - start) - lengths.mean) / lengths.deviation, marks.characters.edges
    return [
        length,
        length**2,
        punctuated(start - 1, start) | (start == edges[item]),
        punctuated(start, start + 1),
        punctuated(start, end - 1),
        punctuated(end - 1, end),
        punctuated(end, end + 1) | (end == edges[item + 1]),
    ]
