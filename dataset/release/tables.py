"""The tables that a paper about a dataset needs, as LaTeX and as CSV."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.output import write_csv, writing
from ..answer_types import ANSWER_TYPES
from .card.facts import AGREEMENT_FIGURES, AUDITED_PARTS, Scores, read_scores
from .markdown import one_line
from .statistics import Statistics, count_splits

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | None

_IN_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_IN_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}


@dataclass(frozen=True)
class PaperTable:
    """One table. Each figure is a number in a cell of its own, so that the CSV can be plotted as it is."""

    caption: str
    header: list[str]
    rows: list[list[Cell]]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.header)

    def latex(self, label: str) -> str:
        """The table as LaTeX, which needs the package `booktabs`."""
        is_text = [any(isinstance(row[place], str) for row in self.rows) for place in range(len(self.header))]
        header, *rows = (" & ".join(map(in_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "".join("l" if text else "r" for text in is_text)
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        ending = [r"\end{tabular}", rf"\caption{{{in_latex(self.caption)}}}", rf"\label{{tab:{label}}}", r"\end{table}"]
        return "\n".join([r"\begin{table}[t]", r"\centering", *body, *ending]) + "\n"


def in_latex(cell: Cell) -> str:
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
    """The tables by name, counted from the split files. Agreement, audit and baselines come if the release has them."""
    parts = count_splits(folder, manifest)
    whole = parts["all"] = Statistics.joined(parts.values())

    def by_split(caption: str, first: str, figures: Callable[[Statistics], Mapping[str, Cell]]) -> PaperTable:
        columns = [figures(part) for part in parts.values()]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        return PaperTable(caption, [first, *map(str.capitalize, parts)], rows)

    def sizes(part: Statistics) -> dict[str, Cell]:
        return {
            "Examples": part.examples,
            "Distinct questions": len(part.questions),
            "Distinct contexts": len(part.contexts),
            "Multi-span examples": part.span_counts.at_least(2),
            "Single-span examples": part.span_counts[1],
            **({"Unanswerable examples": part.span_counts[0]} if whole.span_counts[0] else {}),
            "Spans per example": _rounded(part.span_counts.mean, 2),
        }

    def span_counts(part: Statistics) -> dict[str, Cell]:
        at_least = part.span_counts.at_least
        return {
            f"{first} to {last}" if last > first else str(first): at_least(first) - at_least(last + 1)
            for first, last, _ in whole.span_counts.bins()
        }

    tables = {
        "sizes": by_split("The size of each split.", "", sizes),
        "span_counts": by_split("Examples by the number of spans in their answer.", "Spans", span_counts),
        "lengths": by_split("Lengths, in characters.", "", _lengths),
        "answer_types": by_split("Answer types, in per cent of the answerable examples.", "Type", _answer_types),
        "agreement": _agreement(manifest),
        "audit": _audit(manifest.get("audit")),
        "baselines": _baselines(read_scores(folder)),
    }
    return {name: table for name, table in tables.items() if table}


def _rounded(value: float | None, places: int) -> float | None:
    return None if value is None else round(value, places)


def _lengths(part: Statistics) -> dict[str, Cell]:
    texts = {"Question": part.question_lengths, "Context": part.context_lengths, "Span": part.span_lengths}
    return {
        f"{text}, {figure}": _rounded(value, 1)
        for text, lengths in texts.items()
        for figure, value in (("mean", lengths.mean), ("median", lengths.median), ("longest", lengths.most))
    }


def _answer_types(part: Statistics) -> dict[str, Cell]:
    types = part.answer_types
    return {kind.capitalize(): round(100 * types[kind] / (types.total() or 1), 1) for kind in ANSWER_TYPES}


def _agreement(manifest: Mapping[str, Any]) -> PaperTable | None:
    if not (summary := manifest["agreement"]):
        return None

    def cells(key: str, places: int) -> list[Cell]:
        return [_rounded(value, places) for value in (summary[key], *(summary["intervals"][key] or (None, None)))]

    figures = AGREEMENT_FIGURES.items()
    rows = [[name, *cells(key, places), *cells(f"{key}_passed", places)] for key, (name, places) in figures]
    who = "model-labelled annotations" if manifest["card"]["model_labelled"] else "annotators"
    caption = f"Agreement between {who}, before and after the gate, with 95% intervals."
    header = ["Statistic", "Before", "Before, low", "Before, high", "After", "After, low", "After, high"]
    return PaperTable(caption, header, rows)


def _audit(audit: Mapping[str, Any] | None) -> PaperTable | None:
    if not (audit and audit["state"] == "current"):
        return None
    parts = {AUDITED_PARTS.get(name, name): part for name, part in audit["groups"].items()} | {"All": audit["overall"]}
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
    columns: dict[str, list[Cell]] = {"System": [row.name for row in scores.rows]}
    for key, title in scores.metrics.items():
        found = [row.scores.get(key) for row in scores.rows]
        columns[title] = [_rounded(score and score.mean, 1) for score in found]
        columns[f"{title}, SD"] = [_rounded(score and score.sd, 1) for score in found]
    filled = {title: cells for title, cells in columns.items() if set(cells) != {None}}
    caption = f"Baseline scores on the {scores.split} split, in per cent. {scores.caption}".strip()
    return PaperTable(caption, list(filled), [list(row) for row in zip(*filled.values(), strict=True)])
