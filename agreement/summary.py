"""Agreement over all items, before and after the gate, with bootstrap intervals."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ..core.intervals import bounds
from ..core.store.verdicts import AgreementFigures, Decision, ExpectedQuality, GateSummary, MergeTrial
from .calibration import LEAST_TO_ESTIMATE, Calibration, KnownItem, TeamAnswer, known_items
from .gate import VERDICTS, Gate
from .metrics.answers import trimmed
from .metrics.arrays import Array, figure, ratio
from .metrics.kappa import fleiss, krippendorff
from .sources import AnnotationSource

STATISTICS = {
    "mean_kappa": "Fleiss' kappa, mean of items",
    "pooled_kappa": "Fleiss' kappa, pooled",
    "alpha": "Krippendorff's alpha",
    "pairwise_exact_f1": "Pairwise exact span F1",
    "pairwise_overlap_f1": "Pairwise overlap span F1",
    "mean_trust": "Trust, mean of answers",
}


def summarise(
    gate: Gate,
    source: AnnotationSource,
    merged_by: str,
    merge_trial: MergeTrial | None = None,
    adjudicated: Sequence[KnownItem] = (),
) -> GateSummary:
    cures, prefilled = gate.cures, gate.measures["prefilled"]
    apart = {"blind": ~prefilled, "prefilled": prefilled} if prefilled.any() else {}
    return {
        **_figures(gate, np.ones(len(prefilled), bool)),
        "prefill": {name: _figures(gate, rows) for name, rows in apart.items()},
        "checked": 0,
        "cures": {cure: int((cures == cure).sum()) for cure in ("annotator", "adjudicator")},
        "rescuable": int(gate.rescuable.sum()),
        "rescue_bar": gate.rescue_bar,
        "mean_trust_rescuable": figure(ratio(gate.measures["trust"][gate.rescuable].sum(), gate.rescuable.sum())),
        "expected_quality": expected_quality(gate, adjudicated),
        "trust_bar": gate.bar if gate.by == "quality" else None,
        "gold_needed": gate.gold_needed,
        "merged_by": merged_by,
        "merge_trial": merge_trial,
        "settings": {
            **source.settings.model_dump(exclude={"exclude", "model_margin"}),
            "annotators_per_item": gate.annotators_per_item,
            "excluded": source.excluded,
        },
    }


def adjudicated_items(source: AnnotationSource, find: Callable[[str], Decision | None]) -> list[KnownItem]:
    """The items that the gate decided, and that an adjudicator answered too."""
    return known_items(
        (trimmed(known.spans), [TeamAnswer(decision.spans, decision.trust)])
        for known in source.known_answers()
        if known.kind == "adjudicated" and (decision := find(known.id)) and decision.verdict in ("pass", "fail")
    )


def expected_quality(gate: Gate, adjudicated: Sequence[KnownItem] = ()) -> ExpectedQuality | None:
    """Adjudicators see only failures, so the quality gate, which rests on this figure, goes by gold alone."""
    adjudicated = () if gate.by == "quality" else adjudicated
    known, passed = [*gate.gold, *adjudicated], gate.gave("pass")
    if len(known) < LEAST_TO_ESTIMATE or not passed.any():
        return None
    calibration, spans = Calibration(known), gate.span_counts

    def of(rows: Array) -> Any:
        if not rows.any():
            return None
        f1, *interval = calibration.estimate(gate.measures["trust"][rows], spans[rows])
        return {"f1": f1, "interval": interval}

    return {
        "gold_items": len(gate.gold),
        "adjudicated_items": len(adjudicated),
        "passed": of(passed),
        "rescuable": of(gate.rescuable),
        "with_rescued": of(passed | gate.rescuable),
    }


def _figures(gate: Gate, rows: Array) -> AgreementFigures:
    verdicts = {verdict: int((rows & gate.gave(verdict)).sum()) for verdict in VERDICTS}
    figures, intervals = {}, {}
    for suffix, chosen in (("", gate.gave("pass", "fail", "unanswerable")), ("_passed", gate.gave("pass"))):
        terms = _terms(gate.measures[rows & chosen])
        ends = bounds(terms, _statistics, vectorized=True)
        for name, value, (low, high) in zip(STATISTICS, _statistics(terms.sum(0)), ends.T, strict=True):
            figures[name + suffix] = figure(value)
            intervals[name + suffix] = None if len(terms) < 2 or np.isnan(low) else [figure(low, 4), figure(high, 4)]
    counts = {"items": int(rows.sum()), "passed": verdicts["pass"]}
    return cast(AgreementFigures, {**counts, **figures, "intervals": intervals, "verdicts": verdicts})


def _terms(measures: Array) -> Array:
    """A row for each item, whose sum over any set of items gives that set's statistics."""
    raters, kappa = measures["raters"], measures["kappa"]
    columns = [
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
    return np.vstack(columns).T


def _statistics(totals: Array) -> Array:
    """Those of `STATISTICS`, along the last axis."""
    kappas, with_kappa, exact, overlap, compared, agreeing, coinciding, trust, answered = totals.T[:9]
    shares, tags = totals[..., 9:12], totals[..., 12:]
    statistics = [
        ratio(kappas, with_kappa),
        # Every subject weighs the same, however many people rated it; in alpha, every rating does.
        fleiss(agreeing, shares.sum(-1), shares),
        krippendorff(coinciding, tags),
        # Over both orders of each pair, precision and recall are equal, and so is F1.
        100 * ratio(exact, compared),
        100 * ratio(overlap, compared),
        ratio(trust, answered),
    ]
    return np.stack(statistics, axis=-1)
