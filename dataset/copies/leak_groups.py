"""Which examples must share a split, and which would link two splits.

Examples are rows of arrays. A split is a number, where an earlier split has a lower one.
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
"""A tie's number, and a text's row in it."""

NO_SPLIT = 9
NO_PAIRS = np.empty((2, 0), np.intp)
LIKENESS = {"question": LINKED_QUESTIONS, "context": LINKED_CONTEXTS}

_MOST_HOLDERS = 20
_MOST_HOLDERS_OF_HELD_OUT = 500


@dataclass(frozen=True)
class Tie:
    """One way in which examples are linked: by having the same text, or two texts that are paired."""

    texts: Indices
    """For each example, the first row that has its text."""
    pairs: Indices
    """[first and second, pair] of such rows."""

    @classmethod
    def of_copies(cls, sketches: Sketches, threshold: float, rows: Indices) -> "Tie":
        """The same text, or a near-copy. Only the texts of these rows are paired."""
        texts, count, pairs = sketches.originals(), len(sketches), np.empty(0, np.intp)
        for batch in weighed_batches(sketches.links(threshold, texts[rows]), lambda found: len(found[0]), 1_000_000):
            pairs = np.unique(np.concatenate([pairs, *(first * count + second for first, second in batch)]))
        return cls(texts, np.array(np.divmod(pairs, count)))

    @classmethod
    def of_keys(cls, keys: Hashes) -> "Tie":
        """The same key, such as a document's hash. An example whose key is 0 has none."""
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
    """Passages that stand inside others, and sentences with an answer that other passages hold too.

    What many passages hold is boilerplate, which would join them all. It links nothing. Instead, the few examples
    that have their answer in it must stay out of valid and test.
    """

    def __init__(self, found: Quotations, passages: Indices, is_held_out: Flags) -> None:
        """`passages` has the first row with each example's passage, by which `found` numbers the holders."""
        from scipy.sparse import coo_array

        self._found, self._passages = found, passages
        holders, owners = (np.bincount(column, minlength=found.count) for column in (found.held, found.owned))
        a_fifth = max(len(np.unique(found.holder)) // 5, 3)
        most = np.full(found.count, min(a_fifth, _MOST_HOLDERS))
        most[found.owned[is_held_out[found.owner]]] = min(a_fifth, _MOST_HOLDERS_OF_HELD_OUT)
        is_boilerplate = holders > most
        # Where most examples have an answer in one sentence, no split could be without it.
        is_everywhere = 2 * owners > len(np.unique(found.owner))
        self.rests_on_boilerplate = np.zeros(len(passages), np.bool_)
        self.rests_on_boilerplate[found.owner[(is_boilerplate & ~is_everywhere)[found.owned]]] = True

        def table(rows: Indices, quotations: Indices) -> coo_array:
            links = ((holders > 1) & ~is_boilerplate)[quotations]
            entries = np.ones(links.sum(), np.bool_), (rows[links], quotations[links])
            return coo_array(entries, shape=(len(passages), found.count + 1))

        linked = table(passages[found.owner], found.owned).tocsr() @ table(found.holder, found.held).T.tocsr()
        self.tie = Tie(passages, np.array(linked.nonzero(), np.intp))

    def leaks(self, splits: Splits) -> dict[str, Flags]:
        """The examples that have such a text in common with an earlier split."""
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
    """Of examples that together would link two splits, the one whose precedence comes last is withheld."""

    PUBLISHED = 0
    """It stays where its publisher put it, and is never withheld."""
    TEST = 1
    VALID = 2
    TRAIN = 3
    GONE = 4
    """It was released and is no longer, so it only keeps its new copies out of other splits."""
    NEW = 5
    NEW_FOR_TRAIN = 6


@dataclass(frozen=True)
class Linked:
    groups: Indices
    """For each example, a row that its group shares."""
    homes: Splits
    """For each example, the split that it or its group is bound to, or `NO_SPLIT`."""
    withheld: dict[int, list[int]]
    """The examples that belong to no group, each with the splits that it would link."""


def group(ties: Sequence[Tie], chosen: Flags) -> Indices:
    """For each example, the lowest row of its group. One that is not chosen is alone, and links no others."""
    rows = np.flatnonzero(chosen)

    def links(tie: Tie) -> Iterator[Pairs]:
        stands_for = np.full(len(chosen), -1)
        stands_for[tie.texts[rows]] = rows
        yield rows, stands_for[tie.texts[rows]]
        first, second = stands_for[tie.pairs[:, (stands_for[tie.pairs] >= 0).all(axis=0)]]
        yield first, second

    return join(np.arange(len(chosen)), (pairs for tie in ties for pairs in links(tie)))


def link(ties: Sequence[Tie], chosen: Flags, homes: Splits, precedence: NDArray[np.uint8]) -> Linked:
    """Group the chosen examples. `homes` has the split of each that may go to no other."""
    groups, homes, count = group(ties, chosen), homes.copy(), len(homes)
    is_torn = (homes != NO_SPLIT) & (homes != _earliest(groups, homes, count)[groups])
    torn = np.flatnonzero(np.isin(groups, groups[is_torn]))
    withheld = _regroup(ties, torn, groups, homes, precedence) if len(torn) else {}
    return Linked(groups, np.where(homes == NO_SPLIT, _earliest(groups, homes, count)[groups], homes), withheld)


def _regroup(
    ties: Sequence[Tie], torn: Indices, groups: Indices, homes: Splits, precedence: NDArray[np.uint8]
) -> dict[int, list[int]]:
    """Rebuild the groups that reach into two splits an example at a time, so that no more are withheld than must be.

    It changes `groups` and `homes`. A group is a tree (union-find) whose root, its lowest row, has the group's home.
    """
    paired = defaultdict[_Text, set[_Text]](set)
    for kind, tie in enumerate(ties):
        for first, second in tie.pairs[:, np.isin(tie.pairs[0], tie.texts[torn])].T.tolist():
            paired[kind, first].add((kind, second))
            paired[kind, second].add((kind, first))
    parents = {row: row for row in torn.tolist()}

    def root(row: int) -> int:
        while (parent := parents[row]) != row:
            parents[row] = row = parents[parent]
        return row

    holders: dict[_Text, int] = {}
    splits_apart, withheld = defaultdict[_Text, set[int]](set), {}
    for row in torn[np.argsort(precedence[torn], kind="stable")].tolist():
        texts = [(kind, int(tie.texts[row])) for kind, tie in enumerate(ties)]
        near = {other for text in texts for other in (text, *paired.get(text, ()))}
        roots = {row, *(root(holders[text]) for text in near if text in holders)}
        splits = {int(homes[one]) for one in roots}.union(*(splits_apart.get(text, ()) for text in near)) - {NO_SPLIT}
        if len(splits) <= 1:
            holders.update((text, row) for text in texts)
            parents |= dict.fromkeys(roots, min(roots))
            homes[min(roots)] = min(splits, default=NO_SPLIT)
        elif precedence[row] in (Precedence.PUBLISHED, Precedence.GONE):
            for text in texts:  # It cannot be withheld. It joins no group, lest the whole group link the splits.
                splits_apart[text].add(int(homes[row]))
        else:
            withheld[row] = sorted(splits)
    groups[torn] = [root(row) for row in torn.tolist()]
    return withheld


def leak_groups(examples: Sequence[Example], shared: Iterable[str]) -> list[int]:
    """As for splits: examples that are linked by their question or by their context have the same number."""
    rows, ties = np.arange(len(examples)), []
    for name in shared:
        if not (likeness := LIKENESS.get(name)):
            raise SpanmillError(f"Examples cannot be grouped by {name!r}. Choose question, context or both.")
        sketches = Sketches(sketch((getattr(example, name) for example in examples), likeness.questions))
        ties.append(tie := Tie.of_copies(sketches, likeness.threshold, rows))
        if name == "context":
            found = quotations_in(examples, ((row, examples[row].context) for row in np.unique(tie.texts).tolist()))
            ties.append(SharedText(found, tie.texts, np.zeros(len(rows), np.bool_)).tie)
    return group(ties, np.ones(len(rows), np.bool_)).tolist()
