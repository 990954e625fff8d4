"""A system's scores on the test examples and its gap to another's; and the systems that need no training."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from ...core.intervals import Estimate, bounds, estimate, f1, pooled
from ...core.records import Example, Span
from ...core.text import sentences
from .. import scoring
from ..predictions import Prediction, Predictions

METRICS = {
    "exact_match_f1": "Exact F1",
    "overlap_f1": "Overlap F1",
    "span_f1": "Span F1",
    "sentence_f1": "Sentence F1",
}
_COLUMNS = [scoring.METRICS.index(metric.removesuffix("_f1")) for metric in METRICS]

_MARKER = r"""
    (?:^|(?<=[\s。！？；：，;:]))
    (?: [(（]?(?:\d{1,2}|[一二三四五六七八九十]{1,2})[)）、.．](?!\d)
      | 第[一二三四五六七八九十]{1,2}[步点种]?[，,：:、]
      | [Ss]tep\ \d+[.:]
    )
  | [①-⑳•]
  | ^[ \t]{0,8}[-*·](?=\s)
"""
_CLAUSE = r"[^\s①-⑳•][^\n。！？；：，!?;:,①-⑳•]*?(?=[\n。！？；：，!?;:,①-⑳•]|\.(?:\s|$)|\ \d{1,2}[.)、]\D|$)"
_LIST_ITEM = re.compile(rf"(?:{_MARKER})\s*({_CLAUSE})", re.VERBOSE | re.MULTILINE)

TRIVIAL: dict[str, Callable[[str], list[tuple[int, int]]]] = {
    "whole context": lambda context: [(0, len(context))],
    "first sentence": lambda context: sentences(context)[:1],
    # The clause after each marker, such as `1.`, `（二）`, `第三，`, `④` or a bullet.
    "list markers": lambda context: [item.span(1) for item in _LIST_ITEM.finditer(context)],
}
"""The offsets of answers that never read the question. A sound dataset leaves them far behind."""


def trivial_answer(name: str, context: str) -> Prediction:
    return Prediction.of_spans(context, (Span(start, end, context[start:end]) for start, end in TRIVIAL[name](context)))


@dataclass(frozen=True)
class System:
    """A reader, language model or trivial baseline, with its scores on the test examples."""

    name: str
    kind: str
    counts: np.ndarray
    """[example, seed, metric, 4]: the counts that `scoring.count_matches` gives."""
    contexts: Sequence[str]
    gives_spans: bool = True
    figures: Mapping[str, Any] = field(default_factory=dict)
    """Further keys for its row in results.json."""

    @classmethod
    def scored(cls, name: str, kind: str, test: Sequence[Example], *seeds: Predictions, **more: Any) -> "System":
        mode = scoring.mode_for(test)
        counts = np.stack([scoring.count_matches(test, found, mode)[:, _COLUMNS] for found in seeds], axis=1)
        return cls(name, kind, counts, [example.context for example in test], **more)

    def on(self, examples: Sequence[int]) -> "System":
        return replace(self, counts=self.counts[examples], contexts=[self.contexts[row] for row in examples])

    @property
    def exact_f1(self) -> float:
        return float(f1(self.counts[:, :, 0].sum(0)).mean())

    def lead_over(self, other: "System") -> "Gap":
        """The gap in exact F1, by a paired bootstrap: both systems are scored on each resample of the passages."""
        seeds = self.counts.shape[1]
        both = pooled(np.concatenate([self.counts[:, :, 0], other.counts[:, :, 0]], axis=1), self.contexts)
        return Gap(self, other, estimate(both, lambda sums: f1(sums[:seeds]).mean() - f1(sums[seeds:]).mean()))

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

    def row(self) -> dict[str, Any]:
        value, *interval = self.size
        return {"system": self.ahead.name, "against": self.behind.name, "exact_match_f1": value, "interval": interval}
