"""Which examples must share a split, and which would link two splits.

Examples are rows of arrays. A split is a number: train has the lowest, and test the highest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ...core.errors import SpanmillError
from ...core.executor import weighed_batches
from ...core.records import Example
from ..arrays import Flags, Hashes, Indices, first_with_key
from .near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Pairs, Sketches, join, sketch
from .quotations import Quotations, quotations_in

Splits = NDArray[np.int8]
_Text = tuple[int, int]
"""A relation's index, and the row of a text in that relation."""

NO_SPLIT = 9
NO_PAIRS = np.empty((2, 0), np.intp)
LINK_RULES = {"question": LINKED_QUESTIONS, "context": LINKED_CONTEXTS}

_MOST_HOLDERS = 20
_MOST_HOLDERS_OF_HELD_OUT = 500


@dataclass(frozen=True)
class Relation:
    """One way in which examples are linked: they have the same text, or their two texts are one of `pairs`."""

    texts: Indices
    """For each example, the first row that has its text."""
    pairs: Indices
    """Linked texts, as an array of shape (2, pairs) that holds such first rows."""

    @classmethod
    def of_copies(cls, sketches: Sketches, threshold: float, rows: Indices) -> "Relation":
        """Link examples with the same text or near-copies. Near-copies are looked for only among `rows`."""
        texts, count, pairs = sketches.originals(), len(sketches), np.empty(0, np.intp)
        for batch in weighed_batches(sketches.links(threshold, texts[rows]), lambda found: len(found[0]), 1_000_000):
            pairs = np.unique(np.concatenate([pairs, *(first * count + second for first, second in batch)]))
        return cls(texts, np.array(np.divmod(pairs, count)))

    @classmethod
    def of_keys(cls, keys: Hashes) -> "Relation":
        """Link examples with the same key, such as a document's hash. The key 0 links nothing."""
        return cls(np.where(keys == 0, np.arange(len(keys)), first_with_key(keys)), NO_PAIRS)

    def earliest(self, splits: Splits) -> Splits:
        """For each example, the earliest split of those that it is directly linked to, its own included."""
        own = _earliest(self.texts, splits, len(splits))
        return np.minimum(own, _earliest(self.pairs.ravel(), own[self.pairs[::-1].ravel()], len(splits)))[self.texts]


def _earliest(keys: Indices, splits: Splits, count: int) -> Splits:
    earliest = np.full(count, NO_SPLIT, np.int8)
    np.minimum.at(earliest, keys, splits)
    return earliest


