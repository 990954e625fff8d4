"""Readers at equal budget over several seeds, beside the figures that show whether the data is sound."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

from ...core.errors import SpanmillError
from ...core.output import plural
from ...core.progress import SILENT, Progress
from ...core.records import Example
from ...dataset.answer_types import answer_type
from ...dataset.soundness import Finding, layout_finding
from ..data.examples import refuse_generated
from ..hardware import Hardware
from ..predictions import Predictions
from ..scoring import mode_for
from ..settings import Settings
from .plan import CURVE_DIVISORS, Plan
from .runner import Runner, with_other_questions
from .systems import METRICS, ExternalSystem, Gap, System
from .trivial import TRIVIAL
from .verdict import curve_finding, question_finding, size_finding

FORMAT = 1
_COUNTS = {"0": [0], "1": [1], "2": [2], "3": [3], "4-5": [4, 5], "6-8": [6, 7, 8], "9+": range(9, sys.maxsize)}


def benchmark(
    splits: Mapping[str, Sequence[Example]],
    folder: Path,
    plan: Plan,
    *,
    first: Sequence[Sequence[Example]] = (),
    external: Sequence[ExternalSystem] = (),
    manifest: Mapping[str, Any] | None = None,
    hardware: Hardware | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Train on `train`, choose each run's epoch on `valid` or else keep its last, and score `test`.

    Finished runs in `folder` are reused. A release's `manifest` brings its agreement, and its finding on layout.
    """
    check_splits(splits, plan)
    hardware, manifest, train, test = hardware or Hardware(), manifest or {}, splits["train"], splits["test"]
    runner, mode, reader = Runner(splits, first, plan, folder, hardware, progress), mode_for(test), plan.first_reader

    def given(name: str, kind: str, predictions: Predictions) -> System:
        return System.scored(name, kind, test, [predictions], mode)

    def trained(name: str, kind: str, model: str, asked: Sequence[Example] = test, size: int | None = None) -> System:
        system = System.scored(name, kind, test, runner.predictions(model, asked, size), mode)
        return replace(system, gives_spans=plan.settings(model).without != "spans")

    runner.announce_duration()
    trivial = [given(name, "trivial", {e.id: answer(e.context) for e in test}) for name, answer in TRIVIAL.items()]
    readers = {model: trained(model, "model", model) for model in plan.models}
    others = [replace(given(each.name, each.kind, each.predictions), figures=each.figures) for each in external]
    blind = swapped = None
    if reader and plan.blind:
        blind = Gap.between(readers[reader], trained(f"{reader}, no question", "check", f"{reader}:blind=true"))
    if reader and plan.swap and (asked := with_other_questions(test)):
        swapped = Gap.between(readers[reader], trained(f"{reader}, another question", "check", reader, asked))
    checks = [gap for gap in (blind, swapped) if gap]
    systems = [*readers.values(), *others, *(gap.behind for gap in checks)]

    ranked = sorted((each for each in (*readers.values(), *others) if each.gives_spans), key=lambda it: -it.exact_f1)
    gaps = {(ahead.name, behind.name): Gap.between(ahead, behind) for ahead, behind in combinations(ranked, 2)}
    layout = manifest.get("layout")
    findings = [
        Finding.model_validate(layout) if layout else layout_finding(train, [*splits.get("valid", ()), *test]),
        question_finding(blind, swapped),
        size_finding([gaps[ahead.name, behind.name] for ahead, behind in pairwise(ranked)], len(test)),
    ]
    curve = {}
    if reader and (sizes := plan.curve_sizes(len(train))):
        curve = {size: trained(f"{size:,}", "model", reader, size=size) for size in sizes}
        curve[len(train)] = replace(readers[reader], name=f"{len(train):,}")
        points = [(size, system.exact_f1) for size, system in curve.items()]
        findings.append(curve_finding(reader, points, Gap.between(readers[reader], curve[sizes[-1]])))
    sweep = {n: trained(str(n), "model", f"listreader:interaction_layers={n}") for n in sorted(plan.sweep)}

    has_trained = bool(readers or sweep)
    caption = [_scoring_caption(len(test), mode), _budget_caption(runner.plan.budget, plan.seeds, first) * has_trained]
    return {
        "format": FORMAT,
        "caption": " ".join(filter(None, [*caption, *(system.note for system in external)])),
        "split": "test",
        "examples": {name: len(examples) for name, examples in splits.items()},
        "mode": mode,
        "budget": runner.plan.budget.model_dump(exclude={"model", "seed"}),
        "seeds": plan.seed_list,
        "hardware": str(hardware) if has_trained else "",
        "metrics": METRICS,
        "rows": [system.row() for system in (*systems, *trivial)] + _annotators(manifest.get("agreement") or {}),
        "gaps": [gap.row() for gap in (*gaps.values(), *checks)],
        "by_answer_type": _breakdown(systems, [*map(answer_type, test)]),
        "by_span_count": _breakdown(systems, [*map(_span_count, test)], order=list(_COUNTS)),
        "sweep": [system.row() | {"interaction_layers": depth} for depth, system in sweep.items()],
        "curve": [system.row() | {"examples": size} for size, system in curve.items()],
        "findings": [finding.model_dump() for finding in findings if finding],
    }


