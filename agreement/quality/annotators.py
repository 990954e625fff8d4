"""Each annotator's quality: against the others, against gold, and over time."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.records import AnnotatedItem, Annotation
from ..metrics.annotation_pairs import compare
from ..metrics.arrays import Array, figure, ratio
from ..metrics.tabulate import tabulate
from ..sources import AnnotationSource, GoldItem
from .annotator_pairs import annotator_pairs
from .record import Quality
from .retraining import faults, median_score, scores
from .warnings import LEAST_ITEMS, LEAST_TO_COPY, carelessness, copying
from .work import Work, gather_work

_LEAST_TO_DRIFT = 20
_KEY = "\0"
"""Stands for the known answer among the annotators of a gold item."""


def assess(source: AnnotationSource) -> list[Quality]:
    """Everyone whose work counts, weakest first. Those with too few items to tell come last."""
    work = gather_work(source.analysis)
    columns = _against_others(work.totals) | _pace(work) | _drift(work)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for person, (name, score, fault) in enumerate(zip(work.names, scores(work), faults(work), strict=True)):
        found[name] = {key: figure(column[person], 2) for key, column in columns.items()}
        found[name] |= {"items": int(work.totals["items"][person]), "fault": fault, **score._asdict()}
    for name, on_gold in _against_gold(source.gold()).items():
        found[name] |= on_gold
    copied = copying(annotator_pairs(source.analysis, LEAST_TO_COPY))
    records = sorted((Quality(name, **fields) for name, fields in found.items()), key=_weakest_first)
    # Beside someone who misses spans, everyone else seems to mark extra ones. So the better half is given no fault.
    median = median_score(records) or 0
    return [
        replace(
            record,
            fault=record.fault if (record.f1 or 0) <= median else None,
            warnings=(*carelessness(record), *copied[record.annotator]),
        )
        for record in records
    ]


def _weakest_first(record: Quality) -> tuple[Any, ...]:
    too_few = record.items < LEAST_ITEMS
    return record.f1 is None, too_few, record.f1 or 0, len(record.annotator), record.annotator


def _against_others(totals: dict[str, Array]) -> dict[str, Array]:
    def percent(top: str, bottom: str) -> Array:
        return 100 * ratio(totals[top], totals[bottom])

    return {
        "spans_per_item": ratio(totals["spans"], totals["items"]),
        "precision": percent("shared", "ours"),
        "recall": percent("shared", "theirs"),
        "others_f1": 2 * percent("others_shared", "others_marked"),
        "empty": percent("empty", "could_be_empty"),
        "whole": percent("whole", "could_be_whole"),
        "same_boundaries": percent("same_boundaries", "met"),
        "start_shift": ratio(totals["start_shift"], totals["met"]),
        "end_shift": ratio(totals["end_shift"], totals["met"]),
    }


def _pace(work: Work) -> dict[str, Array]:
    rows, people = work.rows, len(work.names)
    return {
        "seconds": _medians(rows["person"], rows["seconds"], people),
        "characters_per_second": _medians(rows["person"], rows["characters_per_second"], people),
        "relative_time": _medians(rows["timed_person"], rows["relative_time"], people),
    }


def _medians(group: Array, values: Array, groups: int) -> Array:
    known = np.isfinite(values)
    group, values = group[known], values[known]
    values = np.r_[values[np.lexsort((values, group))], np.nan]
    counts = np.bincount(group, minlength=groups)
    first = np.cumsum(counts) - counts
    return np.where(counts > 0, (values[first + (counts - 1) // 2] + values[first + counts // 2]) / 2, np.nan)


def _drift(work: Work) -> dict[str, Array]:
    person, made_at, f1 = (work.rows[name] for name in ("person", "made_at", "f1"))
    dated = np.flatnonzero((made_at != b"") & ~np.isnan(f1))
    dated = dated[np.lexsort((made_at[dated], person[dated]))]
    drift, error = np.full((2, len(work.names)), np.nan)
    for own in np.split(dated, np.flatnonzero(np.diff(person[dated])) + 1):
        if len(own) >= _LEAST_TO_DRIFT and made_at[own[0]] != made_at[own[-1]]:
            early, late = np.array_split(f1[own].astype(float), 2)
            drift[person[own[0]]] = late.mean() - early.mean()
            error[person[own[0]]] = np.sqrt(sum(half.var(ddof=1) / len(half) for half in (early, late)))
    return {"drift": drift, "drift_error": error}


def _against_gold(gold: list[GoldItem]) -> dict[str, dict[str, Any]]:
    """The mean of each item's F1. Rightly marking nothing scores 100."""
    numbers, found = {_KEY: 0}, defaultdict(list)
    keyed = (AnnotatedItem(done.item, (*done.annotations, Annotation(_KEY, answer))) for done, answer in gold)
    for marks in tabulate(keyed, numbers):
        pairs, names = compare(marks), list(numbers)
        rows = pairs.distinct & (marks.annotator[pairs.other] == numbers[_KEY])
        for person, score in zip(marks.annotator[pairs.one[rows]], pairs.character_f1[rows], strict=True):
            found[names[person]].append(score)
    return {name: {"gold_items": len(own), "gold_f1": figure(np.mean(own), 2)} for name, own in found.items()}


def warn_of_poor_work(source: AnnotationSource, shown: int = 5) -> None:
    suspects = [record for record in assess(source) if record.warnings]
    for record in suspects[:shown]:
        source.progress.warn(f"{record.annotator} {record.warnings[0]}. See `build-dataset agreement --annotators`.")
    if len(suspects) > shown:
        source.progress.warn(f"The work of {len(suspects) - shown:,} more annotators needs a look.")
