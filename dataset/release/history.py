"""The labels that examples were released with, and how a release differs from the one before it."""

import math
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from ...core.errors import BadFile, BadRecord, SpanmillError
from ...core.executor import batched
from ...core.files import InputFile
from ...core.output import to_json
from ...core.privacy import public_id
from ...core.records import Example, Span
from ...core.store.item_state import item_state
from ...core.store.spans import pack_spans
from ...core.workspace import Workspace
from ..formats import read_examples
from ..manifest import SPLITS, read_manifest
from .examples import VOTES, FinalLabels, PackedExample
from .public_form import as_released
from .versions import text_settings, versions

_STORE_LABEL = f"""
    INSERT OR REPLACE INTO released_labels (item, votes, release, spans, confidences, method, correction)
    VALUES (?1, ({VOTES}), ?3, ?4, ?5, ?6, ?7)"""
_HELD_BY = "SELECT count(*) FROM released_labels WHERE release = ?"
_WITHOUT_LABEL = "SELECT count(*) FROM splits WHERE item NOT IN (SELECT item FROM released_labels)"
_METHODS = {"structure": "structure", "adjudicator": "adjudicated"}
_EVIDENCE = """
    SELECT context, kappa, (SELECT max(made_at) FROM annotations WHERE item = items.id) AS newest
    FROM items JOIN splits ON splits.item = items.id LEFT JOIN verdicts ON verdicts.item = items.id
    WHERE items.id = ? AND items.id NOT IN (SELECT item FROM released_labels)"""
_ADOPT = "INSERT OR IGNORE INTO released_labels (item, spans, confidences, method, votes, release) VALUES (?,?,?,?,?,?)"


class LabelHistory:
    """Stores the label of each example that is written, and lists how they differ from the last release's."""

    def __init__(self, workspace: Workspace, labels: FinalLabels, number: int) -> None:
        self._workspace, self._db, self._labels, self._number = workspace, workspace.db, labels, number
        self._before = workspace.row("SELECT number, version FROM releases WHERE number < ? ORDER BY 1 DESC", number)
        self._held_before = workspace.count(_HELD_BY, self._before.number) if self._before else 0
        corrected = "SELECT item, correction FROM released_labels WHERE correction IS NOT NULL"
        self._corrections = dict(self._db.execute(corrected))
        self._kept_spans = 0
        self._relabelled: list[dict[str, Any]] = []
        self._text_corrected: list[dict[str, Any]] = []

    def record_split(self, split: str) -> Iterator[PackedExample]:
        """Yield the split's examples, and store their labels on the way, which saves a second pass."""
        for batch in batched(self._labels.released(split), 500):
            self._db.executemany(_STORE_LABEL, [self._compare(packed) for packed in batch])
            yield from batch

    def _compare(self, packed: PackedExample) -> tuple[Any, ...]:
        """Note how the example has changed since the last release, and return its new row of `released_labels`."""
        id, label, correction = packed.id, packed.label, packed.correction
        self._kept_spans += packed.keeps_spans
        if packed.cause:
            old, new = map(self._offsets, (next(self._labels.as_last_released([id])), packed))
            self._relabelled.append(self._named(id) | {"cause": packed.cause, "old": old, "new": new})
        if correction != (earlier := self._corrections.get(id)) and self._texts(correction) != self._texts(earlier):
            was_released = self._workspace.count("SELECT count(*) FROM released_labels WHERE item = ?", id)
            self._text_corrected += [self._named(id)] * was_released
        return id, self._labels.excluded, self._number, label.spans, label.confidences, label.method, correction

    def changes(self, text_settings_before: dict[str, bool] | None, redeal: bool) -> dict[str, Any] | None:
        """The manifest's `changes`, once every split is recorded. A first release has none."""
        workspace, db, before = self._workspace, self._db, self._before
        if before is None:
            return None
        gone = "SELECT item, reason FROM released_labels LEFT JOIN outcomes USING (item) WHERE release = ?"
        left = db.execute(gone, (before.number,)).fetchall()
        removed = [self._named(id) | {"reason": reason or item_state(workspace, id)} for id, reason in left]
        if redeal:  # Examples that have left the dataset no longer fix any split.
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

    def _offsets(self, packed: PackedExample) -> list[list[int]]:
        return [[span.start, span.end] for span in as_released(packed.unpack(), self._workspace.recipe).spans]

    def _texts(self, correction: int | None) -> tuple[str | None, str | None]:
        query = "SELECT question, context FROM corrections WHERE number = ?"
        return self._db.execute(query, (correction,)).fetchone() or (None, None)


def adopt_earlier_labels(workspace: Workspace, relabel: bool) -> None:
    """Store the labels of releases that are older than the table `released_labels`. The newest release wins."""
    if not workspace.count(_WITHOUT_LABEL):
        return
    for version, number in reversed(versions(workspace).items()):
        folder = workspace.releases / version
        try:
            with workspace.transaction() as db:
                db.executemany(_ADOPT, [(*label, number) for label in _labels(workspace, folder)])
        except BadFile as error:
            raise BadFile(f"{error} Its labels must stay, so restore {folder}, or remove it.") from error
    lost = workspace.count(f"{_WITHOUT_LABEL} AND item IN (SELECT item FROM outcomes WHERE reason IS NULL)")
    if lost and not relabel:
        raise SpanmillError(
            f"The release that last held {lost:,} examples is no longer in {workspace.releases}, so their spans could "
            "change unseen. Put its folder back, or give --relabel to have them worked out anew."
        )


def _labels(workspace: Workspace, folder: Path) -> Iterator[tuple[str, str, str, str, str | None]]:
    manifest, labels = read_manifest(folder), FinalLabels(workspace)
    if manifest["format"] > 1:
        return
    merge = manifest["settings"]["agreement"]["merge"]
    for split in (split for split in SPLITS if split in manifest["splits"]):
        for example in read_examples(InputFile(folder / f"{split}.json")):
            if not isinstance(example, Example) or not (now := workspace.row(_EVIDENCE, example.id)):
                continue
            try:
                spans = pack_spans(now.context, [Span.cut(now.context, span.start, span.end) for span in example.spans])
            except BadRecord:
                continue
            confidences = to_json([span.confidence for span in example.spans if span.confidence is not None])
            method = merge if example.origin == "annotators" else _METHODS.get(example.origin, "imported")
            votes = labels.votes(example.id) if _has_same_votes(workspace, manifest, example, now) else None
            yield example.id, spans, confidences, method, votes


def _has_same_votes(workspace: Workspace, manifest: dict[str, Any], example: Example, now: Any) -> bool:
    """Whether the annotations seem unchanged. An old release does not list them, but kappa depends on them alone."""
    if (now.newest or "")[:19] > manifest["created"][:19]:
        return False
    then, today = manifest["settings"]["agreement"], workspace.recipe.agreement
    if (then["unit"], then["tags"]) != (today.unit, today.tags):
        return True
    # Full agreement has kappa 1 on any spans, so it proves nothing. But then every merge gives the same spans.
    return None not in (example.kappa, now.kappa) and now.kappa < 1 and math.isclose(example.kappa or 0, now.kappa)
