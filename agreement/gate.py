"""The gate: each item's verdict, the cure for an item that fails, and what each threshold costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from ..core.intervals import Estimate
from ..core.records import Verdict
from .arrays import Array, figure, ratio, sigmoid
from .batches import is_too_large
from .calibration import LEAST_TO_GATE, RegressionTerms, expected_f1, trust_bar

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

LEAST_TO_RESCUE = 10
"""The fewest passing items from which the trust needed for a rescue is set."""
_RESCUE_QUANTILE = 0.25
_RESCUE_FLOOR = 2 / 3
"""A rescued item needs this share of the passing items' mean expected character F1."""

# A logistic model of passing with one more annotator. Five public crowds gave slopes of 14 to 25, and this intercept.
_CHANCE_SLOPE, _CHANCE_AT_THRESHOLD = 20, -1.8
_TRUST_SHORTFALL = 0.12
"""One more annotator has a fair chance to make an item pass if its trust is less than this under the bar."""
_MOST_SPANS = 5


@dataclass(frozen=True)
class Gate:
    """The decisions on measured items, under one threshold."""

    measures: Array
    threshold: float = 0.5
    annotators_per_item: int = 2
    by: Literal["kappa", "trust", "quality"] = "kappa"
    rescuing: bool = False
    """Whether releases take the rescuable items."""
    gold: RegressionTerms = ()

    @property
    def scores(self) -> Array:
        """For each item, its kappa or its trust, whichever this gate uses."""
        return self.measures["kappa" if self.by == "kappa" else "trust"]

    @cached_property
    def bar(self) -> float:
        """An item passes if its score is above this."""
        return self.bar_at(self.threshold)

    def bar_at(self, threshold: float) -> float:
        """The score to exceed. It is the threshold itself, except that the quality gate converts an F1 into a trust."""
        if self.by != "quality":
            return threshold
        answered = self._decided & (self.scores > 0)
        if self.gold_needed or not answered.any():
            return 1.0
        return trust_bar(self.gold, self.scores[answered], self._span_counts[answered], threshold)

    def expected_f1(self, chosen: Array, adjudicated: RegressionTerms = ()) -> Estimate:
        """The exact F1 to expect of the chosen items, estimated from the gold and any adjudicated items."""
        return expected_f1([*self.gold, *adjudicated], self.measures["trust"][chosen], self._span_counts[chosen])

    @property
    def _span_counts(self) -> Array:
        """Each item's weight in a micro F1: its merged spans plus the spans of an average annotator."""
        return self.measures["merged_spans"] + self.measures["spans"] / np.maximum(self.measures["raters"], 1)

    @cached_property
    def gold_needed(self) -> int:
        """How many more gold items the quality gate needs before it can decide the items that wait for it."""
        return max(LEAST_TO_GATE - len(self.gold), 0) if self.by == "quality" and self._decided.any() else 0

    @property
    def _first_tests(self) -> list[Array]:
        """The tests for the first four verdicts, which need no threshold."""
        raters, spans = self.measures["raters"], self.measures["spans"]
        return [raters < self.annotators_per_item, is_too_large(raters, spans), self.measures["rejected"], spans == 0]

    @cached_property
    def _decided(self) -> Array:
        return ~np.any(self._first_tests, axis=0)

    @cached_property
    def _codes(self) -> Array:
        """The first verdict that fits, as an index into `VERDICTS`. An item that waits for gold is incomplete."""
        tests = [*self._first_tests, self.scores > self.bar]
        return np.select(tests, range(len(tests)), 0 if self.gold_needed else len(tests))

    def gave(self, *verdicts: Verdict) -> Array:
        """For each item, whether its verdict is one of these."""
        return np.isin(self._codes, [VERDICTS.index(verdict) for verdict in verdicts])

    @property
    def verdicts(self) -> Array:
        return np.array(VERDICTS, object)[self._codes]

    @cached_property
    def rescue_bar(self) -> float | None:
        """The trust that three quarters of the passing items reach. Failed items that reach it are about as exact."""
        trust = self.measures["trust"][self.gave("pass") & (self.measures["trust"] > 0)]
        if self.by != "kappa" or len(trust) < LEAST_TO_RESCUE:
            return None
        return float(np.quantile(trust, _RESCUE_QUANTILE, method="higher"))

    @cached_property
    def rescuable(self) -> Array:
        """For each item, whether it failed but is trusted enough for train. Where exact agreement is rare, trust says
        little, so the expected character F1 must be high enough too."""
        measures = self.measures
        if self.rescue_bar is None:
            return np.zeros(len(measures), bool)
        floor = _RESCUE_FLOOR * measures["character_trust"][self.gave("pass")].mean(dtype=float)
        trusted = (measures["trust"] >= self.rescue_bar) & (measures["character_trust"] >= floor)
        return self.gave("fail") & trusted

    @property
    def _next_margin(self) -> Array:
        """How far above the bar the score is expected to be with one more annotator, on kappa's scale."""
        return (self.measures["next_kappa"] if self.by == "kappa" else self.scores + _TRUST_SHORTFALL) - self.bar

    @property
    def cures(self) -> Array:
        """For a failing item, `annotator` if one more has a fair chance to make it pass, else `adjudicator`."""
        return np.array([None, "adjudicator", "annotator"], object)[self.gave("fail") * (1 + (self._next_margin > 0))]

    @property
    def gains(self) -> Array:
        """For a failing item, the expected number of right examples that its cure adds. NaN for the other items."""
        gains = np.where(self._next_margin > 0, self.annotator_gains, self.adjudicator_gains)
        return np.where(self.gave("fail"), gains, np.nan)

    @property
    def annotator_gains(self) -> Array:
        """The gain from one more annotator: the chance of passing, times the F1. A rescued item gains nothing."""
        chance = sigmoid(_CHANCE_SLOPE * self._next_margin + _CHANCE_AT_THRESHOLD)
        return (chance * self._cured_f1 * ~(self.rescuing & self.rescuable)).round(4)

    @property
    def adjudicator_gains(self) -> Array:
        """The gain from adjudication: the cured item's F1, minus what it already brings if it is rescued."""
        return np.maximum(self._cured_f1 - self.measures["trust"] * (self.rescuing & self.rescuable), 0).round(4)

    @property
    def _cured_f1(self) -> Array:
        """A rough F1 of the cured example. Whoever settles an item is more often right where people nearly agree."""
        return (1 + np.nan_to_num(self.measures["kappa"]) + self.measures["trust"]) / 3


