"""What speaks for or against a candidate: the votes, the records of those who cast them, and its own shape."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sums
from ..metrics.marks import Marks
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
_PRIOR_SPANS = 10
"""So many spans of average work are added to each record (additive smoothing), so that a short one says little."""


class TrackRecords(NamedTuple):
    """For each annotation, how its annotator did on all their other items, as a log ratio to the crowd."""

    recall: Array
    """Of others' spans, the share that they touch: low for those who miss spans."""
    precision: Array
    """Of their spans, the share that others draw too: low for those who over-mark."""
    boundaries: Array
    """Of their spans that others touch, the share with the same boundaries."""

    @property
    def weight(self) -> Array:
        """How much the annotation counts in teaching the model what a careful annotator does."""
        return np.exp(self.recall + self.precision)


class RecordCounts:
    """Everyone's `hits_and_chances` over all batches, for each of the three records."""

    def __init__(self, annotators: int) -> None:
        # The last column stays empty, for anyone who has no record.
        self._people = np.zeros((6, annotators + 1))
        self._crowd = np.zeros(6)

    def add(self, marks: Marks, counts: Array) -> None:
        self._people += [sums(marks.annotator, row, self._people.shape[1]) for row in counts]
        self._crowd += counts.sum(axis=1)

    def records(self, marks: Marks, counts: Array, added: bool) -> TrackRecords:
        """`added` says whether these items are among those counted, and so have to be taken out."""
        elsewhere = self._people.take(marks.annotator, axis=1, mode="clip") - added * counts
        crowd = (self._crowd[:3, None] + 1) / (self._crowd[3:, None] + 1)
        return TrackRecords(*np.log((elsewhere[:3] / crowd + _PRIOR_SPANS) / (elsewhere[3:] + _PRIOR_SPANS)))


def hits_and_chances(marks: Marks, votes: CandidateVotes) -> Array:
    """For each annotation, three rows of hits and then three of chances."""
    drawn = votes.drawn & (votes.voters > 1)[votes.candidate]
    support, touching = votes.among_others(drawn), ~votes.missed
    hits = (support * touching, support * drawn, support * drawn)
    chances = (support, drawn, votes.among_others(touching) * drawn)
    return np.stack([sums(votes.annotation, row, len(marks.item)) for row in (*hits, *chances)])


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
