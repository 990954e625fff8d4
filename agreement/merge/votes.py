"""Votes: on characters, which gives the majority, the union and the intersection; and on whole candidate spans."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.records import Span
from ..arrays import Array, ranges, sums
from ..batches import ItemBatch, SpanLine


def vote(batch: ItemBatch, rule: str) -> tuple[Array, Array, Array]:
    """The runs of characters that enough annotators marked: their starts, ends and mean shares of the votes.

    The gap between two neighbouring characters is voted on too, so spans that only touch stay apart.
    """
    line = batch.characters
    quorum = {"majority": batch.raters // 2 + 1, "union": np.minimum(batch.raters, 1), "intersection": batch.raters}
    # Character i is cell 2i, and the gap after it is cell 2i + 1.
    cells, event = np.unique(np.r_[2 * line.start, 2 * line.end - 1], return_inverse=True)
    votes = np.cumsum(np.bincount(event, np.repeat([1, -1], len(line.start))))
    item = line.item_at(cells // 2)
    turns = np.flatnonzero(np.diff(votes >= quorum[rule][item], prepend=False))
    opens, closes = turns[::2], turns[1::2]
    place = (cells + 1) // 2
    votes_before = np.r_[0, np.cumsum(votes[:-1] * np.diff(place))]
    start, end = place[opens], place[closes]
    return start, end, (votes_before[closes] - votes_before[opens]) / (end - start) / batch.raters[item[opens]]


def with_labels(merged: Iterable[Span], drawn: Sequence[Span]) -> Iterator[Span]:
    """Each merged span with the label that annotators gave to most of its characters. Ties go alphabetically."""
    for span in merged:
        votes = Counter[str]()
        for one in drawn:
            if one.label is not None and one.start < span.end and span.start < one.end:
                votes[one.label] += min(one.end, span.end) - max(one.start, span.start)
        yield replace(span, label=max(sorted(votes), key=votes.__getitem__, default=None))


class Votes:
    """A batch's candidates, the spans that someone drew or `vote` gives, with every annotator's vote on each."""

    def __init__(self, batch: ItemBatch, rule: str) -> None:
        self.batch, line = batch, batch.characters
        start, end, self.winners_shares = vote(batch, rule)
        width = line.edges[-1] + 1
        drawn_keys, winning_keys = line.start * width + line.end, start * width + end
        keys = np.sort(np.r_[drawn_keys, winning_keys], kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        self.winners = np.searchsorted(keys, winning_keys)
        """The candidates that `vote` gave, in order."""

        # For each candidate. They are sorted by start, then end.
        candidates = SpanLine(line.size, np.arange(len(keys)), keys // width, keys % width)
        self.start, self.end, self.length = candidates.start, candidates.end, candidates.length
        self.item = line.item_at(self.start)
        self.voters = batch.raters[self.item]

        # For each vote.
        self.candidate, self.annotation = batch.annotations_of(self.item)
        origin = np.searchsorted(self.candidate, candidates.owner)
        origin -= self.annotation[origin]  # The vote of annotation a on candidate c is origin[c] + a.
        ours, theirs, shared = candidates.overlaps
        first, stop = np.searchsorted(drawn_keys, keys), np.searchsorted(drawn_keys, keys, "right")
        overlap, span = ranges(first[theirs], stop[theirs])
        ours, shared, count = ours[overlap], shared[overlap], len(self.candidate)
        row, length, their_length = origin[ours] + line.owner[span], self.length[ours], line.length[span]
        self.likeness = np.zeros(count)
        """Dice's coefficient between the candidate and the annotator's nearest span."""
        np.maximum.at(self.likeness, row, 2 * shared / (length + their_length))
        self.drawn, self.missed = self.likeness == 1, self.likeness == 0
        self.cover = sums(row, shared, count) / self.length[self.candidate]
        """The share of the candidate's characters that the annotator marked."""
        self.same_start = np.bincount(row[self.start[ours] == line.start[span]], minlength=count) > 0
        self.same_end = np.bincount(row[self.end[ours] == line.end[span]], minlength=count) > 0
        self.within = np.bincount(row[(shared == length) & (their_length > length)], minlength=count) > 0
        """Whether the annotator drew a longer span around it."""

        self.drawers = self.total(self.drawn)
        """For each candidate, how many drew it."""
        drawn = self.drawn & (self.voters > 1)[self.candidate]
        support, touching = self._among_others(drawn), ~self.missed
        hits = (support * touching, support * drawn, support * drawn)
        chances = (support, drawn, self._among_others(touching) * drawn)
        self.record = np.stack([sums(self.annotation, each, len(batch.item)) for each in (*hits, *chances)])
        """What each annotation adds to its annotator's track record: three numerators, and then three denominators.

        The ratios are recall (the share of others' spans that they overlap), precision (the share of their spans that
        others draw too) and boundaries (that share again, among those of their spans that others overlap).
        """

    def total(self, values: Array) -> Array:
        """For each candidate, the sum over its votes."""
        return sums(self.candidate, values, len(self.start))

    def _among_others(self, values: Array) -> Array:
        """For each vote, the mean over the candidate's other votes."""
        return (self.total(values)[self.candidate] - values) / np.maximum(self.voters - 1, 1)[self.candidate]
