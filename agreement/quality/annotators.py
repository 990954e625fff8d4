"""Each annotator's quality: against the others, against gold, and over time."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.records import AnnotatedItem, Annotation
from ..analysis import Analysis
from ..metrics.annotation_pairs import compare
from ..metrics.arrays import Array, figure, ratio, sums
from ..metrics.tabulate import tabulate
from ..sources import AnnotationSource, GoldItem
from .annotator_pairs import annotator_pairs
from .warnings import carelessness, copying

_LEAST_TO_DRIFT = 20
_KEY = "\0"
"""Stands for the known answer among the annotators of a gold item."""


@dataclass(frozen=True)
class Quality:
    """One annotator's record. Scores are in per cent and count characters; None means too little to tell."""

    annotator: str
    items: int = 0
    spans_per_item: float | None = None
    precision: float | None = None
    """How much of what they marked another annotator of the item marked too."""
    recall: float | None = None
    f1: float | None = None
    others_f1: float | None = None
    """Among the other annotators of the same items."""
    empty: float | None = None
    """Of the items on which most others marked something, the share on which they marked nothing."""
    whole: float | None = None
    """Of the items on which most others did not, the share on which they marked nine tenths of the context."""
    same_boundaries: float | None = None
    """Where a span of theirs mostly overlaps another's, how often the two are the same."""
    start_shift: float | None = None
    """There, how many characters later than the other they start, on average."""
    end_shift: float | None = None
    seconds: float | None = None
    """For an item: the median."""
    characters_per_second: float | None = None
    relative_time: float | None = None
    """Their time over another's on the same item: the median."""
    drift: float | None = None
    """F1 in the later half of their work, less that in the earlier half."""
    drift_error: float | None = None
    gold_items: int = 0
    gold_f1: float | None = None
    warnings: tuple[str, ...] = ()


def assess(source: AnnotationSource) -> list[Quality]:
    """Everyone whose work counts, in order of pseudonym."""
    study = source.study
    columns = _against_others(study) | _boundaries(study) | _pace(study) | _drift(study)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for person, (name, items) in enumerate(
        zip(study.marks.annotators, np.bincount(study.marks.annotator), strict=True)
    ):
        found[name] = {"items": int(items)} | {key: figure(column[person], 2) for key, column in columns.items()}
    for name, scores in _against_gold(source.gold()).items():
        found[name] |= scores
    copied = copying(annotator_pairs(study))
    records = (Quality(name, **found[name]) for name in sorted(found, key=lambda name: (len(name), name)))
    return [replace(record, warnings=(*carelessness(record), *copied[record.annotator])) for record in records]


def _compared(study: Analysis) -> tuple[Array, Array, Array, Array]:
    """Each annotation against each other one of an item that was not rejected: the two, and the characters that
    both marked. Last, the characters that every annotation marked."""
    marks, pairs = study.marks, study.pairs
    rows = pairs.distinct & ~marks.rejected[marks.item[pairs.one]]
    return pairs.one[rows], pairs.other[rows], pairs.shared[rows], pairs.shared[~pairs.distinct]


def _against_others(study: Analysis) -> dict[str, Array]:
    marks = study.marks
    one, other, shared, marked = _compared(study)

    def by_annotation(values: Array) -> Array:
        return sums(one, values, len(marks.item))

    def percent(top: Array, bottom: Array) -> Array:
        return 100 * ratio(*(sums(marks.annotator, values, len(marks.annotators)) for values in (top, bottom)))

    def without_them(values: Array) -> Array:
        return sums(marks.item, values, len(marks.ids))[marks.item] - 2 * values

    def alone_in(habit: Array) -> Array:
        rare = 2 * by_annotation(habit[other]) < by_annotation(np.ones(len(one)))
        return percent(habit & rare, rare)

    hits, ours, theirs = by_annotation(shared), by_annotation(marked[one]), by_annotation(marked[other])
    return {
        "spans_per_item": percent(marks.span_counts, np.ones(len(marks.item))) / 100,
        "precision": percent(hits, ours),
        "recall": percent(hits, theirs),
        "f1": percent(2 * hits, ours + theirs),
        "others_f1": percent(without_them(2 * hits), without_them(ours + theirs)),
        "empty": alone_in(marked == 0),
        "whole": alone_in(marked >= 0.9 * marks.characters.size[marks.item]),
    }


