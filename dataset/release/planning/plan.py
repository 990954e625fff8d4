"""Planning a release: which examples it holds, in which split, and why it leaves out the others.

An example takes part as its id and one row of a few arrays, so that a million fit in memory.
"""

import hashlib
import struct
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.errors import SpanmillError
from ....core.progress import SILENT, Progress
from ....core.records import Example
from ....core.store.item_state import CURABLE, UNANNOTATED
from ....core.workspace import Workspace
from ...copies.leak_groups import LIKENESS, NO_PAIRS, NO_SPLIT, Flags, Linked, SharedText, Tie, Turn, group, link
from ...copies.near_copies import Indices
from ...copies.quotations import find_quotations
from ...manifest import SPLITS, TRAIN_ONLY
from ..examples import FinalLabels, Ready, example_of, rewritten_items
from ..versions import with_lines_settled
from .signatures import TYPES, Signatures
from .splits import Group, check_sizes, deal, quotas
from .takedown import Takedown

_TRAIN = SPLITS.index("train")
_NUMBERS = {split: number for number, split in enumerate(SPLITS)}
_BEST_ORIGIN_FIRST = ("adjudicator", "reviewer", "annotators", "checked", "dataset", "structure", "rescued", "model")
_LABEL = np.dtype([("kappa", "<f8"), ("origin", "u1"), ("published", "i1"), ("is_dropped", "?")])
_PACK_LABEL = struct.Struct("<dBb?").pack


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
    taken_as: dict[str, str] = field(default_factory=dict)
    """`rescued` or `model_labelled`, for each that people had not finished."""
    answer_types: dict[str, str | None] = field(default_factory=dict)
    known_apart: str | None = None
    """If nothing linked two splits, a digest of all that this rests on. While it holds, no texts need comparing."""
    altered: set[str] = field(default_factory=set)
    """Those that are not released as they are stored."""
    taken_down: list[str] = field(default_factory=list)
    """A digest of each context that the takedown list keeps out."""
    published: int = 0
    """How many examples stay in the split that their publisher gave them."""
    published_faults: list[tuple[str, str, str]] = field(default_factory=list)
    """The id, the split and the fault of each of those that repeats another, or leaks from an earlier split."""
    moved: list[tuple[str, str, str]] = field(default_factory=list)
    """The id, the old split and the new one of each example that is not where it was published."""

    def released(self) -> Iterator[tuple[str, str]]:
        """The id and split of each example."""
        return ((id, str(home)) for id, home in zip(self.ids, self.homes, strict=True) if id not in self.left_out)

    def sizes(self) -> Counter[str]:
        return Counter(split for _, split in self.released())


def plan_release(
    workspace: Workspace,
    takedown: Takedown,
    *,
    relabel: bool = False,
    redeal: bool = False,
    executor: Executor | None = None,
    progress: Progress = SILENT,
) -> ReleasePlan:
    """It fixes no split. With `redeal`, no example is bound to the split that it was published in."""
    planner = _Planner(workspace, redeal, progress)
    planner.read(FinalLabels(workspace, relabel, redeal), executor)
    planner.judge_spans()
    planner.apply_takedown(takedown)
    planner.drop_repeats()
    planner.assign_splits()
    return planner.finish()


def planned_examples(
    workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, Example]]:
    """What a release would hold today, for a reviewer: each split and example, with its stored id and context."""
    workspace = with_lines_settled(workspace)
    splits = dict(plan_release(workspace, Takedown(workspace), executor=executor, progress=progress).released())
    rewritten = rewritten_items(workspace)
    for ready in FinalLabels(workspace).ready():
        if ready.id in splits and ready.id not in rewritten:
            yield splits[ready.id], example_of(ready)


