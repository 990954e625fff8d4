"""Making one answer of several annotators' spans, and saying how far it can be trusted."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.progress import SILENT, Progress
from ..metrics.arrays import Array
from ..metrics.batches import Batches
from ..metrics.marks import Marks
from .candidate_votes import collect_votes
from .features import Poll
from .further_annotator import FurtherAnnotator
from .learned import choose, settle_bars
from .track_records import Tallies
from .trust import Trust, assess_trust
from .votes import Merged, vote

LEAST_ITEMS = 10
"""Of those with spans and two or more annotators. With fewer, the learned merge is a majority vote."""

_SAMPLED_BATCHES = 10


class Answers(NamedTuple):
    """The merged spans of one batch."""

    offsets: Array
    """For each span, its start and end in its context."""
    confidence: Array
    edges: Array
    """Where each item's spans start, then where the last one's end."""

    def by_item(self) -> Iterator[tuple[list[list[int]], list[float]]]:
        spans, confidences = self.offsets.tolist(), self.confidence.round(3).tolist()
        return ((spans[first:stop], confidences[first:stop]) for first, stop in pairwise(self.edges.tolist()))


class Merger:
    """Learns from a crowd's work, and then merges it a batch at a time."""

    def __init__(self, batches: Batches, method: str = "learned", progress: Progress = SILENT) -> None:
        self._rule = "majority" if method == "learned" else method
        self._tallies = Tallies(len(batches.annotators))
        teaching = np.zeros(len(batches), int)
        for index, marks in enumerate(batches.tracked("Weighing annotators", progress)):
            self._tallies.add(marks, collect_votes(marks, vote(marks, self._rule)))
            teaching[index] = ((marks.per_item(marks.span_counts) > 0) & (marks.raters > 1) & ~marks.rejected).sum()
        # The batches at even steps through the items that can teach.
        steps = (np.arange(_SAMPLED_BATCHES) + 0.5) / _SAMPLED_BATCHES * teaching.sum()
        sample = [self._poll(batches[index])[0] for index in np.unique(np.searchsorted(teaching.cumsum(), steps))]
        self._further = FurtherAnnotator(sample)
        learning = method == "learned" and teaching.sum() >= LEAST_ITEMS
        self._bars = settle_bars([(poll, self._further.forecast(poll)) for poll in sample]) if learning else None
        self.method = method if learning else self._rule
        """The one that is used."""

    def merge(self, marks: Marks, learned_from: bool = True) -> tuple[Answers, Trust]:
        """A learned span's confidence is the probability that a further annotator would draw exactly that span."""
        poll, merged = self._poll(marks, learned_from)
        forecast, chosen = self._further.forecast(poll), poll.votes.counted
        if self._bars:
            chosen = choose(poll, forecast, self._bars)
            merged = Merged(poll.votes.start[chosen], poll.votes.end[chosen], forecast.drawn[chosen])
        offsets = np.stack(marks.offsets(merged.start, merged.end), axis=1)
        answers = Answers(offsets, merged.confidence, np.searchsorted(merged.start, marks.characters.edges))
        return answers, assess_trust(poll, forecast, chosen)

    def _poll(self, marks: Marks, learned_from: bool = True) -> tuple[Poll, Merged]:
        counted = vote(marks, self._rule)
        votes = collect_votes(marks, counted)
        return Poll(marks, votes, self._tallies.records(marks, votes, learned_from)), counted
