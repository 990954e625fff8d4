"""Where the work stands: what has become of each item, and what is left to do."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ...core.funnel import Step
from ...core.recipe.release import LEAST_SPANS
from ...core.records import Verdict
from ...core.store.item_progress import ItemProgress, item_progress, progress_counts
from ...core.store.item_state import FAILED, READY, ItemState, next_work_counts
from ...core.store.verdicts import Decision
from ...core.workspace import Workspace
from ..result import Agreement

Fate = Literal["released", "ready", "waiting", "failed", "dropped"]

_TOO_FEW_SPANS = ("unanswerable", "single_span")
_WAITING: dict[ItemState, tuple[str, str]] = {
    "awaits_context_choice": ("waiting for a choice of context", "annotate push"),
    "awaits_review": ("waiting for a reviewer", "annotate push"),
    "awaits_annotators": ("waiting for annotators", "annotate push"),
    "not_measured": ("waiting for the gate", "agreement"),
}
_FAILED = {
    "rescue": ("failed, but trusted enough for train", "release VERSION --rescue"),
    "annotator": ("failed, and may pass with one more annotator", "annotate push --cure"),
    "adjudicator": ("failed, and for an adjudicator to settle", "annotate push --cure"),
}


class Status(NamedTuple):
    """Where one item stands."""

    fate: Fate
    state: str
    """Its own, or why a release does not take it."""
    cure: str | None = None
    """Of an item that failed: `rescue`, `annotator` or `adjudicator`."""


class Overview(NamedTuple):
    funnel: Sequence[Step]
    counts: Counter[Status]
    progress_of: Callable[[Decision], ItemProgress]
    least_spans: int = 1
    """Of an example, in the release's variant."""
    sent: int = 0
    """Items that are out for a cure."""
    in_workspace: bool = False

    def total(self, *fates: Fate) -> int:
        return sum(count for status, count in self.counts.items() if status.fate in fates or not fates)


class LeftToDo(NamedTuple):
    """One row of what is left. The rows add up to all the items."""

    fate: Fate
    size: int
    what: str
    command: str = ""


def workspace_overview(workspace: Workspace, funnel: Sequence[Step]) -> Overview:
    least, counts = LEAST_SPANS[workspace.recipe.release.variant], Counter[Status]()
    for progress, count in progress_counts(workspace):
        counts[status_of(progress, least)] += count
    work, find = next_work_counts(workspace), item_progress(workspace)
    sent = work["one_more"] + work["adjudication"]
    return Overview(funnel, counts, lambda one: find(one.id), least, sent, True)


def gate_overview(result: Agreement) -> Overview:
    """For bare files and trials, where there is only the gate."""
    states: dict[Verdict, ItemState] = {
        "incomplete": "awaits_annotators",
        "rejected": "bad_context",
        "unanswerable": "unanswerable",
        "pass": "passed",
        "fail": "low_kappa" if result.gate.by == "kappa" else "low_trust",
    }

    def progress_of(one: Decision) -> ItemProgress:
        return ItemProgress(states[one.verdict], len(one.spans), None, one.cure, one.rescuable)

    counts = Counter({states[verdict]: count for verdict, count in result.verdicts.items()})
    dropped: dict[str, int] = {
        state: n for state, n in counts.most_common() if n and state not in ("passed", *_WAITING)
    }
    step = Step("gate", "items", result.items, result.passed, dropped, {"annotators": counts["awaits_annotators"]})
    statuses = Counter(status_of(progress_of(one), 1) for one in result.source.analysis.decisions())
    return Overview([step], statuses, progress_of)


def status_of(item: ItemProgress, least_spans: int) -> Status:
    if item.state in _WAITING:
        return Status("waiting", item.state)
    if item.state in FAILED:
        return Status("failed", item.state, "rescue" if item.rescuable else item.cure)
    if item.state not in (*READY, "unanswerable"):
        return Status("dropped", item.state)
    if item.outcome == "released":
        return Status("released", item.state)
    if item.outcome and item.outcome not in _TOO_FEW_SPANS:
        return Status("dropped", item.outcome)
    return Status("dropped", _TOO_FEW_SPANS[item.spans]) if item.spans < least_spans else Status("ready", item.state)


def what_is_left(overview: Overview) -> list[LeftToDo]:
    def counted(fate: Fate, key: Callable[[Status], str | None] = lambda status: status.state) -> Counter[str]:
        counts = Counter[str]()
        for status, count in overview.counts.items():
            counts[key(status) or ""] += count * (status.fate == fate)
        return +counts

    def listed(fate: Fate, command: str = "") -> LeftToDo:
        ordered = sorted(counted(fate).items(), key=lambda row: (row[0] != "passed", row[0]))
        parts = ", ".join(f"{count:,} {in_words(state)}" for state, count in ordered)
        return LeftToDo(fate, overview.total(fate), f"{fate}: {parts}", command)

    waiting, failed = counted("waiting"), counted("failed", lambda status: status.cure)
    rows = [
        listed("released"),
        listed("ready", "release VERSION"),
        *(LeftToDo("waiting", waiting[state], *words) for state, words in _WAITING.items()),
        *(LeftToDo("failed", failed[cure], *words) for cure, words in _FAILED.items()),
        *(LeftToDo("dropped", n, f"dropped: {in_words(state)}") for state, n in sorted(counted("dropped").items())),
    ]
    return [row for row in rows if row.size]


def in_words(state: str) -> str:
    return state.replace("_", " ")
