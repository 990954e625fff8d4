"""A release's plan: which examples it holds, in which split, and why it leaves out the others."""

import hashlib
import struct
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.privacy import public_id
from ...core.progress import Progress
from ...core.records import Example
from ...core.store.item_state import CURABLE, UNANNOTATED
from ...core.workspace import Workspace
from ..arrays import Flags, Indices, first_with_key
from ..copies.leak_groups import NO_SPLIT
from ..manifest import SPLITS, TRAIN_ONLY
from .examples import FinalLabels, PackedExample
from .signatures import Signatures
from .takedown import Takedown

SPLIT_NUMBERS = {split: number for number, split in enumerate(SPLITS)}
TRAIN = SPLIT_NUMBERS["train"]

_BEST_ORIGIN_FIRST = ("adjudicator", "reviewer", "annotators", "checked", "dataset", "structure", "rescued", "model")
_LABEL = np.dtype([("kappa", "<f8"), ("origin", "u1"), ("released", "i1"), ("published", "i1"), ("is_dropped", "?")])
_PACK_LABEL = struct.Struct("<dBbb?").pack


class ReleasePlan:
    """The examples of a release. Each is its id and one row of a few arrays, so that a million fit in memory.

    The first `count` rows have final spans. The others were only in earlier releases, and their texts still keep copies
    out of other splits. With `redeal`, no example is bound to the split that it was published in.
    """

    def __init__(
        self, workspace: Workspace, relabel: bool, redeal: bool, executor: Executor | None, progress: Progress
    ) -> None:
        self.workspace, self.redeal = workspace, redeal
        self.labels, self.signatures = FinalLabels(workspace, relabel, redeal), Signatures(workspace)
        self.ids: list[str] = []
        self.count = 0
        self.left_out: dict[str, tuple[str, str | None]] = {}
        """The reason and its detail for each example that is not released, by id."""
        self.withheld: dict[str, list[str]] = {}
        """The left-out examples that would link splits, each with those splits."""
        self.published_faults: dict[str, Flags] = {}
        """For each kind of fault, the examples in their publisher's split that repeat another or leak."""
        self.leak_free_digest: str | None = None
        """A digest of the plan, if it has no leak. The next release compares no texts if its digest is the same."""
        self._taken_as: dict[str, str] = {}
        self._taken_down: list[str] = []

        stored = {id: SPLIT_NUMBERS[split] for id, split in workspace.db.execute("SELECT item, split FROM splits")}
        self.is_first_deal = redeal or not stored
        self._rows = self._read(stored, executor, progress)
        self.traits = self.signatures.traits()
        released, published = self._rows["released"], self._rows["published"]
        self.splits = published.copy() if redeal else np.where(released == NO_SPLIT, published, released)
        """The number of each example's split, or `NO_SPLIT` until it has one."""
        self.is_new = self.splits == NO_SPLIT
        self.is_held_out = ~self.is_new & (self.splits != TRAIN)
        self.is_published = ~self.is_new & (published == self.splits)
        """Whether each example is in the split that its publisher gave it."""
        self.is_train_only = self._has_origin(*TRAIN_ONLY)
        self.remains = np.arange(len(self.ids)) < self.count

    def _read(self, stored: dict[str, int], executor: Executor | None, progress: Progress) -> NDArray[Any]:
        """Read all examples once, and update their signatures. The ids that stay in `stored` have left the dataset."""
        rows, most = bytearray(), self.labels.most_taken()

        def noted(examples: Iterator[PackedExample]) -> Iterator[PackedExample]:
            for packed in examples:
                self.ids.append(packed.id)
                kappa = np.nan if packed.label.kappa is None else packed.label.kappa
                splits = stored.pop(packed.id, NO_SPLIT), SPLIT_NUMBERS.get(packed.published_split or "", NO_SPLIT)
                origin = _BEST_ORIGIN_FIRST.index(packed.label.origin)
                rows.extend(_PACK_LABEL(kappa, origin, *splits, packed.is_dropped))
                if packed.state in CURABLE or packed.state in UNANNOTATED:
                    self._taken_as[packed.id] = "rescued" if packed.state in CURABLE else "model_labelled"
                yield packed

        def gone() -> Iterator[PackedExample]:
            self.count = len(self.ids)
            yield from () if self.redeal else self.labels.as_last_released(list(stored))

        with self.workspace.transaction():
            taken = progress.track("Reading examples", self.labels.taken(), most)
            self.signatures.update(noted(chain(taken, gone())), most, executor)
        return np.frombuffer(rows, _LABEL)

    def _has_origin(self, *origins: str) -> Flags:
        return np.isin(self._rows["origin"], [_BEST_ORIGIN_FIRST.index(origin) for origin in origins])

    def flags(self, rows: Indices | list[int]) -> Flags:
        flags = np.zeros(len(self.ids), np.bool_)
        flags[rows] = True
        return flags

    def ids_of(self, chosen: Flags) -> list[str]:
        return [self.ids[row] for row in np.flatnonzero(chosen).tolist()]

    def leave_out(self, row: int, reason: str, detail: str | None = None) -> None:
        self.remains[row] = False
        self.left_out[self.ids[row]] = reason, detail

    def leave_out_all(self, found: Flags, reason: str) -> None:
        for row in np.flatnonzero(found & self.remains).tolist():
            self.leave_out(row, reason, split_name(int(self.splits[row])))

    def drop_unfit_labels(self) -> None:
        spans, variant = self.traits["spans"], self.workspace.recipe.release.variant
        is_merged = self._has_origin("annotators", "rescued") & ~np.isnan(self._rows["kappa"])
        faults = {
            "dropped": self._rows["is_dropped"],
            "overlapping_spans": self.traits["overlaps"],
            "masked_answer": self.traits["is_masked_out"],
            "no_merged_span": (spans == 0) & is_merged,
            "unanswerable": (spans == 0) & (variant != "expand"),
            "single_span": (spans == 1) & (variant == "multi"),
            "model_labelled": self._has_origin("model") & self.is_held_out,
            "rescued": self._has_origin("rescued") & self.is_held_out,
        }
        for reason, found in faults.items():
            self.leave_out_all(found, reason)

    def take_down(self, takedown: Takedown) -> None:
        if not takedown.texts:
            return
        found = takedown.find(self.signatures.sketches("context"), self.signatures.contexts(~self.flags([])))
        for row, entry in found.items():
            if row < self.count:
                self.leave_out(row, "takedown", entry)
        contexts = (context for _, context in self.signatures.contexts(self.flags(list(found))))
        self._taken_down = sorted({hashlib.sha256(context.encode()).hexdigest()[:16] for context in contexts})

    def drop_repeats(self) -> None:
        """Keep one of the examples with the same question and context: a published one, held out if possible.

        Otherwise the best origin and the highest kappa win. A model-labelled or rescued example never replaces another.
        """
        keys, latest_split_first = self.traits["repeat_key"], np.where(self.is_new, 1, -self.splits)
        rank = (-np.nan_to_num(self._rows["kappa"]), self._rows["origin"], latest_split_first, self.is_train_only)
        order = np.lexsort((*rank, keys))
        order = order[self.remains[order]]
        kept = order[first_with_key(keys[order])]
        for row, first in zip(order[order != kept].tolist(), kept[order != kept].tolist(), strict=True):
            if self.workspace.recipe.release.mend_splits or not (self.is_published[row] and self.is_published[first]):
                self.leave_out(row, "repeat", self.ids[first])

    def repeats(self) -> Flags:
        """The remaining examples that repeat an earlier one, by split and then by id. The first copy is not flagged."""
        order = np.lexsort((self.splits, self.traits["repeat_key"]))
        order = order[self.remains[order]]
        return self.flags(order[1:][np.diff(self.traits["repeat_key"][order]) == 0])

    def sizes(self) -> dict[str, int]:
        """The size of each split. An empty one is left out, and gets no file, because loaders fail on an empty file."""
        sizes = np.bincount(self.splits[self.remains]).tolist()
        return {split: size for split, size in zip(SPLITS, sizes, strict=False) if size}

    def released(self) -> Iterator[tuple[str, str]]:
        """The id and split of each example."""
        return zip(self.ids_of(self.remains), map(SPLITS.__getitem__, self.splits[self.remains].tolist()), strict=True)

    def for_audit(self) -> Iterator[tuple[str, Example]]:
        """Each split and example, with its stored id and context, as a reviewer would see it."""
        splits = dict(self.released())
        for packed in self.labels.taken():
            if packed.id in splits and not packed.is_rewritten:
                yield splits[packed.id], packed.unpack()

    def store(self, release: int) -> None:
        """Store the splits, and what the release with this number did with each item."""
        db = self.workspace.db
        if self.redeal:
            redealt = "UPDATE releases SET redealt_through = (SELECT max(number) FROM items) WHERE number = ?"
            db.execute(redealt, (release,))
        conflict = "REPLACE" if self.redeal else "IGNORE"
        store = f"INSERT OR {conflict} INTO splits (item, split, release) VALUES (?, ?, ?)"
        db.executemany(store, ((id, split, release) for id, split in self.released()))
        self.workspace.set_fact("release.known_apart", self.leak_free_digest)
        db.execute("DELETE FROM outcomes")
        outcomes = ((id, *self.left_out.get(id, (None, None)), self._taken_as.get(id)) for id in self.ids[: self.count])
        db.executemany("INSERT INTO outcomes (item, reason, detail, taken_as) VALUES (?, ?, ?, ?)", outcomes)

    def for_manifest(self) -> dict[str, Any]:
        """The manifest's keys on withheld and taken-down examples, and on the publisher's splits."""

        def named(id: str) -> dict[str, str]:
            return {"id": public_id(id, self.workspace.recipe.privacy.mask)}

        # With `redeal`, a move is counted from the example's last split. Otherwise only the publisher's can differ.
        was, now = self._rows["published"], self.splits
        if self.redeal:
            given = dict(self.workspace.db.execute("SELECT id, split FROM items WHERE split IS NOT NULL"))
            was = np.array([SPLIT_NUMBERS.get(given.get(id, ""), NO_SPLIT) for id in self.ids])
            was = np.where(self._rows["released"] == NO_SPLIT, was, self._rows["released"])
        moved = np.flatnonzero(self.remains & (was != NO_SPLIT) & (was != now)).tolist()
        faults = ((row, kind) for kind, found in self.published_faults.items() for row in np.flatnonzero(found))
        published = {
            "examples": int((self.is_published & self.remains).sum()),
            "faults": [named(self.ids[row]) | {"split": SPLITS[now[row]], "fault": kind} for row, kind in faults],
            "moved": [named(self.ids[row]) | {"old": SPLITS[was[row]], "new": SPLITS[now[row]]} for row in moved],
        }
        return {
            "withheld": [named(id) | {"splits": splits} for id, splits in sorted(self.withheld.items())],
            "published": published if any(published.values()) else None,
            "taken_down": self._taken_down,
        }


def split_name(split: int) -> str | None:
    return None if split == NO_SPLIT else SPLITS[split]
