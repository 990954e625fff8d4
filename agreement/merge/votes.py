"""Merging by counting heads: majority, union and intersection."""

from typing import NamedTuple

import numpy as np

from ..metrics.arrays import Array
from ..metrics.marks import Marks


class Merged(NamedTuple):
    """The final spans of all items, in order, on the line of characters."""

    start: Array
    end: Array
    confidence: Array


def vote(marks: Marks, rule: str = "majority") -> Merged:
    """Keep the characters that enough annotators marked. A span's confidence is its characters' mean share of votes.

    The links between neighbouring characters are voted on too, so spans that only touch stay apart.
    """
    line = marks.characters
    quorum = {"majority": marks.raters // 2 + 1, "union": np.minimum(marks.raters, 1), "intersection": marks.raters}
    # Character i is cell 2i, and its link to the next is cell 2i + 1.
    cells, event = np.unique(np.r_[2 * line.start, 2 * line.end - 1], return_inverse=True)
    votes = np.cumsum(np.bincount(event, np.repeat([1, -1], len(line.start))))
    item = line.item_at(cells // 2)
    turns = np.flatnonzero(np.diff(votes >= quorum[rule][item], prepend=False))
    opens, closes = turns[::2], turns[1::2]
    place = (cells + 1) // 2
    votes_before = np.r_[0, np.cumsum(votes[:-1] * np.diff(place))]
    start, end = place[opens], place[closes]
    return Merged(start, end, (votes_before[closes] - votes_before[opens]) / (end - start) / marks.raters[item[opens]])
