"""Readers at equal budget over several seeds, beside the figures that show whether the data is sound."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ...core.errors import SpanmillError
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import Example
from ..predictions import Predictions, read_predictions, write_predictions
from ..predictor import Predictor
from ..scoring import describe_mismatch, evaluate
from ..settings import MODELS, Settings, default_encoder, parse_settings
from ..train.hardware import Hardware
from ..train.loop import digest, refuse_generated, train
from .trivial import TRIVIAL

Scores = Mapping[str, Any]

FORMAT = 1
METRICS = {
    "exact_match_f1": "Exact F1",
    "overlap_f1": "Overlap F1",
    "span_f1": "Span F1",
    "sentence_f1": "Sentence F1",
}
BLIND = "tase, no question"
_COUNTS = {"0": [0], "1": [1], "2": [2], "3": [3], "4-5": [4, 5], "6-8": [6, 7, 8], "9+": range(9, sys.maxsize)}
# What may differ between rows. Every other setting is the budget, which they share.
_VARIABLE: tuple[str, ...] = (
    "decoding",
    "relations",
    "interaction_layers",
    "sentence_head",
    "sentence_weight",
    "without",
    "blind",
)


def benchmark(
    splits: Mapping[str, Sequence[Example]],
    folder: Path,
    budget: Settings,
    *,
    models: Sequence[str] = MODELS,
    seeds: int = 3,
    blind: bool = True,
    sweep: Sequence[int] = (),
    answer_type: Callable[[Example], str | None] = attrgetter("answer_type"),
    agreement: Mapping[str, Any] | None = None,
    hardware: Hardware | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Train on `train`, choose each run's epoch on `valid`, and score `test`. Finished runs in `folder` are reused.

    A model is a name, perhaps with settings of its own: `listreader:without=graph`.
    `sweep` holds numbers of interaction layers to try ListReader with. `agreement` is a release's agreement summary.
    """
    _check(splits, budget)
    hardware, test = hardware or Hardware(), splits["test"]
    budget = budget.changed(encoder=budget.encoder or default_encoder(splits["train"]))
    seed_list = list(range(budget.seed, budget.seed + seeds))
    systems = {model: variant(budget, model) for model in models}
    if blind:
        systems[BLIND] = variant(budget, "tase:blind=true")
    depths = {depth: variant(budget, f"listreader:interaction_layers={depth}") for depth in sorted(sweep)}
    answers = {name: {example.id: answer(example.context) for example in test} for name, answer in TRIVIAL.items()}
    trivial = {name: evaluate(test, found, resamples=0) for name, found in answers.items()}
    mode = trivial["whole context"]["mode"]

    @cache
    def predictions(settings: Settings) -> Predictions:
        trained = settings.changed(decoding=budget.decoding)
        home = folder / _run_name(trained)
        train(splits["train"], home, trained, valid=splits.get("valid", ()), hardware=hardware, progress=progress)
        return _predictions(home, test, settings.decoding, hardware, progress)

    def row(name: str, settings: Settings, examples: Sequence[Example] = test) -> dict[str, Any]:
        runs = []
        for seed in seed_list:
            found = predictions(settings.changed(seed=seed))
            scores = evaluate(examples, {each.id: found[each.id] for each in examples}, mode=mode, resamples=0)
            runs.append({"sentence_f1": scores["sentence_f1"]} if settings.without == "spans" else scores)
        return _row(name, "check" if name == BLIND else "model", runs)

    def breakdown(groups: Mapping[str, Sequence[Example]]) -> list[dict[str, Any]]:
        return [
            {"name": name, "examples": len(examples), "rows": [row(*system, examples) for system in systems.items()]}
            for name, examples in groups.items()
            if examples and systems
        ]

    rows = [row(*system) for system in systems.items()]
    rows += [_row(name, "trivial", [scores]) for name, scores in trivial.items()]
    return {
        "format": FORMAT,
        "caption": _caption(budget, len(test), seeds, mode),
        "split": "test",
        "examples": {name: len(examples) for name, examples in splits.items()},
        "mode": mode,
        "budget": budget.model_dump(exclude={"model", "seed"}),
        "seeds": seed_list,
        "hardware": str(hardware),
        "metrics": METRICS,
        "rows": rows + _annotators(agreement or {}),
        "by_answer_type": breakdown(_by_type(test, answer_type)),
        "by_span_count": breakdown({name: [e for e in test if len(e.spans) in of] for name, of in _COUNTS.items()}),
        "sweep": [row(str(depth), settings) | {"interaction_layers": depth} for depth, settings in depths.items()],
    }


