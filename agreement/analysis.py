"""Measuring, gating and merging one set of annotations. Each result is computed on first use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem
from ..core.store.verdicts import GateDecision, MergeTrial
from .arrays import Array, listed
from .batches import Batches
from .calibration import RegressionTerms, merge_gold
from .gate import Gate
from .gold import GoldItem
from .merge import Merged, Merger
from .metrics import measure
from .packing import pack_records


@dataclass
class Analysis:
    """The batches must hold the items in order of id, without the annotations that do not count."""

    batches: Batches
    settings: AgreementSettings
    annotators_per_item: int = 2
    rescuing: bool = False
    gold: Sequence[GoldItem] = ()

    @classmethod
    def of(cls, items: Iterable[AnnotatedItem], settings: AgreementSettings | None = None, **options: Any) -> Self:
        settings = settings or AgreementSettings()
        return cls(Batches(pack_records(items, settings.unit)), settings, **options)

    def measure(self) -> Array:
        """One `MEASURE` for each item. The fields that the merge fills in are still 0."""
        batches = self.batches.tracked("Measuring kappa")
        measures = np.concatenate([measure(batch, self.settings.tags) for batch in batches])
        for place, counts in self.batches.too_large.items():
            measures["raters"][place], measures["spans"][place] = counts
        return measures

    @cached_property
    def merger(self) -> Merger:
        return Merger(self.batches, self.settings.merge)

    @cached_property
    def _on_gold(self) -> tuple[RegressionTerms, MergeTrial | None]:
        return merge_gold(self.gold, self.merger, self.annotators_per_item)

    @property
    def merge_trial(self) -> MergeTrial | None:
        """Both merges' F1 on gold, if a majority vote beats the learned merge there."""
        return self._on_gold[1]

    @property
    def merged_by(self) -> str:
        return "majority" if self.merge_trial else self.merger.method

    @cached_property
    def _merged(self) -> list[Merged]:
        method, merger = self.merged_by, self.merger
        return [merger.merge(merger.predict(batch), method) for batch in self.batches.tracked("Merging spans")]

    @cached_property
    def gate(self) -> Gate:
        answers, measures = self._merged, self.measure()
        for rows, merged in zip(self.batches.rows, answers, strict=True):
            own = measures[rows]
            own["merged_spans"], own["trust"] = merged.counts, merged.trust
            own["character_trust"] = merged.character_trust
        rule = self.settings.threshold, self.annotators_per_item, self.settings.gate
        return Gate(measures, *rule, self.rescuing, self._on_gold[0])

    def decisions(self) -> Iterator[GateDecision]:
        gate = self.gate
        columns = gate.verdicts, gate.measures["kappa"], gate.cures, gate.measures["trust"], gate.rescuable, gate.gains
        for batch, rows, merged in zip(self.batches, self.batches.rows, self._merged, strict=True):
            verdict, kappa, *rest = (listed(column[rows]) for column in columns)
            yield from map(GateDecision, batch.ids, verdict, kappa, *merged.by_item(), *rest)
