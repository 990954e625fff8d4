"""What selection remembers: its latest run with its funnel, what that depended on, and what the score has learned."""

from dataclasses import asdict, dataclass

from pydantic import BaseModel

from ...core.funnel import Step
from ...core.output import to_json
from ...core.recipe.select import SelectSettings
from ...core.records import stable_id
from ...core.store.answers import (
    answer_count,
    answered_thread_count,
    count_answers_after,
    newest_answer,
    thread_count,
    unselected_work_count,
)
from ...core.store.decisions import selected_item_count
from ...core.workspace import Workspace
from .score import Weights, built_in_weights

METHOD_VERSION = 2
"""Raise it when a filter or the finding of copies changes, and every workspace is selected again. New weights do that
by themselves, for the workspaces that score."""


class Basis(BaseModel):
    """All that a selection depends on."""

    method: int
    threads: int
    """The revision of the table of threads."""
    settings: SelectSettings
    spans_from: str
    unselected_work: int
    weights: Weights | None
    judge: str | None
    """The language model that read the shortlist."""
    checks: int = 0
    own_results: int = 0
    """`checks` and `own_results` are the revisions of their tables."""


class StoredSelection(BaseModel):
    """What the funnel, `explain` and the card need, so that none has to read millions of decisions."""

    basis: Basis
    newest_answer: int
    superseded: int
    steps: dict[str, dict[str, int]]
    """For each row of the funnel, how many answers it dropped for each reason."""
    learned_from: int | None = None
    """How many checked and annotated items the weights had learned from."""
    judged: dict[str, int] = {}
    """How often the judge said `yes`, `no` and `unknown`."""
    lowest_in_budget: float | None = None
    """The lowest score that a full budget took, apart from the items that stay whatever their score."""


def store_selection(workspace: Workspace, record: StoredSelection) -> None:
    workspace.set_fact("selection", record.model_dump(mode="json"))


def latest_selection(workspace: Workspace) -> StoredSelection | None:
    stored = workspace.fact("selection")
    return stored and StoredSelection.model_validate(stored)


def selection_funnel(workspace: Workspace) -> list[Step]:
    """The latest selection. Answers that came since then wait in its first row."""
    if not (threads := thread_count(workspace)):
        return []
    answered, answers, record = answered_thread_count(workspace), answer_count(workspace), latest_selection(workspace)
    steps = [Step("threads", "threads", threads, answered, _nonzero(no_answers=threads - answered))]
    new = count_answers_after(workspace, record.newest_answer) if record else answers
    superseded, rows = (record.superseded, record.steps) if record else (0, {})
    left = answers - new - superseded
    steps.append(Step("answers", "answers", answers, left, _nonzero(superseded=superseded), _nonzero(select=new)))
    for place, (name, dropped) in enumerate(rows.items(), 1):
        # What the last row keeps is counted among the items, so that a lost answer would show.
        kept = selected_item_count(workspace) if place == len(rows) else left - sum(dropped.values())
        steps.append(Step(name, "answers", left, kept, dropped))
        left = kept
    return steps


def _nonzero(**counts: int) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count}


def current_basis(workspace: Workspace) -> Basis:
    """Today's basis. Work on a selected item is left out, since that item stays; work on another may select it."""
    settings, spans_from = workspace.recipe.select, workspace.recipe.annotate.spans_from
    if spans_from == "structure" and not settings.min_spans:  # There an answer without spans is of no use.
        settings = settings.model_copy(update={"min_spans": 1})
    return Basis(
        method=METHOD_VERSION,
        threads=workspace.revision("threads"),
        settings=settings,
        spans_from=spans_from,
        unselected_work=unselected_work_count(workspace),
        weights=_current_weights(workspace) if settings.scores else None,
        judge=workspace.recipe.llm.model if settings.judge else None,
        checks=workspace.revision("selection_checks"),
        own_results=workspace.revision("selection_results"),
    )


def is_current(workspace: Workspace) -> bool:
    """Whether the items follow from today's answers and recipe."""
    if not newest_answer(workspace):
        return True
    record = latest_selection(workspace)
    return record is not None and record.basis.model_dump() == current_basis(workspace).model_dump()


def stored_checks(workspace: Workspace) -> dict[int, bool]:
    """Whether each checked answer is good, by its number."""
    return {answer: bool(good) for answer, good in workspace.db.execute("SELECT answer, good FROM selection_checks")}


@dataclass(frozen=True)
class Refit:
    """What the score has learned from checked and annotated items."""

    outcomes: dict[str, int]
    """How many of the items gave several spans, one, none and so on, or were checked as good or bad."""
    built_in_loss: float
    """The log loss in cross-validation by question of the built-in score, once it is calibrated."""
    refitted_loss: float
    weights: Weights | None
    """A new weight for each cue. None unless they did clearly better."""
    slope: float = 1
    shift: float = 0
    """Without new weights, these two calibrate the built-in log-odds."""
    checks: int = 0
    """The revision of the checks that it learned from."""

    @property
    def items(self) -> int:
        return sum(self.outcomes.values())


def store_refit(workspace: Workspace, refit: Refit | None) -> None:
    workspace.set_fact("select.refit", refit and asdict(refit) | {"built_in": _built_in_digest()})


def latest_refit(workspace: Workspace) -> Refit | None:
    """None if there was none, or the recipe does not use it, or it started from other built-in weights."""
    settings, stored = workspace.recipe.select, workspace.fact("select.refit")
    if settings.scores and settings.learn and stored and stored.pop("built_in", None) == _built_in_digest():
        return Refit(**stored)
    return None


def _current_weights(workspace: Workspace) -> Weights:
    refit = latest_refit(workspace)
    if refit is None:
        return built_in_weights()
    return refit.weights or {
        name: round(refit.slope * weight + refit.shift * name.endswith(".base"), 3)
        for name, weight in built_in_weights().items()
    }


def _built_in_digest() -> str:
    return stable_id(to_json(built_in_weights()))
