"""Planning a release: which examples it holds, in which split, and why it leaves out the others."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ....core.progress import SILENT, Progress
from ....core.records import Example
from ....core.workspace import Workspace
from ...copies.leak_groups import NO_SPLIT
from ...manifest import SPLITS
from ..examples import FinalLabels, example_of, rewritten_items
from ..versions import with_lines_settled
from .assigning import Assignment
from .candidates import SPLIT_NUMBERS, Candidates, split_name
from .signatures import TYPES
from .takedown import PagesAt, Takedown


@dataclass
class ReleasePlan:
    ids: list[str]
    """Every item that has its final spans, in order."""
    homes: list[str | None]
    """The split that each is bound to."""
    left_out: dict[str, tuple[str, str | None]]
    """The reason and its detail, for each that is not released."""
    withheld: dict[str, list[str]]
    """Of those, the ones that would link splits, with the splits."""
    taken_as: dict[str, str]
    """`rescued` or `model_labelled`, for each that people had not finished."""
    answer_types: dict[str, str | None]
    known_apart: str | None
    """If nothing linked two splits, a digest of all that this rests on. While it holds, no texts need comparing."""
    altered: set[str]
    """Those that are not released as they are stored."""
    taken_down: list[str]
    """A digest of each context that the takedown list keeps out."""
    published: int
    """How many examples stay in the split that their publisher gave them."""
    published_faults: list[tuple[str, str, str]]
    """The id, the split and the fault of each of those that repeats another, or leaks from an earlier split."""
    moved: list[tuple[str, str, str]]
    """The id, the old split and the new one of each example that is not where it was published."""

    def released(self) -> Iterator[tuple[str, str]]:
        """The id and split of each example."""
        return ((id, str(home)) for id, home in zip(self.ids, self.homes, strict=True) if id not in self.left_out)

    def sizes(self) -> dict[str, int]:
        """Without an empty split, which gets no file because loaders fail on one."""
        sizes = Counter(split for _, split in self.released())
        return {split: sizes[split] for split in SPLITS if sizes[split]}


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
    examples, settings = Candidates(workspace, relabel, redeal, executor, progress), workspace.recipe.release
    _judge_spans(examples, settings.variant)
    taken_down = _take_down(examples, takedown)
    _drop_repeats(examples, settings.mend_splits)
    assignment = Assignment(workspace, examples, progress)
    assignment.run()
    ids = examples.ids[: examples.count]
    return ReleasePlan(
        ids=ids,
        homes=list(map(split_name, examples.homes[: len(ids)].tolist())),
        left_out=examples.left_out,
        withheld=assignment.withheld,
        taken_as=examples.taken_as,
        answer_types=dict(zip(ids, map(TYPES.__getitem__, examples.traits["answer_type"].tolist()), strict=False)),
        known_apart=assignment.known_apart,
        altered={examples.ids[row] for row in np.flatnonzero(examples.traits["is_altered"]).tolist()},
        taken_down=taken_down,
        published=int((examples.is_published & examples.remains).sum()),
        published_faults=assignment.published_faults,
        moved=_moved(workspace, examples, redeal),
    )


def planned_examples(
    workspace: Workspace, pages_at: PagesAt, executor: Executor | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, Example]]:
    """What a release would hold today, for a reviewer: each split and example, with its stored id and context."""
    workspace = with_lines_settled(workspace)
    takedown = Takedown(workspace, pages_at)
    splits = dict(plan_release(workspace, takedown, executor=executor, progress=progress).released())
    rewritten = rewritten_items(workspace)
    for ready in FinalLabels(workspace).ready():
        if ready.id in splits and ready.id not in rewritten:
            yield splits[ready.id], example_of(ready)


def _judge_spans(examples: Candidates, variant: str) -> None:
    spans = examples.traits["spans"]
    is_merged = examples.has_origin("annotators", "rescued") & ~np.isnan(examples.labels["kappa"])
    faults = {
        "dropped": examples.labels["is_dropped"],
        "overlapping_spans": examples.traits["overlaps"],
        "masked_answer": examples.traits["is_masked_out"],
        "no_merged_span": (spans == 0) & is_merged,
        "unanswerable": (spans == 0) & (variant != "expand"),
        "single_span": (spans == 1) & (variant == "multi"),
        "model_labelled": examples.has_origin("model") & examples.is_held_out,
        "rescued": examples.has_origin("rescued") & examples.is_held_out,
    }
    for reason, found in faults.items():
        examples.leave_out_all(found, reason)


def _take_down(examples: Candidates, takedown: Takedown) -> list[str]:
    """Gives a digest of each context that it keeps out."""
    if not takedown.texts:
        return []
    signatures = examples.signatures
    found = takedown.find(signatures.sketches("context"), signatures.contexts(~examples.flags([])))
    for row, entry in found.items():
        if row < examples.count:
            examples.leave_out(row, "takedown", entry)
    contexts = (context for _, context in signatures.contexts(examples.flags(list(found))))
    return sorted({hashlib.sha256(context.encode()).hexdigest()[:16] for context in contexts})


def _drop_repeats(examples: Candidates, mend_splits: bool) -> None:
    """Of examples with the same question and context, keep a published one, held out if possible; else the surest.

    Neither a model's nor a rescued one ever takes the place of another.
    """
    keys, labels = examples.traits["repeat_key"], examples.labels
    latest_split_first = np.where(examples.is_new, 1, -examples.homes)
    rank = (-np.nan_to_num(labels["kappa"]), labels["origin"], latest_split_first, examples.is_train_only)
    order = np.lexsort((*rank, keys))
    order = order[examples.remains[order]]
    _, firsts, kinds = np.unique(keys[order], return_index=True, return_inverse=True)
    kept = order[firsts[kinds]]
    for row, first in zip(order[order != kept].tolist(), kept[order != kept].tolist(), strict=True):
        if examples.is_published[row] and examples.is_published[first] and not mend_splits:
            examples.is_kept_repeat[[row, first]] = True
        else:
            examples.leave_out(row, "repeat", examples.ids[first])


def _moved(workspace: Workspace, examples: Candidates, redeal: bool) -> list[tuple[str, str, str]]:
    """Dealing afresh moves from the last split that an example had. Otherwise only its publisher's can differ."""
    was, homes = examples.labels["published"], examples.homes
    if redeal:
        given = dict(workspace.db.execute("SELECT id, split FROM items WHERE split IS NOT NULL"))
        was = np.array([SPLIT_NUMBERS.get(given.get(id, ""), NO_SPLIT) for id in examples.ids])
        was = np.where(examples.labels["released"] == NO_SPLIT, was, examples.labels["released"])
    rows = np.flatnonzero(examples.remains & (was != NO_SPLIT) & (was != homes)).tolist()
    return [(examples.ids[row], SPLITS[was[row]], SPLITS[homes[row]]) for row in rows]
