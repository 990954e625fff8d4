"""Agreement over all items, before and after the gate, with bootstrap intervals."""

from dataclasses import replace
from typing import Any

import numpy as np

from .gate import VERDICTS, Gate
from .metrics.arrays import Array, figure, ratio
from .metrics.kappa import fleiss, krippendorff
from .sources import AnnotationSource

_RESAMPLES = 1000
_MOST_BLOCKS = 2000


def summarise(gate: Gate, source: AnnotationSource, merged_by: str) -> dict[str, Any]:
    """The figures of `build-dataset agreement --json`."""
    cures, prefilled = gate.cures, gate.measures["prefilled"]
    apart = {"blind": ~prefilled, "prefilled": prefilled} if prefilled.any() else {}
    return {
        **_figures(gate),
        "prefill": {name: _figures(replace(gate, measures=gate.measures[rows])) for name, rows in apart.items()},
        "cures": {cure: int((cures == cure).sum()) for cure in ("annotator", "adjudicator")},
        "merged_by": merged_by,
        "settings": {
            **source.settings.model_dump(exclude={"exclude"}),
            "annotators_per_item": gate.annotators_per_item,
            "excluded": source.excluded,
        },
    }


def _figures(gate: Gate) -> dict[str, Any]:
    verdicts = {verdict: int(gate.gave(verdict).sum()) for verdict in VERDICTS}
    figures, intervals = {}, {}
    for suffix, chosen in (("", gate.gave("pass", "fail", "unanswerable")), ("_passed", gate.gave("pass"))):
        terms = _terms(gate.measures[chosen])
        resampled = _statistics(_resampled_totals(terms))
        for name, value in _statistics(terms.sum(axis=1)).items():
            figures[name + suffix] = figure(value)
            intervals[name + suffix] = _interval(resampled[name]) if chosen.sum() > 1 else None
    counts = {"items": len(gate.measures), "passed": verdicts["pass"]}
    return {**counts, **figures, "intervals": intervals, "verdicts": verdicts}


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
            measures["tags"].T / raters,
            measures["tags"].T,
        ]
    )


def _statistics(totals: Array) -> dict[str, Array]:
    kappas, with_kappa, exact, overlap, compared, agreeing, coinciding = totals[:7]
    shares, tags = totals[7:10].T, totals[10:].T
    return {
        "mean_kappa": ratio(kappas, with_kappa),
        # Every subject weighs the same, however many people rated it; in alpha, every rating does.
        "pooled_kappa": fleiss(agreeing, shares.sum(-1), shares),
        "alpha": krippendorff(coinciding, tags),
        # Over both orders of each pair, precision and recall are equal, and so is F1.
        "pairwise_exact_f1": 100 * ratio(exact, compared),
        "pairwise_overlap_f1": 100 * ratio(overlap, compared),
    }


def _resampled_totals(terms: Array) -> Array:
    """The totals of resamples of whole items. Many items are first dealt at random into blocks, for speed."""
    random = np.random.default_rng(0)
    items = terms.shape[1]
    blocks = max(1, min(items, _MOST_BLOCKS))
    block = random.permutation(items) % blocks
    dealt = np.stack([np.bincount(block, row, blocks) for row in terms])
    drawn = np.stack([np.bincount(random.integers(blocks, size=blocks), minlength=blocks) for _ in range(_RESAMPLES)])
    return np.einsum("tb,rb->tr", dealt, drawn.astype(float))


def _interval(values: Array) -> list[float | None] | None:
    """The central 95%."""
    values = values[~np.isnan(values)]
    return [figure(end, 4) for end in np.percentile(values, [2.5, 97.5])] if len(values) else None
