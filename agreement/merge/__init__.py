"""Making one answer of several annotators' spans, and saying how far it can be trusted."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from ...core.progress import SILENT, Progress
from ..metrics.arrays import Array
from ..metrics.batches import Batches
from ..metrics.marks import Marks
from .features import Evidence, RecordCounts, hits_and_chances
from .further_annotator import FurtherAnnotator, starting_weights
from .learned import choose, expected_scores
from .trust import Trust, assess_trust
from .votes import CandidateVotes, Merged, collect_votes, vote

LEAST_ITEMS = 10
"""Of those with spans and two or more annotators. With fewer, the learned merge is a majority vote."""

_SAMPLED_BATCHES = 6


class Answers(NamedTuple):
    """The merged spans of one batch."""

    offsets: Array
    """For each span, its start and end in its context."""
    confidence: Array
    edges: Array
    """Where each item's spans start, then where the last one's end."""

    def by_item(self) -> tuple[list[list[list[int]]], list[list[float]]]:
        """Each item's spans, and each item's confidences."""
        cuts = list(starmap(slice, pairwise(self.edges.tolist())))
        spans, confidences = self.offsets.tolist(), self.confidence.round(3).tolist()
        return [spans[cut] for cut in cuts], [confidences[cut] for cut in cuts]


class Merger:
    """Learns from a crowd's work, and then merges it a batch at a time."""

    def __init__(self, batches: Batches, method: str = "learned", progress: Progress = SILENT) -> None:
        self._rule = "majority" if method == "learned" else method
        self._counts = RecordCounts(len(batches.annotators))
        self.annotations = np.zeros(len(batches.annotators), int)
        """For each annotator, how many they made."""
        usable = np.zeros(len(batches), int)
        for index, marks in enumerate(batches.tracked("Weighing annotators", progress)):
            self._counts.add(marks, marks.cached(_votes, self._rule)[2])
            self.annotations += np.bincount(marks.annotator, minlength=len(self.annotations))
            usable[index] = marks.comparable.sum()
        self.sample = [self._evidence(batches[index])[0] for index in _systematic_sample(usable)]
        self._further = FurtherAnnotator(self.sample, starting_weights())
        self.method = method if method != "learned" or usable.sum() >= LEAST_ITEMS else self._rule
        """The one that there are enough items for."""
        if self.method == "learned":
            predicted = [(evidence, self._further.predict(evidence)) for evidence in self.sample]
            self._expected = expected_scores(predicted, usable.sum())

    def merge(self, marks: Marks, method: str, learned_from: bool = True) -> tuple[Answers, Trust]:
        """`method` is this merger's own, or `majority` in place of `learned`.

        A learned span's confidence is the probability that a further annotator would draw exactly that span.
        """
        evidence, merged = self._evidence(marks, learned_from)
        prediction, chosen = self._further.predict(evidence), evidence.votes.counted
        if method == "learned":
            chosen = choose(evidence, prediction, self._expected)
            merged = Merged(evidence.votes.start[chosen], evidence.votes.end[chosen], prediction.drawn[chosen])
        offsets = np.stack(marks.offsets(merged.start, merged.end), axis=1).astype(np.int32)
        answers = Answers(offsets, merged.confidence, np.searchsorted(merged.start, marks.characters.edges))
        return answers, assess_trust(evidence, prediction, chosen)

    def _evidence(self, marks: Marks, learned_from: bool = True) -> tuple[Evidence, Merged]:
        counted, votes, counts = marks.cached(_votes, self._rule)
        return Evidence(marks, votes, self._counts.records(marks, counts, learned_from)), counted


def _votes(marks: Marks, rule: str) -> tuple[Merged, CandidateVotes, Array]:
    counted = vote(marks, rule)
    votes = collect_votes(marks, counted)
    return counted, votes, hits_and_chances(marks, votes)


def _systematic_sample(usable: Array) -> Array:
    """A few batches, at even steps through the items that can be learned from. `usable` counts those in each batch."""
    if 0 < np.count_nonzero(usable) <= _SAMPLED_BATCHES:
        return np.flatnonzero(usable)
    steps = (np.arange(_SAMPLED_BATCHES) + 0.5) / _SAMPLED_BATCHES * usable.sum()
    return np.unique(np.searchsorted(usable.cumsum(), steps))
