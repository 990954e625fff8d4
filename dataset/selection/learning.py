"""Refitting the score on checked and annotated items.

It is always calibrated on them: a logistic regression on the built-in log-odds (Platt scaling). A second one also
corrects each cue, and is used only if it does clearly better. Every parameter has a Gaussian prior around the built-in
score, so a few items move it a little, and a cue that is seldom seen keeps its weight.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...core.store.answers import StoredAnswer, annotation_outcomes, find_answer
from ...core.store.item_state import CURABLE, FAILED, ItemState
from ...core.text import comparable
from ...core.workspace import Workspace
from ..arrays import Floats, Indices
from .own_functions import own_points, own_results
from .record import Refit, latest_refit, store_refit, stored_checks
from .score import CUES, LEAST_CHECKED, LEAST_ITEMS, Weights, built_in_weights
from .score.corpus import Corpus, current_corpus
from .score.cues import find_cues

ItemOutcome = Literal["several", "disputed", "one", "none", "bad_context", "checked_good", "checked_bad"]
"""What people found in an item. `disputed` means that it has several merged spans, but failed the gate."""

_GOOD: dict[ItemOutcome, float] = {"several": 1, "checked_good": 1, "disputed": 0.5}
_REFUSED: tuple[ItemState, ...] = ("bad_context", "rejected_by_adjudicator")
_ANNOTATED: tuple[ItemState, ...] = ("passed", "adjudicated", "unanswerable", *CURABLE, *_REFUSED)
_FOLDS = 5
_LEAST_QUESTIONS = 20
_MOST_ITEMS = 20_000
_LEAST_NEW = 0.1  # The share of outcomes that must be new for another try, as new weights mean selecting again.
_SLOPE_SPREAD, _SHIFT_SPREAD, _CUE_SPREAD = 0.5, 1.0, 0.5  # The priors' standard deviations.
_LEAST_SLOPE = 0.1  # The slope stays positive, since annotators rarely see the answers that score low.


class Observation(NamedTuple):
    answer: StoredAnswer
    outcome: ItemOutcome
    own_points: float = 0
    """What users' own scores add to the answer's log-odds."""


def learn(workspace: Workspace) -> None:
    """Try a refit if there are new checks or enough new outcomes, and store it. The gate must be up to date."""
    found, last, checks = _observations(workspace), latest_refit(workspace), workspace.revision("selection_checks")
    outcomes = Counter(seen.outcome for seen in found)
    if last and last.checks == checks:
        changed = sum(abs(outcomes[name] - last.outcomes.get(name, 0)) for name in {*outcomes, *last.outcomes})
        if changed < _LEAST_NEW * last.items:
            return
    tried = refit(found, current_corpus(workspace)) if found else None
    store_refit(workspace, tried and replace(tried, checks=checks))


def _observations(workspace: Workspace) -> list[Observation]:
    """The annotated items and the checked ones, each kind only if there are enough. Annotations override a check."""
    annotated = annotation_outcomes(workspace, _ANNOTATED, _MOST_ITEMS)
    outcomes: dict[int, ItemOutcome] = {}
    if len(annotated) >= LEAST_ITEMS:
        outcomes = {answer: _outcome(state, spans) for answer, state, spans in annotated}
    if len(checks := stored_checks(workspace)) >= LEAST_CHECKED:
        for answer, good in sorted(checks.items()):
            outcomes.setdefault(answer, "checked_good" if good else "checked_bad")
    results_of = own_results(workspace, workspace.recipe.select)
    return [
        Observation(find_answer(workspace, answer), outcome, sum(own_points(results_of(answer)).values()))
        for answer, outcome in outcomes.items()
    ]


def _outcome(state: ItemState, spans: int) -> ItemOutcome:
    if state in _REFUSED:
        return "bad_context"
    if spans > 1:
        return "disputed" if state in FAILED else "several"
    return "one" if spans else "none"


def refit(observed: Sequence[Observation], corpus: Corpus) -> Refit:
    """Fit the score. New weights are kept only if they beat the calibrated built-in ones by over a standard error."""
    cues, built_in = find_cues([seen.answer for seen in observed], corpus), built_in_weights()
    data = _Regression(
        np.column_stack([cues.log_odds(built_in), cues.strengths]),
        np.array([seen.own_points for seen in observed]),
        np.array([_GOOD.get(seen.outcome, 0) for seen in observed], np.float64),
    )
    hashes = [zlib.crc32(comparable(seen.answer.question).encode()) for seen in observed]
    distinct, questions = np.unique(hashes, return_inverse=True)
    calibrated, refitted = (data.held_out_losses(questions % _FOLDS, spread) for spread in (0, _CUE_SPREAD))
    gains = np.bincount(questions, calibrated - refitted)
    better = len(distinct) >= _LEAST_QUESTIONS and gains.mean() > max(gains.std(ddof=1) / np.sqrt(len(gains)), 1e-3)
    slope, shift = data.fit(0)[:2].round(3).tolist()
    return Refit(
        dict(Counter(seen.outcome for seen in observed)),
        float(calibrated.mean()),
        float(refitted.mean()),
        _weights(data.fit(_CUE_SPREAD)) if better else None,
        slope,
        shift,
    )


class _Regression(NamedTuple):
    columns: Floats
    """The built-in log-odds, and then the strength of each cue. The first cue is the constant one."""
    offsets: Floats
    good: Floats

    def fit(self, cue_spread: float) -> Floats:
        """Returns the slope, and then a correction for each cue."""
        spreads = np.array([_SLOPE_SPREAD, _SHIFT_SPREAD, *[cue_spread] * (len(CUES) - 1)])
        prior, scaled = np.eye(len(spreads))[0], self.columns * spreads
        start = self.columns[:, 0] + self.offsets

        def loss(steps: Floats) -> tuple[float, Floats]:
            odds = start + scaled @ steps
            value = (np.logaddexp(0, odds) - self.good * odds).sum() + steps @ steps / 2
            return float(value), scaled.T @ (expit(odds) - self.good) + steps

        bounds = [((_LEAST_SLOPE - 1) / _SLOPE_SPREAD, None), *[(None, None)] * len(CUES)]
        return prior + spreads * minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B", bounds=bounds).x

    def held_out_losses(self, folds: Indices, cue_spread: float) -> Floats:
        odds = self.offsets.astype(np.float64)
        for fold in range(_FOLDS):
            held = folds == fold
            odds[held] += self.columns[held] @ _Regression(*(part[~held] for part in self)).fit(cue_spread)
        return np.logaddexp(0, odds) - self.good * odds


def _weights(fitted: Floats) -> Weights:
    """The refitted weights. One with the wrong sign for its cue is set to 0, so that `explain` stays true."""
    slope, corrections = float(fitted[0]), dict(zip(CUES, fitted[1:].tolist(), strict=True))
    weights = {}
    for name, built_in in built_in_weights().items():
        cue = name.partition(".")[2]
        weight = round(slope * built_in + corrections[cue], 3)
        weights[name] = weight if weight * CUES[cue].sign >= 0 else 0.0
    return weights
