"""Planning a release: which examples it holds, in which split, and why it leaves out the others.

An example takes part as its id, its two sketches and one row of an array, so that a million fit in memory.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.executor import batched
from ....core.progress import Progress
from ....core.recipe import Recipe
from ....core.records import Example
from ....core.store.items import find_item
from ....core.workspace import Workspace
from ...copies.leak_groups import Linked, Turn, link
from ...copies.near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Indices, Sketches, repeat_key, sketch
from ...jobs import Row, in_jobs
from ...manifest import SPLITS, TRAIN_ONLY
from ..examples import example_of, ready_count, ready_rows
from ..masking import as_released
from .splits import Group, deal
from .takedown import Takedown

_BEST_ORIGIN_FIRST = ("adjudicator", "reviewer", "annotators", "checked", "dataset", "structure", "rescued", "model")
_MANY_SPANS = 5  # Examples with this many spans or more are balanced as one kind.
_ENTRY = np.dtype(
    [("repeat_key", "u8"), ("origin", "u1"), ("kappa", "f8"), ("spans", "u1"), ("overlap", "?"), ("subject", "u4")]
)


@dataclass
class ReleasePlan:
    ids: list[str] = field(default_factory=list)
    """Every item that has its final spans, in order."""
    homes: list[str | None] = field(default_factory=list)
    """The split that each is bound to."""
    left_out: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """The reason and its detail, for each that is not released."""
    withheld: dict[str, list[str]] = field(default_factory=dict)
    """Of those, the ones that would link splits, with the splits."""
    altered: set[str] = field(default_factory=set)
    """Those that are not released as they are stored. The others need not be searched for details again."""

    def released(self) -> Iterator[tuple[str, str]]:
        """The id and split of each example."""
        return ((id, str(home)) for id, home in zip(self.ids, self.homes, strict=True) if id not in self.left_out)

    def sizes(self) -> Counter[str]:
        return Counter(split for _, split in self.released())


def plan_release(workspace: Workspace, relabel: bool, executor: Executor | None, progress: Progress) -> ReleasePlan:
    planner = _Planner(workspace)
    planner.read(relabel, executor, progress)
    planner.judge_spans()
    planner.apply_takedown(progress)
    planner.drop_repeats()
    planner.assign_splits(progress)
    return planner.plan


class _Planner:
    """Rows beyond the plan's ids are examples that were released and are no longer ready. Only their texts count."""

    def __init__(self, workspace: Workspace) -> None:
        self.plan = ReleasePlan()
        self._workspace = workspace
        self._settings = workspace.recipe.release
        self._questions, self._contexts = Sketches(), Sketches()

    def read(self, relabel: bool, executor: Executor | None, progress: Progress) -> None:
        workspace, plan, packed = self._workspace, self.plan, bytearray()
        rows = progress.track("Reading examples", ready_rows(workspace, relabel), ready_count(workspace))
        describe = partial(_describe, workspace.recipe)
        for ids, altered, entries, questions, contexts in in_jobs(executor, describe, rows, text_column=2):
            plan.ids += ids
            plan.altered.update(altered)
            packed += entries
            self._questions.packed += questions
            self._contexts.packed += contexts
        self._entries: NDArray[Any] = np.frombuffer(packed, _ENTRY)
        stored = workspace.db.execute("SELECT item, split FROM splits")
        self._gone = {id: SPLITS[SPLITS.index(split)] for id, split in stored}
        plan.homes = [self._gone.pop(id, None) for id in plan.ids]
        self._new = np.array([home is None for home in plan.homes], bool)
        self._remains = np.ones(len(plan.ids), bool)
        self._train_only = self._has_origin(*TRAIN_ONLY)

    def _has_origin(self, *origins: str) -> NDArray[np.bool_]:
        return np.isin(self._entries["origin"], [_BEST_ORIGIN_FIRST.index(origin) for origin in origins])

    def _leave_out(self, row: int, reason: str, detail: str | None = None) -> None:
        self._remains[row] = False
        self.plan.left_out[self.plan.ids[row]] = reason, detail

    def judge_spans(self) -> None:
        variant, spans = self._settings.variant, self._entries["spans"]
        merged = self._has_origin("annotators", "rescued") & ~np.isnan(self._entries["kappa"])
        faults = {
            "overlapping_spans": self._entries["overlap"],
            "no_merged_span": (spans == 0) & merged,
            "unanswerable": (spans == 0) & (variant != "expand"),
            "single_span": (spans == 1) & (variant == "multi"),
        }
        for reason, found in faults.items():
            for row in np.flatnonzero(found & self._remains).tolist():
                self._leave_out(row, reason)
        for origin, reason in (("model", "model_labelled"), ("rescued", "rescued")):
            for row in np.flatnonzero(self._has_origin(origin) & self._remains & ~self._new).tolist():
                if (home := self.plan.homes[row]) != "train":
                    self._leave_out(row, reason, home)

    def apply_takedown(self, progress: Progress) -> None:
        for row, listed in Takedown(self._workspace).find(self._contexts, progress).items():
            self._leave_out(row, "takedown", listed)

    def drop_repeats(self) -> None:
        """Of examples with the same question and context, keep the one released before, or else the surest.

        Neither a model's nor a rescued one ever takes the place of another.
        """
        entries = self._entries
        rank = (-np.nan_to_num(entries["kappa"]), entries["origin"], self._new, self._train_only)
        order = np.lexsort((*rank, entries["repeat_key"]))
        order = order[self._remains[order]]
        _, firsts, kinds = np.unique(entries["repeat_key"][order], return_index=True, return_inverse=True)
        kept = order[firsts[kinds]]
        for row, first in zip(order[order != kept].tolist(), kept[order != kept].tolist(), strict=True):
            self._leave_out(row, "repeat", self.plan.ids[first])

    def assign_splits(self, progress: Progress) -> None:
        """New examples that may enter only train come last, so that valid and test are the same without them."""
        if not self._remains.any():
            return
        self._add_gone()
        latecomers = self._remains & self._new & self._train_only
        rows, linked = self._link(self._remains & ~latecomers)
        self._deal(rows, linked, progress)
        if latecomers.any():
            for row in np.flatnonzero(latecomers).tolist():
                self.plan.homes[row] = "train"
            self._link(self._remains)

    def _add_gone(self) -> None:
        for ids in batched(self._gone, 1000):
            items = filter(None, (find_item(self._workspace, id) for id in ids))
            gone = [as_released(Example("", item.question, item.context, ()), self._workspace.recipe) for item in items]
            self._questions.packed += sketch((example.question for example in gone), questions=True)
            self._contexts.packed += sketch(example.context for example in gone)

    def _link(self, chosen: NDArray[np.bool_]) -> tuple[Indices, Linked]:
        """Withhold those of these that would link splits, and bind the others to their group's split, if it has one.

        An example that has left the dataset takes part too: it was published, so its copies belong in its split.
        """
        plan, count = self.plan, len(self.plan.ids)
        rows = np.flatnonzero(chosen | ~self._new)
        with_gone = np.concatenate([rows, count + np.arange(len(self._gone))])
        kinds = {"question": (self._questions, LINKED_QUESTIONS), "context": (self._contexts, LINKED_CONTEXTS)}
        linked = link(
            [
                (sketches if len(sketches) == len(with_gone) else sketches.take(with_gone.tolist()), likeness.threshold)
                for sketches, likeness in map(kinds.__getitem__, self._settings.group_by)
            ],
            [*(plan.homes[row] for row in rows), *self._gone.values()],
            [*map(self._turn, rows), *[Turn.GONE] * len(self._gone)],
        )
        for place, row in enumerate(rows.tolist()):
            if splits := linked.withheld.get(place):
                plan.withheld[plan.ids[row]] = splits
                self._leave_out(row, "links_splits", " and ".join(splits))
            else:
                plan.homes[row] = linked.homes[place]
        return rows, linked

    def _turn(self, row: int) -> Turn:
        if not self._remains[row]:
            return Turn.GONE
        if self._new[row] and self._train_only[row]:
            return Turn.NEW_FOR_TRAIN
        return Turn[(self.plan.homes[row] or "new").upper()]

    def _deal(self, rows: Indices, linked: Linked, progress: Progress) -> None:
        plan, groups = self.plan, dict[tuple[int, str | None], Group]()
        members: list[Group | None] = []
        for row, number in zip(rows.tolist(), linked.groups, strict=False):
            group = None
            if self._remains[row]:
                key = number, plan.homes[row]
                group = groups.get(key) or groups.setdefault(key, Group(plan.ids[row], [], plan.homes[row]))
                if not self._train_only[row]:  # These fill no quota: they come on top of train.
                    group.traits.append(_traits(int(self._entries["subject"][row]), int(self._entries["spans"][row])))
            members.append(group)
        deal(list(groups.values()), self._settings, progress, bool((self._remains & self._train_only).any()))
        for row, group in zip(rows.tolist(), members, strict=True):
            if group:
                plan.homes[row] = group.split


@cache
def _traits(subject: int, spans: int) -> tuple[str, int]:
    """One tuple for all examples of a kind."""
    return f"subject {subject}", spans


def _describe(recipe: Recipe, rows: list[Row]) -> tuple[list[str], list[str], bytes, bytes, bytes]:
    """The part of planning that workers do. Texts are compared as they will be published."""
    stored = list(map(example_of, rows))
    examples = [as_released(example, recipe) for example in stored]
    return (
        [example.id for example in stored],
        [was.id for was, example in zip(stored, examples, strict=True) if example != was],
        np.array(list(map(_entry, examples)), _ENTRY).tobytes(),
        sketch([example.question for example in examples], questions=True),
        sketch([example.context for example in examples]),
    )


def _entry(example: Example) -> tuple[Any, ...]:
    return (
        int(repeat_key(example.question, example.context), 16),
        _BEST_ORIGIN_FIRST.index(example.origin),
        np.nan if example.kappa is None else example.kappa,
        min(len(example.spans), _MANY_SPANS),
        any(first.end > second.start for first, second in pairwise(example.spans)),
        zlib.crc32((example.subject or "").encode()),
    )
