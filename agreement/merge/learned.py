"""The learned merge: the spans that a further careful annotator would agree with most.

It needs no gold. Each annotator is hidden in turn, and two logistic regressions learn to tell from the
others' ballots whether the hidden one drew a candidate, and how much of it they marked. The merge is the
set of candidates with the best expected span F1 plus character F1 against such a person. For an F1 of F,
a candidate pays its way when its probability exceeds F/2, so a noisy crowd gets a lower bar by itself.
"""

import numpy as np

from ..metrics.arrays import Array, sums
from ..metrics.marks import Marks
from .candidate_votes import CandidateVotes, collect_ballots
from .features import ballot_evidence, learn_habits, shape_evidence
from .votes import Merged

LEAST_ITEMS = 30
"""Of those with spans and three or more annotators. With two, hiding one leaves nothing to weigh."""

_MOST_LESSONS = 100_000
_VOTE_WEIGHT = 8.0
"""Where the weight of the plain vote starts, and stays if the data say nothing."""


def can_learn(marks: Marks) -> bool:
    marked = sums(marks.item, marks.span_counts, len(marks.ids)) > 0
    return np.count_nonzero(marked & (marks.raters > 2) & ~marks.rejected) >= LEAST_ITEMS


def learned_merge(marks: Marks) -> Merged:
    """A span's confidence is the probability that a further annotator would draw exactly that span."""
    ballots = collect_ballots(marks)
    drawn, covered = _predict(marks, ballots)
    chosen = _choose(marks, ballots, drawn, covered)
    return Merged(ballots.start[chosen], ballots.end[chosen], drawn[chosen])


def _predict(marks: Marks, ballots: CandidateVotes) -> tuple[Array, Array]:
    """For each candidate, the chance that a further annotator draws it, and the share of it that they would mark."""
    habits = learn_habits(marks, ballots)
    drawers = ballots.total(ballots.drawn)
    # A lesson hides one ballot on a candidate that someone else drew.
    sound = ~(marks.flagged | marks.rejected[marks.item])[ballots.annotation]
    lessons = np.flatnonzero(sound & (drawers[ballots.candidate] > ballots.drawn))
    if len(lessons) > _MOST_LESSONS:
        lessons = np.random.default_rng(0).choice(lessons, _MOST_LESSONS, replace=False)
    about, hidden = ballots.candidate[lessons], ballots.annotation[lessons]

    studied, asked = [], []  # Each column as the lessons see it, and with nobody hidden.
    for column in ballot_evidence(marks, ballots, habits):
        total = ballots.total(column)
        studied.append((total[about] - column[lessons]) / (ballots.voters[about] - 1))
        asked.append(total / ballots.voters)
    boundaries = ballots.drawn * habits.boundaries[ballots.annotation]
    total = ballots.total(boundaries)
    studied.append((total[about] - boundaries[lessons]) / (drawers[about] - ballots.drawn[lessons]))
    asked.append(total / drawers)
    for column in (np.ones(len(drawers), bool), *shape_evidence(marks, ballots)):
        studied.append(column[about])
        asked.append(column)

    # Careful people's lessons count for more. The hidden one's own habits are given too, so that a careless
    # person's answer is put down to them and not to the candidate; the further annotator is an average teacher.
    care = np.exp(habits.recall + habits.precision)[hidden]
    studied += [habit[hidden] - np.average(habit[hidden], weights=care) for habit in habits]
    features = np.stack(studied, axis=1)

    def chance(outcome: Array, vote_column: int) -> Array:
        prior = _VOTE_WEIGHT * np.eye(len(studied))[vote_column]
        weights = _logistic_regression(features, outcome[lessons], care / care.mean(), prior)
        return _sigmoid(sum((weight * column for weight, column in zip(weights, asked, strict=False)), np.zeros(1)))

    return chance(ballots.drawn, 0), chance(ballots.cover, 1)


def _sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _logistic_regression(features: Array, outcomes: Array, care: Array, prior: Array) -> Array:
    """The likeliest weights under a unit Gaussian around `prior`. Outcomes may be shares."""
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        logits, offset = features @ weights, weights - prior
        value = care @ (np.logaddexp(0, logits) - outcomes * logits) + offset @ offset / 2
        return float(value), features.T @ (care * (_sigmoid(logits) - outcomes)) + offset

    def curvature(weights: Array) -> Array:
        chance = _sigmoid(features @ weights)
        return (features.T * (care * chance * (1 - chance))) @ features + np.eye(len(prior))

    return minimize(loss, np.zeros(len(prior)), jac=True, hess=curvature, method="trust-exact").x


def _choose(marks: Marks, ballots: CandidateVotes, drawn: Array, covered: Array) -> Array:
    """Each F1 is 2·hits / (ours + theirs); a few rounds settle what a candidate adds to it (Dinkelbach's method)."""
    line, length = marks.characters, ballots.end - ballots.start
    share = 1 / marks.raters[marks.item[line.owner]]
    scores = [(drawn, np.ones(len(length)), share.sum()), (covered, length, share @ line.length)]
    chosen = np.flatnonzero(2 * ballots.total(ballots.drawn) > ballots.voters)
    for _ in range(4):
        gain = np.zeros(len(length))
        for chance, size, theirs in scores:
            both = size[chosen].sum() + theirs
            f1 = 2 * (chance * size)[chosen].sum() / both
            gain += size * (2 * chance - f1) / both
        # In whole numbers, so that the last bits of a sum never break a tie.
        gain = np.rint(gain * len(length) * 1e5).astype(int)
        gain = np.where(_owed(marks, ballots, gain), np.maximum(gain, 1), gain)
        chosen = _best_disjoint(ballots.start, ballots.end, gain)
    return chosen


def _owed(marks: Marks, ballots: CandidateVotes, gain: Array) -> Array:
    """Whatever the model says, a unanimous span stays, and an item that most people answered keeps its best."""
    best = np.full(len(marks.ids), gain.min())
    np.maximum.at(best, ballots.item, gain)
    answered = 2 * sums(marks.item, marks.span_counts > 0, len(marks.ids)) > marks.raters
    return (ballots.total(ballots.drawn) == ballots.voters) | (answered[ballots.item] & (gain == best[ballots.item]))


def _best_disjoint(start: Array, end: Array, gain: Array) -> Array:
    """The spans of greatest total gain that do not overlap, in order (weighted interval scheduling)."""
    useful = np.flatnonzero(gain > 0)
    useful = useful[np.argsort(end[useful], kind="stable")]
    clear = np.searchsorted(end[useful], start[useful], "right").tolist()
    best = [0]
    for value, before in zip(gain[useful].tolist(), clear, strict=True):
        best.append(max(best[-1], best[before] + value))
    chosen, count = [], len(useful)
    while count:
        if best[count] > best[count - 1]:
            chosen.append(count - 1)
            count = clear[count - 1]
        else:
            count -= 1
    return useful[chosen[::-1]]