def _check(splits: Mapping[str, Sequence[Example]], budget: Settings) -> None:
    needed = ("train", "test") if budget.choose_by == "last" else ("train", "valid", "test")
    if absent := [name for name in needed if not splits.get(name)]:
        raise SpanmillError(
            f"A benchmark needs train, valid and test examples, and there are none in {' or '.join(absent)}. "
            "Release more examples. With `--set choose_by=last`, valid may be left out."
        )
    refuse_generated(splits["test"], "test")


def _by_type(test: Sequence[Example], answer_type: Callable[[Example], str | None]) -> dict[str, list[Example]]:
    groups: dict[str, list[Example]] = {}
    for example in test:
        if name := answer_type(example):
            groups.setdefault(name, []).append(example)
    return dict(sorted(groups.items()))


def variant(budget: Settings, model: str) -> Settings:
    """The settings of one row, such as `toast:decoding=tag`."""
    name, *pairs = model.split(":")
    own = parse_settings(pairs)
    if shared := [key for key in own if key not in _VARIABLE]:
        raise SpanmillError(
            f"{model}: a model of its own can set only {', '.join(_VARIABLE)}. Give {shared[0]} to all with --set."
        )
    return budget.changed(model=name, **own)


def _run_name(settings: Settings) -> str:
    """Decoding plays no part, so rows that differ only in that share their training."""
    own = settings.model_dump(include=set(_VARIABLE) - {"decoding"}, exclude_defaults=True)
    return "-".join([settings.model, *(f"{key}={value}" for key, value in own.items()), f"seed{settings.seed}"]).lower()


def _predictions(
    home: Path, test: Sequence[Example], decoding: str, hardware: Hardware, progress: Progress
) -> Predictions:
    """They are kept beside their run, for a resumed benchmark and for the curious."""
    path = home / f"test-{digest(test)[:8]}-{decoding}.jsonl"
    if not path.exists():
        write_predictions(Predictor.load(home, decoding=decoding, hardware=hardware).predict(test, progress), path)
    found = read_predictions(InputFile(path), test)[0]
    if mismatch := describe_mismatch([example.id for example in test], found):
        raise SpanmillError(f"{path} is damaged. {mismatch} Delete it to predict again.")
    return found


def _row(name: str, kind: str, runs: Sequence[Scores]) -> dict[str, Any]:
    scores = {}
    for metric in METRICS:
        if values := [run[metric] for run in runs if run.get(metric) is not None]:
            scores[metric] = {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None, "runs": values}
    return {"name": name, "kind": kind, "scores": scores}


def _annotators(agreement: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The gate inflates agreement, so it is given on both sides of it."""
    rows = []
    for side, suffix in (("before", ""), ("after", "_passed")):
        exact, overlap = (agreement.get(f"pairwise_{kind}_f1{suffix}") for kind in ("exact", "overlap"))
        if exact is not None:
            scores = {"exact_match_f1": exact, "overlap_f1": overlap}
            rows.append(_row(f"annotators, {side} the gate", "annotators", [scores]))
    return rows


def _caption(budget: Settings, examples: int, seeds: int, mode: str) -> str:
    encoder = Path(budget.encoder)
    name = encoder.resolve().name if encoder.is_dir() else budget.encoder  # A card shows no local path.
    layers = f"first {budget.layers} layers" if budget.layers else "all layers"
    steps = f" (at least {budget.min_steps} steps)" if budget.min_steps else ""
    spread = f"mean ± standard deviation of {seeds} seeds" if seeds > 1 else "one seed"
    return (
        f"F1 on {examples:,} test examples, {mode} scoring, {spread}. Encoder {name}, {layers}; "
        f"epochs {budget.epochs}{steps}, batch size {budget.batch_size}, rate {budget.rate:g}, "
        f"{budget.decoding} decoding."
    )
