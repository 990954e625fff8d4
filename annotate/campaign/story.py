"""What `status` and `explain` say of items and the people who annotate them. It is only SQL, so they start at once."""

from collections.abc import Iterable, Iterator

from ...core.records import Item, Span
from ...core.store.annotations import excluded, item_versions, void_checks, void_reviewers
from ...core.store.item_state import NextWork, compute_state, next_work, next_work_counts
from ...core.store.items import find_item
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace

_WAITS: dict[NextWork, str] = {
    "context": "someone to choose among their question's contexts",
    "page": "someone to accept, correct or reject their spans",
    "spans": "annotators",
    "one_more": "one more annotator",
    "adjudication": "an adjudicator",
}
_REVIEWS = {"context": "Context choice", "page": "Page review", "adjudication": "Adjudication"}
_LABELS = {
    "adjudicator": "Adjudicated",
    "reviewer": "Corrected by a reviewer",
    "checked": "A model's spans, as checked",
}


def has_campaign(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM studio_tasks)"))


def open_task_count(workspace: Workspace) -> int:
    """The number of open tasks that can still change what is released."""
    query = "SELECT count(*) FROM open_tasks JOIN items ON id = item WHERE items.state != 'gold' AND step != 'audit'"
    return workspace.count(query)


def waits(workspace: Workspace) -> list[str]:
    """A sentence for each kind of work that items wait for."""
    counts = next_work_counts(workspace)
    return [
        f"{counts[step]:,} items wait for {what}." if counts[step] > 1 else f"1 item waits for {_of_one(what)}."
        for step, what in _WAITS.items()
        if counts[step]
    ]


def waiting_for(workspace: Workspace) -> list[str]:
    """The sentences of `waits`, with the next command. During a campaign, only `annotate status` can name that."""
    lines = waits(workspace)
    if lines and has_campaign(workspace):
        lines[-1] += " See `build-dataset annotate status`."
    elif lines and workspace.count("SELECT count(*) FROM team"):
        at_work = workspace.count("SELECT count(*) FROM team WHERE state = 'active' AND paused_by IS NULL")
        too_few = at_work < workspace.recipe.annotate.annotators_per_item and "annotators" in lines[0]
        lines[-1] += f" Run `build-dataset annotate {'invite ADDRESS...' if too_few else 'push'}`."
    elif lines:
        lines[-1] += " Run `build-dataset annotate serve`, `annotate invite ADDRESS...` and `annotate push`."
    return lines


def story(workspace: Workspace, item_id: str) -> list[str]:
    item = find_item(workspace, item_id)
    if item is None:
        return []
    audits = list(workspace.rows("SELECT * FROM audit_items WHERE item = ? AND reviewer NOT NULL", item_id))
    left_out, void = excluded(workspace), void_reviewers(workspace)

    def decision(text: str, reviewer: str) -> str:
        why = "is excluded" if reviewer in left_out else "failed on gold"
        return f"{text}. It does not count, since {reviewer} {why}." if reviewer in void else f"{text}."

    lines = [
        decision(f"{_REVIEWS[one.step]}: {'accepted' if one.accepted else 'rejected'} by {one.reviewer}", one.reviewer)
        for one in workspace.rows("SELECT * FROM reviews WHERE item = ? ORDER BY number", item_id)
        if one.number not in {row.review for row in audits}
    ]
    versions = item_versions(workspace, item_id)
    notes = dict.fromkeys(void_checks(workspace, item_id), "void: failed on gold") | dict.fromkeys(left_out, "excluded")
    for one in versions:
        note = notes.get(one.annotator, one.source if one.current else "an earlier version")
        said = "bad context" if one.flag else _quoted(unpack_spans(item.context, one.spans))
        lines.append(f"Annotation by {'the model ' * (one.kind == 'model')}{one.annotator} ({note}): {said}")
    for annotator, reason in workspace.rows("SELECT annotator, reason FROM recusals WHERE item = ?", item_id):
        if reason != "skipped":
            lines.append(f"{annotator} saw another annotation of it.")
        elif all(one.annotator != annotator for one in versions):
            lines.append(f"{annotator} skipped it.")
    lines += _label_lines(workspace, item, {row.label for row in audits}, void)
    for row in audits:
        found = "found it right" if row.reviewed == row.drawn else "corrected it to"
        spans = "" if row.reviewed == row.drawn else f" {_quoted(unpack_spans(item.context, row.reviewed))}"
        did = "rejected it" if row.rejected else found + spans
        lines.append(decision(f"Audit {row.audit}: {row.reviewer} {did}", row.reviewer))
    if (work := next_work(workspace, item_id)) in _WAITS:
        tasks = workspace.rows("SELECT owner, step FROM open_tasks WHERE item = ?", item_id)
        holders = [task.owner or ("a shared project" if task.step == "spans" else "the reviewers") for task in tasks]
        where = f"it is with {', '.join(holders)}" if holders else "`build-dataset annotate push` sends it"
        lines.append(f"Waiting for {_of_one(_WAITS[work])}; {where}.")
    return lines


def state_in_words(workspace: Workspace, item_id: str) -> str:
    """The item's state. For `adjudicated`, it says whether an adjudicator or a reviewer made the label."""
    found = compute_state(workspace, item_id)
    if found and found.state == "adjudicated":
        origin = workspace.row("SELECT origin FROM labels WHERE number = ?", found.label).origin
        return {"adjudicator": "adjudicated", "reviewer": "corrected by a reviewer"}.get(origin, "accepted as it was")
    return found.state if found else "unknown"


def _label_lines(workspace: Workspace, item: Item, from_audits: set[int], void: list[str]) -> Iterator[str]:
    """The newest label of each kind that a person made, and that counts."""
    query = "SELECT * FROM labels WHERE item = ? AND kind IN ('checked', 'adjudicated', 'gold') ORDER BY number"
    rows = workspace.rows(query, item.id)
    newest = {row.kind: row for row in rows if row.number not in from_audits and row.reviewer not in void}
    for kind, row in newest.items():
        how = "Gold answer" if kind == "gold" else _LABELS.get(row.origin, "Restored")
        yield f"{how}: {_quoted(unpack_spans(item.context, row.spans))}"
    if note := workspace.row("SELECT note FROM gold_items WHERE item = ? AND note NOT NULL", item.id):
        yield f"Note: {note.note}"


def _of_one(wait: str) -> str:
    return wait.replace("their", "its")


def _quoted(spans: Iterable[Span]) -> str:
    return "; ".join(f"{span.start}-{span.end} {span.text!r}" for span in spans) or "no answer"