def check_splits(splits: Mapping[str, Sequence[Example]], plan: Plan) -> None:
    if absent := [name for name in ("train", "test") if not splits.get(name)]:
        raise SpanmillError(
            f"A benchmark needs train and test examples, and there are none in {' or '.join(absent)}. "
            "Release more examples."
        )
    if plan.curve and len(splits["train"]) < CURVE_DIVISORS[0]:
        raise SpanmillError(f"A learning curve needs {CURVE_DIVISORS[0]} training examples or more. Leave out --curve.")
    refuse_generated(splits["test"], "test")


def _span_count(example: Example) -> str:
    return next(name for name, counts in _COUNTS.items() if len(example.spans) in counts)


def _breakdown(
    systems: Sequence[System], labels: Sequence[str | None], order: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """The systems' rows for each group of test examples that share a label."""
    names = order or sorted({label for label in labels if label})
    groups = {name: [row for row, label in enumerate(labels) if label == name] for name in names}
    return [
        {"name": name, "examples": len(rows), "rows": [system.on(rows).row() for system in systems]}
        for name, rows in groups.items()
        if rows and systems
    ]


def _annotators(agreement: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The gate inflates agreement, so it is given on both sides of it."""
    rows = []
    for side, suffix in (("before", ""), ("after", "_passed")):
        kinds = {"exact_match_f1": "exact", "overlap_f1": "overlap"}
        values = {metric: agreement.get(f"pairwise_{kind}_f1{suffix}") for metric, kind in kinds.items()}
        if scores := {key: {"mean": f1, "sd": None, "runs": [f1]} for key, f1 in values.items() if f1 is not None}:
            rows.append({"name": f"annotators, {side} the gate", "kind": "annotators", "scores": scores})
    return rows


def _scoring_caption(examples: int, mode: str) -> str:
    return f"F1 on {plural(examples, 'test example')}, {mode} scoring, with 95% intervals over passages in brackets."


def _budget_caption(budget: Settings, seeds: int, first: Sequence[Sequence[Example]]) -> str:
    encoder = Path(budget.encoder)
    name = encoder.resolve().name if encoder.is_dir() else budget.encoder  # A card shows no local path.
    layers = f"first {budget.layers} layers" if budget.layers else "all layers"
    frozen = f", the lowest {budget.frozen_layers} frozen" if budget.frozen_layers else ""
    steps = f" (at least {budget.min_steps} steps)" if budget.min_steps else ""
    spread = f"Mean ± standard deviation of {seeds} seeds" if seeds > 1 else "One seed"
    before = f" Trained first on {plural(sum(map(len, first)), 'example')} of other datasets." if first else ""
    return (
        f"{spread}. Encoder {name}, {layers}{frozen}; epochs {budget.epochs}{steps}, batch size {budget.batch_size}, "
        f"rate {budget.rate:g}, {budget.decoding} decoding for taggers.{before}"
    )
