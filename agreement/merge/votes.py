"""Votes: on characters, which gives the majority, the union and the intersection; and on whole candidate spans."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.records import Span
from ..metrics.arrays import Array, ranges, sums
from ..metrics.marks import Marks, SpanLine


class Merged(NamedTuple):
    """The final spans of all items, in order, on the line of characters."""

    start: Array
    end: Array
    confidence: Array


def vote(marks: Marks, rule: str = "majority") -> Merged:
    """Keep the characters that enough annotators marked. A span's confidence is its characters' mean share of votes.

    The links between neighbouring characters are voted on too, so spans that only touch stay apart.
    """
    line = marks.characters
    quorum = {"majority": marks.raters // 2 + 1, "union": np.minimum(marks.raters, 1), "intersection": marks.raters}
    # Character i is cell 2i, and its link to the next is cell 2i + 1.
    cells, event = np.unique(np.r_[2 * line.start, 2 * line.end - 1], return_inverse=True)
    votes = np.cumsum(np.bincount(event, np.repeat([1, -1], len(line.start))))
    item = line.item_at(cells // 2)
    turns = np.flatnonzero(np.diff(votes >= quorum[rule][item], prepend=False))
    opens, closes = turns[::2], turns[1::2]
    place = (cells + 1) // 2
    votes_before = np.r_[0, np.cumsum(votes[:-1] * np.diff(place))]
    start, end = place[opens], place[closes]
    return Merged(start, end, (votes_before[closes] - votes_before[opens]) / (end - start) / marks.raters[item[opens]])


def with_labels(merged: Iterable[Span], drawn: Sequence[Span]) -> Iterator[Span]:
    """Each merged span with the class that annotators gave to most of its characters. A tie goes by name."""
    for span in merged:
        votes = Counter[str]()
        for one in drawn:
            if one.label is not None and one.start < span.end and span.start < one.end:
                votes[one.label] += min(one.end, span.end) - max(one.start, span.start)
        yield replace(span, label=max(sorted(votes), key=votes.__getitem__, default=None))


@dataclass(frozen=True)
class CandidateVotes:
    """A candidate is a span that someone drew or that `vote` gives. Each annotation of its item votes."""

    start: Array
    """For each candidate. They are sorted by start, then end."""
    end: Array
    item: Array
    voters: Array
    counted: Array
    """The candidates that `vote` gave, in order."""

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
    keys = np.sort(np.r_[drawn_keys, counted_keys], kind="stable")
    keys = keys[np.diff(keys, prepend=-1) > 0]
    candidates = SpanLine(line.size, np.arange(len(keys)), keys // width, keys % width)
    item = line.item_at(candidates.start)
    candidate, annotation = marks.annotations_of(item)
    origin = np.searchsorted(candidate, candidates.owner)
    origin -= annotation[origin]  # The vote of annotation a on candidate c is origin[c] + a.

    ours, theirs, shared = candidates.overlaps
    first, stop = np.searchsorted(drawn_keys, keys), np.searchsorted(drawn_keys, keys, "right")
    overlap, span = ranges(first[theirs], stop[theirs])
    ours, shared = ours[overlap], shared[overlap]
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
