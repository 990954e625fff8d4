"""A benchmark's results as tables, in Markdown, LaTeX and JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ...core.intervals import Estimate
from ...core.output import to_json, writing
from ...dataset.release.card.scores import Score, Scores
from ...dataset.release.card.sections import limitations
from ...dataset.release.tables import in_latex

Results = Mapping[str, Any]

BREAKDOWNS = {"by_answer_type": "answer type", "by_span_count": "number of gold spans"}
ANALYSIS_METRICS = ("exact_match_f1", "overlap_f1")


class Table(NamedTuple):
    header: list[str]
    blocks: list[list[list[str]]]
    """Rows of one kind stand together."""
    caption: str

    @property
    def rows(self) -> list[list[str]]:
        return [row for block in self.blocks for row in block]


def tables(results: Results) -> Iterator[Table]:
    """The main table, then the analyses."""
    metrics = results["metrics"]
    yield _of_rows("System", results["rows"], metrics, results["caption"])
    if results["gaps"]:
        gaps = [
            [gap["system"], gap["against"], f"{Estimate(gap['exact_match_f1'], *gap['interval']):+}"]
            for gap in results["gaps"]
        ]
        yield Table(
            ["System", "Against", "Gap"], [gaps], "Gaps in exact F1, with 95% intervals from a paired bootstrap."
        )
    for key, title in BREAKDOWNS.items():
        if groups := results[key]:
            header = ["System", *(f"{group['name']} (n={group['examples']:,})" for group in groups)]
            systems = list(zip(*(group["rows"] for group in groups), strict=True))
            for metric in ANALYSIS_METRICS:
                rows = [[own[0]["name"], *(_figure(row, metric) for row in own)] for own in systems]
                yield Table(header, [rows], f"{metrics[metric]} by {title}.")
    if results["sweep"]:
        yield _of_rows("Layers", results["sweep"], metrics, "ListReader by its number of interaction layers.")
    if results["curve"]:
        yield _of_rows("Examples", results["curve"], metrics, "The first reader by its number of training examples.")


def _of_rows(title: str, rows: Sequence[Mapping[str, Any]], metrics: Mapping[str, str], caption: str) -> Table:
    kinds = groupby(rows, key=lambda row: row["kind"])
    blocks = [[[row["name"], *(_figure(row, metric) for metric in metrics)] for row in block] for _, block in kinds]
    return Table([title, *metrics.values()], blocks, caption)


def _figure(row: Mapping[str, Any], metric: str) -> str:
    return str(Score.model_validate(row["scores"][metric])) if metric in row["scores"] else "-"


def markdown(results: Results) -> str:
    """The main table, the findings, and the analyses."""
    main, *analyses = map(_markdown, tables(results))
    findings = limitations({}, Scores.model_validate(results))
    return "\n".join([main, *([f"{findings}\n", "## Analyses\n"] if findings else []), *analyses])


def _markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|]", r"\\\g<0>", text)

    rows = [table.header, [":--", *["--:"] * (len(table.header) - 1)], *table.rows]
    return "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows) + f"\n{escaped(table.caption)}\n"


def latex(results: Results) -> str:
    """For the booktabs package, with a rule between kinds of row."""
    return "\n".join(map(_latex, tables(results)))


def _latex(table: Table) -> str:
    def line(row: list[str]) -> str:
        return " & ".join(map(in_latex, row)) + r" \\"

    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"]
    lines += [r"\toprule", line(table.header)]
    for block in table.blocks:
        lines += [r"\midrule", *map(line, block)]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{in_latex(table.caption)}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def write_tables(results: Results, folder: Path) -> list[str]:
    """Returns the files' names."""
    texts = {"results.md": markdown(results), "results.tex": latex(results), "results.json": to_json(results, 2) + "\n"}
    for name, text in texts.items():
        with writing(folder / name) as file:
            file.write(text)
    return list(texts)
