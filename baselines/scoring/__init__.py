"""Scoring predictions against gold examples. Nothing here needs torch; docs/scoring.md defines each figure."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ...core.errors import SpanmillError
from ...core.records import Example
from ...core.text import main_language
from ..predictions import Prediction, Predictions
from . import offsets, texts

MODES = {"official": texts.OFFICIAL, "chinese": texts.CHINESE}


def evaluate(
    gold: Sequence[Example], predictions: Predictions, *, mode: str = "auto", resamples: int = 1000
) -> dict[str, Any]:
    """Every figure in per cent, and under `intervals` its 95% bootstrap interval over examples.

    The span and sentence figures are left out unless every prediction has offsets.
    """
    if not gold:
        raise SpanmillError("There are no gold examples to score against. Give a file that holds some.")
    if mode == "auto":
        mode = "chinese" if main_language([example.context for example in gold]) in ("zh", "ja") else "official"
    if mode not in MODES:
        raise SpanmillError(f"No scoring mode is called {mode!r}. Choose auto, official or chinese.")
    ids = Counter(example.id for example in gold)
    if len(ids) < len(gold):
        raise SpanmillError(f"Gold examples share the id {ids.most_common(1)[0][0]}. Give each an id of its own.")
    if mismatch := describe_mismatch(ids, predictions):
        raise SpanmillError(f"{mismatch} Check that the two files belong together, or give --partial.")

    rows = [_tally(example, predictions[example.id], MODES[mode]) for example in gold]
    metrics = [metric for metric in rows[0] if all(metric in row for row in rows)]
    table = np.array([[row[metric] for metric in metrics] for row in rows], float)
    figures = {name: float(value) for name, value in _figures(metrics, table.sum(0)).items()}
    return {"mode": mode, "examples": len(gold), **figures, "intervals": _intervals(metrics, table, resamples)}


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


def _tally(example: Example, prediction: Prediction | Sequence[str], mode: texts.Mode) -> dict[str, texts.Tally]:
    gold = [span.text for span in example.spans]
    if isinstance(prediction, Prediction):
        return texts.tally(gold, prediction.texts, mode) | offsets.tally(example, prediction)
    return texts.tally(gold, prediction, mode)


def _figures(metrics: list[str], sums: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 from summed tallies, [..., metric, 4]."""

    def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return part / np.where(whole > 0, whole, 1)

    figures = {}
    for metric, (right, predicted, found, gold) in zip(metrics, np.moveaxis(sums, (-2, -1), (0, 1)), strict=True):
        precision, recall = 100 * ratio(right, predicted), 100 * ratio(found, gold)
        if metric == "bag_of_tokens":  # Its tally holds each example's F1.
            figures["bag_of_tokens_f1"] = precision
        else:
            f1 = ratio(2 * precision * recall, precision + recall)
            figures |= {f"{metric}_precision": precision, f"{metric}_recall": recall, f"{metric}_f1": f1}
    return figures


def _intervals(metrics: list[str], table: np.ndarray, resamples: int) -> dict[str, list[float]]:
    if not resamples:
        return {}
    chance, size = np.random.default_rng(0), len(table)
    draws = (np.bincount(chance.integers(size, size=size), minlength=size) for _ in range(resamples))
    sums = np.array([np.tensordot(times_drawn, table, 1) for times_drawn in draws])
    return {name: np.percentile(values, [2.5, 97.5]).tolist() for name, values in _figures(metrics, sums).items()}
