"""What speaks for or against a candidate: the votes, the records of those who cast them, and its own shape."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array
from ..metrics.marks import Marks
from .track_records import TrackRecords
from .votes import CandidateVotes

FEATURES = (
    "level",
    *("drawn", "cover", "likeness", "same start", "same end"),
    *("within a longer span", "marked by the precise", "missed by the thorough", "missed among many spans"),
    *("drawn among many spans", "nothing marked", "blurred by the exact", "drawn by the exact"),
    *("length", "length squared", "after punctuation", "starts with punctuation", "holds punctuation"),
    *("ends with punctuation", "before punctuation"),
)
"""The columns of `features`."""

_NEUTRAL_VOTES = 2
"""Two neutral votes are added to each item (additive smoothing), so 3 of 3 counts for more than 1 of 1."""


class Evidence(NamedTuple):
    """All that is known of one batch's candidates."""

    marks: Marks
    votes: CandidateVotes
    records: TrackRecords


class Lengths(NamedTuple):
    """Of the crowd's candidates, in logarithms."""

    mean: float
    deviation: float


def features(evidence: Evidence, lengths: Lengths, hidden: Array | None = None) -> Array:
    """A row for each candidate or, given `hidden` votes, for each of those: its candidate as the others see it."""
    marks, votes, records = evidence
    about = slice(None) if hidden is None else votes.candidate[hidden]

    def total(values: Array) -> Array:
        return votes.total(values)[about] - (0 if hidden is None else values[hidden])

    present = votes.voters[about] - (hidden is not None)
    voters = present + _NEUTRAL_VOTES
    recall, precision, boundaries = (record[votes.annotation] for record in records)
    many = np.log(np.maximum(marks.span_counts, 1))[votes.annotation]
    # Each is 0 where a sole annotator drew the candidate, so what two annotators teach leaves their weights alone.
    plain = (votes.drawn, votes.cover, votes.likeness, votes.same_start, votes.same_end)
    weighed = (
        votes.within,
        votes.likeness * precision,
        votes.missed * recall,
        votes.missed * many,
        votes.drawn * many,
        (marks.span_counts == 0)[votes.annotation],
        (~votes.drawn & ~votes.missed) * boundaries,
    )
    columns = [
        # In place of a constant: in a crowd that agrees better, a shared span is surer, but a lone one is not.
        total(votes.likeness) / present,
        *(total(column - 0.5) / voters - 0.5 / (1 + _NEUTRAL_VOTES) for column in plain),
        *(total(column) / voters for column in weighed),
        total(votes.drawn * boundaries) / np.maximum(total(votes.drawn), 1),
        *(column[about] for column in _shape(marks, votes, lengths)),
    ]
    return np.array(columns, float).T


def _shape(marks: Marks, votes: CandidateVotes, lengths: Lengths) -> list[Array]:
    start, end, edges = votes.start, votes.end, marks.characters.edges
    length = (np.log(end - start) - lengths.mean) / lengths.deviation
    places = np.r_[-2, marks.punctuation, edges[-1] + 1]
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
