"""Remembering what a release holds, and how that differs from the release before it."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from ...core.executor import batched
from ...core.privacy import public_id
from ...core.store.item_state import item_state
from ...core.workspace import Workspace
from .examples import VOTES, FinalLabels, Ready, example_of
from .masking import as_released
from .planning.plan import ReleasePlan
from .versions import text_settings

_STORE_LABEL = f"""
    INSERT OR REPLACE INTO released_labels (item, votes, release, spans, confidences, method, correction)
    VALUES (?1, ({VOTES}), ?3, ?4, ?5, ?6, ?7)"""
_HELD_BY = "SELECT count(*) FROM released_labels WHERE release = ?"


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


class Changes:
    """It remembers the label of each example that is written, and lists how they differ from the last release's."""

    def __init__(self, workspace: Workspace, number: int, relabel: bool, redeal: bool) -> None:
        self._workspace, self._db, self._number, self._redeal = workspace, workspace.db, number, redeal
        self.labels = FinalLabels(workspace, relabel)
        self._before = workspace.row("SELECT number, version FROM releases WHERE number < ? ORDER BY 1 DESC", number)
        self._held_before = workspace.count(_HELD_BY, self._before.number) if self._before else 0
        corrected = "SELECT item, correction FROM released_labels WHERE correction IS NOT NULL"
        self._corrections = dict(self._db.execute(corrected))
        self._kept_spans = 0
        self._relabelled: list[dict[str, Any]] = []
        self._text_corrected: list[dict[str, Any]] = []

    def remembered(self, split: str) -> Iterator[Ready]:
        """The split's examples. Their labels are stored on the way, which spares a second pass over them."""
        for batch in batched(self.labels.released(split), 500):
            self._db.executemany(_STORE_LABEL, [self._compare(ready) for ready in batch])
            yield from batch

    def _compare(self, ready: Ready) -> tuple[Any, ...]:
        """Note what has changed, and give the new row."""
        id, label, old_correction = ready.id, ready.label, self._corrections.get(ready.id)
        self._kept_spans += ready.is_kept
        if ready.cause:
            old, new = map(self._offsets, (next(self.labels.as_last_released([id])), ready))
            self._relabelled.append(self._named(id) | {"cause": ready.cause, "old": old, "new": new})
        if ready.correction != old_correction and self._texts(ready.correction) != self._texts(old_correction):
            was_released = self._workspace.count("SELECT count(*) FROM released_labels WHERE item = ?", id)
            self._text_corrected += [self._named(id)] * was_released
        return id, self.labels.excluded, self._number, label.spans, label.confidences, label.method, ready.correction

    def finish(self, text_settings_before: dict[str, bool] | None) -> dict[str, Any] | None:
        """The manifest's `changes`, once every example is remembered. A first release has none."""
        workspace, db, before = self._workspace, self._db, self._before
        if before is None:
            return None
        gone = "SELECT item, reason FROM released_labels LEFT JOIN outcomes USING (item) WHERE release = ?"
        left = db.execute(gone, (before.number,)).fetchall()
        removed = [self._named(id) | {"reason": reason or item_state(workspace, id)} for id, reason in left]
        if self._redeal:  # What has left the dataset binds nothing any more.
            db.execute("DELETE FROM splits WHERE release != ?", (self._number,))
            db.execute("DELETE FROM released_labels WHERE release != ?", (self._number,))
        now = text_settings(workspace)
        return {
            "since": before.version,
            "added": workspace.count(_HELD_BY, self._number) - (self._held_before - len(removed)),
            "kept_spans": self._kept_spans,
            "relabelled": sorted(self._relabelled, key=itemgetter("id")),
            "text_corrected": sorted(self._text_corrected, key=itemgetter("id")),
            "removed": removed,
            "text_settings": [key for key, was in (text_settings_before or {}).items() if was != now[key]],
        }

    def _named(self, id: str) -> dict[str, Any]:
        split = self._db.execute("SELECT split FROM splits WHERE item = ?", (id,)).fetchone()[0]
        return {"id": public_id(id, self._workspace.recipe.privacy.mask), "split": split}

    def _offsets(self, ready: Ready) -> list[list[int]]:
        return [[span.start, span.end] for span in as_released(example_of(ready), self._workspace.recipe).spans]

    def _texts(self, correction: int | None) -> tuple[str | None, str | None]:
        query = "SELECT question, context FROM corrections WHERE number = ?"
        return self._db.execute(query, (correction,)).fetchone() or (None, None)
