"""Agreement over all items, before and after the gate, with bootstrap intervals."""

from typing import Any

import numpy as np

from ..core.recipe.agreement import AgreementSettings
from .arrays import Array, figure, ratio
from .gate import VERDICTS, Gate
from .kappa import fleiss, krippendorff

STATISTICS = {
    "mean_kappa": "Fleiss' kappa, mean of items",
    "pooled_kappa": "Fleiss' kappa, pooled",
    "alpha": "Krippendorff's alpha",
    "pairwise_exact_f1": "Pairwise exact span F1",
    "pairwise_overlap_f1": "Pairwise overlap span F1",
}
_RESAMPLES = 1000
_MOST_BLOCKS = 2000


def summarise(gate: Gate, settings: AgreementSettings, excluded: list[str]) -> dict[str, Any]:
    """The figures of `build-dataset agreement --json`. `excluded` are pseudonyms."""
    verdicts = {verdict: int(gate.gave(verdict).sum()) for verdict in VERDICTS}
    figures, intervals = {}, {}
    for suffix, chosen in (("", gate.gave("pass", "fail", "unanswerable")), ("_passed", gate.gave("pass"))):
        terms = _terms(gate.measures[chosen])
        resampled = _statistics(_resampled_totals(terms))
        for name, value in _statistics(terms.sum(axis=1)).items():
            figures[name + suffix] = figure(value)
            intervals[name + suffix] = _interval(resampled[name]) if chosen.sum() > 1 else None
    cures = gate.cures
    return {
        "items": len(gate.measures),
        "passed": verdicts["pass"],
        **figures,
        "intervals": intervals,
        "verdicts": verdicts,
        "cures": {cure: int((cures == cure).sum()) for cure in ("annotator", "adjudicator")},
        "settings": {
            **settings.model_dump(exclude={"exclude"}),
            "annotators_per_item": gate.annotators_per_item,
            "excluded": excluded,
        },
    }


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


def with_interval(summary: dict[str, Any], name: str) -> str:
    """One figure for a reader, such as `0.343 (0.328 to 0.359)`."""
    if summary[name] is None:
        return "-"
    style = ".1f" if "f1" in name else ".3f"
    interval = summary["intervals"][name]
    return f"{summary[name]:{style}}" + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")
