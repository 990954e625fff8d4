"""`annotate plan` and `pay`."""

from dataclasses import asdict, astuple
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.output import to_json
from ..console import open_pipeline, plural, say, show, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption
from .work import WithoutPullOption

if TYPE_CHECKING:
    from ...core.intervals import Estimate
    from ...pipeline.campaign.costs import CostPlan, PricedDesign

HourlyOption = Annotated[
    float | None, typer.Option(min=0, metavar="AMOUNT", help="The pay for an hour of active time.")
]
ItemOption = Annotated[float | None, typer.Option(min=0, metavar="AMOUNT", help="The pay for each item.")]
_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d", "%Y/%m/%d"], "metavar": "YYYY-MM-DD"}
_NAMES = {"three": "three annotators", "two": "two annotators", "checked_model": "a model and a checker"}


def amount(value: float, currency: str) -> str:
    return f"{value:,.2f} {currency}".strip()


def plan(
    folder: WorkspaceOption = HERE,
    examples: Annotated[int | None, typer.Option(metavar="N", help="The goal: so many examples.")] = None,
    budget: Annotated[float | None, typer.Option(metavar="AMOUNT", help="Or the goal: all that this buys.")] = None,
    quality: Annotated[float | None, typer.Option(metavar="F1", help="The exact F1 needed, from 0 to 1.")] = None,
    hourly_rate: HourlyOption = None,
    item_rate: ItemOption = None,
    applicants: Annotated[int | None, typer.Option(metavar="N", help="How many people will take the test.")] = None,
    audit_size: Annotated[int, typer.Option(metavar="N", help="The examples to audit.")] = 100,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="An item's time, if the pilot has none.")] = None,
    as_json: JsonOption = False,
) -> None:
    """From a pilot: the items, hours, cost and quality of each way of working, and the settings to use."""
    with open_pipeline(folder) as pipeline:
        made = pipeline.campaign.plan(
            examples,
            budget=budget,
            quality=quality,
            hourly_rate=hourly_rate,
            item_rate=item_rate,
            applicants=applicants,
            audit_size=audit_size,
            seconds=seconds,
        )
    if as_json:
        show_json(asdict(made, dict_factory=_with_named_ends))
    else:
        _show_plan(made)


def _with_named_ends(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value._asdict() if hasattr(value, "_asdict") else value for name, value in fields}


def _range(figure: "Estimate | None", digits: int = 0) -> str:
    if figure is None or not figure.high:
        return "-"
    value, low, high = (f"{number:,.{digits}f}" for number in figure)
    return value if low == high else f"{value} ({low} to {high})"


def _show_plan(plan: "CostPlan") -> None:
    pace = f", at {_range(plan.seconds)} seconds an annotation" if plan.seconds.value else ""
    show(f"From a pilot of {plural(plan.pilot_items, 'item')}{pace}:\n")
    rows = [
        (_NAMES[one.name], *map(_range, (one.examples, one.items, one.hours, one.cost)), _range(one.exact_f1, 1))
        for one in plan.designs
    ]
    show_table(("design", "examples", "items", "hours", f"cost {plan.currency}".strip(), "exact F1"), rows)
    if any(one.items and one.items.value > plan.items_available for one in plan.designs):
        show(f"\nThe workspace has only {plural(plan.items_available, 'item')}, so add more.")
    if plan.several_spans is not None:
        show(f"\nSelection expects {plan.several_spans:.0f}% of the items to have an answer in several parts.")
    for design in plan.designs:
        show(f"\n{_NAMES[design.name].capitalize()}{' (recommended)' * (design.name == plan.recommended)}:")
        for line in filter(None, _details(design)):
            show(f"  {line}")
    if plan.recommended is None:
        say("\nNo design is known to reach the quality. Add gold, pilot better guidelines, or ask for less.")
    else:
        say("\nPut one design's settings into spanmill.toml. Its budget leaves out the audit, which no budget stops.")


def _details(design: "PricedDesign") -> list[str]:
    if not (design.parts and design.items):
        return [design.note]
    parts = ", ".join(f"{name} {cost:,.0f}" for name, cost in design.parts.items() if cost)
    size = f"from {design.pays_from:,} examples on" if (design.pays_from or 0) > 1 else "at any size"
    return [
        design.note,
        f"Cost: {parts}." + f" It needs {plural(design.gold_items, 'gold item')}." * bool(design.gold_items),
        f"It is cheaper than three annotators {size}." if design.pays_from else "",
        *(
            f"[{section}] " + ", ".join(f"{key} = {to_json(value)}" for key, value in values.items())
            for section, values in design.settings.items()
        ),
    ]


def pay(
    out: Annotated[Path | None, typer.Argument(metavar="[FILE.csv]", help="Also write it as a spreadsheet.")] = None,
    folder: WorkspaceOption = HERE,
    since: Annotated[datetime | None, typer.Option(help="The first day to pay, in UTC.", **_DAY)] = None,
    until: Annotated[datetime | None, typer.Option(help="The last day to pay.", **_DAY)] = None,
    hourly_rate: HourlyOption = None,
    item_rate: ItemOption = None,
    without_pull: WithoutPullOption = False,
    as_json: JsonOption = False,
) -> None:
    """Each person's items, active time and amount, tests included."""
    with open_pipeline(folder) as pipeline:
        days = {"since": since and since.date(), "until": until and until.date()}
        sheet = pipeline.campaign.pay(
            out, **days, hourly_rate=hourly_rate, item_rate=item_rate, without_pull=without_pull
        )
    if as_json:
        show_json(asdict(sheet) | {"total": sheet.total})
    else:
        rows = [(*astuple(one)[:-2], f"{one.hours:,.2f}", f"{one.amount:,.2f}") for one in sheet.people]
        show_table(("name", "annotator", "items", "tests", "decisions", "untimed", "hours", "amount"), rows)
        show(f"\nIn all: {amount(sheet.total, sheet.currency)}.")
    if out:
        say(f"Wrote {out}. It names people, so keep it private.")
