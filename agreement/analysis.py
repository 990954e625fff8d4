"""One set of annotations, measured, gated and merged. Each result is worked out when first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem
from ..core.store.packed_items import PackedItem
from ..core.store.verdicts import Decision, MergeTrial
from .calibration import KnownItem, KnownMerges, TeamAnswer, gold_teams, known_items, vote_if_better
from .gate import Gate
from .gold import GoldItem
from .merge import Answers, Merger
from .metrics.annotation_pairs import AnnotationPairs, compare
from .metrics.arrays import Array, listed
from .metrics.batches import Batches
from .metrics.kappa import measure
from .metrics.marks import Marks
from .metrics.packing import pack_records


class Analysis:
    """Give it the items in order of id, with only the work that counts. It holds a batch of them at a time."""

    def __init__(
        self,
        items: Iterable[PackedItem],
        settings: AgreementSettings | None = None,
        annotators_per_item: int = 2,
        progress: Progress = SILENT,
        rescuing: bool = False,
        gold: Sequence[GoldItem] = (),
    ) -> None:
        self.settings = settings or AgreementSettings()
        self.batches = Batches(items)
        self._team_size = annotators_per_item
        self._progress = progress
        self._rescuing = rescuing
        self._gold = gold

    @classmethod
    def of(cls, items: Iterable[AnnotatedItem], settings: AgreementSettings | None = None, **options: Any) -> Self:
        return cls(pack_records(items, (settings or AgreementSettings()).unit), settings, **options)

    def compared(self, task: str) -> Iterator[tuple[Marks, AnnotationPairs]]:
        """Each batch, with every two annotations of its items."""
        for marks in self.batches.tracked(task, self._progress):
            yield marks, marks.cached(compare, self.settings.tags)

    def measure(self) -> Array:
        """One `MEASURE` for each item, without the merge's part."""
        return np.concatenate([measure(*batch, self.settings.tags) for batch in self.compared("Measuring kappa")])

    @cached_property
    def merger(self) -> Merger:
        return Merger(self.batches, self.settings.merge, self._progress)

    @property
    def merged_by(self) -> str:
        return "majority" if self.merge_trial else self.merger.method

    @property
    def merge_trial(self) -> MergeTrial | None:
        """The figures, where the gold shows that a vote beats the learned merge."""
        return self._tried_on_gold[1]

    @cached_property
    def _tried_on_gold(self) -> tuple[list[KnownItem], MergeTrial | None]:
        """The gold items that a full team has marked, merged as all other items are. Gold teaches the merge nothing."""
        merger, names = self.merger, self.batches.annotators
        gold = gold_teams(self._gold, self._team_size, dict(zip(names, merger.annotations.tolist(), strict=True)))
        batches = Batches(pack_records(team.done for _, teams in gold for team in teams), names)

        def merged(method: str) -> list[KnownMerges]:
            results = (merger.merge(marks, method, learned_from=False) for marks in batches)
            each = (pair for own, trust in results for pair in zip(own.by_item()[0], trust.trust.tolist(), strict=True))
            return [
                (answer, [TeamAnswer(*next(each), one.weight, one.luck) for one in teams]) for answer, teams in gold
            ]

        own = merged(merger.method)
        if merger.method == "learned" and (trial := vote_if_better(own, vote := merged("majority"))):
            return known_items(vote), trial
        return known_items(own), None

    @cached_property
    def _merged(self) -> tuple[list[Answers], Array]:
        """Each batch's answers, and every item's whole `MEASURE`."""
        method, answers, measures = self.merged_by, [], self.measure()
        for marks, rows in zip(self.batches.tracked("Merging spans", self._progress), self.batches.rows, strict=True):
            own, trust = self.merger.merge(marks, method)
            answers.append(own)
            for field, column in trust._asdict().items():
                measures[field][rows] = column
        return answers, measures

    @cached_property
    def gate(self) -> Gate:
        rule = self.settings.threshold, self._team_size, self.settings.gate
        return Gate(self._merged[1], *rule, self._rescuing, self._tried_on_gold[0])

    def decisions(self) -> Iterator[Decision]:
        """For each item, in order."""
        gate = self.gate
        columns = gate.verdicts, gate.measures["kappa"], gate.cures, gate.measures["trust"], gate.rescuable, gate.gains
        for marks, rows, answers in zip(self.batches, self.batches.rows, self._merged[0], strict=True):
            verdict, kappa, *rest = (listed(column[rows]) for column in columns)
            yield from map(Decision, marks.ids, verdict, kappa, *answers.by_item(), *rest)
