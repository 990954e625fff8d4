"""Remembering what a release holds, and how that differs from the release before it."""

from collections.abc import Iterator
from typing import Any

from ...core.privacy import public_id
from ...core.store.item_state import item_state
from ...core.workspace import Workspace
from .examples import FinalLabels, Ready, example_of
from .masking import as_released
from .planning.plan import ReleasePlan

_STORE_LABEL = """INSERT OR REPLACE INTO released_labels (item, release, spans, confidences, method, votes, correction)
    VALUES (?, ?, ?, ?, ?, ?, ?)"""
_TEXTS = "SELECT question, context FROM corrections WHERE number = ?"


def store_plan(workspace: Workspace, plan: ReleasePlan, number: int, redeal: bool) -> None:
    db = workspace.db
    if redeal:
        db.execute("UPDATE releases SET redealt_through = (SELECT max(number) FROM items) WHERE number = ?", (number,))
    store = f"INSERT OR {'REPLACE' if redeal else 'IGNORE'} INTO splits (item, split, release) VALUES (?, ?, ?)"
    db.executemany(store, ((id, split, number) for id, split in plan.released()))
    workspace.set_fact("release.known_apart", plan.known_apart)
    db.execute("DELETE FROM outcomes")
    outcomes = ((id, *plan.left_out.get(id, (None, None)), plan.taken_as.get(id)) for id in plan.ids)
    db.executemany("INSERT INTO outcomes (item, reason, detail, taken_as) VALUES (?, ?, ?, ?)", outcomes)


def settle_labels(workspace: Workspace, number: int, relabel: bool, redeal: bool) -> dict[str, Any] | None:
    """Remember this release's labels, and list how it differs from the workspace's last one. None for the first."""
    db, recipe, labels = workspace.db, workspace.recipe, FinalLabels(workspace, relabel)
    before = workspace.row("SELECT number, version FROM releases WHERE number < ? ORDER BY number DESC", number)
    held_by = "SELECT count(*) FROM released_labels WHERE release = ?"
    held_before = workspace.count(held_by, before.number if before else None)
    corrected = dict(db.execute("SELECT item, correction FROM released_labels WHERE correction IS NOT NULL"))
    changes: dict[str, Any] = {"kept_spans": 0, "relabelled": [], "text_corrected": []}

    def named(id: str) -> dict[str, str]:
        split = db.execute("SELECT split FROM splits WHERE item = ?", (id,)).fetchone()[0]
        return {"id": public_id(id, recipe.privacy.mask), "split": split}

    def offsets(ready: Ready) -> list[list[int]]:
        return [[span.start, span.end] for span in as_released(example_of(ready), recipe).spans]

    def texts(correction: int | None) -> tuple[str | None, str | None]:
        return db.execute(_TEXTS, (correction,)).fetchone() or (None, None)

    def rows() -> Iterator[tuple[Any, ...]]:
        for ready in labels.released():
            id, label = ready.id, ready.label
            changes["kept_spans"] += ready.is_kept
            if ready.cause:
                old = offsets(next(labels.as_last_released([id])))
                changes["relabelled"].append(named(id) | {"cause": ready.cause, "old": old, "new": offsets(ready)})
            if ready.correction != corrected.get(id) and texts(ready.correction) != texts(corrected.get(id)):
                was_released = workspace.count("SELECT count(*) FROM released_labels WHERE item = ?", id)
                changes["text_corrected"] += [named(id)] * was_released
            yield id, number, label.spans, label.confidences, label.method, labels.votes(id), ready.correction

    db.executemany(_STORE_LABEL, rows())
    gone = "SELECT item, reason FROM released_labels LEFT JOIN outcomes USING (item) WHERE release = ?"
    left = db.execute(gone, (before.number if before else None,)).fetchall()
    removed = [named(id) | {"reason": reason or item_state(workspace, id)} for id, reason in left]
    if redeal:  # What has left the dataset binds nothing any more.
        db.execute("DELETE FROM splits WHERE release != ?", (number,))
        db.execute("DELETE FROM released_labels WHERE release != ?", (number,))
    if before is None:
        return None
    added = workspace.count(held_by, number) - (held_before - len(removed))
    return {"since": before.version, "added": added, **changes, "removed": removed}
