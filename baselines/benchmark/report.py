"""A benchmark's results as tables (Markdown, LaTeX, pandas) and as charts with 95% intervals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...core.charts import save_chart
from ...core.intervals import Estimate
from ...core.output import to_json, writing
from ...dataset.release.card import limitations
from ...dataset.release.card.facts import Score, Scores
from ...dataset.release.tables import in_latex
from ...dataset.soundness import Finding

if TYPE_CHECKING:
    import pandas as pd

Results = Mapping[str, Any]

BREAKDOWNS = {"by_answer_type": "answer type", "by_span_count": "number of gold spans"}
ANALYSIS_METRICS = ("exact_match_f1", "overlap_f1")
_X_LABELS = {"interaction_layers": "ListReader's interaction layers", "examples": "Training examples"}


@dataclass(frozen=True)
class Benchmark:
    results: dict[str, Any]
    """The content of results.json."""
    folder: Path
    files: list[str]
    """The tables and pictures in that folder."""
    card: Path | None
    """The release's README, if the table and the findings went into it."""

    @property
    def findings(self) -> list[Finding]:
        """The verdict: whether layout gives the answers away, whether the question matters, and so on."""
        return [Finding.model_validate(finding) for finding in self.results["findings"]]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each system, with each F1 and the ends of its 95% interval."""
        import pandas as pd

        def cells(row: dict[str, Any]) -> dict[str, Any]:
            return {"kind": row["kind"]} | {
                metric + part: value
                for metric, score in row["scores"].items()
                for part, value in zip(("", "_low", "_high"), (score["mean"], *score.get("interval", ())), strict=False)
            }

        return pd.DataFrame.from_dict({row["name"]: cells(row) for row in self.results["rows"]}, orient="index")

    @property
    def gaps(self) -> "pd.DataFrame":
        """A row for each pair of systems, with the gap in exact F1 and its paired 95% interval."""
        import pandas as pd

        rows = [(it["system"], it["against"], it["exact_match_f1"], *it["interval"]) for it in self.results["gaps"]]
        return pd.DataFrame(rows, columns=["system", "against", "gap", "low", "high"])


def write_report(results: Results, folder: Path) -> list[str]:
    """Write the tables and charts into the folder, and return the files' names."""
    texts = {"results.md": markdown(results), "results.tex": latex(results), "results.json": to_json(results, 2) + "\n"}
    for name, text in texts.items():
        with writing(folder / name) as file:
            file.write(text)
    plots = {f"{key.replace('_', '-')}.png": partial(_bar_chart, results, key) for key in BREAKDOWNS if results[key]}
    if results["sweep"]:
        plots["sweep.png"] = partial(_line_chart, results, "sweep", "interaction_layers", ("span_f1", "sentence_f1"))
    if results["curve"]:
        plots["curve.png"] = partial(_line_chart, results, "curve", "examples", ANALYSIS_METRICS)
    for name, draw in plots.items():
        save_chart(draw, folder / name)
    return [*texts, *plots]


class ScoreTable(NamedTuple):
    header: list[str]
    blocks: list[list[list[str]]]
    """The rows, grouped by kind of system."""
    caption: str

    @property
    def rows(self) -> list[list[str]]:
        return [row for block in self.blocks for row in block]


def tables(results: Results) -> Iterator[ScoreTable]:
    """The main table, then the analyses."""
    metrics = results["metrics"]
    yield _table_of("System", results["rows"], metrics, results["caption"])
    if results["gaps"]:
        gaps = [
            [gap["system"], gap["against"], f"{Estimate(gap['exact_match_f1'], *gap['interval']):+}"]
            for gap in results["gaps"]
        ]
        caption = "Gaps in exact F1, with 95% intervals from a paired bootstrap."
        yield ScoreTable(["System", "Against", "Gap"], [gaps], caption)
    for key, title in BREAKDOWNS.items():
        if groups := results[key]:
            header = ["System", *(f"{group['name']} (n={group['examples']:,})" for group in groups)]
            systems = list(zip(*(group["rows"] for group in groups), strict=True))
            for metric in ANALYSIS_METRICS:
                rows = [[own[0]["name"], *(_cell(row, metric) for row in own)] for own in systems]
                yield ScoreTable(header, [rows], f"{metrics[metric]} by {title}.")
    if results["sweep"]:
        yield _table_of("Layers", results["sweep"], metrics, "ListReader by its number of interaction layers.")
    if results["curve"]:
        yield _table_of("Examples", results["curve"], metrics, "The first reader by its number of training examples.")


