"""The tables that a paper about a dataset needs, as LaTeX and as CSV."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.output import writing
from ...core.spreadsheet import write_csv
from ..answer_types import ANSWER_TYPES
from .card.files import count_splits
from .card.markdown import one_line
from .card.scores import Scores, read_scores
from .statistics import Statistics

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | None

_AGREEMENT = {
    "mean_kappa": ("Fleiss' kappa, mean of items", 3),
    "pooled_kappa": ("Fleiss' kappa, pooled", 3),
    "alpha": ("Krippendorff's alpha", 3),
    "pairwise_exact_f1": ("Pairwise exact span F1", 1),
    "pairwise_overlap_f1": ("Pairwise overlap span F1", 1),
}
_IN_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_IN_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}


@dataclass(frozen=True)
class PaperTable:
    """Figures are numbers, with one in a cell, so that the CSV can be plotted as it is."""

    caption: str
    header: list[str]
    rows: list[list[Cell]]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.header)

    def latex(self, label: str) -> str:
        """It needs the package `booktabs`."""
        is_text = [any(isinstance(row[place], str) for row in self.rows) for place in range(len(self.header))]
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "".join("l" if text else "r" for text in is_text)
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        ending = [r"\end{tabular}", rf"\caption{{{_latex(self.caption)}}}", rf"\label{{tab:{label}}}", r"\end{table}"]
        return "\n".join([r"\begin{table}[t]", r"\centering", *body, *ending]) + "\n"


def _latex(cell: Cell) -> str:
    if cell is None:
        return "--"
    if not isinstance(cell, str):
        return f"{cell:,}".replace("-", "$-$")
    return re.sub(r"[\\~^|<>\[\]*±&%$#_{}]", lambda sign: _IN_LATEX.get(sign[0], "\\" + sign[0]), one_line(cell))


def write_tables(tables: Mapping[str, PaperTable], folder: Path) -> None:
    for name, table in tables.items():
        write_csv(folder / f"{name}.csv", table.header, table.rows)
        with writing(folder / f"{name}.tex") as file:
            file.write(table.latex(name.replace("_", "-")))


def paper_tables(folder: Path, manifest: Mapping[str, Any]) -> dict[str, PaperTable]:
    """Counted from the split files. Agreement, the audit and baselines are there if the release has them."""
    parts = count_splits(folder, manifest)
    whole = parts["all"] = Statistics.joined(parts.values())

    def by_split(caption: str, first: str, figures: Mapping[str, Callable[[Statistics], Cell]]) -> PaperTable:
        rows = [[name, *map(figure, parts.values())] for name, figure in figures.items()]
        return PaperTable(caption, [first, *map(str.capitalize, parts)], rows)

    sizes: dict[str, Callable[[Statistics], Cell]] = {
        "Examples": lambda part: part.examples,
        "Distinct questions": lambda part: len(part.questions),
        "Distinct contexts": lambda part: len(part.contexts),
        "Multi-span examples": lambda part: part.span_counts.at_least(2),
        "Single-span examples": lambda part: part.span_counts[1],
        **({"Unanswerable examples": lambda part: part.span_counts[0]} if whole.span_counts[0] else {}),
        "Spans per example": lambda part: _rounded(part.span_counts.mean, 2),
    }
    counts = {
        f"{first}" + (f" to {last}" if last > first else ""): _within(first, last)
        for first, last, _ in whole.span_counts.bins()
    }
    lengths = {
        f"{text.capitalize()}, {figure}": _length(text, attribute)
        for text in ("question", "context", "span")
        for figure, attribute in (("mean", "mean"), ("median", "median"), ("longest", "most"))
    }
    types = {kind.capitalize(): _share_of(kind) for kind in ANSWER_TYPES}
    tables = {
        "sizes": by_split("The size of each split.", "", sizes),
        "span_counts": by_split("Examples by the number of spans in their answer.", "Spans", counts),
        "lengths": by_split("Lengths, in characters.", "", lengths),
        "answer_types": by_split("Answer types, in per cent of the answerable examples.", "Type", types),
        "agreement": _agreement(manifest),
        "audit": _audit(manifest.get("audit")),
        "baselines": _baselines(read_scores(folder)),
    }
    return {name: table for name, table in tables.items() if table}


def _rounded(value: float | None, places: int) -> float | None:
    return None if value is None else round(value, places)


def _within(first: int, last: int) -> Callable[[Statistics], Cell]:
    return lambda part: part.span_counts.at_least(first) - part.span_counts.at_least(last + 1)


def _length(text: str, figure: str) -> Callable[[Statistics], Cell]:
    return lambda part: _rounded(getattr(getattr(part, f"{text}_lengths"), figure), 1)


def _share_of(kind: str) -> Callable[[Statistics], Cell]:
    return lambda part: round(100 * part.answer_types[kind] / (part.answer_types.total() or 1), 1)


def _agreement(manifest: Mapping[str, Any]) -> PaperTable | None:
    if not (summary := manifest["agreement"]):
        return None

    def cells(key: str, places: int) -> list[Cell]:
        return [_rounded(value, places) for value in (summary[key], *(summary["intervals"][key] or (None, None)))]

    rows = [[name, *cells(key, places), *cells(f"{key}_passed", places)] for key, (name, places) in _AGREEMENT.items()]
    who = "model-labelled annotations" if manifest["card"]["model_labelled"] else "annotators"
    caption = f"Agreement between {who}, before and after the gate, with 95% intervals."
    return PaperTable(
        caption, ["Statistic", "Before", "Before, low", "Before, high", "After", "After, low", "After, high"], rows
    )


def _audit(audit: Mapping[str, Any] | None) -> PaperTable | None:
    if not (audit and audit["state"] == "current"):
        return None
    names = {"train": "Train", "held_out": "Valid and test"}
    parts = {names.get(name, name): part for name, part in audit["groups"].items()} | {"All": audit["overall"]}
    figures = [(key, end) for key in ("wholly_right", "exact_f1") for end in ("value", "low", "high")]
    rows = [
        [name, part["items"], *(round(part[key][end], 1) for key, end in figures)]
        for name, part in parts.items()
        if part
    ]
    header = ["Part", "Sample", "Wholly right", "Right, low", "Right, high", "Exact F1", "F1, low", "F1, high"]
    caption = f"The {'scripted ' * audit['scripted']}audit of a random sample, in per cent, with 95% intervals."
    return PaperTable(caption, header, rows)


def _baselines(scores: Scores | None) -> PaperTable | None:
    if not scores:
        return None
    header, rows = ["System"], [list[Cell]([row.name]) for row in scores.rows]
    for key, title in scores.metrics.items():
        found = [row.scores.get(key) for row in scores.rows]
        columns = {
            title: [score and score.mean for score in found],
            f"{title}, SD": [score and score.sd for score in found],
        }
        for name, values in columns.items():
            if any(value is not None for value in values):
                header.append(name)
                for row, value in zip(rows, values, strict=True):
                    row.append(_rounded(value, 1))
    return PaperTable(
        f"Baseline scores on the {scores.split} split, in per cent. {scores.caption}".strip(), header, rows
    )
