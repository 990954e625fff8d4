"""Inspecting a workspace. These calls refresh no stage, so they work read-only and beside a running command."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..annotate.campaign.story import waiting_for
from ..core.funnel import Step
from ..core.output import plural
from ..core.records import SetAside
from ..core.store import verdicts as gate
from ..core.store.annotations import annotation_count
from ..core.store.answers import answer_count, thread_count
from ..core.store.item_progress import item_funnel
from ..core.store.item_state import item_states
from ..core.store.items import ITEM_FIELDS, all_items, item_count
from ..core.store.set_aside import set_aside_counts, set_aside_records
from ..core.workspace import Workspace
from ..crawl.account import funnel as crawl_funnel
from ..crawl.account import page_count
from ..dataset.release.versions import versions
from ..dataset.retrieval import pairing
from ..dataset.selection import record as selection
from .explain import story
from .session import Session

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Status:
    """What a workspace holds at one moment, and what it waits for."""

    recipe: str
    pages: int
    threads: int
    answers: int
    items: int
    annotations: int
    """The number of people's current annotations."""
    funnel: list[Step]
    set_aside: dict[str, int]
    """The records that could not be taken in, counted by reason."""
    releases: list[str]
    next: list[str]
    """What to do next, in sentences."""

    def table(self) -> "DataFrame":
        """The funnel, with a row for each step."""
        from pandas import DataFrame

        rows = [
            (step.name, step.unit, step.entered, step.kept, sum(step.dropped.values()), sum(step.waiting.values()))
            for step in self.funnel
        ]
        return DataFrame(rows, columns=["step", "unit", "in", "kept", "dropped", "waiting"]).set_index("step")

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"funnel": [step.as_json() for step in self.funnel]}


def status(session: Session) -> Status:
    """The funnel: what entered each step, what was kept, and why the rest was not."""
    with session.reading(through=None) as workspace:
        funnel = workspace_funnel(workspace)
        return Status(
            workspace.recipe.recipe,
            page_count(workspace),
            thread_count(workspace),
            answer_count(workspace),
            item_count(workspace),
            annotation_count(workspace),
            funnel,
            set_aside_counts(workspace),
            list(versions(workspace)),
            list(_next_steps(workspace, funnel)),
        )


def explain(session: Session, key: str) -> list[str]:
    """One record's story, from its page to its release. `key` is any id, a URL, an imported file or a question."""
    with session.reading(through=None) as workspace:
        return story(workspace, key)


def set_aside(session: Session) -> Iterator[SetAside]:
    """The records that could not be taken in, each with its cause and remedy."""
    return set_aside_records(session.settled())


def items(session: Session) -> "DataFrame":
    """Every item with its state, such as `awaits_annotators`, `low_kappa` or `passed`, under its id."""
    from pandas import DataFrame

    with session.reading(through=None) as workspace:
        states = dict(item_states(workspace))
        rows = map(attrgetter(*ITEM_FIELDS), all_items(workspace))
        table = DataFrame(rows, columns=list(ITEM_FIELDS)).set_index("id")
    table.insert(0, "state", table.index.map(states))
    return table


def _next_steps(workspace: Workspace, funnel: list[Step]) -> Iterator[str]:
    if not funnel and workspace.recipe.recipe != "documents":
        yield "Waiting for input: `build-dataset import PATH` takes files, and `build-dataset crawl URL` fetches."
        return
    waiting = sum((Counter(step.waiting) for step in funnel), Counter[str]())
    if lacking := pairing.lacking_input(workspace):
        yield lacking
        return
    stale_selection = answer_count(workspace) and not selection.is_current(workspace)
    stale_gate = gate.annotated_count(workspace) and not gate.is_current(workspace)
    lines = []
    if waiting["queued"]:
        lines.append(f"Queued: {plural(waiting['queued'], 'URL')}. `build-dataset crawl` goes on with them.")
    if stale_selection or stale_gate or not pairing.is_current(workspace):
        lines.append("Records or settings have changed. `build-dataset run` brings the decisions up to date.")
    if (summary := gate.gate_summary(workspace)) and summary.get("gold_needed"):
        lines.append(gate.gold_shortage(summary))
    lines += waiting_for(workspace)
    if waiting["release"]:
        finished = plural(waiting["release"], "item")
        lines.append(f"Finished, and not yet released: {finished}. Next: `build-dataset release VERSION`.")
    yield from lines or [
        "Nothing waits. Add input with `build-dataset import` or `build-dataset crawl`, or edit the recipe."
    ]


def workspace_funnel(workspace: Workspace) -> list[Step]:
    """Every step that any record has reached, in the order of the work."""
    funnels = crawl_funnel, pairing.funnel, selection.selection_funnel, item_funnel
    return [step for funnel in funnels for step in funnel(workspace) if step.entered or step.unaccounted]
