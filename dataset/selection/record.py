"""What selection remembers: the record of its latest run, and what the score has learned."""

from dataclasses import asdict, dataclass

from pydantic import BaseModel, ConfigDict

from ...core.output import to_json
from ...core.recipe.select import SelectSettings
from ...core.records import stable_id
from ...core.workspace import Workspace
from .score.weights import Weights, built_in_weights


class Basis(BaseModel):
    """All that a selection depends on."""

    model_config = ConfigDict(frozen=True)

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
    """These two are revisions as well."""


class SelectionRecord(BaseModel):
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

    def store(self, workspace: Workspace) -> None:
        workspace.set_fact("selection", self.model_dump(mode="json"))


def latest_selection(workspace: Workspace) -> SelectionRecord | None:
    stored = workspace.fact("selection")
    return stored and SelectionRecord.model_validate(stored)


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


def current_weights(workspace: Workspace) -> Weights:
    refit = latest_refit(workspace)
    if refit is None:
        return built_in_weights()
    return refit.weights or {
        name: round(refit.slope * weight + refit.shift * name.endswith(".base"), 3)
        for name, weight in built_in_weights().items()
    }


def _built_in_digest() -> str:
    return stable_id(to_json(built_in_weights()))
