"""The words and number formats that the terminal and the report share."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..merge.learned import LEAST_ITEMS
from ..quality.annotators import Quality

_STATISTICS = {
    "mean_kappa": "Fleiss' kappa, mean of items",
    "pooled_kappa": "Fleiss' kappa, pooled",
    "alpha": "Krippendorff's alpha",
    "pairwise_exact_f1": "Pairwise exact span F1",
    "pairwise_overlap_f1": "Pairwise overlap span F1",
}
_QUALITY_COLUMNS = (
    ("Items", "items", ","),
    ("Spans", "spans_per_item", ".1f"),
    ("Precision", "precision", ".0f"),
    ("Recall", "recall", ".0f"),
    ("Same edges", "same_boundaries", ".0f"),
    ("Starts", "start_shift", "+.1f"),
    ("Ends", "end_shift", "+.1f"),
    ("Seconds", "seconds", ".0f"),
    ("Drift", "drift", "+.0f"),
    ("Gold F1", "gold_f1", ".0f"),
)


def number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _with_interval(summary: dict[str, Any], name: str) -> str:
    """One figure, such as `0.343 (0.328 to 0.359)`."""
    style, interval = ".1f" if "f1" in name else ".3f", summary["intervals"][name]
    return number(summary[name], style) + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")


def agreement_tables(summary: dict[str, Any]) -> Iterator[tuple[list[str], list[list[str]]]]:
    """A header and rows for all items; then, as a shared prefill inflates agreement, for blind and prefilled apart."""
    apart = {f"{name.capitalize()} items: {part['items']:,}": part for name, part in summary["prefill"].items()}
    for title, part in {"Agreement (95% interval)": summary, **apart}.items():
        rows = [
            [label, _with_interval(part, name), _with_interval(part, f"{name}_passed")]
            for name, label in _STATISTICS.items()
        ]
        yield [title, "Before the gate", "After the gate"], rows


def quality_table(records: Sequence[Quality]) -> tuple[list[str], list[list[str]]]:
    """A header and rows, without the columns that nobody has a figure for."""
    columns = [column for column in _QUALITY_COLUMNS if any(getattr(one, column[1]) is not None for one in records)]
    rows = [[one.annotator, *(number(getattr(one, name), style) for _, name, style in columns)] for one in records]
    return ["Annotator", *(title for title, _, _ in columns)], rows


def merge_note(summary: dict[str, Any]) -> str:
    used = summary["merged_by"]
    if used == "learned":
        return "Spans are merged by a model learned from these annotations."
    if used != summary["settings"]["merge"]:
        return f"Spans are merged by {used}: learning takes {LEAST_ITEMS} marked items with three or more annotators."
    return f"Spans are merged by {used}."


def cure_note(summary: dict[str, Any]) -> str:
    cures = summary["cures"]
    if not summary["verdicts"]["fail"]:
        return "No item fails."
    return (
        f"Of the failing items, {cures['annotator']:,} have a fair chance with one more annotator, "
        f"and {cures['adjudicator']:,} need an adjudicator."
    )
