"""Planning a release: which examples it holds, in which split, and why it leaves out the others."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ....core.executor import batched
from ....core.progress import Progress
from ....core.recipe.privacy import PrivacySettings
from ....core.records import Example
from ....core.store.examples import example_of, ready_count, ready_rows
from ....core.workspace import Workspace
from ...copies.leak_groups import Linked, link
from ...copies.near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Sketches, repeat_key, sketch
from ...jobs import Row, in_jobs
from ..masking import masked_text, publishable
from .splits import Group, deal
from .takedown import Takedown

_BEST_ORIGIN_FIRST = ("adjudicator", "annotators", "dataset", "structure", "model")
_MANY_SPANS = 5  # Examples with this many spans or more are balanced as one kind.


class _Entry(NamedTuple):
    """All that planning needs of an example, beside its sketches."""

    id: str
    repeat_key: str
    origin: str
    kappa: float | None
    spans: int
    overlapping: bool
    subject: str | None
    needs_masking: bool


@dataclass
class ReleasePlan:
    splits: dict[str, str] = field(default_factory=dict)
    """The split of each example that is released."""
    left_out: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """The reason and its detail, for each other item that has its final spans."""
    withheld: dict[str, list[str]] = field(default_factory=dict)
    """Of those, the ones that would link splits, with the splits."""
    need_masking: set[str] = field(default_factory=set)
    """The few examples that cannot be published as they are stored."""


def plan_release(workspace: Workspace, executor: Executor | None, progress: Progress) -> ReleasePlan:
    planner = _Planner(workspace)
    planner.read(executor, progress)
    planner.judge_spans()
    planner.apply_takedown(progress)
    planner.drop_repeats()
    planner.assign_splits(progress)
    return planner.plan


class _Planner:
    def __init__(self, workspace: Workspace) -> None:
        self.plan = ReleasePlan()
        self._workspace = workspace
        self._settings = workspace.recipe.release
        self._homes: dict[str, str] = dict(workspace.db.execute("SELECT item, split FROM splits"))
        self._entries: list[_Entry] = []
        self._questions, self._contexts = Sketches(), Sketches()

    def read(self, executor: Executor | None, progress: Progress) -> None:
        rows = progress.track("Reading examples", ready_rows(self._workspace), ready_count(self._workspace))
        describe = partial(_describe, self._workspace.recipe.privacy)
        for entries, questions, contexts in in_jobs(executor, describe, rows, text_column=2):
            self._entries += entries
            self.plan.need_masking.update(entry.id for entry in entries if entry.needs_masking)
            self._questions.packed += questions
            self._contexts.packed += contexts

    def _remaining(self) -> Iterator[tuple[int, _Entry]]:
        return ((row, entry) for row, entry in enumerate(self._entries) if entry.id not in self.plan.left_out)

    def judge_spans(self) -> None:
        variant, left_out = self._settings.variant, self.plan.left_out
        for entry in self._entries:
            if entry.overlapping:
                left_out[entry.id] = "overlapping_spans", None
            elif entry.spans == 0 and entry.origin == "annotators" and entry.kappa is not None:
                left_out[entry.id] = "no_merged_span", None
            elif entry.spans == 0 and variant != "expand":
                left_out[entry.id] = "unanswerable", None
            elif entry.spans == 1 and variant == "multi":
                left_out[entry.id] = "single_span", None
            elif entry.origin == "model" and (home := self._homes.get(entry.id, "train")) != "train":
                left_out[entry.id] = "model_labelled", home

    def apply_takedown(self, progress: Progress) -> None:
        for row, listed in Takedown(self._workspace).find(self._contexts, progress).items():
            self.plan.left_out[self._entries[row].id] = "takedown", listed

    def drop_repeats(self) -> None:
        """Of examples with the same question and context, keep the one released before, or else the surest."""

        def rank(entry: _Entry) -> tuple[bool, int, float]:
            return entry.id not in self._homes, _BEST_ORIGIN_FIRST.index(entry.origin), -(entry.kappa or 0)

        kept: dict[str, str] = {}
        for entry in sorted((entry for _, entry in self._remaining()), key=rank):
            if (first := kept.setdefault(entry.repeat_key, entry.id)) != entry.id:
                self.plan.left_out[entry.id] = "repeat", first

    def assign_splits(self, progress: Progress) -> None:
        if not (remaining := dict(self._remaining())):
            return
        linked = self._link(remaining)
        members = defaultdict[tuple[int, str | None], list[_Entry]](list)
        for place, entry in enumerate(remaining.values()):
            if splits := linked.withheld.get(place):
                self.plan.withheld[entry.id] = splits
                self.plan.left_out[entry.id] = "links_splits", " and ".join(splits)
            else:
                members[linked.groups[place], linked.homes[place]].append(entry)
        groups = [Group(entries[0].id, _traits(entries), home) for (_, home), entries in members.items()]
        deal(groups, self._settings, progress)
        for group, entries in zip(groups, members.values(), strict=True):
            self.plan.splits.update((entry.id, str(group.split)) for entry in entries)

    def _link(self, remaining: dict[int, _Entry]) -> Linked:
        """An example that has left the dataset takes part too: it was published, so its copies belong in its split."""
        entries = remaining.values()
        gone = sorted(self._homes.keys() - {entry.id for entry in entries})
        questions, contexts = self._questions.take(list(remaining)), self._contexts.take(list(remaining))
        for texts in batched(map(self._masked_texts, gone), 1000):
            questions.packed += sketch((question for question, _ in texts), questions=True)
            contexts.packed += sketch(context for _, context in texts)
        kinds = {"question": (questions, LINKED_QUESTIONS.threshold), "context": (contexts, LINKED_CONTEXTS.threshold)}
        homes = [self._homes.get(entry.id, "train" if entry.origin == "model" else None) for entry in entries]
        return link(
            [kinds[kind] for kind in self._settings.group_by],
            homes + [self._homes[id] for id in gone],
            new=[entry.id not in self._homes for entry in entries] + [False] * len(gone),
        )

    def _masked_texts(self, item_id: str) -> tuple[str, str]:
        query = "SELECT question, context FROM items WHERE id = ?"
        question, context = self._workspace.db.execute(query, (item_id,)).fetchone()
        privacy = self._workspace.recipe.privacy
        return masked_text(question, privacy), masked_text(context, privacy)


def _traits(entries: list[_Entry]) -> list[tuple[str | None, int]]:
    """A model's examples fill no quota: they come on top of train."""
    return [(entry.subject, min(entry.spans, _MANY_SPANS)) for entry in entries if entry.origin != "model"]


def _describe(privacy: PrivacySettings, rows: list[Row]) -> tuple[list[_Entry], bytes, bytes]:
    """The part of planning that workers do. Texts are compared as they will be published, masked."""
    stored = list(map(example_of, rows))
    examples = [publishable(example, privacy) for example in stored]
    questions, contexts = [example.question for example in examples], [example.context for example in examples]
    return list(map(_entry, examples, stored)), sketch(questions, questions=True), sketch(contexts)


def _entry(example: Example, stored: Example) -> _Entry:
    return _Entry(
        id=example.id,
        repeat_key=repeat_key(example.question, example.context),
        origin=example.origin,
        kappa=example.kappa,
        spans=len(example.spans),
        overlapping=any(first.end > second.start for first, second in pairwise(example.spans)),
        subject=example.subject,
        needs_masking=example is not stored,
    )
