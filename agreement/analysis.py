"""One set of annotations, measured, gated and merged. Each result is worked out when first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, Self

import numpy as np

from ..core.progress import SILENT, Progress
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem
from ..core.store.packed_items import PackedItem
from ..core.store.verdicts import Decision, MergeTrial
from .calibration import KnownItem, Team, TeamAnswer, known_item, teams, vote_is_better, weighted_counts
from .gate import Gate
from .gold import GoldItem, score_on_gold
from .merge import Answers, Merger
from .merge.trust import Trust
from .metrics.annotation_pairs import AnnotationPairs, compare
from .metrics.answers import Offsets, trimmed
from .metrics.arrays import Array, listed, ratio
from .metrics.batches import Batches, tabulate
from .metrics.marks import Marks
from .metrics.measures import measure
from .metrics.packing import bare, pack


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
        self._annotators_per_item = annotators_per_item
        self._progress = progress
        self._rescuing = rescuing
        self._gold = gold

    @classmethod
    def of(cls, items: Iterable[AnnotatedItem], settings: AgreementSettings | None = None, **options: Any) -> Self:
        return cls(pack(map(bare, items), (settings or AgreementSettings()).unit), settings, **options)

    def compared(self, task: str) -> Iterator[tuple[Marks, AnnotationPairs]]:
        """Each batch, with every two annotations of its items."""
        for marks in self.batches.tracked(task, self._progress):
            yield marks, marks.once(compare, self.settings.tags)

    def measure(self) -> Array:
        """One `MEASURE` for each item, without the merge's part."""
        return np.concatenate([measure(*batch, self.settings.tags) for batch in self.compared("Measuring kappa")])

    @cached_property
    def merger(self) -> Merger:
        return Merger(self.batches, self.settings.merge, self._progress)

    @property
    def merged_by(self) -> str:
        return "majority" if self.merge_trial else self.merger.method

    @cached_property
    def merge_trial(self) -> MergeTrial | None:
        """The figures, where the gold shows that a vote beats the learned merge."""
        if self.merger.method != "learned" or not self._gold:
            return None
        learned, vote = (weighted_counts(self._gold_merges[method]) for method in ("learned", "majority"))
        if not vote_is_better(learned, vote):
            return None
        learned_f1, majority_f1 = (round(100 * float(ratio(*counts.sum(0))), 1) for counts in (learned, vote))
        return {"gold_items": len(vote), "learned_f1": learned_f1, "majority_f1": majority_f1}

    @cached_property
    def known_gold(self) -> list[KnownItem]:
        """The gold items that a full team has marked, merged as all other items are."""
        return list(filter(None, (known_item(*each) for each in self._gold_merges[self.merged_by])))

    @cached_property
    def _gold_merges(self) -> dict[str, list[tuple[Offsets, list[TeamAnswer]]]]:
        """For each way to merge, each gold item's answer and its teams' answers. Gold teaches the merge nothing."""
        scores = {one.annotator: one for one in score_on_gold(self._gold)}
        done = dict(zip(self.batches.annotators, self.merger.annotations.tolist(), strict=True))
        weights = {name: done.get(name, 0) / one.items for name, one in scores.items()}
        dealt = [(gold, list(teams(gold.done, self._annotators_per_item, weights))) for gold in self._gold]
        batches = list(tabulate((team.done for _, own in dealt for team in own), dict(self.batches.numbers)))

        def merged(method: str) -> Iterator[tuple[Offsets, float]]:
            for marks in batches:
                answers, trust = self.merger.merge(marks, method, learned_from=False)
                spans = ([(start, end) for start, end in own] for own in answers.by_item()[0])
                yield from zip(spans, trust.trust.tolist(), strict=True)

        def luck(team: Team) -> float:
            return fmean(scores[work.annotator].luck for work in team.done.annotations) / 100

        found = {}
        for method in {self.merger.method, *["majority"] * (self.merger.method == "learned")}:
            each = merged(method)
            found[method] = [
                (trimmed(gold.answer), [TeamAnswer(*next(each), team.weight, luck(team)) for team in own])
                for gold, own in dealt
                if own
            ]
        return found

    @cached_property
    def _merged(self) -> tuple[list[Answers], Array]:
        """Each batch's answers, and every item's whole `MEASURE`."""
        method, answers, measures, first = self.merged_by, [], self.measure(), 0
        for marks in self.batches.tracked("Merging spans", self._progress):
            own, trust = self.merger.merge(marks, method)
            answers.append(own)
            for field, column in zip(Trust._fields, trust, strict=True):
                measures[field][first : first + len(column)] = column
            first += len(marks.ids)
        return answers, measures

    @cached_property
    def gate(self) -> Gate:
        rule = self.settings.threshold, self._annotators_per_item, self.settings.gate
        return Gate(self._merged[1], *rule, self._rescuing, self.known_gold)

    def decisions(self) -> Iterator[Decision]:
        """For each item, in order."""
        gate, first = self.gate, 0
        kappas, trusts = gate.measures["kappa"], gate.measures["trust"]
        columns = (gate.verdicts, kappas, gate.cures, trusts, gate.rescuable, gate.gains)
        for marks, answers in zip(self.batches, self._merged[0], strict=True):
            verdict, kappa, *rest = (listed(column[first : first + len(marks.ids)]) for column in columns)
            yield from map(Decision, marks.ids, verdict, kappa, *answers.by_item(), *rest)
            first += len(marks.ids)
