"""Money: what each campaign design would cost, and what people have earned."""

from bisect import bisect_right
from dataclasses import asdict, astuple, dataclass, fields, replace
from datetime import date
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from ...annotate.campaign.pay import LEAST_TIMED, Payment, cost, finished_work, payments
from ...annotate.campaign.team import members
from ...core.errors import SpanmillError
from ...core.output import write_csv
from ...core.recipe.annotate import AnnotateSettings
from ...core.records import AnnotatedItem
from ...core.store.decisions import item_scores
from ...core.store.items import item_count
from ...core.workspace import Workspace
from ..session import Session
from .audit import check_quality, gate_quality
from .qualifying import gold_results, may_work
from .work import pull_first

if TYPE_CHECKING:
    import pandas

    from ...agreement.forecast import DesignForecast
    from ...core.intervals import Estimate

_PASS_SHARE = 0.5


@dataclass(frozen=True)
class PaySheet:
    people: list[Payment]
    currency: str

    @property
    def total(self) -> float:
        return round(sum(person.amount for person in self.people), 2)

    def table(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(map(asdict, self.people))


def pay(
    session: Session,
    path: Path | str | None = None,
    *,
    since: date | None = None,
    until: date | None = None,
    hourly_rate: float | None = None,
    item_rate: float | None = None,
    without_pull: bool = False,
) -> PaySheet:
    """Each person's items, active time and amount. With `path`, also as a CSV file.

    `since` and `until` are the first and the last day, in UTC. The rates are the recipe's unless given.
    While tasks are open it pulls first, unless `without_pull` is set.
    """
    if since and until and since > until:
        raise SpanmillError(f"--since {since} is after --until {until}. Swap them.")
    workspace = _at_rates(session, hourly_rate, item_rate)
    settings = workspace.recipe.annotate
    if not without_pull and workspace.row("SELECT 1 FROM open_tasks"):
        pull_first(session, "paid")
    with workspace.snapshot():
        people = payments(workspace, since and since.isoformat()[:10], until and until.isoformat()[:10])
    if settings.hourly_rate and people and not any(person.hours for person in people):
        raise SpanmillError("None of the work has a time, so it cannot be paid by the hour. Give --item-rate instead.")
    if path:
        header = [*(field.name for field in fields(Payment)), "currency"]
        write_csv(Path(path), header, ((*astuple(person), settings.currency) for person in people))
    return PaySheet(people, settings.currency)


def _at_rates(session: Session, hourly_rate: float | None, item_rate: float | None) -> Workspace:
    workspace = session.settled(annotate={"hourly_rate": hourly_rate, "item_rate": item_rate})
    if not workspace.recipe.annotate.is_paid:
        raise SpanmillError(
            "No rate of pay is known. Give --hourly-rate or --item-rate, or set one under [annotate] in the recipe."
        )
    return workspace


@dataclass(frozen=True)
class _Goal:
    examples: int | None
    budget: float | None
    applicants: int | None
    seconds: float | None
    audit_size: int

    def __post_init__(self) -> None:
        if self.examples is None and self.budget is None:
            raise SpanmillError("A plan needs a goal. Give --examples N or --budget AMOUNT.")
        if self.examples is not None and self.budget is not None:
            raise SpanmillError("--examples and --budget are two goals. Give one, and the plan gives the other.")
        for name in ("examples", "budget", "applicants", "seconds"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e12:
                raise SpanmillError(f"--{name} {value} makes no sense. Give a number above 0.")
        if self.audit_size < 0:
            raise SpanmillError(f"--audit-size {self.audit_size} makes no sense. Give 0 or more.")


@dataclass(frozen=True)
class PricedDesign:
    """One design with its costs. A figure that the pilot cannot tell is None, and `note` says why."""

    name: str
    """`three` or `two` annotators for each item, or `checked_model`."""
    exact_f1: "Estimate | None"
    """In per cent, against gold."""
    settings: dict[str, dict[str, Any]]
    """The recipe's settings for this design, by section."""
    note: str
    examples: "Estimate | None" = None
    items: "Estimate | None" = None
    hours: "Estimate | None" = None
    cost: "Estimate | None" = None
    parts: dict[str, float] | None = None
    """The cost of the `annotation`, and of the `gold`, the `tests` and the `audit`."""
    gold_items: int = 0
    cost_per_example: float | None = None
    """The marginal cost of one more example."""
    pays_from: int | None = None
    """The number of examples from which it is cheaper than three annotators, if it ever is."""


@dataclass(frozen=True)
class CostPlan:
    """The designs and their costs. Each range combines the pilot's 95% intervals of the share kept and of the time."""

    designs: list[PricedDesign]
    """The design with three annotators comes first."""
    recommended: str | None
    """The cheapest design that is expected to reach the quality, by default the quality of three annotators."""
    pilot_items: int
    seconds: "Estimate"
    """The active time for one annotation."""
    items_available: int
    several_spans: float | None
    """The per cent of those items that selection expects to have an answer in several parts, if it scores them."""
    currency: str

    def table(self) -> "pandas.DataFrame":
        """A row for each design."""
        import pandas

        def row(design: PricedDesign) -> dict[str, Any]:
            ranges = {name: getattr(design, name) for name in ("examples", "items", "hours", "cost", "exact_f1")}
            figures = (found.figures(name).items() for name, found in ranges.items() if found)
            return {"design": design.name} | dict(pair for pairs in figures for pair in pairs)

        return pandas.DataFrame(map(row, self.designs))


def plan(
    session: Session,
    examples: int | None = None,
    *,
    budget: float | None = None,
    quality: float | None = None,
    hourly_rate: float | None = None,
    item_rate: float | None = None,
    applicants: int | None = None,
    audit_size: int = 100,
    seconds: float | None = None,
) -> CostPlan:
    """From the pilot, what each design would need and give, for so many `examples` or for a `budget`.

    `quality` is the exact F1 that is needed, from 0 to 1. The rates are the recipe's unless given. `applicants`
    is how many people take the test. `seconds` is the time for an item, where the pilot has no times.
    """
    from ...agreement.sources import WorkspaceSource

    if examples is None and budget is None:
        budget = session.settled().recipe.annotate.budget or None
    goal = _Goal(examples, budget, applicants, seconds, audit_size)
    check_quality(quality)
    workspace = _at_rates(session, hourly_rate, item_rate)
    quality = quality or gate_quality(workspace)
    with workspace.snapshot():
        annotated = WorkspaceSource(workspace).read(with_models=True)
        pilot = [one for one in annotated if any(work.kind == "person" for work in one.annotations)]
        forecasts, prices = _forecasts(workspace, pilot, quality), _Prices(workspace, goal)
        priced = list(map(prices.design, forecasts))
        designs = [replace(design, pays_from=_break_even(design, priced[0])) for design in priced]
        scores = item_scores(workspace).values()
        pool = item_count(workspace), 100 * fmean(scores) if scores else None
    recommended = _recommended(designs, quality)
    return CostPlan(designs, recommended, len(pilot), prices.seconds, *pool, prices.settings.currency)


def _forecasts(workspace: Workspace, pilot: list[AnnotatedItem], quality: float | None) -> "list[DesignForecast]":
    """Forecast each design under the recipe's test. Without one, the cheaper designs pass the better half of people."""
    from ...agreement.forecast import forecast_designs
    from ...agreement.gold import who_passes

    found = gold_results(workspace)
    gold, gate = found.work, workspace.recipe.agreement
    if workspace.recipe.annotate.has_test:
        return forecast_designs(pilot, gold, gate, quality, may_work(workspace, found))
    three, *_ = forecast_designs(pilot, gold, gate, quality)
    quality = quality or (three.exact_f1 and round(three.exact_f1.value / 100, 2))
    _, *others = forecast_designs(pilot, gold, gate, quality, who_passes(list(found.scores.values()), 0, _PASS_SHARE))
    for forecast in others:
        forecast.settings["annotate"]["pass_share"] = _PASS_SHARE
    return [three, *others]


class _Case(NamedTuple):
    """A design's figures for one share that is kept and one pace."""

    examples: float
    items: float
    hours: float
    cost: float
    parts: dict[str, float]
    cost_per_example: float


class _Prices:
    """Prices designs. Every task costs as much as one annotation, the manager's and the reviewers' too. A check of a
    model's spans is timed apart, once the pilot holds enough of them."""

    def __init__(self, workspace: Workspace, goal: _Goal) -> None:
        self.settings, self.goal = workspace.recipe.annotate, goal
        work = [one for one in finished_work(workspace) if one.kind == "items" and one.is_timed]
        blind, checks = ([one.seconds for one in work if one.prefilled == side] for side in (False, True))
        self.seconds = _mean_seconds(blind if len(blind) >= LEAST_TIMED else [*blind, *checks], goal, self.settings)
        measured = len(checks) >= LEAST_TIMED and not goal.seconds
        self.check_seconds = _mean_seconds(checks, goal, self.settings) if measured else self.seconds
        self.applicants = goal.applicants or max(sum(one.role != "reviewer" for one in members(workspace)), 6)

    def design(self, forecast: "DesignForecast") -> PricedDesign:
        from ...core.intervals import Estimate

        settings = {section: dict(values) for section, values in forecast.settings.items()}
        design = PricedDesign(forecast.design, forecast.exact_f1, settings, forecast.note)
        if forecast.kept is None or forecast.kept.value <= 0:
            return design
        annotate = self.settings.changed(**settings.get("annotate", {}))
        gold_items = forecast.gold_items
        if annotate.has_test:
            gold_items = max(gold_items, annotate.practice_items + annotate.test_items)
        kept, low, high = (max(share, 0.5) / 100 for share in forecast.kept)
        # The likeliest case, the best and the worst.
        cases = [self._case(annotate, gold_items, *case) for case in ((kept, 0), (high, 1), (low, 2))]
        examples, items, hours, money = (
            Estimate(figures[0], min(figures), max(figures))
            for figures in zip(*(one[:4] for one in cases), strict=True)
        )
        parts, marginal = cases[0][4:]
        rates = {name: rate for name in ("hourly_rate", "item_rate") if (rate := getattr(annotate, name))}
        budget = ceil((self.goal.budget or money.high) - parts["audit"])
        settings["annotate"] = settings.get("annotate", {}) | rates | ({"budget": budget} if budget > 0 else {})
        figures = {"examples": examples, "items": items, "hours": hours, "cost": money}
        return replace(design, **figures, parts=parts, gold_items=gold_items, cost_per_example=marginal)

    def _case(self, annotate: AnnotateSettings, gold_items: int, kept: float, end: int) -> _Case:
        """The figures if a share `kept` passes. `end` indexes the estimated time: 0 its value, 1 low and 2 high."""
        seconds, blind_share = self.seconds[end], annotate.blind_share if annotate.spans_from == "model" else 1
        marked, checked = blind_share * annotate.annotators_per_item, 1 - blind_share
        item_seconds = marked * seconds + checked * self.check_seconds[end]
        item_cost, task_cost = cost(annotate, marked + checked, item_seconds), cost(annotate, 1, seconds)
        people = max(ceil(self.applicants * annotate.pass_share), annotate.annotators_per_item)

        def others(items: float) -> dict[str, float]:
            """The tasks other than annotation. Hidden gold is paid for until everybody has seen all of it."""
            hidden = min(items * (marked + checked) * annotate.gold_share, people * gold_items)
            tests = self.applicants * (annotate.practice_items + annotate.test_items) * annotate.has_test
            gold = gold_items + max(hidden, gold_items * annotate.annotators_per_item)
            return {"gold": gold, "tests": tests, "audit": min(self.goal.audit_size, items * kept)}

        def total(items: float) -> float:
            return items * item_cost + sum(others(items).values()) * task_cost

        if self.goal.examples:
            items = ceil(self.goal.examples / kept)
        else:
            budget = self.goal.budget or 0
            items = max(bisect_right(range(int(budget / item_cost) + 1), budget, key=total) - 1, 0)
        tasks = others(items)
        parts = {"annotation": items * item_cost} | {name: count * task_cost for name, count in tasks.items()}
        hours = (items * item_seconds + sum(tasks.values()) * seconds) / 3600
        return _Case(self.goal.examples or int(items * kept), items, hours, total(items), parts, item_cost / kept)


def _mean_seconds(times: list[float], goal: _Goal, settings: AnnotateSettings) -> "Estimate":
    import numpy as np

    from ...core.intervals import Estimate, estimate

    if goal.seconds:
        return Estimate(*[goal.seconds] * 3)
    if len(times) >= LEAST_TIMED:
        return estimate(np.array(times), lambda total: total / len(times))
    if settings.hourly_rate:
        raise SpanmillError("Too little of the pilot has a time. Give the time that an item takes, with --seconds N.")
    return Estimate(0, 0, 0)


def _break_even(design: PricedDesign, three: PricedDesign) -> int | None:
    """The number of examples at which the design's savings over three annotators pay for its extra gold and tests."""
    if not (three.parts and three.cost_per_example and design.parts and design.cost_per_example):
        return None
    further = design.parts["gold"] + design.parts["tests"] - (three.parts["gold"] + three.parts["tests"])
    saved = three.cost_per_example - design.cost_per_example
    return max(ceil(further / saved), 1) if saved > 0 else None


def _recommended(designs: list[PricedDesign], quality: float | None) -> str | None:
    three = designs[0].exact_f1
    wanted = 100 * quality if quality else three and three.value
    fitting = [one for one in designs if one.cost and one.examples and one.examples.value]
    if wanted is None:
        return next((one.name for one in fitting if one.name == "three"), None)
    good = [one for one in fitting if one.exact_f1 and one.exact_f1.value >= round(wanted, 1) - 0.05]
    prices = {one.name: one.cost.value / one.examples.value for one in good if one.cost and one.examples}
    return min(prices, key=prices.__getitem__, default=None)
