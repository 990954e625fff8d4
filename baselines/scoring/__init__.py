"""Scoring predictions against gold examples. It needs no torch; docs/reference/scoring.md defines each figure."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ...core.errors import SpanmillError
from ...core.intervals import bounds, f1, ratio_or_zero
from ...core.records import Example
from ...core.text import main_language
from ..predictions import Predictions
from .metrics import CHINESE, OFFICIAL, tally

MODES = {"official": OFFICIAL, "chinese": CHINESE}
METRICS = ("exact_match", "overlap", "bag_of_tokens", "span", "sentence")


def evaluate(
    gold: Sequence[Example], predictions: Predictions, *, mode: str = "auto", resamples: int = 1000
) -> dict[str, Any]:
    """Every figure in per cent, and under `intervals` its 95% bootstrap interval over examples.

    For the span and sentence figures, answers that come as text alone are first placed in their contexts.
    """
    mode, table = mode_for(gold, mode), tallies(gold, predictions, mode)
    figures = {name: float(value) for name, value in _figures(table.sum(0)).items()}
    intervals = {}
    if resamples:
        ends = bounds(table, lambda sums: np.array([*_figures(sums).values()]), resamples)
        intervals = dict(zip(figures, ends.T.tolist(), strict=True))
    return {"mode": mode, "examples": len(gold), **figures, "intervals": intervals}


def mode_for(gold: Sequence[Example], mode: str = "auto") -> str:
    if not gold:
        raise SpanmillError("There are no gold examples to score against. Give a file that holds some.")
    if mode == "auto":
        return "chinese" if main_language([example.context for example in gold]) in ("zh", "ja") else "official"
    if mode not in MODES:
        raise SpanmillError(f"No scoring mode is called {mode!r}. Choose auto, official or chinese.")
    return mode


def tallies(gold: Sequence[Example], predictions: Predictions, mode: str = "auto") -> np.ndarray:
    """[example, metric, 4]: a `Tally` for each of `METRICS`."""
    rules = MODES[mode_for(gold, mode)]
    ids = Counter(example.id for example in gold)
    if len(ids) < len(gold):
        raise SpanmillError(f"Gold examples share the id {ids.most_common(1)[0][0]}. Give each an id of its own.")
    if mismatch := describe_mismatch(ids, predictions):
        raise SpanmillError(f"{mismatch} Check that the two files belong together, or give --partial.")
    rows = (tally(example, predictions[example.id], rules) for example in gold)
    return np.array([[row[metric] for metric in METRICS] for row in rows], float)


def describe_mismatch(gold_ids: Collection[str], predicted_ids: Collection[str]) -> str:
    """Which ids stand on one side only; empty if none does."""
    known = set(gold_ids)
    strays = {
        "Gold ids with no prediction": [id for id in gold_ids if id not in predicted_ids],
        "Predicted ids that are not in the gold": [id for id in predicted_ids if id not in known],
    }
    return " ".join(
        f"{kind} ({len(ids):,}): {', '.join(ids[:5])}{' and more' * (len(ids) > 5)}."
        for kind, ids in strays.items()
        if ids
    )


def _figures(sums: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 from summed tallies, [metric, 4]."""
    precisions, recalls = 100 * ratio_or_zero(sums[:, ::2], sums[:, 1::2]).T
    figures = {}
    for metric, precision, recall, both in zip(METRICS, precisions, recalls, f1(sums), strict=True):
        if metric == "bag_of_tokens":  # Its tally holds each example's F1.
            figures["bag_of_tokens_f1"] = precision
        else:
            figures |= {f"{metric}_precision": precision, f"{metric}_recall": recall, f"{metric}_f1": both}
    return figures
