"""Whether layout gives the answers away: a model of position, line starts and punctuation, which reads no word."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from ...core.intervals import Estimate, bounds, f1, pooled
from ...core.output import plural
from ...core.records import Example
from .candidates import MAX_CHARACTERS, Candidate, CutContext
from .findings import Finding

GIVEN_AWAY = 45
"""The span F1 from which layout counts as giving the answers away. docs/reference/soundness.md has the evidence."""
FEWEST_EXAMPLES = 5
MOST_EXAMPLES = 1000
MOST_GAPS = 20_000
_PRIOR_WEIGHT = 10
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


class Sample(NamedTuple):
    context: str
    layout: CutContext
    candidates: list[Candidate]


class LayoutModel:
    """A candidate's chance is the share of answers among those like it in training.

    Likeness has three levels, from coarse to fine. Each level's share is drawn towards that of the level before,
    so that a rare shape is judged by its kind.
    """

    def __init__(self, training: Sequence[Sample]) -> None:
        self.seen, self.right = Counter[tuple](), Counter[tuple]()
        for _, layout, candidates in training:
            for candidate in candidates:
                levels = _levels(candidate)
                self.seen.update(levels)
                if candidate[:2] in layout.gold:
                    self.right.update(levels)
        scored = [(sample.layout, self._likely(sample)) for sample in training]
        self.threshold = max(_THRESHOLDS, key=lambda least: f1(np.sum([_counts(*own, least) for own in scored], 0)))

    def counts(self, sample: Sample) -> tuple[int, int, int, int]:
        return _counts(sample.layout, self._likely(sample), self.threshold)

    def _likely(self, sample: Sample) -> list[tuple[float, int, int]]:
        """Each likely candidate's chance and gaps, but for those that a likelier one overlaps."""
        chances = ((self._chance(candidate), candidate.first, candidate.last) for candidate in sample.candidates)
        taken, likely = set[int](), []
        for chance, first, last in sorted((entry for entry in chances if entry[0] >= _THRESHOLDS[0]), reverse=True):
            if taken.isdisjoint(range(first, last)):
                taken.update(range(first, last))
                likely.append((chance, first, last))
        return likely

    def _chance(self, candidate: Candidate) -> float:
        chance = 0.0
        for level in _levels(candidate):
            chance = (self.right.get(level, 0) + _PRIOR_WEIGHT * chance) / (self.seen.get(level, 0) + _PRIOR_WEIGHT)
        return chance


def layout_finding(train: Iterable[Example], held_out: Iterable[Example]) -> Finding | None:
    """Learn from a sample of `train` and score a sample of `held_out`. None if either has too few with spans."""
    training, scored = _sample(train), _sample(held_out)
    if min(sum(sample.layout.gold_count > 0 for sample in side) for side in (training, scored)) < FEWEST_EXAMPLES:
        return None
    model = LayoutModel(training)
    counts = pooled(np.array([model.counts(sample) for sample in scored]), (each.context for each in scored))
    score = Estimate(float(f1(counts.sum(0))), *bounds(counts, f1, vectorized=True).tolist())
    evidence = (
        "A model that sees only position, line starts and punctuation, and no question, has a span F1 of "
        f"{score} on {plural(len(scored), 'held-out example')}."
    )
    figures = score.figures("span_f1") | {"trained_on": len(training), "scored_on": len(scored)}
    if score.value < GIVEN_AWAY:
        is_clear = score.high < GIVEN_AWAY
        return Finding(
            name="layout",
            found=False if is_clear else None,
            headline=f"Layout {'does not' if is_clear else 'may'} give the answers away.",
            evidence=evidence,
            remedy="" if is_clear else "Release more examples to find out.",
            figures=figures,
        )
    opener, closer = _best_rule(training)
    by_rule = float(f1(np.sum([_rule_counts(sample, opener, closer) for sample in scored], 0)))
    is_by_lines = any("\n" in sample.context for sample in scored)
    joining = "Release with `--join-lines`, which takes the line breaks out, or have" if is_by_lines else "Have"
    return Finding(
        name="layout",
        found=True,
        headline="Layout gives the answers away.",
        evidence=f"{evidence} One rule scores {by_rule:.1f}: the text from {opener} to the next {closer}.",
        remedy=f"{joining} people mark the spans in passages where the same layout also holds text that is no answer.",
        figures=figures | {"rule_span_f1": round(by_rule, 2)},
    )


def _sample(examples: Iterable[Example]) -> list[Sample]:
    """A random sample, small enough to take a few seconds however long the contexts are."""
    chance, sample, gaps = random.Random(0), [], 0
    for example in nsmallest(MOST_EXAMPLES, (each for each in examples if each.labelled), lambda _: chance.random()):
        layout = CutContext(example)
        sample.append(Sample(example.context[:MAX_CHARACTERS], layout, list(layout.candidates())))
        gaps += len(layout.gaps)
        if gaps >= MOST_GAPS and len(sample) >= 4 * FEWEST_EXAMPLES:
            break
    return sample


def _levels(candidate: Candidate) -> tuple[tuple, ...]:
    return candidate[2:4], candidate[2:5], candidate[2:]


def _counts(layout: CutContext, likely: list[tuple[float, int, int]], threshold: float) -> tuple[int, int, int, int]:
    return _compared(layout, {(first, last) for chance, first, last in likely if chance >= threshold})


def _rule_counts(sample: Sample, opener: str, closer: str) -> tuple[int, int, int, int]:
    fitting = (each for each in sample.candidates if each.opener == opener and closer in each.closers)
    return _compared(sample.layout, {(each.first, each.last) for each in fitting})


def _compared(layout: CutContext, predicted: set[tuple[int, int]]) -> tuple[int, int, int, int]:
    right = len(predicted & layout.gold)
    return right, len(predicted), right, layout.gold_count


def _best_rule(training: Sequence[Sample]) -> tuple[str, str]:
    """The one opener and closer with the best F1, to show people what the model has found."""
    seen, right = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for _, layout, candidates in training:
        for candidate in candidates:
            for closer in candidate.closers:
                seen[candidate.opener, closer] += 1
                right[candidate.opener, closer] += candidate[:2] in layout.gold
    gold = sum(sample.layout.gold_count for sample in training)
    return max(seen, key=lambda rule: right[rule] / (seen[rule] + gold))