def _boundaries(study: Analysis) -> dict[str, Array]:
    marks, line = study.marks, study.marks.characters
    ours, theirs, shared = line.meetings()
    alike = (ours != theirs) & (4 * shared > line.length[ours] + line.length[theirs])
    ours, theirs = ours[alike], theirs[alike]
    person, people = marks.annotator[line.owner[ours]], len(marks.annotators)
    starts, ends = line.start[ours] - line.start[theirs], line.end[ours] - line.end[theirs]
    columns = {"same_boundaries": 100 * ((starts == 0) & (ends == 0)), "start_shift": starts, "end_shift": ends}
    met = np.bincount(person, minlength=people)
    return {name: ratio(sums(person, values, people), met) for name, values in columns.items()}


def _pace(study: Analysis) -> dict[str, Array]:
    marks = study.marks
    one, other, _, _ = _compared(study)
    seconds = np.where(marks.seconds > 0, marks.seconds, np.nan)
    people = len(marks.annotators)
    return {
        "seconds": _medians(marks.annotator, seconds, people),
        "characters_per_second": _medians(marks.annotator, marks.characters.size[marks.item] / seconds, people),
        "relative_time": _medians(marks.annotator[one], seconds[one] / seconds[other], people),
    }


def _medians(group: Array, values: Array, groups: int) -> Array:
    known = np.isfinite(values)
    group, values = group[known], values[known]
    values = np.r_[values[np.lexsort((values, group))], np.nan]
    counts = np.bincount(group, minlength=groups)
    first = np.cumsum(counts) - counts
    return np.where(counts > 0, (values[first + (counts - 1) // 2] + values[first + counts // 2]) / 2, np.nan)


def _drift(study: Analysis) -> dict[str, Array]:
    marks = study.marks
    one, other, shared, marked = _compared(study)
    count = len(marks.item)
    f1 = 200 * ratio(sums(one, shared, count), sums(one, marked[one] + marked[other], count))
    dated = np.flatnonzero((marks.made_at != "") & ~np.isnan(f1))
    dated = dated[np.lexsort((marks.made_at[dated].astype(str), marks.annotator[dated]))]
    drift, error = np.full((2, len(marks.annotators)), np.nan)
    for work in np.split(dated, np.flatnonzero(np.diff(marks.annotator[dated])) + 1):
        if len(work) >= _LEAST_TO_DRIFT and marks.made_at[work[0]] != marks.made_at[work[-1]]:
            early, late = np.array_split(f1[work], 2)
            drift[marks.annotator[work[0]]] = late.mean() - early.mean()
            error[marks.annotator[work[0]]] = np.sqrt(sum(half.var(ddof=1) / len(half) for half in (early, late)))
    return {"drift": drift, "drift_error": error}


def _against_gold(gold: list[GoldItem]) -> dict[str, dict[str, Any]]:
    """The mean of each item's F1. Rightly marking nothing scores 100."""
    marks = tabulate(AnnotatedItem(done.item, (*done.annotations, Annotation(_KEY, answer))) for done, answer in gold)
    pairs = compare(marks)
    marked = pairs.shared[~pairs.distinct]
    f1 = np.nan_to_num(200 * ratio(pairs.shared, marked[pairs.one] + marked[pairs.other]), nan=100)
    names = np.array(marks.annotators, object)[marks.annotator]
    rows = pairs.distinct & np.array([name == _KEY for name in names], bool)[pairs.other]
    scores = defaultdict(list)
    for name, score in zip(names[pairs.one[rows]], f1[rows], strict=True):
        scores[name].append(score)
    return {name: {"gold_items": len(own), "gold_f1": figure(np.mean(own), 2)} for name, own in scores.items()}


def warn_of_poor_work(source: AnnotationSource, shown: int = 5) -> None:
    suspects = [record for record in assess(source) if record.warnings]
    for record in suspects[:shown]:
        source.progress.warn(f"{record.annotator} {record.warnings[0]}. See `build-dataset agreement --annotators`.")
    if len(suspects) > shown:
        source.progress.warn(f"The work of {len(suspects) - shown:,} more annotators needs a look.")
