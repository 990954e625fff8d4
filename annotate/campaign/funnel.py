"""Where each item stands with the people who annotate it. Only SQL, so that `status` and `explain` start at once."""

import json

from ...core.store.annotations import excluded
from ...core.store.item_state import NextWork, next_work, next_work_counts
from ...core.workspace import Workspace

_WAITS: dict[NextWork, str] = {
    "context": "someone to choose among their question's contexts",
    "page": "someone to accept or reject their page",
    "spans": "annotators",
    "one_more": "one more annotator",
    "adjudication": "an adjudicator",
}
_REVIEWS = {"context": "Context choice", "page": "Page review", "adjudication": "Adjudication"}


def has_campaign(workspace: Workspace) -> bool:
    return bool(workspace.count("SELECT EXISTS (SELECT 1 FROM studio_tasks)"))


def waiting_for(workspace: Workspace) -> list[str]:
    counts = next_work_counts(workspace)
    lines = [
        f"{counts[step]:,} {'item waits' if counts[step] == 1 else 'items wait'} for {what}."
        for step, what in _WAITS.items()
        if counts[step]
    ]
    if lines and has_campaign(workspace):
        lines[-1] += " See `build-dataset annotate status`."
    elif lines:
        lines[-1] += " Run `build-dataset annotate serve`, `annotate invite` and `annotate push`."
    return lines


def story(workspace: Workspace, item_id: str) -> list[str]:
    db, key = workspace.db, (item_id,)
    lines = [
        f"{_REVIEWS[step]}: {'accepted' if accepted else 'rejected'} by {reviewer}."
        for step, accepted, reviewer in db.execute("SELECT step, accepted, reviewer FROM reviews WHERE item = ?", key)
    ]
    annotations = db.execute(
        "SELECT annotator, spans, flag, current, source, context FROM annotations JOIN items ON id = item "
        "WHERE item = ? ORDER BY annotator, annotations.number",
        key,
    )
    for annotator, spans, flag, current, source, context in annotations:
        note = "excluded" if annotator in excluded(workspace) else source if current else "an earlier version"
        lines.append(f"Annotation by {annotator} ({note}): {'bad context' if flag else _quoted(context, spans)}")
    rulings = "SELECT context, spans FROM labels JOIN items ON id = item WHERE item = ? AND kind = 'adjudicated'"
    lines += [f"Adjudicated: {_quoted(*row)}" for row in db.execute(rulings, key).fetchall()[-1:]]
    for annotator, reason in db.execute("SELECT annotator, reason FROM recusals WHERE item = ?", key):
        lines.append(f"{annotator} {'skipped it' if reason == 'skipped' else 'saw another annotation of it'}.")
    holders = [
        owner or "a shared project" for (owner,) in db.execute("SELECT owner FROM open_tasks WHERE item = ?", key)
    ]
    if (waits := next_work(workspace, item_id)) in _WAITS:
        where = f"it is with {', '.join(holders)}" if holders else "`build-dataset annotate push` sends it"
        lines.append(f"Waiting for {_WAITS[waits].replace('their', 'its')}; {where}.")
    return lines


def _quoted(context: str, spans: str) -> str:
    return "; ".join(f"{start}-{end} {context[start:end]!r}" for start, end in json.loads(spans)) or "no answer"
