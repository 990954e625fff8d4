"""Refitting the score on what came of annotated items.

The model is a logistic regression on the built-in log-odds and on each cue again. The cues' corrections have a narrow
Gaussian prior, so a cue that the campaign has seldom seen keeps its built-in weight.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ....core.store.answers import Outcome, StoredAnswer, annotated_outcomes, some_answers
from ....core.text import comparable
from ....core.workspace import Workspace
from .answer_cues import Floats
from .features import features, log_odds
from .weights import BUILT_IN, CUES, LEAST_ITEMS, Refit, latest_refit

_WORTH: dict[Outcome, float] = {"several": 1, "disputed": 0.5, "one": 0, "none": 0, "bad_context": 0}
_FOLDS = 5
_LEAST_QUESTIONS = 20
_MOST_ITEMS = 20_000
_NEWS = 0.1  # The share of outcomes that must be new for another try, as new weights mean selecting again.
_SPREAD = 0.5  # Of a cue's correction, in log-odds.
_LEAST_SLOPE = 0.25  # A campaign sees little of what the built-in score drops, so it may not turn that score round.
_SAMPLE = 5000


def learn(workspace: Workspace) -> None:
    """Try a refit if there are enough new outcomes, and store how it went. The gate must be up to date."""
    rows = list(annotated_outcomes(workspace, _MOST_ITEMS))
    outcomes, last = Counter(outcome for _, outcome in rows), latest_refit(workspace)
    if last and sum(abs(outcomes[name] - last.outcomes.get(name, 0)) for name in _WORTH) < _NEWS * last.items:
        return
    if tried := refit(rows):
        if tried.weights:
            tried = replace(tried, weights=_as_strict(tried.weights, workspace))
        tried.store(workspace)


def refit(rows: Sequence[tuple[StoredAnswer, Outcome]]) -> Refit | None:
    """None if there is too little to learn from. The new weights must win by more than a standard error."""
    hashes = [zlib.crc32(comparable(answer.question).encode()) for answer, _ in rows]
    distinct, questions = np.unique(hashes, return_inverse=True)
    if len(rows) < LEAST_ITEMS or len(distinct) < _LEAST_QUESTIONS:
        return None
    cues, worth = features([answer for answer, _ in rows]), np.array([_WORTH[outcome] for _, outcome in rows])
    # The built-in score gets its slope and base fitted too, so that only a better order can win.
    built_in, refitted = (_held_out_losses(cues, worth, questions % _FOLDS, spread) for spread in (0, _SPREAD))
    gains = np.bincount(questions, built_in - refitted)
    better = gains.mean() > max(gains.std(ddof=1) / np.sqrt(len(gains)), 1e-3)
    return Refit(
        dict(Counter(outcome for _, outcome in rows)),
        float(built_in.mean()),
        float(refitted.mean()),
        _fit(cues, worth, _SPREAD) if better else None,
    )


def _held_out_losses(cues: Floats, worth: Floats, folds: np.ndarray, spread: float) -> Floats:
    odds = np.empty(len(worth))
    for fold in range(_FOLDS):
        held = folds == fold
        odds[held] = log_odds(cues[held], _fit(cues[~held], worth[~held], spread))
    return np.logaddexp(0, odds) - worth * odds


def _fit(cues: Floats, worth: Floats, spread: float) -> dict[str, float]:
    built_in = np.array([*BUILT_IN.values()])
    scales = np.array([5 if name == "base" else spread for name in CUES])
    columns = np.column_stack([cues @ built_in, cues * scales])
    prior = np.eye(columns.shape[1])[0]

    def loss(fitted: Floats) -> tuple[float, Floats]:
        odds, offset = columns @ fitted, fitted - prior
        value = (np.logaddexp(0, odds) - worth * odds).sum() + offset @ offset / 2
        return float(value), columns.T @ (expit(odds) - worth) + offset

    bounds = [(_LEAST_SLOPE if spread else 0, None), *[(None, None)] * len(CUES)]
    fitted = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(CUES, np.round(fitted[0] * built_in + fitted[1:] * scales, 3).tolist(), strict=True))


def _as_strict(weights: dict[str, float], workspace: Workspace) -> dict[str, float]:
    """With the base moved so that as many answers reach `min_score` as under the built-in weights."""
    bar, answers = workspace.recipe.select.min_score, some_answers(workspace, _SAMPLE)
    if not answers or not 0 < bar < 1:
        return weights
    cues = features(answers)
    failing = np.mean(log_odds(cues, BUILT_IN) < logit(bar))
    shift = logit(bar) - np.quantile(log_odds(cues, weights), failing)
    return weights | {"base": round(weights["base"] + float(shift) + 0.001, 3)}
