"""The words and number formats that the terminal and the report share."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...core.wording import plural
from ..calibration import LEAST_TO_ESTIMATE
from ..merge import LEAST_ITEMS
from ..quality.models import ModelComparison
from ..quality.record import LEAST_ITEMS as LEAST_TO_JUDGE
from ..quality.record import Quality
from ..summary import STATISTICS

Table = tuple[list[str], list[list[str]]]
"""A header and rows."""

_NAMED = 5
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


def with_interval(value: float | None, interval: Sequence[float] | None, style: str) -> str:
    """One figure, such as `0.343 (0.328 to 0.359)`."""
    return number(value, style) + (f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else "")


def _statistic(summary: dict[str, Any], name: str) -> str:
    return with_interval(summary[name], summary["intervals"][name], ".1f" if "f1" in name else ".3f")


def agreement_tables(summary: dict[str, Any]) -> Iterator[Table]:
    """A header and rows for all items; then, as a shared prefill inflates agreement, for blind and prefilled apart."""
    apart = {f"{name.capitalize()} items: {part['items']:,}": part for name, part in summary["prefill"].items()}
    for title, part in {"Agreement (95% interval)": summary, **apart}.items():
        rows = [
            [label, _statistic(part, name), _statistic(part, f"{name}_passed")] for name, label in STATISTICS.items()
        ]
        yield [title, "Before the gate", "After the gate"], rows


def quality_table(records: Sequence[Quality]) -> Table:
    """A header and rows, without the columns that nobody has a figure for."""
    columns = [column for column in _QUALITY_COLUMNS if any(getattr(one, column[1]) is not None for one in records)]
    rows = [[one.annotator, *(number(getattr(one, name), style) for _, name, style in columns)] for one in records]
    return ["Annotator", *(title for title, _, _ in columns)], rows


def merge_note(summary: dict[str, Any]) -> str:
    used = summary["merged_by"]
    if used == "learned":
        return "Spans are merged by a model learned from these annotations."
    if used != summary["settings"]["merge"]:
        return f"Spans are merged by {used}: learning takes {LEAST_ITEMS} marked items with two or more annotators."
    return f"Spans are merged by {used}."


def cure_note(summary: dict[str, Any]) -> str:
    cures = summary["cures"]
    if not any(cures.values()):
        return "Every item that fails is settled." if summary["verdicts"]["fail"] else "No item fails."
    return (
        f"Of the failing items that are not settled, {cures['annotator']:,} have a fair chance with one more "
        f"annotator, and {cures['adjudicator']:,} need an adjudicator."
    )


def rescue_note(summary: dict[str, Any]) -> str:
    if not summary["rescuable"]:
        return ""
    items, bar = plural(summary["rescuable"], "failing item"), summary["rescue_bar"]
    return f"`release --rescue` adds {items} to train: those with a trust of {bar:g} or more."


def quality_note(summary: dict[str, Any], in_workspace: bool) -> str:
    if not (quality := summary["expected_quality"]):
        wanted = (
            f"With {LEAST_TO_ESTIMATE} or more gold or adjudicated items, the quality of a release can be estimated."
        )
        return wanted if in_workspace and summary["passed"] else ""
    known = " and ".join(f"{n:,} {kind}" for kind in ("gold", "adjudicated") if (n := quality[f"{kind}_items"]))
    passed, wider = (
        with_interval(one["f1"], one["interval"], ".0f") for one in (quality["passed"], quality["with_rescued"])
    )
    rescued = f", and {wider} with the rescued ones" if quality["rescuable"] else ""
    return f"Judged by {known} items, the exact span F1 to expect is {passed} for the items that pass{rescued}."


def threshold_table(cost: dict[str, Any]) -> Table:
    rows = [
        [
            *(f"{row['threshold']:.2f}", f"{row['kept']:,}", f"{row['share']:.1%}"),
            *(number(row["mean_kappa"], ".3f"), number(row["mean_trust"], ".3f")),
        ]
        for row in cost["thresholds"]
    ]
    return ["Threshold", "Kept", "Share", "Mean kappa", "Mean trust"], rows


def retraining_note(records: Sequence[Quality]) -> str:
    weak = [one.annotator + (f" ({one.fault})" if one.fault else "") for one in records if one.stands_out]
    if weak:
        more = f", and {len(weak) - _NAMED:,} more" * (len(weak) > _NAMED)
        return f"Retrain {', '.join(weak[:_NAMED])}{more}."
    if not any(one.f1 is not None and one.items >= LEAST_TO_JUDGE for one in records):
        return f"It is too early to tell: nobody has {LEAST_TO_JUDGE} items that someone else marked too."
    if len(records) == 2:
        return "With two annotators, agreement cannot tell who is right. Gold items can."
    return "Nobody stands out: no score is clearly below the others'."


def score_table(records: Sequence[Quality]) -> Table:
    rows = [
        [one.annotator, with_interval(one.f1, one.interval, ".0f"), f"{one.items:,}", fault_of(one)] for one in records
    ]
    return ["Annotator", "Score (95% interval)", "Items", "Typical fault"], rows


def fault_of(record: Quality) -> str:
    if record.items < LEAST_TO_JUDGE:
        return "too few items to tell"
    return record.fault or ("marks other parts" if record.stands_out else "-")


def model_table(models: Sequence[ModelComparison]) -> Table:
    rows = [
        [
            *(one.model, f"{one.items:,}", with_interval(one.model_f1, one.model_interval, ".1f")),
            with_interval(one.people_f1, one.people_interval, ".1f"),
            with_interval(one.difference, one.difference_interval, "+.1f"),
            *(number(one.advantage, ".2f"), number(one.winning_rate, ".2f")),
        ]
        for one in models
    ]
    return ["Model", "Items", "Its F1", "People's F1", "Difference", "Advantage", "Winning rate"], rows


def model_note(model: ModelComparison) -> str:
    if model.verdict == "too_few_items":
        more = plural(model.more_items or 0, "more item")
        return f"{model.model} cannot be judged yet: about {more}, marked by it and by two people, would tell."
    if model.verdict == "no":
        return f"{model.model} could not stand in for an annotator here."
    behind = model.difference_interval and model.difference_interval[1] < 0
    caveat = ", though only with the margin: its F1 is below people's" if behind else ""
    return f"{model.model} could stand in for one annotator here{caveat}."
