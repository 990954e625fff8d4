"""One set of annotations, measured, gated and merged. Each result is worked out when first asked for."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, Verdict
from .gate import Gate
from .measures import measure
from .merge import Merged, merge, method_used
from .metrics.annotation_pairs import AnnotationPairs, compare
from .metrics.tabulate import tabulate


class Decision(NamedTuple):
    """What became of one item."""

    id: str
    verdict: Verdict
    kappa: float | None
    spans: list[list[int]]
    """Merged, as `[start, end]`, whatever the verdict."""
    confidences: list[float]
    cure: str | None


class Analysis:
    """Give it the items in order of id, without the work of anyone who is excluded."""

    def __init__(
        self,
        items: Iterable[AnnotatedItem],
        settings: AgreementSettings | None = None,
        annotators_per_item: int = 2,
        progress: Progress = SILENT,
    ) -> None:
        self.settings = settings or AgreementSettings()
        self.marks = tabulate(items, self.settings.unit)
        self._annotators_per_item = annotators_per_item
        self._progress = progress

    @cached_property
    def pairs(self) -> AnnotationPairs:
        return compare(self.marks, self.settings.tags)

    @cached_property
    def gate(self) -> Gate:
        measures = measure(self.marks, self.pairs, self.settings.tags, self._progress)
        return Gate(measures, self.settings.threshold, self._annotators_per_item)

    @cached_property
    def merged(self) -> Merged:
        return merge(self.marks, self.settings.merge)

    @property
    def merged_by(self) -> str:
        return method_used(self.marks, self.settings.merge)

    def decisions(self) -> Iterator[Decision]:
        marks, gate, merged = self.marks, self.gate, self.merged
        spans = np.stack(marks.offsets(merged.start, merged.end), axis=1).tolist()
        confidences = merged.confidence.round(3).tolist()
        cuts = pairwise(np.searchsorted(merged.start, marks.characters.edges).tolist())
        kappas = np.where(np.isnan(gate.measures["kappa"]), np.array(None), gate.measures["kappa"])
        for *head, cure, (first, last) in zip(marks.ids, gate.verdicts, kappas, gate.cures, cuts, strict=True):
            yield Decision._make((*head, spans[first:last], confidences[first:last], cure))
