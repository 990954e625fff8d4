"""Candidate spans, and what each annotator of the item did there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..metrics.arrays import Array, ranges, sums
from ..metrics.marks import Line, Marks


@dataclass(frozen=True)
class CandidateVotes:
    """A candidate is a span that someone drew. It has one ballot from each annotation of its item."""

    start: Array
    """For each candidate. They are sorted by start, then end."""
    end: Array
    item: Array
    voters: Array

    candidate: Array
    """For each ballot."""
    annotation: Array
    likeness: Array
    """Dice's coefficient between the candidate and the annotator's nearest span: 1 if drawn, 0 if missed."""
    cover: Array
    """The share of the candidate's characters that the annotator marked."""
    same_start: Array
    same_end: Array
    within: Array
    """Whether the annotator drew a longer span around it."""

    @cached_property
    def drawn(self) -> Array:
        return self.likeness == 1

    @cached_property
    def missed(self) -> Array:
        return self.likeness == 0

    def total(self, values: Array) -> Array:
        """For each candidate, the sum over its ballots."""
        return sums(self.candidate, values, len(self.start))

    def among_others(self, values: Array) -> Array:
        """For each ballot, the mean over the candidate's other ballots."""
        return (self.total(values)[self.candidate] - values) / np.maximum(self.voters - 1, 1)[self.candidate]


def collect_ballots(marks: Marks) -> CandidateVotes:
    line = marks.characters
    first = np.flatnonzero((np.diff(line.start, prepend=-1) != 0) | (np.diff(line.end, prepend=-1) != 0))
    candidates = Line(line.size, np.arange(len(first)), line.start[first], line.end[first])
    item = line.item_at(candidates.start)
    candidate, annotation = marks.annotations_of(item)
    origin = np.searchsorted(candidate, candidates.owner)
    origin -= annotation[origin]  # The ballot of candidate c and annotation a is origin[c] + a.

    ours, theirs, shared = candidates.meetings()
    meeting, span = ranges(first[theirs], np.r_[first[1:], len(line.start)][theirs])
    ours, shared = ours[meeting], shared[meeting]
    ballot, length, their_length = origin[ours] + line.owner[span], candidates.length[ours], line.length[span]

    def any_span(fits: Array) -> Array:
        return np.bincount(ballot[fits], minlength=len(candidate)) > 0

    likeness = np.zeros(len(candidate))
    np.maximum.at(likeness, ballot, 2 * shared / (length + their_length))
    return CandidateVotes(
        *(candidates.start, candidates.end, item, marks.raters[item], candidate, annotation, likeness),
        cover=sums(ballot, shared, len(candidate)) / candidates.length[candidate],
        same_start=any_span(candidates.start[ours] == line.start[span]),
        same_end=any_span(candidates.end[ours] == line.end[span]),
        within=any_span((shared == length) & (their_length > length)),
    )