class SharedText:
    """Links by shared text: a passage inside another, or a sentence with an answer that another passage contains.

    Text that many passages contain is boilerplate. It links nothing, since it would join them all. Instead, the few
    examples whose answer is in boilerplate must stay out of valid and test.
    """

    def __init__(self, found: Quotations, passages: Indices, is_held_out: Flags) -> None:
        """`passages` has the first row with each example's passage. `found.holder` holds those row numbers."""
        from scipy.sparse import coo_array

        self._found, self._passages = found, passages
        holders, owners = (np.bincount(column, minlength=found.count) for column in (found.held, found.owned))
        a_fifth = max(len(np.unique(found.holder)) // 5, 3)
        most = np.full(found.count, min(a_fifth, _MOST_HOLDERS))
        most[found.owned[is_held_out[found.owner]]] = min(a_fifth, _MOST_HOLDERS_OF_HELD_OUT)
        is_boilerplate = holders > most
        # Where most examples have an answer in one sentence, no split could be without it.
        is_everywhere = 2 * owners > len(np.unique(found.owner))
        self.in_boilerplate = np.zeros(len(passages), np.bool_)
        self.in_boilerplate[found.owner[(is_boilerplate & ~is_everywhere)[found.owned]]] = True

        def table(rows: Indices, quotations: Indices) -> coo_array:
            links = ((holders > 1) & ~is_boilerplate)[quotations]
            entries = np.ones(links.sum(), np.bool_), (rows[links], quotations[links])
            return coo_array(entries, shape=(len(passages), found.count + 1))

        linked = table(passages[found.owner], found.owned).tocsr() @ table(found.holder, found.held).T.tocsr()
        self.relation = Relation(passages, np.array(linked.nonzero(), np.intp))

    def leaks(self, splits: Splits) -> dict[str, Flags]:
        """For each kind of shared text, the examples that have it in common with an earlier split."""
        found, count = self._found, len(splits)
        first_holder = _earliest(found.held, _earliest(self._passages, splits, count)[found.holder], found.count)
        first_owner = _earliest(found.owned[found.is_passage], splits[found.owner[found.is_passage]], found.count)
        inside, answered = (
            _earliest(found.owner[kind], first_holder[found.owned[kind]], count) < splits
            for kind in (found.is_passage, ~found.is_passage)
        )
        around = _earliest(found.holder, first_owner[found.held], count)[self._passages] < splits
        return {"contained_passage": inside | around, "answer_sentence": answered}


class Precedence(IntEnum):
    """When examples together would link two splits, the one with the highest number here is withheld."""

    PUBLISHED = 0
    """The example stays in its publisher's split, and is never withheld."""
    TEST = 1
    VALID = 2
    TRAIN = 3
    GONE = 4
    """The example was in an earlier release only. It just keeps its new copies out of other splits."""
    NEW = 5
    NEW_FOR_TRAIN = 6


@dataclass(frozen=True)
class Linked:
    groups: Indices
    """For each example, the number of its group."""
    fixed: Splits
    """For each example, the split that it or its group must go to, or `NO_SPLIT`."""
    withheld: dict[int, list[int]]
    """The examples that belong to no group, each with the splits that it would link."""


def group(relations: Sequence[Relation], chosen: Flags) -> Indices:
    """For each example, the lowest row of its group. One that is not chosen is alone, and links no others."""
    rows = np.flatnonzero(chosen)

    def links(relation: Relation) -> Iterator[Pairs]:
        stands_for = np.full(len(chosen), -1)
        stands_for[relation.texts[rows]] = rows
        yield rows, stands_for[relation.texts[rows]]
        first, second = stands_for[relation.pairs[:, (stands_for[relation.pairs] >= 0).all(axis=0)]]
        yield first, second

    return join(np.arange(len(chosen)), (pairs for relation in relations for pairs in links(relation)))


def link(relations: Sequence[Relation], chosen: Flags, fixed: Splits, precedence: NDArray[np.uint8]) -> Linked:
    """Group the chosen examples. `fixed` has the split that each must go to, or `NO_SPLIT`."""
    groups, fixed, count = group(relations, chosen), fixed.copy(), len(fixed)
    is_mixed = (fixed != NO_SPLIT) & (fixed != _earliest(groups, fixed, count)[groups])
    mixed = np.flatnonzero(np.isin(groups, groups[is_mixed]))
    withheld = _regroup(relations, mixed, groups, fixed, precedence) if len(mixed) else {}
    return Linked(groups, np.where(fixed == NO_SPLIT, _earliest(groups, fixed, count)[groups], fixed), withheld)


def _regroup(
    relations: Sequence[Relation], mixed: Indices, groups: Indices, fixed: Splits, precedence: NDArray[np.uint8]
) -> dict[int, list[int]]:
    """Rebuild the `mixed` groups, which reach into two splits, an example at a time, and withhold as few as possible.

    It changes `groups` and `fixed`. A group is a union-find tree whose root, its lowest row, has the group's split.
    """
    paired = defaultdict[_Text, set[_Text]](set)
    for kind, relation in enumerate(relations):
        for first, second in relation.pairs[:, np.isin(relation.pairs[0], relation.texts[mixed])].T.tolist():
            paired[kind, first].add((kind, second))
            paired[kind, second].add((kind, first))
    parents = {row: row for row in mixed.tolist()}

    def root(row: int) -> int:
        while (parent := parents[row]) != row:
            parents[row] = row = parents[parent]
        return row

    holders: dict[_Text, int] = {}
    splits_apart, withheld = defaultdict[_Text, set[int]](set), {}
    for row in mixed[np.argsort(precedence[mixed], kind="stable")].tolist():
        texts = [(kind, int(relation.texts[row])) for kind, relation in enumerate(relations)]
        near = {other for text in texts for other in (text, *paired.get(text, ()))}
        roots = {row, *(root(holders[text]) for text in near if text in holders)}
        splits = {int(fixed[one]) for one in roots}.union(*(splits_apart.get(text, ()) for text in near)) - {NO_SPLIT}
        if len(splits) <= 1:
            holders.update((text, row) for text in texts)
            parents |= dict.fromkeys(roots, min(roots))
            fixed[min(roots)] = min(splits, default=NO_SPLIT)
        elif precedence[row] in (Precedence.PUBLISHED, Precedence.GONE):
            for text in texts:  # It cannot be withheld. It joins no group, or that group would link the splits.
                splits_apart[text].add(int(fixed[row]))
        else:
            withheld[row] = sorted(splits)
    groups[mixed] = [root(row) for row in mixed.tolist()]
    return withheld


def leak_groups(examples: Sequence[Example], shared: Iterable[str]) -> list[int]:
    """A group number for each example. Examples are linked as for splits, by their question or their context."""
    rows, relations = np.arange(len(examples)), []
    for name in shared:
        if not (rule := LINK_RULES.get(name)):
            raise SpanmillError(f"Examples cannot be grouped by {name!r}. Choose question, context or both.")
        sketches = Sketches(sketch((getattr(example, name) for example in examples), rule.questions))
        relations.append(relation := Relation.of_copies(sketches, rule.threshold, rows))
        if name == "context":
            passages = ((row, examples[row].context) for row in np.unique(relation.texts).tolist())
            found = quotations_in(examples, passages)
            relations.append(SharedText(found, relation.texts, np.zeros(len(rows), np.bool_)).relation)
    return group(relations, np.ones(len(rows), np.bool_)).tolist()
