"""Candidate spans, and what each annotator of the item did there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..metrics.arrays import Array, ranges, sums
from ..metrics.marks import Line, Marks
from .votes import Merged


@dataclass(frozen=True)
class CandidateVotes:
    """A candidate is a span that someone drew or that a count of heads gives. Each annotation of its item votes."""

    start: Array
    """For each candidate. They are sorted by start, then end."""
    end: Array
    item: Array
    voters: Array
    counted: Array
    """The candidates that the count of heads gave, in order."""

    candidate: Array
    """For each vote."""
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

    @cached_property
    def drawers(self) -> Array:
        """For each candidate, how many drew it."""
        return self.total(self.drawn)

    def total(self, values: Array) -> Array:
        """For each candidate, the sum over its votes."""
        return sums(self.candidate, values, len(self.start))

    def among_others(self, values: Array) -> Array:
        """For each vote, the mean over the candidate's other votes."""
        return (self.total(values)[self.candidate] - values) / np.maximum(self.voters - 1, 1)[self.candidate]


def collect_votes(marks: Marks, counted: Merged) -> CandidateVotes:
    line = marks.characters
    width = line.edges[-1] + 1
    drawn_keys, counted_keys = (spans.start * width + spans.end for spans in (line, counted))
    keys = np.union1d(drawn_keys, counted_keys)
    candidates = Line(line.size, np.arange(len(keys)), keys // width, keys % width)
    item = line.item_at(candidates.start)
    candidate, annotation = marks.annotations_of(item)
    origin = np.searchsorted(candidate, candidates.owner)
    origin -= annotation[origin]  # The vote of annotation a on candidate c is origin[c] + a.

    ours, theirs, shared = candidates.meetings()
    first, stop = np.searchsorted(drawn_keys, keys), np.searchsorted(drawn_keys, keys, "right")
    meeting, span = ranges(first[theirs], stop[theirs])
    ours, shared = ours[meeting], shared[meeting]
    vote, length, their_length = origin[ours] + line.owner[span], candidates.length[ours], line.length[span]

    def any_span(fits: Array) -> Array:
        return np.bincount(vote[fits], minlength=len(candidate)) > 0

    likeness = np.zeros(len(candidate))
    np.maximum.at(likeness, vote, 2 * shared / (length + their_length))
    return CandidateVotes(
        *(candidates.start, candidates.end, item, marks.raters[item], np.searchsorted(keys, counted_keys)),
        *(candidate, annotation, likeness),
        cover=sums(vote, shared, len(candidate)) / candidates.length[candidate],
        same_start=any_span(candidates.start[ours] == line.start[span]),
        same_end=any_span(candidates.end[ours] == line.end[span]),
        within=any_span((shared == length) & (their_length > length)),
    )
