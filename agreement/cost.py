"""What the gate costs: how many items each threshold keeps, and which kinds of item it loses."""

from typing import Any

import numpy as np

from .gate import Gate
from .metrics.arrays import Array, figure, ratio

_LENGTH_GROUPS = 5
_MOST_SPANS = 5


def gate_cost(gate: Gate) -> dict[str, list[dict[str, Any]]]:
    """Over the items that the threshold decides, those that pass or fail."""
    decided = gate.gave("pass", "fail")
    measures, passed = gate.measures[decided], gate.gave("pass")[decided]
    # The number that an annotator drew on average: merging would make it depend on how well they agree.
    spans = np.clip(np.floor(measures["spans"] / measures["raters"] + 0.5), 1, _MOST_SPANS).astype(int)
    scores, thresholds = gate.scores[decided], sorted({step / 20 for step in range(20)} | {gate.threshold})
    return {
        "thresholds": [_kept(measures, scores, threshold) for threshold in thresholds],
        "by_length": _by_length(measures["characters"], passed),
        "by_span_count": [
            _retention(f"{count}+" if count == _MOST_SPANS else str(count), passed[spans == count])
            for count in np.unique(spans)
        ],
    }


def _kept(measures: Array, scores: Array, threshold: float) -> dict[str, Any]:
    kept = scores > threshold
    return {
        "threshold": threshold,
        "kept": int(kept.sum()),
        "share": figure(ratio(kept.sum(), np.array(len(kept))), 4),
        "mean_kappa": figure(ratio(np.nansum(measures["kappa"][kept]), kept.sum()), 4),
        "mean_trust": figure(ratio(measures["trust"][kept].sum(), kept.sum()), 4),
    }


def _by_length(lengths: Array, passed: Array) -> list[dict[str, Any]]:
    """In fifths, since a long context in one language is a short one in another."""
    if not len(lengths):
        return []
    group = np.searchsorted(np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS), lengths)
    members = (group == number for number in np.unique(group))
    return [_retention(f"{lengths[chosen].min()}-{lengths[chosen].max()}", passed[chosen]) for chosen in members]


def _retention(group: str, passed: Array) -> dict[str, Any]:
    return {"group": group, "items": len(passed), "kept": int(passed.sum()), "share": figure(passed.mean(), 4)}
