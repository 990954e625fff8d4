"""Each annotator's quality: against the others, against gold, and over time."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ..gold import score_on_gold
from ..metrics.arrays import Array, figure, ratio
from ..sources import AnnotationSource
from .annotator_pairs import annotator_pairs
from .record import LEAST_ITEMS, LEAST_TO_COPY, Quality, carelessness, copying
from .retraining import faults, median_score, scores
from .work import Work, gather_work

_LEAST_TO_DRIFT = 20


def assess(source: AnnotationSource) -> list[Quality]:
    """Everyone whose work counts, weakest first. Those with too few items to tell come last."""
    work = gather_work(source.analysis)
    records, judged = (
        _records(source, work),
        dict(zip(work.names, zip(scores(work), faults(work), strict=True), strict=True)),
    )
    # Beside someone who misses spans, everyone else seems to mark extra ones. So the better half is given no fault.
    median = median_score(records) or 0
    for place, record in enumerate(records):
        if record.annotator in judged:
            score, fault = judged[record.annotator]
            records[place] = replace(record, **score._asdict(), fault=fault if (record.f1 or 0) <= median else None)
    return records


def warn_of_poor_work(source: AnnotationSource, shown: int = 5) -> None:
    suspects = [record for record in _records(source, gather_work(source.analysis)) if record.warnings]
    for record in suspects[:shown]:
        source.progress.warn(f"{record.annotator} {record.warnings[0]}. See `build-dataset agreement --annotators`.")
    if len(suspects) > shown:
        source.progress.warn(f"The work of {len(suspects) - shown:,} more annotators needs a look.")


def _records(source: AnnotationSource, work: Work) -> list[Quality]:
    """With their warnings, but without the tests of whom to retrain, which take SciPy."""
    columns = _against_others(work.totals) | _pace(work) | _drift(work)
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for person, name in enumerate(work.names):
        found[name] = {key: figure(column[person], 2) for key, column in columns.items()}
        found[name]["items"] = int(work.totals["items"][person])
    for one in score_on_gold(source.gold()):
        found[one.annotator] |= {"gold_items": one.items, "gold_f1": one.character_f1}
        found[one.annotator] |= {"gold_score": one.score.value, "gold_interval": one.score[1:]}
    copied = copying(annotator_pairs(source.analysis, LEAST_TO_COPY))
    records = sorted((Quality(name, **fields) for name, fields in found.items()), key=_weakest_first)
    return [replace(record, warnings=(*carelessness(record), *copied[record.annotator])) for record in records]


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
        "f1": 200 * ratio(totals["shared"], totals["ours"] + totals["theirs"]),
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
        "relative_time": _medians(rows["person"], rows["relative_time"], people),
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
    dated = np.flatnonzero(~np.isnan(made_at) & ~np.isnan(f1))
    dated = dated[np.lexsort((made_at[dated], person[dated]))]
    drift, error = np.full((2, len(work.names)), np.nan)
    for own in np.split(dated, np.flatnonzero(np.diff(person[dated])) + 1):
        if len(own) >= _LEAST_TO_DRIFT and made_at[own[0]] != made_at[own[-1]]:
            early, late = np.array_split(f1[own].astype(float), 2)
            drift[person[own[0]]] = late.mean() - early.mean()
            error[person[own[0]]] = np.sqrt(sum(half.var(ddof=1) / len(half) for half in (early, late)))
    return {"drift": drift, "drift_error": error}
