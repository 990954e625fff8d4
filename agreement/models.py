"""Comparing each model with people on the same items, to tell whether it could replace one of them.

Each person is left out in turn, and they and the model are both scored against the remaining people. The test is
the alternative annotator test, or alt-test (Calderon, Reichart and Dror 2025, arXiv 2501.10970).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from ..core.intervals import bounds
from ..core.records import AnnotatedItem
from .arrays import Array, figure, ratio, sums
from .batches import Batches, ItemBatch
from .packing import pack_records

Interval = list[float] | None
ModelVerdict = Literal["yes", "no", "too_few_items"]

LEAST_ITEMS = 30
"""The fewest items for a t-test. People with fewer are pooled and tested as one."""

_FALSE_DISCOVERIES = 0.05
_MOST_ITEMS = 10_000
"""A model that has not passed the test on this many items fails it."""
_LEFT_OUT = np.dtype([("item", "i4"), ("by", "i4"), ("person", "i4"), ("model", "f4", 2), ("people", "f4", 2)])
"""One person left out of an item that the model `by` marked. The scores are character F1 and exact span F1."""


@dataclass(frozen=True)
class ModelComparison:
    """One model against the people who marked the same items. F1 is in per cent, as a mean over items."""

    model: str
    items: int
    """The items that it and at least two people marked, without a prefill."""
    verdict: ModelVerdict
    """Whether it could stand in for one annotator."""
    more_items: int | None = None
    """If there are too few items for a verdict, about how many more are needed."""
    model_f1: float | None = None
    """Its character F1 against the people who remain when one is left out."""
    model_interval: Interval = None
    people_f1: float | None = None
    """The character F1 of the person left out, against the same people."""
    people_interval: Interval = None
    difference: float | None = None
    difference_interval: Interval = None
    model_exact_f1: float | None = None
    people_exact_f1: float | None = None
    advantage: float | None = None
    """The chance that the model is at least as close to the remaining people as the person left out."""
    winning_rate: float | None = None
    """The share of people whom it is shown to match, given the margin. It passes the test at 0.5 or more."""


def compare_models(items: Iterable[AnnotatedItem], margin: float = 0.1) -> list[ModelComparison]:
    """Each model's comparison, best first. `margin` is the test's epsilon: how much more often a person may win."""
    models = set[str]()

    def comparable() -> Iterator[AnnotatedItem]:
        for annotated in items:
            # A person who began from a model's spans is biased towards models.
            kept = tuple(work for work in annotated.annotations if work.kind == "model" or not work.prefilled)
            here = [work.annotator for work in kept if work.kind == "model"]
            models.update(here)
            if here and len(kept) - len(here) > 1:
                yield AnnotatedItem(annotated.item, kept)

    batches = Batches(pack_records(comparable()))
    names = np.array(batches.annotators, object)
    is_model = np.array([name in models for name in names], bool)
    each = zip(batches, batches.rows, strict=True)
    rows = np.concatenate([_left_out(batch, is_model[batch.annotator], own.start) for batch, own in each])
    compared = [_compare(name, rows[(names == name)[rows["by"]]], margin) for name in sorted(models)]
    return sorted(compared, key=lambda one: -(one.advantage or 0))


def _left_out(batch: ItemBatch, by_model: Array, first_item: int) -> Array:
    """A `_LEFT_OUT` for each model and person of each item."""
    pairs, people = batch.pairs, batch.per_item(~by_model)
    hits, sizes = np.column_stack([pairs.shared, pairs.exact]), np.column_stack([pairs.marked, batch.span_counts])
    scores = np.nan_to_num(200 * ratio(hits, sizes[pairs.one] + sizes[pairs.other]), nan=100)  # Two empty ones agree.
    judged = pairs.distinct & ~by_model[pairs.other]
    with_people = np.stack([sums(pairs.one, column * judged, len(batch.item)) for column in scores.T], axis=1)
    unflagged = 2 * batch.per_item(batch.flagged & ~by_model) <= people
    rows = judged & by_model[pairs.one] & unflagged[batch.item[pairs.one]]
    model, person = pairs.one[rows], pairs.other[rows]
    remaining = people[batch.item[model], None] - 1
    found = np.zeros(len(model), _LEFT_OUT)
    found["item"] = first_item + batch.item[model]
    found["by"], found["person"] = batch.annotator[model], batch.annotator[person]
    # Rounded, so that equal scores tie.
    found["model"] = ((with_people[model] - scores[rows]) / remaining).round(4)
    found["people"] = (with_people[person] / remaining).round(4)
    return found


def _compare(name: str, rows: Array, margin: float) -> ModelComparison:
    ours, theirs = rows["model"], rows["people"]
    terms = _item_means(rows["item"], np.ones(len(rows)), *ours.T, *theirs.T)
    items = terms.shape[1]
    if not items:
        return ModelComparison(name, 0, "too_few_items", LEAST_ITEMS)

    def statistics(totals: Array) -> Array:
        model, model_exact, people, people_exact = totals.T[1:] / totals.T[0]
        return np.stack([model, people, model - people, model_exact, people_exact], axis=-1)

    person, count = np.unique(rows["person"], return_inverse=True, return_counts=True)[1:]
    tested = np.where(count[person] >= LEAST_ITEMS, person, -1)
    wins = np.stack([ours[:, 0] >= theirs[:, 0], theirs[:, 0] >= ours[:, 0]])
    by_person = [_item_means(rows["item"][tested == one], *wins[:, tested == one]) for one in np.unique(tested)]
    by_person = [own for own in by_person if own.shape[1] >= LEAST_ITEMS] or [_item_means(rows["item"], *wins)]
    leads = [person_wins - model_wins for model_wins, person_wins in by_person]
    verdict, more, rate = _alt_test(leads, margin, items)
    model_f1, people_f1, difference, *exact = (figure(value, 1) for value in statistics(terms.sum(axis=1)))
    ends = (bounds(terms.T, statistics, vectorized=True).round(1) + 0.0).T.tolist() if items > 1 else [None] * 3
    return ModelComparison(
        *(name, items, verdict, more),
        *(model_f1, ends[0], people_f1, ends[1], difference, ends[2], *exact),
        advantage=figure(np.mean([model_wins.mean() for model_wins, _ in by_person]), 3),
        winning_rate=rate,
    )


def _item_means(item: Array, *columns: Array) -> Array:
    """Rows of one item are not independent, so each item gives one value of each column."""
    _, group, count = np.unique(item, return_inverse=True, return_counts=True)
    return np.stack([sums(group, column, len(count)) / count for column in columns])


def _alt_test(leads: list[Array], margin: float, items: int) -> tuple[ModelVerdict, int | None, float | None]:
    """The verdict, how many more items like these would give one, and the winning rate.

    For each person, a one-sided t-test asks whether their lead over the model, item by item 1, 0 or -1, is under
    the margin. The p-values are corrected by Benjamini and Yekutieli's procedure. Failing that test does not show
    that the model is worse, so the verdict is "no" only once most people's lead is shown to exceed the margin.
    """
    from scipy.stats import false_discovery_control, t

    if items < LEAST_ITEMS:
        return "too_few_items", LEAST_ITEMS - items, None
    count, mean, deviation = np.array([(len(lead), lead.mean(), lead.std(ddof=1)) for lead in leads]).T

    def with_items(size: int) -> tuple[ModelVerdict, float]:
        grown = count * size / items
        p_values = t.cdf((mean - margin) * np.sqrt(grown) / np.maximum(deviation, 1e-9), grown - 1)
        rate = float(np.mean(false_discovery_control(p_values, method="by") <= _FALSE_DISCOVERIES))
        behind = np.mean(p_values > 1 - _FALSE_DISCOVERIES) > 0.5 or size >= _MOST_ITEMS
        return "yes" if rate >= 0.5 else "no" if behind else "too_few_items", round(rate, 3)

    size, (verdict, rate) = items, with_items(items)
    while with_items(size)[0] == "too_few_items":
        size = min(ceil(size * 1.1), _MOST_ITEMS)
    return verdict, size - items or None, rate