def _table_of(title: str, rows: Sequence[Mapping[str, Any]], metrics: Mapping[str, str], caption: str) -> ScoreTable:
    kinds = groupby(rows, key=lambda row: row["kind"])
    blocks = [[[row["name"], *(_cell(row, metric) for metric in metrics)] for row in block] for _, block in kinds]
    return ScoreTable([title, *metrics.values()], blocks, caption)


def _cell(row: Mapping[str, Any], metric: str) -> str:
    return str(Score.model_validate(row["scores"][metric])) if metric in row["scores"] else "-"


def markdown(results: Results) -> str:
    """The main table, the findings, and the analyses."""
    main, *analyses = map(_markdown, tables(results))
    findings = limitations({}, Scores.model_validate(results))
    return "\n".join([main, *([f"{findings}\n", "## Analyses\n"] if findings else []), *analyses])


def _markdown(table: ScoreTable) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|]", r"\\\g<0>", text)

    rows = [table.header, [":--", *["--:"] * (len(table.header) - 1)], *table.rows]
    return "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows) + f"\n{escaped(table.caption)}\n"


def latex(results: Results) -> str:
    """All tables in LaTeX, for the booktabs package, with a rule between the kinds of system."""
    return "\n".join(map(_latex, tables(results)))


def _latex(table: ScoreTable) -> str:
    def line(row: list[str]) -> str:
        return " & ".join(map(in_latex, row)) + r" \\"

    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"]
    lines += [r"\toprule", line(table.header)]
    for block in table.blocks:
        lines += [r"\midrule", *map(line, block)]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{in_latex(table.caption)}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _bar_chart(results: Results, key: str) -> Figure:
    groups = results[key]
    systems = [row["name"] for row in groups[0]["rows"]]
    figure = Figure(figsize=(max(6, 0.2 * len(groups) * (len(systems) + 1)), 6), dpi=120)
    panels, width = figure.subplots(len(ANALYSIS_METRICS), sharex=True), 0.8 / len(systems)
    colours = colormaps["tab10" if len(systems) <= 10 else "tab20"]
    for axes, metric in zip(panels, ANALYSIS_METRICS, strict=True):
        for number, name in enumerate(systems):
            places = [place + (number + 0.5) * width - 0.4 for place in range(len(groups))]
            means, spreads = _means_and_errors([group["rows"][number] for group in groups], metric)
            axes.bar(places, means, width * 0.92, yerr=spreads, label=name, color=colours(number % colours.N))
        axes.set(ylim=(0, 100), ylabel=results["metrics"][metric], axisbelow=True)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xticks(range(len(groups)), [f"{group['name']}\nn = {group['examples']:,}" for group in groups])
    panels[-1].set_xlabel(BREAKDOWNS[key].capitalize())
    panels[0].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _line_chart(results: Results, analysis: str, x_key: str, metrics: Sequence[str]) -> Figure:
    rows = results[analysis]
    places = [row[x_key] for row in rows]
    figure = Figure(figsize=(6, 4), dpi=120)
    axes = figure.subplots()
    for metric in metrics:
        means, spreads = _means_and_errors(rows, metric)
        axes.errorbar(places, means, spreads, marker="o", capsize=3, label=results["metrics"][metric])
    axes.set(xticks=places, xlabel=_X_LABELS[x_key], ylabel="F1")
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _means_and_errors(rows: Sequence[Mapping[str, Any]], metric: str) -> tuple[list[float], list[list[float]]]:
    """The means, and the lengths of their error bars below and above."""
    scores = [row["scores"].get(metric, {"mean": nan, "interval": [nan, nan]}) for row in rows]
    means, (low, high) = np.array([score["mean"] for score in scores]), np.array([s["interval"] for s in scores]).T
    return means.tolist(), np.array([means - low, high - means]).clip(min=0).tolist()