def gate_cost(gate: Gate) -> dict[str, list[dict[str, Any]]]:
    """How many items each threshold keeps, and which kinds the present one loses, among those that pass or fail."""
    decided = gate.gave("pass", "fail")
    measures, scores, passed = gate.measures[decided], gate.scores[decided], gate.gave("pass")[decided]

    def at(threshold: float) -> dict[str, Any]:
        kept = scores > gate.bar_at(threshold)
        return {
            "threshold": threshold,
            "kept": int(kept.sum()),
            "share": figure(ratio(kept.sum(), np.array(len(kept))), 4),
            "mean_kappa": figure(ratio(np.nansum(measures["kappa"][kept]), kept.sum()), 4),
            "mean_trust": figure(ratio(measures["trust"][kept].sum(), kept.sum()), 4),
        }

    def retention(group: str, chosen: Array) -> dict[str, Any]:
        kept = passed[chosen]
        return {"group": group, "items": len(kept), "kept": int(kept.sum()), "share": figure(kept.mean(), 4)}

    # Spans per annotator. The number of merged spans would depend on how well people agree.
    spans = np.clip(np.floor(measures["spans"] / measures["raters"] + 0.5), 1, _MOST_SPANS).astype(int)
    # In quintiles, since a long context in one language is a short one in another.
    lengths = measures["characters"]
    fifth = np.searchsorted(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8]) if len(lengths) else [], lengths)
    fifths = [fifth == number for number in np.unique(fifth)]
    return {
        "thresholds": list(map(at, sorted({step / 20 for step in range(20)} | {gate.threshold}))),
        "by_length": [retention(f"{lengths[own].min()}-{lengths[own].max()}", own) for own in fifths],
        "by_span_count": [retention(f"{n}+" if n == _MOST_SPANS else str(n), spans == n) for n in np.unique(spans)],
    }
