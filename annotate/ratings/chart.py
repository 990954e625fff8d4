"""The bar chart of a rating report, after the TOAST paper's Figure 2."""

from pathlib import Path

from matplotlib.figure import Figure

from ...core.charts import save_chart
from .report import RatingReport
from .study import ASPECTS


def draw_ratings(report: RatingReport, path: Path) -> None:
    save_chart(lambda: _figure(report), path)


def _figure(report: RatingReport) -> Figure:
    systems = report.systems
    figure = Figure(figsize=(max(7, 2 + 1.5 * len(systems)), 4), dpi=150)
    axes, width = figure.subplots(), 0.8 / len(systems)
    for number, figures in enumerate(systems.values()):
        positions = [position + (number + 0.5) * width - 0.4 for position in range(len(ASPECTS))]
        axes.bar(positions, [figures[aspect].mean or 0 for aspect in ASPECTS], width * 0.92)
        for position, aspect in zip(positions, ASPECTS, strict=True):
            mean = figures[aspect].mean
            low, high = figures[aspect].interval or (mean or 0, mean or 0)
            axes.vlines(position, low, high, color="black", linewidth=1)
            axes.text(position, high + 0.04, f"{mean:.2f}" if mean else "-", ha="center", va="bottom", fontsize=8)
    axes.set_xticks(range(len(ASPECTS)), [aspect.capitalize() for aspect in ASPECTS])
    axes.set(ylim=(0, 5.4), yticks=range(1, 6), ylabel="Mean rating, with 95% interval")
    axes.set_title(f"Examples: {report.examples}. Raters: {len(report.raters)}.", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(axes.containers, list(systems), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
