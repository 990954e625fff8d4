"""How much each annotator misses, over-marks and blurs, beside the crowd."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array, sums
from ..metrics.marks import Marks
from .votes import CandidateVotes

_PRIOR_SPANS = 10
"""So many spans of average work are added to each record (additive smoothing), so that a short one says little."""


class TrackRecords(NamedTuple):
    """For each annotation, its annotator's record on all their other items, as a log ratio to the crowd's."""

    recall: Array
    """Of others' spans, the share that they touch: low for those who miss spans."""
    precision: Array
    """Of their spans, the share that others draw too: low for those who over-mark."""
    boundaries: Array
    """Of their spans that others touch, the share with the same boundaries."""

    @property
    def care(self) -> Array:
        """How much the annotation counts in teaching the model what a careful annotator does."""
        return np.exp(self.recall + self.precision)


class RecordCounts:
    """Everyone's hits and chances over all batches, for each of the three records."""

    def __init__(self, annotators: int) -> None:
        # The last column stays empty, for anyone who has no record.
        self._people = np.zeros((6, annotators + 1))
        self._crowd = np.zeros(6)

    def add(self, marks: Marks, votes: CandidateVotes) -> None:
        counts = _count(marks, votes)
        self._people += [sums(marks.annotator, row, self._people.shape[1]) for row in counts]
        self._crowd += counts.sum(axis=1)

    def records(self, marks: Marks, votes: CandidateVotes, added: bool = True) -> TrackRecords:
        """`added` says whether these items are among those counted, and so have to be taken out."""
        elsewhere = self._people.take(marks.annotator, axis=1, mode="clip") - added * _count(marks, votes)
        crowd = (self._crowd[:3, None] + 1) / (self._crowd[3:, None] + 1)
        return TrackRecords(*np.log((elsewhere[:3] / crowd + _PRIOR_SPANS) / (elsewhere[3:] + _PRIOR_SPANS)))


def _count(marks: Marks, votes: CandidateVotes) -> Array:
    """For each annotation, three rows of hits and then three of chances."""
    drawn = votes.drawn & (votes.voters > 1)[votes.candidate]
    support, touching = votes.among_others(drawn), ~votes.missed
    hits = (support * touching, support * drawn, support * drawn)
    chances = (support, drawn, votes.among_others(touching) * drawn)
    return np.stack([sums(votes.annotation, row, len(marks.item)) for row in (*hits, *chances)])
