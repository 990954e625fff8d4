"""The gate: from what was measured to a verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from ..core.records import Verdict
from .metrics.arrays import Array

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Gate:
    """The decisions on measured items, under one threshold."""

    measures: Array
    threshold: float = 0.5
    annotators_per_item: int = 2

    @cached_property
    def _codes(self) -> Array:
        """The first verdict that fits, as an index into `VERDICTS`."""
        measures = self.measures
        tests = [
            measures["raters"] < self.annotators_per_item,
            measures["rejected"],
            measures["spans"] == 0,
            measures["kappa"] > self.threshold,
        ]
        return np.select(tests, range(len(tests)), len(tests))

    def gave(self, *verdicts: Verdict) -> Array:
        """For each item, whether its verdict is one of these."""
        return np.isin(self._codes, [VERDICTS.index(verdict) for verdict in verdicts])

    @property
    def verdicts(self) -> Array:
        return np.array(VERDICTS, object)[self._codes]

    @property
    def cures(self) -> Array:
        """For a failing item, `annotator` if one more would probably make it pass, else `adjudicator`."""
        cures = np.where(self.measures["next_kappa"] > self.threshold, "annotator", "adjudicator").astype(object)
        cures[~self.gave("fail")] = None
        return cures
