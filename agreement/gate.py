"""The gate: from what was measured to a verdict, and what to do with an item that fails."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ..core.records import Verdict
from .metrics.arrays import Array, sigmoid

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

LEAST_TO_RESCUE = 10
"""Passing items, by which the bar for a rescue is set."""
_RESCUE_QUANTILE = 0.25
_RESCUE_FLOOR = 2 / 3
"""Of the passing items' mean expected character F1."""

# The logit of passing with one more annotator. Five public crowds gave slopes of 14 to 25, and about this constant.
_CHANCE_SLOPE, _CHANCE_AT_THRESHOLD = 20, -1.8
_TRUST_LEAD = 0.12
"""An item whose trust is this far short has the chance of one whose next kappa is at the threshold."""


@dataclass(frozen=True)
class Gate:
    """The decisions on measured items, under one threshold."""

    measures: Array
    threshold: float = 0.5
    annotators_per_item: int = 2
    by: Literal["kappa", "trust"] = "kappa"
    rescuing: bool = False
    """Whether releases take the rescuable items."""

    @property
    def scores(self) -> Array:
        """For each item, what the threshold applies to."""
        return self.measures[self.by]

    @cached_property
    def _codes(self) -> Array:
        """The first verdict that fits, as an index into `VERDICTS`."""
        measures = self.measures
        tests = [
            measures["raters"] < self.annotators_per_item,
            measures["rejected"],
            measures["spans"] == 0,
            self.scores > self.threshold,
        ]
        return np.select(tests, range(len(tests)), len(tests))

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
        if self.by == "trust" or len(trust) < LEAST_TO_RESCUE:
            return None
        return float(np.quantile(trust, _RESCUE_QUANTILE, method="higher"))

    @cached_property
    def rescuable(self) -> Array:
        """Where exact agreement is rare, trust tells little, so the expected character F1 has a floor too."""
        measures = self.measures
        if self.rescue_bar is None:
            return np.zeros(len(measures), bool)
        floor = _RESCUE_FLOOR * measures["character_trust"][self.gave("pass")].mean(dtype=float)
        trusted = (measures["trust"] >= self.rescue_bar) & (measures["character_trust"] >= floor)
        return self.gave("fail") & trusted

    @property
    def _lead(self) -> Array:
        """By how much the score is expected to clear the threshold with one more annotator, on kappa's scale."""
        return (self.measures["next_kappa"] if self.by == "kappa" else self.scores + _TRUST_LEAD) - self.threshold

    @property
    def cures(self) -> Array:
        """For a failing item, `annotator` if one more has a fair chance to make it pass, else `adjudicator`."""
        return np.array([None, "adjudicator", "annotator"], object)[self.gave("fail") * (1 + (self._lead > 0))]

    @property
    def gains(self) -> Array:
        """For a failing item, the right examples that its cure is expected to add; NaN for the others."""
        return np.where(
            self.gave("fail"), np.where(self._lead > 0, self.annotator_gains, self.adjudicator_gains), np.nan
        )

    @property
    def annotator_gains(self) -> Array:
        """The chance that the item then passes, times its worth. A rescued item is in the release already."""
        chance = sigmoid(_CHANCE_SLOPE * self._lead + _CHANCE_AT_THRESHOLD)
        return (chance * self._worth * ~(self.rescuing & self.rescuable)).round(4)

    @property
    def adjudicator_gains(self) -> Array:
        """The item's worth, less what it brings as a rescued example."""
        return np.maximum(self._worth - self.measures["trust"] * (self.rescuing & self.rescuable), 0).round(4)

    @property
    def _worth(self) -> Array:
        """Roughly the F1 of the cured example. Whoever settles it is more often right where people nearly agree."""
        return (1 + np.nan_to_num(self.measures["kappa"]) + self.measures["trust"]) / 3
