"""Comparing readers at equal training budget over several seeds, and testing whether the dataset is sound."""

import random
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

from ...core.output import plural
from ...core.records import Example
from ...dataset.answer_types import answer_type
from ...dataset.soundness import Finding, layout_finding
from ..predictions import Predicted
from ..scoring import mode_for
from .experiment import Experiment
from .systems import METRICS, TRIVIAL, System, trivial_answer
from .verdict import curve_finding, question_finding, size_finding

FORMAT = 1
_COUNTS = {"0": [0], "1": [1], "2": [2], "3": [3], "4-5": [4, 5], "6-8": [6, 7, 8], "9+": range(9, sys.maxsize)}


def compare(experiment: Experiment, llms: Mapping[str, Predicted], manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Run the experiment, and return what results.json holds. `llms` has language models' answers, by name.

    A release's `manifest` brings its agreement, and its finding on layout.
    """
    train, test, reader = experiment.splits["train"], experiment.splits["test"], experiment.first_reader

    def trained(name: str, kind: str, model: str, asked: Sequence[Example] = test, size: int | None = None) -> System:
        seeds = [experiment.predictions(model, seed, asked, size) for seed in experiment.seed_list]
        return System.scored(name, kind, test, *seeds, gives_spans=experiment.settings(model).without != "spans")

    if trains := bool(experiment.models or experiment.sweep):
        experiment.announce_duration()
    trivial = [
        System.scored(name, "trivial", test, {example.id: trivial_answer(name, example.context) for example in test})
        for name in TRIVIAL
    ]
    readers = {model: trained(model, "model", model) for model in experiment.models}
    others = []
    for name, found in llms.items():
        figures = {"unplaced_quotes": found.unplaced_share, "unread_replies": len(found.set_aside)}
        others.append(System.scored(name, "language model", test, found.for_scoring(), figures=figures))
    blind = swapped = None
    if reader and experiment.blind:
        blind = readers[reader].lead_over(trained(f"{reader}, no question", "check", f"{reader}:blind=true"))
    if reader and experiment.swap and (asked := with_other_questions(test)):
        swapped = readers[reader].lead_over(trained(f"{reader}, another question", "check", reader, asked))
    checks = [gap for gap in (blind, swapped) if gap]
    systems = [*readers.values(), *others, *(gap.behind for gap in checks)]

    ranked = sorted((each for each in (*readers.values(), *others) if each.gives_spans), key=lambda it: -it.exact_f1)
    gaps = {(ahead.name, behind.name): ahead.lead_over(behind) for ahead, behind in combinations(ranked, 2)}
    layout = manifest.get("layout")
    findings = [
        Finding.model_validate(layout) if layout else layout_finding(train, [*experiment.splits["valid"], *test]),
        question_finding(blind, swapped),
        size_finding([gaps[ahead.name, behind.name] for ahead, behind in pairwise(ranked)], len(test)),
    ]
    curve = {}
    if reader and experiment.curve:
        curve = {size: trained(f"{size:,}", "model", reader, size=size) for size in experiment.curve_sizes}
        curve[len(train)] = replace(readers[reader], name=f"{len(train):,}")
        findings.append(curve_finding(reader, curve))
    sweep = {n: trained(str(n), "model", model) for n, model in experiment.swept.items()}

    mode, examples = mode_for(test), plural(len(test), "test example")
    scoring = f"F1 on {examples}, {mode} scoring, with 95% intervals over passages in brackets."
    caption = [scoring, experiment.caption() if trains else "", *(found.note for found in llms.values())]
    span_counts = [next(name for name, counts in _COUNTS.items() if len(one.spans) in counts) for one in test]
    return {
        "format": FORMAT,
        "caption": " ".join(filter(None, caption)),
        "split": "test",
        "examples": {name: len(split) for name, split in experiment.splits.items()},
        "mode": mode,
        "budget": experiment.budget.model_dump(exclude={"model", "seed"}),
        "seeds": experiment.seed_list,
        "hardware": str(experiment.hardware) if trains else "",
        "metrics": METRICS,
        "rows": [system.row() for system in (*systems, *trivial)] + _annotators(manifest.get("agreement") or {}),
        "gaps": [gap.row() for gap in (*gaps.values(), *checks)],
        "by_answer_type": _breakdown(systems, [*map(answer_type, test)]),
        "by_span_count": _breakdown(systems, span_counts, order=list(_COUNTS)),
        "sweep": [system.row() | {"interaction_layers": depth} for depth, system in sweep.items()],
        "curve": [system.row() | {"examples": size} for size, system in curve.items()],
        "findings": [finding.model_dump() for finding in findings if finding],
    }


def with_other_questions(test: Sequence[Example]) -> list[Example] | None:
    """Each example with a question that is not its own: one on the same passage, if any. None if all ask the same."""
    asked: dict[str, dict[str, None]] = {}
    for example in test:
        asked.setdefault(example.context, {})[example.question] = None
    everywhere, rng = list(dict.fromkeys(example.question for example in test)), random.Random(0)
    if len(everywhere) < 2:
        return None

    def swapped(example: Example) -> Example:
        here = list(asked[example.context])
        pair = rng.sample(here if len(here) > 1 else everywhere, 2)
        return replace(example, question=next(question for question in pair if question != example.question))

    return [*map(swapped, test)]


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
    """Rows for the annotators' agreement. The gate raises agreement, so it is given both before and after the gate."""
    rows = []
    for side, suffix in (("before", ""), ("after", "_passed")):
        kinds = {"exact_match_f1": "exact", "overlap_f1": "overlap"}
        values = {metric: agreement.get(f"pairwise_{kind}_f1{suffix}") for metric, kind in kinds.items()}
        if scores := {key: {"mean": f1, "sd": None, "runs": [f1]} for key, f1 in values.items() if f1 is not None}:
            rows.append({"name": f"annotators, {side} the gate", "kind": "annotators", "scores": scores})
    return rows
