"""Each annotator's work beside the others' on the same items, gathered over all batches."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..analysis import Analysis
from ..metrics.annotation_pairs import AnnotationPairs
from ..metrics.arrays import Array, ratio, sums
from ..metrics.marks import Marks


class Work(NamedTuple):
    names: list[str]
    totals: dict[str, Array]
    """A sum for each annotator. Characters are counted once for each other annotator of the item."""
    rows: dict[str, Array]
    """What medians and intervals need: a value for each annotation, whose annotator is under `person`."""


def gather_work(analysis: Analysis) -> Work:
    names = analysis.batches.annotators
    totals: dict[str, Array] = defaultdict(lambda: np.zeros(len(names)))
    rows: dict[str, list[Array]] = defaultdict(list)
    for marks, pairs in analysis.compared("Assessing annotators"):
        compared = pairs.distinct & ~marks.rejected[marks.item[pairs.one]]
        counts = _characters(marks, pairs, compared) | _boundaries(marks)
        for name, values in counts.items():
            totals[name] += sums(marks.annotator, values, len(names))
        for name, values in _rows(marks, counts).items():
            rows[name].append(values if name in ("person", "made_at") else values.astype(np.float32))
    return Work(names, dict(totals), {name: np.concatenate(rows.pop(name)) for name in list(rows)})


def _characters(marks: Marks, pairs: AnnotationPairs, compared: Array) -> dict[str, Array]:
    def total(values: Array) -> Array:
        return sums(pairs.one, values * compared, len(marks.item))

    def without_them(values: Array) -> Array:
        return marks.per_item(values)[marks.item] - 2 * values

    marked, touched = pairs.marked, total(pairs.touched)
    shared, ours, theirs = total(pairs.shared), total(marked[pairs.one]), total(marked[pairs.other])
    others, touching = total(compared), total(pairs.touched[pairs.mirrored])
    counts = {"items": np.ones(len(marked)), "spans": marks.span_counts}
    counts |= {"shared": shared, "ours": ours, "theirs": theirs}
    counts |= {"others_shared": without_them(shared), "others_marked": without_them(ours + theirs)}
    counts |= {
        "extra": ours - touched,
        "missed": theirs - touching,
        "long": touched - shared,
        "short": touching - shared,
    }
    for name, habit in (("empty", marked == 0), ("whole", marked >= 0.9 * marks.characters.size[marks.item])):
        rare = 2 * total(habit[pairs.other]) < others
        counts |= {name: habit & rare, f"could_be_{name}": rare}
    return counts


def _boundaries(marks: Marks) -> dict[str, Array]:
    """Over the spans that mostly overlap another person's."""
    line = marks.characters
    ours, theirs, shared = line.overlaps
    alike = (ours != theirs) & (4 * shared > line.length[ours] + line.length[theirs])
    ours, theirs = ours[alike], theirs[alike]
    starts, ends = line.start[ours] - line.start[theirs], line.end[ours] - line.end[theirs]
    columns = {"same_boundaries": (starts == 0) & (ends == 0), "start_shift": starts, "end_shift": ends}
    columns["met"] = np.ones(len(ours))
    return {name: sums(line.owner[ours], values, len(marks.item)) for name, values in columns.items()}


def _rows(marks: Marks, counts: dict[str, Array]) -> dict[str, Array]:
    timed = marks.seconds > 0
    seconds, logarithm = np.where(timed, marks.seconds, np.nan), np.log(np.where(timed, marks.seconds, 1), dtype=float)
    others = ratio(marks.per_item(logarithm)[marks.item] - logarithm, marks.per_item(timed)[marks.item] - timed)
    return {
        "person": marks.annotator.astype(np.int32),
        # NaN where nobody marked anything, or where there is nobody to compare.
        "f1": 200 * ratio(counts["shared"], counts["ours"] + counts["theirs"]),
        "both": counts["ours"] + counts["theirs"],
        "made_at": marks.made_at,
        "seconds": seconds,
        "characters_per_second": marks.characters.size[marks.item] / seconds,
        "relative_time": np.where(marks.rejected[marks.item], np.nan, seconds / np.exp(others)),
    }
