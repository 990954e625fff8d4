"""The examples that a release may hold, as its planning sees them.

Each takes part as its id and one row of a few arrays, so that a million fit in memory.
"""

import struct
from collections.abc import Iterator
from concurrent.futures import Executor
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.progress import Progress
from ....core.store.item_state import CURABLE, UNANNOTATED
from ....core.workspace import Workspace
from ...copies.leak_groups import NO_SPLIT, Flags
from ...copies.near_copies import Indices
from ...manifest import SPLITS, TRAIN_ONLY
from ..examples import FinalLabels, Ready
from .signatures import Signatures

SPLIT_NUMBERS = {split: number for number, split in enumerate(SPLITS)}
TRAIN = SPLIT_NUMBERS["train"]

_BEST_ORIGIN_FIRST = ("adjudicator", "reviewer", "annotators", "checked", "dataset", "structure", "rescued", "model")
_LABEL = np.dtype([("kappa", "<f8"), ("origin", "u1"), ("released", "i1"), ("published", "i1"), ("is_dropped", "?")])
_PACK_LABEL = struct.Struct("<dBbb?").pack


class Candidates:
    """The first `count` rows have their final spans. The others were released once, and only their texts count."""

    def __init__(
        self, workspace: Workspace, relabel: bool, redeal: bool, executor: Executor | None, progress: Progress
    ) -> None:
        self.ids: list[str] = []
        self.count = 0
        self.taken_as: dict[str, str] = {}
        self.left_out: dict[str, tuple[str, str | None]] = {}
        self.signatures = Signatures(workspace)
        labels, packed = FinalLabels(workspace, relabel, redeal), bytearray()
        stored = {id: SPLIT_NUMBERS[split] for id, split in workspace.db.execute("SELECT item, split FROM splits")}
        self.is_first_deal, most = redeal or not stored, labels.most_ready()

        def noted(examples: Iterator[Ready]) -> Iterator[Ready]:
            for ready in examples:
                self.ids.append(ready.id)
                packed.extend(_packed(ready, stored.pop(ready.id, NO_SPLIT)))
                if ready.state in CURABLE or ready.state in UNANNOTATED:
                    self.taken_as[ready.id] = "rescued" if ready.state in CURABLE else "model_labelled"
                yield ready

        def gone() -> Iterator[Ready]:
            self.count = len(self.ids)
            yield from () if redeal else labels.as_last_released(list(stored))

        with workspace.transaction():
            ready = progress.track("Reading examples", labels.ready(), most)
            self.signatures.update(noted(chain(ready, gone())), most, executor)
        self.traits = self.signatures.traits()
        self.labels: NDArray[Any] = np.frombuffer(packed, _LABEL)
        released, published = self.labels["released"], self.labels["published"]
        self.homes = published.copy() if redeal else np.where(released == NO_SPLIT, published, released)
        """The split that each is bound to so far."""
        self.is_new = self.homes == NO_SPLIT
        self.is_held_out = ~self.is_new & (self.homes != TRAIN)
        self.is_published = ~self.is_new & (published == self.homes)
        """Whether it is in the split that its publisher gave it."""
        self.is_train_only = self.has_origin(*TRAIN_ONLY)
        self.is_kept_repeat = self.flags([])
        self.remains = np.arange(len(self.ids)) < self.count

    def has_origin(self, *origins: str) -> Flags:
        return np.isin(self.labels["origin"], [_BEST_ORIGIN_FIRST.index(origin) for origin in origins])

    def flags(self, rows: Indices | list[int]) -> Flags:
        flags = np.zeros(len(self.ids), np.bool_)
        flags[rows] = True
        return flags

    def leave_out(self, row: int, reason: str, detail: str | None = None) -> None:
        self.remains[row] = False
        self.left_out[self.ids[row]] = reason, detail

    def leave_out_all(self, found: Flags, reason: str) -> None:
        for row in np.flatnonzero(found & self.remains).tolist():
            self.leave_out(row, reason, split_name(int(self.homes[row])))


def split_name(split: int) -> str | None:
    return None if split == NO_SPLIT else SPLITS[split]


def _packed(ready: Ready, released: int) -> bytes:
    kappa, origin = ready.label.kappa, _BEST_ORIGIN_FIRST.index(ready.label.origin)
    published = SPLIT_NUMBERS.get(ready.published_split or "", NO_SPLIT)
    return _PACK_LABEL(np.nan if kappa is None else kappa, origin, released, published, ready.is_dropped)