class _Planner:
    """Rows beyond the plan's ids are examples that were released and are no longer ready. Only their texts count."""

    def __init__(self, workspace: Workspace, redeal: bool, progress: Progress) -> None:
        self._plan, self._signatures = ReleasePlan(), Signatures(workspace)
        self._workspace, self._redeal, self._progress = workspace, redeal, progress
        self._settings = workspace.recipe.release

    def read(self, labels: FinalLabels, executor: Executor | None) -> None:
        ids, packed, count = list[str](), bytearray(), labels.most_ready()
        stored = {id: _NUMBERS[split] for id, split in self._workspace.db.execute("SELECT item, split FROM splits")}
        self._is_first, earlier = self._redeal or not stored, bytearray()

        def noted(examples: Iterator[Ready]) -> Iterator[Ready]:
            for ready in examples:
                ids.append(ready.id)
                earlier.append(stored.pop(ready.id, NO_SPLIT))
                packed.extend(_packed(ready))
                if ready.state in CURABLE or ready.state in UNANNOTATED:
                    self._plan.taken_as[ready.id] = "rescued" if ready.state in CURABLE else "model_labelled"
                yield ready

        def gone() -> Iterator[Ready]:
            self._plan.ids = ids.copy()
            yield from () if self._redeal else labels.as_last_released(list(stored))

        with self._workspace.transaction():
            ready = self._progress.track("Reading examples", labels.ready(), count)
            self._signatures.update(noted(chain(ready, gone())), count, executor)
        self._ids, self._traits = ids, self._signatures.traits()
        self._labels: NDArray[Any] = np.frombuffer(packed, _LABEL)
        self._earlier, stated = np.frombuffer(earlier, np.int8), self._labels["published"]
        self._homes = stated.copy() if self._redeal else np.where(self._earlier == NO_SPLIT, stated, self._earlier)
        self._is_new, self._is_published = self._homes == NO_SPLIT, (stated == self._homes) & (stated != NO_SPLIT)
        self._remains = np.arange(len(ids)) < len(self._plan.ids)
        self._train_only = self._has_origin(*TRAIN_ONLY)

    def _has_origin(self, *origins: str) -> Flags:
        return np.isin(self._labels["origin"], [_BEST_ORIGIN_FIRST.index(origin) for origin in origins])

    def _flags(self, rows: Indices | list[int]) -> Flags:
        flags = np.zeros(len(self._ids), np.bool_)
        flags[rows] = True
        return flags

    def _leave_out(self, row: int, reason: str, detail: str | None = None) -> None:
        self._remains[row] = False
        self._plan.left_out[self._ids[row]] = reason, detail

    def _leave_out_all(self, found: Flags, reason: str) -> None:
        for row in np.flatnonzero(found & self._remains).tolist():
            self._leave_out(row, reason, None if self._is_new[row] else SPLITS[self._homes[row]])

    def judge_spans(self) -> None:
        variant, spans = self._settings.variant, self._traits["spans"]
        is_merged = self._has_origin("annotators", "rescued") & ~np.isnan(self._labels["kappa"])
        is_held_out = ~self._is_new & (self._homes != _TRAIN)
        faults = {
            "dropped": self._labels["is_dropped"],
            "overlapping_spans": self._traits["overlaps"],
            "masked_answer": self._traits["is_masked_out"],
            "no_merged_span": (spans == 0) & is_merged,
            "unanswerable": (spans == 0) & (variant != "expand"),
            "single_span": (spans == 1) & (variant == "multi"),
            "model_labelled": self._has_origin("model") & is_held_out,
            "rescued": self._has_origin("rescued") & is_held_out,
        }
        for reason, found in faults.items():
            self._leave_out_all(found, reason)

    def apply_takedown(self, takedown: Takedown) -> None:
        if not takedown.texts:
            return
        found = takedown.find(self._signatures.sketches("context"))
        for row, entry in found.items():
            if row < len(self._plan.ids):
                self._leave_out(row, "takedown", entry)
        contexts = (context for _, context in self._signatures.contexts(self._flags(list(found))))
        self._plan.taken_down = sorted({hashlib.sha256(context.encode()).hexdigest()[:16] for context in contexts})

    def drop_repeats(self) -> None:
        """Of examples with the same question and context, keep a published one, held out if possible; else the surest.

        Neither a model's nor a rescued one ever takes the place of another.
        """
        keys, labels = self._traits["repeat_key"], self._labels
        latest_split_first = np.where(self._is_new, 1, -self._homes)
        rank = (-np.nan_to_num(labels["kappa"]), labels["origin"], latest_split_first, self._train_only)
        order = np.lexsort((*rank, keys))
        order = order[self._remains[order]]
        _, firsts, kinds = np.unique(keys[order], return_index=True, return_inverse=True)
        kept = order[firsts[kinds]]
        self._published_repeats = np.zeros(len(keys), np.bool_)
        for row, first in zip(order[order != kept].tolist(), kept[order != kept].tolist(), strict=True):
            if self._is_published[row] and self._is_published[first] and not self._settings.mend_splits:
                self._published_repeats[[row, first]] = True
            else:
                self._leave_out(row, "repeat", self._ids[first])

    def assign_splits(self) -> None:
        left_out = len(self._plan.left_out)
        if self._remains.any() and self._state() != self._workspace.fact("release.known_apart"):
            self._assign_splits()
        self._plan.published = int((self._is_published & self._remains).sum())
        if len(self._plan.left_out) == left_out and not self._plan.published_faults:
            self._plan.known_apart = self._state()

    def _state(self) -> str:
        rule = self._settings.group_by, self._settings.by_document, self._workspace.fact("release.signatures")
        arrays = self._remains, self._homes.astype(np.int8), self._is_published, self._signatures.digest()
        return hashlib.blake2b(repr(rule).encode() + b"".join(map(bytes, arrays)), digest_size=16).hexdigest()

    def _assign_splits(self) -> None:
        """New examples that may enter only train come last, so that valid and test are the same without them."""
        latecomers = self._remains & self._is_new & self._train_only
        self._for_train = latecomers.copy()
        self._tie()
        before = self._homes.copy()
        linked = self._link(self._remains & ~latecomers)
        asked = self._deal(linked.groups, latecomers)
        self._homes[latecomers] = _TRAIN
        if latecomers.any() or self._is_dealt_by_document:
            if self._is_dealt_by_document:
                self._for_train |= (before == NO_SPLIT) & (self._homes == _TRAIN)
            self._link(self._remains)
        self._check(asked, linked.groups)
        self._note_published_faults()

    def _tie(self) -> None:
        """An example that has left the dataset takes part too: it was published, so its copies belong in its split."""
        rows, settings = np.flatnonzero(self._remains | ~self._is_new), self._settings
        self._ties: dict[str, Tie] = {}
        self._shared = None
        for text in settings.group_by:
            sketches = self._signatures.sketches(text)
            self._ties[text] = Tie.of_copies(sketches, LIKENESS[text].threshold, rows)
            del sketches
        if settings.by_document and self._traits["document"].any():
            self._ties["document"] = Tie.of_keys(self._traits["document"])
        if "context" not in self._ties:
            return
        passages = self._ties["context"].texts
        distinct = self._flags(passages[rows])
        contexts = self._progress.track("Comparing passages", self._signatures.contexts(distinct), int(distinct.sum()))
        found = find_quotations(*self._signatures.quotations(self._flags(rows)), contexts)
        is_held_out = ~self._is_new & (self._homes != _TRAIN)
        self._shared = SharedText(found, passages, is_held_out)
        rests = self._shared.rests_on_boilerplate & self._remains
        self._leave_out_all(rests & is_held_out & (~self._is_published | settings.mend_splits), "boilerplate_answer")
        self._for_train |= rests & self._is_new
        self._homes[rests & self._is_new & ~self._train_only] = _TRAIN

    def _link(self, chosen: Flags) -> Linked:
        """Withhold those of these that would link splits, and bind the others to their group's split, if it has one."""
        turns = np.select(
            [
                self._is_published & self._remains & (not self._settings.mend_splits),
                ~self._remains,
                self._for_train,
                self._is_new,
            ],
            [Turn.PUBLISHED, Turn.GONE, Turn.NEW_FOR_TRAIN, Turn.NEW],
            Turn.TRAIN - self._homes,
        ).astype(np.uint8)
        chosen, ties = chosen | ~self._is_new, [*self._ties.values(), *([self._shared.tie] if self._shared else [])]
        linked = link(ties, chosen, np.where(chosen, self._homes, NO_SPLIT).astype(np.int8), turns)
        for row, splits in linked.withheld.items():
            self._plan.withheld[self._ids[row]] = names = sorted(SPLITS[split] for split in splits)
            self._leave_out(row, "links_splits", " and ".join(names))
        self._homes = np.where(chosen & self._remains, linked.homes, self._homes)
        return linked

    def _deal(self, groups: Indices, latecomers: Flags) -> dict[str, int]:
        """Gives the sizes that were asked for; none if every example came with its split."""
        dealt, settings = self._remains & ~latecomers, self._settings
        counted = dealt & ~self._train_only  # The others fill no quota: they come on top of train.
        train_has_more, self._is_dealt_by_document = bool((self._remains & self._train_only).any()), False
        if not (dealt & (self._homes == NO_SPLIT)).any():
            is_given = (dealt & self._is_published).any() or not self._is_first
            return {} if is_given else quotas(int(counted.sum()), settings, train_has_more)
        room = quotas(int(counted.sum()), settings, train_has_more).get("train", 0)
        if "document" in self._ties and np.bincount(groups[counted], minlength=1).max() > room:
            # Questions that several documents answer have joined nearly all. What then leaks is withheld from train.
            by_document = Tie(np.where(self._traits["document"] == 0, groups, self._ties["document"].texts), NO_PAIRS)
            groups, self._is_dealt_by_document = group([by_document], dealt), True
        rows = np.flatnonzero(dealt)
        keys = groups[rows] * (NO_SPLIT + 1) + self._homes[rows]
        rows, edges = rows[np.argsort(keys, kind="stable")], np.unique(np.sort(keys), return_index=True)[1]
        traits = [
            _traits(subject, spans) if counts else None
            for subject, spans, counts in zip(
                self._traits["subject"][rows].tolist(), self._traits["spans"][rows].tolist(), counted[rows], strict=True
            )
        ]
        made = [
            Group(self._ids[rows[start]], tuple(filter(None, traits[start:end])), _name(self._homes[rows[start]]))
            for start, end in pairwise(chain(edges, [len(rows)]))
        ]
        asked = deal(made, settings, self._progress, train_has_more)
        self._homes[rows] = np.repeat([_NUMBERS[str(one.split)] for one in made], np.diff(edges, append=len(rows)))
        return asked

    def _check(self, asked: dict[str, int], groups: Indices) -> None:
        if self._is_dealt_by_document and self._is_first and len(self._plan.withheld) > self._remains.sum():
            raise SpanmillError(
                f"The documents share so many questions or passages that {len(self._plan.withheld):,} examples would "
                'be withheld to keep the splits apart. Under [release], set group_by = ["context"] to let splits '
                "share a question, or by_document = false. Or put them all in train with `--valid 0 --test 0`."
            )
        if asked:
            sizes = Counter(dict(zip(SPLITS, np.bincount(self._homes[self._remains]).tolist(), strict=False)))
            largest = int(np.bincount(groups[self._remains], minlength=1).max())
            check_sizes(sizes, asked, largest, self._is_first and not self._is_published.any(), self._progress)

    def _note_published_faults(self) -> None:
        published = self._is_published & self._remains
        if not published.any():
            return
        splits = np.where(self._remains, self._homes, NO_SPLIT).astype(np.int8)
        faults = {name: tie.earliest(splits) < splits for name, tie in self._ties.items()}
        faults |= (self._shared.leaks(splits) if self._shared else {}) | {"repeat": self._published_repeats}
        self._plan.published_faults = [
            (self._ids[row], SPLITS[splits[row]], name)
            for name, found in faults.items()
            for row in np.flatnonzero(found & published).tolist()
        ]

    def finish(self) -> ReleasePlan:
        ids, stated = self._plan.ids, self._labels["published"]
        was = np.where(stated == NO_SPLIT, self._earlier, stated)
        if self._redeal:
            given = dict(self._workspace.db.execute("SELECT id, split FROM items WHERE split IS NOT NULL"))
            stated = np.array([_NUMBERS.get(given.get(id, ""), NO_SPLIT) for id in ids], np.int8)
            was = np.where(self._earlier == NO_SPLIT, stated, self._earlier)
        moved = np.flatnonzero(self._remains & (was != NO_SPLIT) & (was != self._homes)).tolist()
        return replace(
            self._plan,
            homes=list(map(_name, self._homes[: len(ids)].tolist())),
            answer_types=dict(zip(ids, map(TYPES.__getitem__, self._traits["answer_type"].tolist()), strict=False)),
            altered={self._ids[row] for row in np.flatnonzero(self._traits["is_altered"]).tolist()},
            moved=[(ids[row], SPLITS[was[row]], SPLITS[self._homes[row]]) for row in moved],
        )


def _packed(ready: Ready) -> bytes:
    kappa, origin = ready.label.kappa, _BEST_ORIGIN_FIRST.index(ready.label.origin)
    published = _NUMBERS.get(ready.published_split or "", NO_SPLIT)
    return _PACK_LABEL(np.nan if kappa is None else kappa, origin, published, ready.is_dropped)


def _name(split: int) -> str | None:
    return None if split == NO_SPLIT else SPLITS[split]


@cache
def _traits(subject: int, spans: int) -> tuple[str, int]:
    """One tuple for all examples of a kind."""
    return f"subject {subject}", spans
