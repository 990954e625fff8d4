"""Readers at equal budget over several seeds, beside the figures that show whether the data is sound."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ..core.errors import SpanmillError
from ..core.files import InputFile
from ..core.progress import SILENT, Progress
from ..core.records import Example
from .hardware import Hardware
from .predictions import read_predictions, write_predictions
from .predictor import Predictor
from .scoring import evaluate
from .settings import MODELS, Settings, default_encoder, parse_settings
from .training import digest, train
from .trivial import TRIVIAL

Scores = Mapping[str, Any]

FORMAT = 1
METRICS = {
    "exact_match_f1": "Exact F1",
    "overlap_f1": "Overlap F1",
    "span_f1": "Span F1",
    "sentence_f1": "Sentence F1",
}
BLIND = "tase:blind=true"
# What may differ between rows. Every other setting is the budget, which they share.
_VARIABLE = ("decoding", "relations", "interaction_layers", "sentence_weight", "without", "blind")


def benchmark(
    splits: Mapping[str, Sequence[Example]],
    folder: Path,
    budget: Settings,
    *,
    models: Sequence[str] = MODELS,
    seeds: int = 3,
    blind: bool = True,
    agreement: Mapping[str, Any] | None = None,
    hardware: Hardware | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Train on `train`, choose each run's epoch on `valid`, and score `test`. Finished runs in `folder` are reused.

    A model is a name, perhaps with settings of its own: `listreader:without=graph`.
    `agreement` is a release's agreement summary.
    """
    if absent := [name for name in ("train", "valid", "test") if not splits.get(name)]:
        raise SpanmillError(
            f"A benchmark needs train, valid and test examples, and there are none in {' or '.join(absent)}. "
            "Release more examples, or use `build-dataset train`."
        )
    hardware, test = hardware or Hardware(), splits["test"]
    budget = budget.changed(encoder=budget.encoder or default_encoder(splits["train"]))
    seed_list = list(range(budget.seed, budget.seed + seeds))
    variants = {model: variant(budget, model) for model in [*models, *[BLIND] * blind]}
    trivial = {
        name: evaluate(test, {example.id: answer(example.context) for example in test}, resamples=0)
        for name, answer in TRIVIAL.items()
    }
    rows = []
    for model, settings in variants.items():
        runs = []
        for seed in seed_list:
            trained = settings.changed(seed=seed, decoding=budget.decoding)
            home = folder / _run_name(trained)
            train(splits["train"], home, trained, valid=splits["valid"], hardware=hardware, progress=progress)
            runs.append(_score(home, test, settings, hardware, progress))
        rows.append(_row("tase, no question", "check", runs) if model == BLIND else _row(model, "model", runs))
    rows += [_row(name, "trivial", [scores]) for name, scores in trivial.items()]
    mode = trivial["whole context"]["mode"]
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
    }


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


def _score(home: Path, test: Sequence[Example], settings: Settings, hardware: Hardware, progress: Progress) -> Scores:
    """One run's figures. Its predictions are kept beside it, for a resumed benchmark and for the curious."""
    path = home / f"test-{digest(test)[:8]}-{settings.decoding}.jsonl"
    if not path.exists():
        predictor = Predictor.load(home, decoding=settings.decoding, hardware=hardware)
        write_predictions(predictor.predict(test, progress), path)
    scores = evaluate(test, read_predictions(InputFile(path), test)[0], resamples=0)
    return {"sentence_f1": scores["sentence_f1"]} if settings.without == "spans" else scores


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
        f"epochs {budget.epochs}{steps}, batch size {budget.batch_size}, rate {budget.rate:g}, {budget.decoding} decoding."
    )
