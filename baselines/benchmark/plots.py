"""A benchmark's analyses as pictures. Whiskers are 95% intervals."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...core.charts import save_chart
from .tables import ANALYSIS_METRICS, BREAKDOWNS, Results

_ACROSS = {"interaction_layers": "ListReader's interaction layers", "examples": "Training examples"}


def write_plots(results: Results, folder: Path) -> list[str]:
    """Returns the files' names."""
    plots = {f"{key.replace('_', '-')}.png": partial(_bars, results, key) for key in BREAKDOWNS if results[key]}
    if results["sweep"]:
        plots["sweep.png"] = partial(_lines, results, "sweep", "interaction_layers", ("span_f1", "sentence_f1"))
    if results["curve"]:
        plots["curve.png"] = partial(_lines, results, "curve", "examples", ANALYSIS_METRICS)
    for name, draw in plots.items():
        save_chart(draw, folder / name)
    return list(plots)


def _bars(results: Results, key: str) -> Figure:
    groups = results[key]
    systems = [row["name"] for row in groups[0]["rows"]]
    figure = Figure(figsize=(max(6, 0.2 * len(groups) * (len(systems) + 1)), 6), dpi=120)
    panels, width = figure.subplots(len(ANALYSIS_METRICS), sharex=True), 0.8 / len(systems)
    colours = colormaps["tab10" if len(systems) <= 10 else "tab20"]
    for axes, metric in zip(panels, ANALYSIS_METRICS, strict=True):
        for number, name in enumerate(systems):
            places = [place + (number + 0.5) * width - 0.4 for place in range(len(groups))]
            means, spreads = _series([group["rows"][number] for group in groups], metric)
            axes.bar(places, means, width * 0.92, yerr=spreads, label=name, color=colours(number % colours.N))
        axes.set(ylim=(0, 100), ylabel=results["metrics"][metric], axisbelow=True)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xticks(range(len(groups)), [f"{group['name']}\nn = {group['examples']:,}" for group in groups])
    panels[-1].set_xlabel(BREAKDOWNS[key].capitalize())
    panels[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _lines(results: Results, analysis: str, across: str, metrics: Sequence[str]) -> Figure:
    rows = results[analysis]
    places = [row[across] for row in rows]
    figure = Figure(figsize=(6, 4), dpi=120)
    axes = figure.subplots()
    for metric in metrics:
        means, spreads = _series(rows, metric)
        axes.errorbar(places, means, spreads, marker="o", capsize=3, label=results["metrics"][metric])
    axes.set(xticks=places, xlabel=_ACROSS[across], ylabel="F1")
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _series(rows: Sequence[Mapping[str, Any]], metric: str) -> tuple[list[float], list[list[float]]]:
    """The means, and how far their intervals reach down and up."""
    scores = [row["scores"].get(metric, {"mean": nan, "interval": [nan, nan]}) for row in rows]
    means, (low, high) = np.array([score["mean"] for score in scores]), np.array([s["interval"] for s in scores]).T
    return means.tolist(), np.array([means - low, high - means]).clip(min=0).tolist()
