"""Which examples must share a split, and which would link two splits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ...core.errors import SpanmillError
from ...core.records import Example
from .near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Indices, Sketches, join, sketch

_Text = tuple[int, int]
"""A kind of text, and the first example that has this text."""


class Turn(IntEnum):
    """Of examples that together would link two splits, the one whose turn is last is withheld.

    Those that have a split can come to be linked when texts are compared in a new way.
    """

    TEST = 0
    VALID = 1
    TRAIN = 2
    GONE = 3
    """It was released and is no longer, so it only keeps its new copies out of other splits."""
    NEW = 4
    NEW_FOR_TRAIN = 5


@dataclass(frozen=True)
class Linked:
    groups: list[int]
    """For each example, a number that its group shares."""
    homes: list[str | None]
    """For each example, the split that it or its group is bound to, if any."""
    withheld: dict[int, list[str]]
    """The examples that belong to no group, each with the splits that it would link."""


def link(kinds: Sequence[tuple[Sketches, float]], homes: Sequence[str | None], turns: Sequence[Turn]) -> Linked:
    """Group the examples by each kind of text (its sketches, and the likeness that links two).

    `homes` has the split of each example that may go to no other. `turns` say who gives way to whom.
    """
    rows = np.arange(len(homes))
    joined = join(rows, ((rows, sketches.groups(threshold)) for sketches, threshold in kinds))
    splits_reached = np.zeros(len(homes), np.uint8)
    for split in set(homes) - {None}:
        splits_reached[joined[[home == split for home in homes]]] += 1
    groups, torn = joined.tolist(), np.flatnonzero(splits_reached[joined] > 1).tolist()
    withheld = _regroup(_Web(kinds, np.array(torn)), torn, groups, homes, turns) if torn else {}
    bound = {group: home for group, home in zip(groups, homes, strict=True) if home}
    return Linked(groups, [home or bound.get(group) for group, home in zip(groups, homes, strict=True)], withheld)


def _regroup(
    web: "_Web", torn: list[int], groups: list[int], homes: Sequence[str | None], turns: Sequence[Turn]
) -> dict[int, list[str]]:
    """Rebuild the groups that reach into two splits an example at a time, so that no more are withheld than must be."""
    withheld = {}
    for row in sorted(torn, key=turns.__getitem__):
        splits = web.splits_of(row, homes[row])
        if turns[row] != Turn.GONE and len(splits) > 1:
            withheld[row] = sorted(splits)
        else:
            web.add(row, splits)
    names: dict[_Text, int] = {}
    for row in torn:
        groups[row] = row if row in withheld else names.setdefault(web.group(row), row)
    return withheld


class _Web:
    """The texts of the examples added so far, in groups, with the splits that each group reaches into."""

    def __init__(self, kinds: Sequence[tuple[Sketches, float]], rows: Indices) -> None:
        self._originals = [sketches.originals() for sketches, _ in kinds]
        self._near = defaultdict[_Text, set[_Text]](set)
        self._groups = DisjointSet()
        self._splits: dict[_Text, set[str]] = {}
        for kind, (sketches, threshold) in enumerate(kinds):
            for firsts, seconds in sketches.links(threshold, among=rows):
                for first, second in zip(firsts.tolist(), seconds.tolist(), strict=True):
                    self._near[kind, first].add((kind, second))
                    self._near[kind, second].add((kind, first))

    def splits_of(self, row: int, home: str | None) -> set[str]:
        """The splits that this example's group would reach into."""
        return {split for root in self._roots_near(row) for split in self._splits[root]} | ({home} if home else set())

    def add(self, row: int, splits: set[str]) -> None:
        members = [*self._roots_near(row), *self._texts(row)]
        for member in members:
            self._groups.add(member)
            self._groups.merge(members[0], member)
        self._splits[self.group(row)] = splits

    def group(self, row: int) -> _Text:
        return self._groups[self._texts(row)[0]]

    def _texts(self, row: int) -> list[_Text]:
        return [(kind, int(originals[row])) for kind, originals in enumerate(self._originals)]

    def _roots_near(self, row: int) -> set[_Text]:
        near = (other for text in self._texts(row) for other in (text, *self._near.get(text, ())))
        return {self._groups[text] for text in near if text in self._groups}


def leak_groups(examples: Sequence[Example], shared: Iterable[str]) -> list[int]:
    """As for splits: examples that share one of these texts, or a near-copy of it, have the same number."""
    kinds = []
    for name in shared:
        if not (likeness := {"question": LINKED_QUESTIONS, "context": LINKED_CONTEXTS}.get(name)):
            raise SpanmillError(f"Examples cannot be grouped by {name!r}. Choose question, context or both.")
        sketches = Sketches(sketch((getattr(example, name) for example in examples), likeness.questions))
        kinds.append((sketches, likeness.threshold))
    return link(kinds, [None] * len(examples), [Turn.TRAIN] * len(examples)).groups
