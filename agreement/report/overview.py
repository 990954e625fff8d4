"""Where the work stands: the items' states, as the funnel counts them, and what is left to do."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...core.funnel import Step
from ...core.records import Verdict
from ...core.store.item_state import FAILED, READY, ItemState, item_states, next_work_counts
from ...core.store.verdicts import Decision
from ...core.workspace import Workspace
from ..result import Agreement

_WAITING: dict[ItemState, tuple[str, str]] = {
    "awaits_context_choice": ("waiting for a choice of context", "annotate push"),
    "awaits_review": ("waiting for a reviewer", "annotate push"),
    "awaits_annotators": ("waiting for annotators", "annotate push"),
    "not_measured": ("not measured yet", "agreement"),
}


class Overview(NamedTuple):
    funnel: Sequence[Step]
    counts: Counter[str]
    """Of the items in each state."""
    ready: tuple[ItemState, ...]
    state_of: Callable[[Decision], str]
    sent: int = 0
    """Items that are out for a cure."""
    in_workspace: bool = False


class Line(NamedTuple):
    """One row of what is left. The rows add up to all the items."""

    fate: str
    """`pass`, `waiting` or `fail`, which gives its colour."""
    size: int
    what: str
    command: str = ""


def workspace_overview(workspace: Workspace, funnel: Sequence[Step]) -> Overview:
    states = {item: state for item, state in item_states(workspace) if state not in ("gold", "retired")}
    work = next_work_counts(workspace)
    sent = work["one_more"] + work["adjudication"]
    ready = (*READY, "unanswerable") if workspace.recipe.release.variant == "expand" else READY
    return Overview(funnel, Counter(states.values()), ready, lambda one: states[one.id], sent, True)


def gate_overview(result: Agreement) -> Overview:
    """For bare files and trials, where there is only the gate."""
    states: dict[Verdict, ItemState] = {
        "incomplete": "awaits_annotators",
        "rejected": "bad_context",
        "unanswerable": "unanswerable",
        "pass": "passed",
        "fail": "low_trust" if result.gate.by == "trust" else "low_kappa",
    }
    counts = +Counter({states[verdict]: count for verdict, count in result.verdicts.items()})
    dropped: dict[str, int] = {state: n for state, n in counts.most_common() if state not in ("passed", *_WAITING)}
    step = Step("gate", "items", result.items, result.passed, dropped, {"annotators": counts["awaits_annotators"]})
    return Overview([step], counts, ("passed",), lambda one: states[one.verdict])


def what_is_left(overview: Overview, decisions: Iterable[Decision]) -> list[Line]:
    counts = overview.counts
    failed = Counter("rescue" if one.rescuable else one.cure for one in decisions if overview.state_of(one) in FAILED)
    ready = ", ".join(f"{counts[state]:,} {in_words(state)}" for state in overview.ready if counts[state])
    ended = (state for state in counts if state not in (*overview.ready, *FAILED, *_WAITING))
    lines = [
        Line("pass", sum(counts[state] for state in overview.ready), f"ready: {ready}", "release VERSION"),
        *(Line("waiting", counts[state], *wait) for state, wait in _WAITING.items()),
        Line("fail", failed["rescue"], "failed, but trusted enough for train", "release VERSION --rescue"),
        Line("fail", failed["annotator"], "failed, and may pass with one more annotator", "annotate push --cure"),
        Line("fail", failed["adjudicator"], "failed, and for an adjudicator to settle", "annotate push --cure"),
        *(Line("fail", counts[state], f"dropped: {in_words(state)}") for state in sorted(ended)),
    ]
    return [line for line in lines if line.size]


def in_words(state: str) -> str:
    return state.replace("_", " ")
