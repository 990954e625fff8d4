"""A system's scores on the test examples, and its gap to another's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from ...core.intervals import Estimate, bounds, estimate, f1, pooled
from ...core.records import Example
from .. import scoring
from ..predictions import Predictions

METRICS = {
    "exact_match_f1": "Exact F1",
    "overlap_f1": "Overlap F1",
    "span_f1": "Span F1",
    "sentence_f1": "Sentence F1",
}
_COLUMNS = [scoring.METRICS.index(metric.removesuffix("_f1")) for metric in METRICS]


class ExternalSystem(NamedTuple):
    """A system that is not trained here, such as a language model."""

    name: str
    kind: str
    predictions: Predictions
    figures: Mapping[str, Any] = {}
    """More keys for its row."""
    note: str = ""
    """A sentence for the caption."""


@dataclass(frozen=True)
class System:
    name: str
    kind: str
    counts: np.ndarray
    """[example, seed, metric, 4]."""
    contexts: Sequence[str]
    gives_spans: bool = True
    figures: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def scored(cls, name: str, kind: str, test: Sequence[Example], runs: Sequence[Predictions], mode: str) -> "System":
        counts = np.stack([scoring.tallies(test, found, mode)[:, _COLUMNS] for found in runs], axis=1)
        return cls(name, kind, counts, [example.context for example in test])

    def on(self, examples: Sequence[int]) -> "System":
        return replace(self, counts=self.counts[examples], contexts=[self.contexts[row] for row in examples])

    @property
    def exact_f1(self) -> float:
        return float(f1(self.counts[:, :, 0].sum(0)).mean())

    def lead_over(self, other: "System") -> Estimate:
        """In exact F1, by a paired bootstrap: both are scored on each draw of passages."""
        seeds = self.counts.shape[1]
        both = pooled(np.concatenate([self.counts[:, :, 0], other.counts[:, :, 0]], axis=1), self.contexts)
        return estimate(both, lambda sums: f1(sums[:seeds]).mean() - f1(sums[seeds:]).mean())

    def row(self) -> dict[str, Any]:
        intervals = bounds(pooled(self.counts, self.contexts), lambda sums: f1(sums).mean(0)).T.tolist()
        scores = {
            metric: {"mean": fmean(runs), "sd": stdev(runs) if len(runs) > 1 else None, "runs": runs, "interval": ends}
            for metric, runs, ends in zip(METRICS, f1(self.counts.sum(0)).T.tolist(), intervals, strict=True)
            if self.gives_spans or metric == "sentence_f1"
        }
        return {"name": self.name, "kind": self.kind, "scores": scores, **self.figures}


class Gap(NamedTuple):
    ahead: System
    behind: System
    size: Estimate

    @classmethod
    def between(cls, ahead: System, behind: System) -> "Gap":
        return cls(ahead, behind, ahead.lead_over(behind))

    def row(self) -> dict[str, Any]:
        value, *interval = self.size
        return {"system": self.ahead.name, "against": self.behind.name, "exact_match_f1": value, "interval": interval}
