"""Which examples must share a split, and which new ones would link two splits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .near_copies import Indices, Sketches, join

_Text = tuple[int, int]
"""A kind of text, and the first example that has this text."""


@dataclass(frozen=True)
class Linked:
    groups: list[int]
    """For each example, a number that its group shares."""
    withheld: dict[int, list[str]]
    """The new examples that belong to no group, each with the splits that it would link."""


def link(kinds: Sequence[tuple[Sketches, float]], homes: Sequence[str | None], new: Sequence[bool]) -> Linked:
    """Group the examples by each kind of text (its sketches, and the likeness that links two).

    `homes` has the split of each example that may go to no other. Only `new` examples can be withheld.
    """
    rows = np.arange(len(homes))
    groups = join(rows, ((rows, sketches.groups(threshold)) for sketches, threshold in kinds)).tolist()
    splits_of = defaultdict[int, set[str]](set)
    for group, home in zip(groups, homes, strict=True):
        if home:
            splits_of[group].add(home)
    torn = [row for row, group in enumerate(groups) if len(splits_of.get(group, ())) > 1]
    if not torn:
        return Linked(groups, {})

    # Rebuild those groups an example at a time, so that no more are withheld than must be.
    web = _Web(kinds, np.array(torn))
    withheld = {}
    for row in sorted(torn, key=lambda row: (new[row], homes[row] is not None)):
        if len(splits := web.splits_near(row) | {homes[row]} - {None}) > 1 and new[row]:
            withheld[row] = sorted(map(str, splits))
        else:
            web.add(row, homes[row])
    names: dict[_Text, int] = {}
    for row in torn:
        groups[row] = row if row in withheld else names.setdefault(web.group(row), row)
    return Linked(groups, withheld)


class _Web:
    """A union-find over the texts of the examples added so far."""

    def __init__(self, kinds: Sequence[tuple[Sketches, float]], rows: Indices) -> None:
        self._originals = [sketches.originals() for sketches, _ in kinds]
        self._near: Mapping[_Text, set[_Text]] = defaultdict(set)
        self._parents: dict[_Text, _Text] = {}
        self._splits: dict[_Text, set[str]] = {}
        for kind, (sketches, threshold) in enumerate(kinds):
            for firsts, seconds in sketches.links(threshold, among=rows):
                for first, second in zip(firsts.tolist(), seconds.tolist(), strict=True):
                    self._near[kind, first].add((kind, second))
                    self._near[kind, second].add((kind, first))

    def splits_near(self, row: int) -> set[str]:
        return {split for root in self._roots_near(row) for split in self._splits[root]}

    def add(self, row: int, home: str | None) -> None:
        splits = self.splits_near(row) | ({home} if home else set())
        members = [*sorted(self._roots_near(row)), *self._texts(row)]
        self._parents.update(dict.fromkeys(members, members[0]))
        self._splits[members[0]] = splits

    def group(self, row: int) -> _Text:
        return self._root(self._texts(row)[0])

    def _texts(self, row: int) -> list[_Text]:
        return [(kind, int(originals[row])) for kind, originals in enumerate(self._originals)]

    def _roots_near(self, row: int) -> set[_Text]:
        near = (other for text in self._texts(row) for other in (text, *self._near.get(text, ())))
        return {self._root(text) for text in near if text in self._parents}

    def _root(self, text: _Text) -> _Text:
        parents = self._parents
        while parents[text] != text:
            parents[text] = parents[parents[text]]
            text = parents[text]
        return text
