"""Agreement over all items, before and after the gate, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .gate import VERDICTS, Gate
from .metrics.arrays import Array, figure, ratio
from .metrics.intervals import intervals
from .metrics.kappa import fleiss, krippendorff
from .quality.expected import Check, expected_quality
from .sources import AnnotationSource

STATISTICS = {
    "mean_kappa": "Fleiss' kappa, mean of items",
    "pooled_kappa": "Fleiss' kappa, pooled",
    "alpha": "Krippendorff's alpha",
    "pairwise_exact_f1": "Pairwise exact span F1",
    "pairwise_overlap_f1": "Pairwise overlap span F1",
    "mean_trust": "Trust, mean of answers",
}


def summarise(gate: Gate, source: AnnotationSource, merged_by: str, checks: Sequence[Check] = ()) -> dict[str, Any]:
    """The figures of `build-dataset agreement --json`."""
    cures, prefilled = gate.cures, gate.measures["prefilled"]
    apart = {"blind": ~prefilled, "prefilled": prefilled} if prefilled.any() else {}
    return {
        **_figures(gate),
        "prefill": {name: _figures(replace(gate, measures=gate.measures[rows])) for name, rows in apart.items()},
        "cures": {cure: int((cures == cure).sum()) for cure in ("annotator", "adjudicator")},
        "rescuable": int(gate.rescuable.sum()),
        "rescue_bar": gate.rescue_bar,
        "mean_trust_rescuable": figure(ratio(gate.measures["trust"][gate.rescuable].sum(), gate.rescuable.sum())),
        "expected_quality": expected_quality(gate, checks),
        "merged_by": merged_by,
        "settings": {
            **source.settings.model_dump(exclude={"exclude", "model_margin"}),
            "annotators_per_item": gate.annotators_per_item,
            "excluded": source.excluded,
        },
    }


def _figures(gate: Gate) -> dict[str, Any]:
    verdicts = {verdict: int(gate.gave(verdict).sum()) for verdict in VERDICTS}
    figures, ends = {}, {}
    for suffix, chosen in (("", gate.gave("pass", "fail", "unanswerable")), ("_passed", gate.gave("pass"))):
        terms = _terms(gate.measures[chosen])
        figures |= {name + suffix: figure(value) for name, value in _statistics(terms.sum(axis=1)).items()}
        ends |= {name + suffix: interval for name, interval in intervals(terms, _statistics).items()}
    counts = {"items": len(gate.measures), "passed": verdicts["pass"]}
    return {**counts, **figures, "intervals": ends, "verdicts": verdicts}


def _terms(measures: Array) -> Array:
    """A column for each item, whose sums over any set of items give that set's statistics."""
    raters, kappa = measures["raters"], measures["kappa"]
    return np.vstack(
        [
            np.nan_to_num(kappa),
            ~np.isnan(kappa),
            measures["exact"],
            measures["overlap"],
            measures["spans"] * (raters - 1.0),
            measures["agreeing"],
            measures["agreeing"] * raters,
            measures["trust"],
            measures["trust"] > 0,
            measures["tags"].T / raters,
            measures["tags"].T,
        ]
    )


def _statistics(totals: Array) -> dict[str, Array]:
    kappas, with_kappa, exact, overlap, compared, agreeing, coinciding, trust, answered = totals[:9]
    shares, tags = totals[9:12].T, totals[12:].T
    return {
        "mean_kappa": ratio(kappas, with_kappa),
        # Every subject weighs the same, however many people rated it; in alpha, every rating does.
        "pooled_kappa": fleiss(agreeing, shares.sum(-1), shares),
        "alpha": krippendorff(coinciding, tags),
        # Over both orders of each pair, precision and recall are equal, and so is F1.
        "pairwise_exact_f1": 100 * ratio(exact, compared),
        "pairwise_overlap_f1": 100 * ratio(overlap, compared),
        "mean_trust": ratio(trust, answered),
    }
