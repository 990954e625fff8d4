"""One set of annotations, measured, gated and merged. Each result is worked out when first asked for."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem
from ..core.store.verdicts import Decision
from .gate import Gate
from .measures import measure
from .merge import Answers, Merger
from .merge.trust import Trust
from .metrics.annotation_pairs import AnnotationPairs, compare
from .metrics.arrays import Array, listed
from .metrics.batches import Batches
from .metrics.marks import Marks
from .metrics.tabulate import tabulate


class Analysis:
    """Give it the items in order of id, with only the work that counts. It holds a batch of them at a time."""

    def __init__(
        self,
        items: Iterable[AnnotatedItem],
        settings: AgreementSettings | None = None,
        annotators_per_item: int = 2,
        progress: Progress = SILENT,
        rescuing: bool = False,
    ) -> None:
        self.settings = settings or AgreementSettings()
        self.batches = Batches(items, self.settings.unit)
        self._annotators_per_item = annotators_per_item
        self._progress = progress
        self._rescuing = rescuing

    def compared(self, task: str) -> Iterator[tuple[Marks, AnnotationPairs]]:
        """Each batch, with every two annotations of its items."""
        for marks in self.batches.tracked(task, self._progress):
            yield marks, compare(marks, self.settings.tags)

    def measure(self) -> Array:
        """One `MEASURE` for each item, without the merge's part."""
        return np.concatenate([measure(*batch, self.settings.tags) for batch in self.compared("Measuring kappa")])

    @cached_property
    def merger(self) -> Merger:
        return Merger(self.batches, self.settings.merge, self._progress)

    @cached_property
    def _merged(self) -> list[tuple[Answers, Trust]]:
        return list(map(self.merger.merge, self.batches.tracked("Merging spans", self._progress)))

    @cached_property
    def gate(self) -> Gate:
        measures = self.measure()
        for field in Trust._fields:
            measures[field] = np.concatenate([getattr(trust, field) for _, trust in self._merged])
        return Gate(measures, self.settings.threshold, self._annotators_per_item, self.settings.gate, self._rescuing)

    def decisions(self) -> Iterator[Decision]:
        """For each item, in order."""
        gate, first = self.gate, 0
        kappas, trusts = gate.measures["kappa"], gate.measures["trust"]
        columns = (gate.verdicts, kappas, gate.cures, trusts, gate.rescuable, gate.gains)
        for marks, (answers, _) in zip(self.batches, self._merged, strict=True):
            judged = zip(*(listed(column[first : first + len(marks.ids)]) for column in columns), strict=True)
            for item_id, answer, (verdict, kappa, *rest) in zip(marks.ids, answers.by_item(), judged, strict=True):
                yield Decision(item_id, verdict, kappa, *answer, *rest)
            first += len(marks.ids)

    def merge_others(self, items: Iterable[AnnotatedItem]) -> Iterator[tuple[list[list[int]], float]]:
        """The spans and the trust of further items by this crowd, such as gold ones, which teach it nothing."""
        for marks in tabulate(items, dict(self.batches.numbers)):
            answers, trust = self.merger.merge(marks, learned_from=False)
            yield from zip((spans for spans, _ in answers.by_item()), trust.trust.tolist(), strict=True)
