"""Forecasting what each campaign design would yield, by replaying a pilot under it."""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import hypot
from typing import Any, Literal

import numpy as np

from ..core.errors import SpanmillError
from ..core.intervals import Estimate, estimate, wilson
from ..core.output import plural
from ..core.recipe.agreement import AgreementSettings
from ..core.records import AnnotatedItem, Annotation, Span, final_offsets
from .analysis import Analysis
from .calibration import LEAST_TO_ESTIMATE, LEAST_TO_GATE
from .gate import Gate
from .gold import GoldItem, exact_counts, score_on_gold

DesignName = Literal["three", "two", "checked_model"]

LEAST_PILOT_ITEMS = 10
ADVISED_GOLD_ITEMS = 50
"""The gold items to plan for the quality gate. They give its expected F1 to within about 10 points."""


@dataclass(frozen=True)
class DesignForecast:
    """The forecast for one design. Figures are in per cent, and None where the pilot cannot tell."""

    design: DesignName
    annotations: int
    """How many people annotate each item."""
    kept: Estimate | None
    """The share of items that become examples."""
    exact_f1: Estimate | None
    """The exact F1 of those examples against gold."""
    settings: dict[str, dict[str, Any]]
    """The recipe's settings for this design, by section."""
    gold_items: int = 0
    note: str = ""


def forecast_designs(
    pilot: Sequence[AnnotatedItem],
    gold: Sequence[GoldItem],
    settings: AgreementSettings,
    quality: float | None = None,
    qualified: Collection[str] = (),
) -> list[DesignForecast]:
    """Forecasts for three annotators, for two, and for a model with a checker. Gold items count as pilot items too.

    Each item is given to the `qualified` among its annotators first. With a `quality`, from 0 to 1, the quality gate
    decides. Without one, three annotators use the kappa gate, and two use the quality gate at the F1 that three reach.
    """
    items = [_best_first(one, qualified) for one in (*pilot, *(done for done, _ in gold))]
    items = sorted((one for one in items if one.annotations), key=lambda one: one.item.id)
    if len(items) < LEAST_PILOT_ITEMS:
        raise SpanmillError(
            f"A forecast needs a pilot of {LEAST_PILOT_ITEMS} annotated items or more, and there are {len(items)}. "
            "Send some with `build-dataset annotate push --limit 50`, and pull the work."
        )
    three = _gated("three", 3, items, gold, settings, quality)
    if quality is None and three.exact_f1:
        quality = round(three.exact_f1.value / 100, 2)
    return [three, _gated("two", 2, items, gold, settings, quality), _checked(items, gold, qualified)]


def _best_first(annotated: AnnotatedItem, qualified: Collection[str]) -> AnnotatedItem:
    """The item with only people's annotations: the qualified first, and otherwise in random order."""
    people = [work for work in annotated.annotations if work.kind != "model"]
    random.Random(annotated.item.id).shuffle(people)
    return AnnotatedItem(annotated.item, tuple(sorted(people, key=lambda work: work.annotator not in qualified)))


def _gated(
    design: DesignName,
    size: int,
    items: Sequence[AnnotatedItem],
    gold: Sequence[GoldItem],
    settings: AgreementSettings,
    quality: float | None,
) -> DesignForecast:
    threshold = settings.threshold if settings.gate == "kappa" else AgreementSettings().threshold
    rule = {"gate": "kappa", "threshold": threshold} if quality is None else {"gate": "quality", "threshold": quality}
    recipe = {"annotate": {"annotators_per_item": size}, "agreement": rule}
    unknown = DesignForecast(design, size, None, None, recipe, 0 if quality is None else ADVISED_GOLD_ITEMS)
    replayed = [AnnotatedItem(one.item, one.annotations[:size]) for one in items if len(one.annotations) >= size]
    if len(replayed) < LEAST_PILOT_ITEMS:
        more = plural(LEAST_PILOT_ITEMS - len(replayed), "more pilot item")
        return replace(unknown, note=f"It takes {more} with {size} annotators.")
    gate = Analysis.of(replayed, settings.model_copy(update=rule), annotators_per_item=size, gold=gold).gate
    if gate.gold_needed:
        kept = _share(replace(gate, by="kappa", threshold=threshold).gave("pass"))
        note = f"The quality gate needs {plural(gate.gold_needed, 'more gold item')}, so this is what kappa would keep."
        return replace(unknown, kept=kept, note=note)
    passed = gate.gave("pass")
    if not passed.any():
        return replace(unknown, kept=_share(passed), note="No item of the pilot would pass.")
    if len(gate.gold) < LEAST_TO_ESTIMATE:
        note = f"With {LEAST_TO_GATE} gold items that {size} people have marked, its quality could be told."
        return replace(unknown, kept=_share(passed), note=note)
    exact_f1 = gate.expected_f1(passed)
    return replace(unknown, kept=_share(passed) if quality is None else _kept_at(gate, exact_f1), exact_f1=exact_f1)


def _share(chosen: np.ndarray) -> Estimate:
    return Estimate(*(100 * np.r_[chosen.mean(), wilson(chosen.mean(), np.array(len(chosen)))]).round(1).tolist())


def _kept_at(gate: Gate, exact_f1: Estimate) -> Estimate:
    """The share that the quality gate keeps. Its trust threshold is uncertain, as later work and gold will move it.

    So the interval also covers the shares kept if the quality were higher or lower by half its margin of error.
    """
    value, low, high = _share(gate.gave("pass"))
    step = (exact_f1.high - exact_f1.low) / 400
    less, more = (100 * replace(gate, threshold=gate.threshold + shift).gave("pass").mean() for shift in (step, -step))
    low, high = value - hypot(value - low, value - less), value + hypot(high - value, more - value)
    return Estimate(value, round(max(low, 0), 1), round(min(high, 100), 1))


def _checked(items: Sequence[AnnotatedItem], gold: Sequence[GoldItem], qualified: Collection[str]) -> DesignForecast:
    """The forecast for a model with one checker. There is no gate: an item is kept if its checker leaves an answer."""
    prefilled = sum(any(work.prefilled for work in done.annotations) for done, _ in gold) >= LEAST_TO_ESTIMATE

    def checkers(annotations: Iterable[Annotation]) -> list[Annotation]:
        people = [work for work in annotations if work.kind != "model" and (work.prefilled or not prefilled)]
        return [work for work in people if work.annotator in qualified] or people

    def answered(work: Annotation) -> bool:
        return bool(work.spans) and not work.flag

    kept = _share(np.array([answered(own[0]) for one in items if (own := checkers(one.annotations))]))
    luck = {one.annotator: one.luck / 100 for one in score_on_gold(gold)}

    def scored(work: Annotation, answer: Sequence[Span]) -> tuple[float, int]:
        hits, both = exact_counts(final_offsets(work.spans), final_offsets(answer))
        return hits - luck[work.annotator] * both, both

    counts = [
        np.sum([scored(work, answer) for work in some], axis=0) / len(own)
        for done, answer in gold
        if (some := list(filter(answered, own := checkers(done.annotations))))
    ]
    exact_f1 = None
    if len(counts) >= LEAST_TO_ESTIMATE:
        found = estimate(np.array(counts), lambda sums: 100 * sums[0] / sums[1])
        exact_f1 = Estimate(*np.clip(found, 0, 100).round(1).tolist())
    note = (
        "" if prefilled else "Too little gold began from a model's spans, so a checker counts as one annotator alone."
    )
    return DesignForecast("checked_model", 1, kept, exact_f1, {"annotate": {"spans_from": "model"}}, 0, note)
