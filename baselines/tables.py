"""A benchmark's results as a table, in Markdown, LaTeX and JSON."""

import re
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from ..core.output import to_json, writing

Results = Mapping[str, Any]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def header(results: Results) -> list[str]:
    return ["System", *results["metrics"].values()]


def cells(results: Results, row: Mapping[str, Any]) -> list[str]:
    return [row["name"], *(_figure(row["scores"].get(metric)) for metric in results["metrics"])]


def _figure(score: Mapping[str, Any] | None) -> str:
    if score is None:
        return "-"
    return f"{score['mean']:.1f}" + ("" if score["sd"] is None else f" ± {score['sd']:.1f}")


def markdown(results: Results) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|]", r"\\\g<0>", text)

    rule = [":--", *["--:"] * len(results["metrics"])]
    rows = [header(results), rule, *(cells(results, row) for row in results["rows"])]
    return "".join(f"| {' | '.join(map(escaped, row))} |\n" for row in rows) + f"\n{escaped(results['caption'])}\n"


def latex(results: Results) -> str:
    """For the booktabs package, with a rule between kinds of row."""

    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(row: list[str]) -> str:
        return " & ".join(map(escaped, row)) + r" \\"

    lines = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'r' * len(results['metrics'])}}}"]
    lines += [r"\toprule", line(header(results))]
    for _, rows in groupby(results["rows"], key=lambda row: row["kind"]):
        lines += [r"\midrule", *(line(cells(results, row)) for row in rows)]
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{escaped(results['caption'])}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def write_tables(results: Results, folder: Path) -> None:
    """results.md, results.tex and results.json."""
    for suffix, text in (("md", markdown(results)), ("tex", latex(results)), ("json", to_json(results, 2) + "\n")):
        with writing(folder / f"results.{suffix}") as file:
            file.write(text)
