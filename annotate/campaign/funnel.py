"""Where each item stands with the people who annotate it. Only SQL, so that `status` and `explain` start at once."""

from collections.abc import Iterable

from ...core.records import Span
from ...core.store.annotations import excluded
from ...core.store.item_state import NextWork, next_work, next_work_counts
from ...core.store.items import find_item
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from .queries import item_reviews, item_versions, newest_label

_WAITS: dict[NextWork, str] = {
    "context": "someone to choose among their question's contexts",
    "page": "someone to accept, correct or reject their spans",
    "spans": "annotators",
    "one_more": "one more annotator",
    "adjudication": "an adjudicator",
}
_REVIEWS = {"context": "Context choice", "page": "Page review", "adjudication": "Adjudication"}


def has_campaign(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM studio_tasks)"))


def waits(workspace: Workspace) -> list[str]:
    """A sentence for each kind of work that items wait for."""
    counts = next_work_counts(workspace)
    return [
        f"{counts[step]:,} items wait for {what}." if counts[step] > 1 else f"1 item waits for {_of_one(what)}."
        for step, what in _WAITS.items()
        if counts[step]
    ]


def waiting_for(workspace: Workspace) -> list[str]:
    """`waits`, and what to do. Once there is a campaign, only `annotate status` plans enough to know that."""
    lines = waits(workspace)
    if lines and has_campaign(workspace):
        lines[-1] += " See `build-dataset annotate status`."
    elif lines and workspace.count("SELECT count(*) FROM team"):
        at_work = workspace.count("SELECT count(*) FROM team WHERE state = 'active'")
        too_few = at_work < workspace.recipe.annotate.annotators_per_item and "annotators" in lines[0]
        lines[-1] += f" Run `build-dataset annotate {'invite ADDRESS...' if too_few else 'push'}`."
    elif lines:
        lines[-1] += " Run `build-dataset annotate serve`, `annotate invite ADDRESS...` and `annotate push`."
    return lines


def story(workspace: Workspace, item_id: str) -> list[str]:
    item = find_item(workspace, item_id)
    if item is None:
        return []
    lines = [
        f"{_REVIEWS[review.step]}: {'accepted' if review.accepted else 'rejected'} by {review.reviewer}."
        for review in item_reviews(workspace, item_id)
    ]
    left_out = excluded(workspace)
    for one in item_versions(workspace, item_id):
        note = "excluded" if one.annotator in left_out else one.source if one.current else "an earlier version"
        said = "bad context" if one.flag else _quoted(unpack_spans(item.context, one.spans))
        lines.append(f"Annotation by {'the model ' * (one.kind == 'model')}{one.annotator} ({note}): {said}")
    if ruling := newest_label(workspace, item, "adjudicated"):
        how = {"adjudicator": "Adjudicated", "reviewer": "Corrected by a reviewer"}.get(ruling.origin, "Restored")
        lines.append(f"{how}: {_quoted(ruling.spans)}")
    for annotator, reason in workspace.rows("SELECT annotator, reason FROM recusals WHERE item = ?", item_id):
        lines.append(f"{annotator} {'skipped it' if reason == 'skipped' else 'saw another annotation of it'}.")
    if (work := next_work(workspace, item_id)) in _WAITS:
        tasks = workspace.rows("SELECT owner, step FROM open_tasks WHERE item = ?", item_id)
        holders = [task.owner or ("a shared project" if task.step == "spans" else "the reviewers") for task in tasks]
        where = f"it is with {', '.join(holders)}" if holders else "`build-dataset annotate push` sends it"
        lines.append(f"Waiting for {_of_one(_WAITS[work])}; {where}.")
    return lines


def _of_one(wait: str) -> str:
    return wait.replace("their", "its")


def _quoted(spans: Iterable[Span]) -> str:
    return "; ".join(f"{span.start}-{span.end} {span.text!r}" for span in spans) or "no answer"
