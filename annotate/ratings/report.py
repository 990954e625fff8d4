"""What the ratings say: each system's means with intervals, and how far the raters agree."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...core.store.annotations import excluded
from ...core.workspace import Workspace
from .study import ASPECTS, rated_answers

FORMAT = 1
_RESAMPLES = 2000


def rating_report(workspace: Workspace, study: str) -> dict[str, Any]:
    """Scores are averaged over an answer's spans, then over its raters, then over the examples.

    An example counts once all its answers are rated, so that the systems are always compared on the same ones.
    An empty answer has an overall score alone.
    """
    answers, left_out = rated_answers(workspace, study), excluded(workspace)
    given: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    query = "SELECT answer, rater, scores FROM ratings JOIN rated_answers ON uid = answer WHERE study = ? ORDER BY 2"
    for uid, rater, stored in workspace.db.execute(query, (study,)):
        if rater not in left_out:
            given[uid][rater] = json.loads(stored)
    unfinished = {answer.example for answer in answers if not given[answer.uid]}
    counted = [answer for answer in answers if answer.example not in unfinished]

    def scores(uid: str, aspect: str) -> list[list[int]]:
        return [by_aspect[aspect] for by_aspect in given[uid].values() if by_aspect[aspect]]

    def summary(system: str, aspect: str) -> dict[str, Any]:
        tables = (scores(answer.uid, aspect) for answer in counted if system in answer.systems)
        return _mean_with_interval([float(np.mean(table)) for table in tables if table])

    raters = sorted({rater for by_rater in given.values() for rater in by_rater})
    systems = sorted({system for answer in answers for system in answer.systems})
    return {
        "format": FORMAT,
        "study": study,
        "sampled": len({answer.example for answer in answers}),
        "examples": len({answer.example for answer in counted}),
        "answers": len(answers),
        "raters": {rater: sum(rater in by_rater for by_rater in given.values()) for rater in raters},
        "systems": {system: {aspect: summary(system, aspect) for aspect in ASPECTS} for system in systems},
        "alpha": {
            aspect: ordinal_alpha(unit for one in answers for unit in zip(*scores(one.uid, aspect), strict=True))
            for aspect in ASPECTS
        },
    }


def _mean_with_interval(values: list[float]) -> dict[str, Any]:
    """The 95% percentile bootstrap over examples."""
    interval = None
    if len(values) > 1:
        generator = np.random.default_rng(0)
        means = [generator.choice(values, len(values)).mean() for _ in range(_RESAMPLES)]
        interval = np.percentile(means, [2.5, 97.5]).tolist()
    return {"mean": float(np.mean(values)) if values else None, "interval": interval, "examples": len(values)}


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Krippendorff's alpha = 1 - Do / De for scores from 1 to 5; None without two raters or two different scores.

    Each unit holds the scores that one thing was given. The ordinal distance between two scores is the squared
    difference of their mid-ranks among all scores (Krippendorff 2011).
    """
    counts = np.array([np.bincount(unit, minlength=6) for unit in units if len(unit) > 1]).reshape(-1, 6)
    totals = counts.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return None
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    observed = ((counts @ distances * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    expected = totals @ distances @ totals / (totals.sum() - 1)
    return float(1 - observed / expected)
