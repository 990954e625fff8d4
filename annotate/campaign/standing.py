"""What each item is waiting for. The funnel, the status and the push all ask here, so they agree."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from ...core.output import to_json
from ...core.store.annotations import excluded
from ...core.workspace import Workspace

Standing = Literal["context", "not_chosen", "page", "page_rejected", "spans", "one_more", "adjudication", "ready"]

_REVIEW = "(SELECT accepted FROM reviews WHERE item = items.id AND step = '{}' ORDER BY number DESC)"
_COUNTED = (
    "FROM annotations WHERE item = items.id AND current AND annotator NOT IN (SELECT value FROM json_each(:excluded))"
)
_CURE = "EXISTS (SELECT 1 FROM cures WHERE item = items.id AND cure = '{}')"
_STANDING = f"""CASE
    WHEN state = 'selected' AND :choose AND {_REVIEW.format("context")} IS NOT 1
        THEN iif({_REVIEW.format("context")} IS NULL, 'context', 'not_chosen')
    WHEN state = 'selected' AND :review AND {_REVIEW.format("page")} IS NOT 1
        THEN iif({_REVIEW.format("page")} IS NULL, 'page', 'page_rejected')
    WHEN {_REVIEW.format("adjudication")} IS NOT NULL THEN 'ready'
    WHEN EXISTS (SELECT 1 FROM suspects WHERE item = items.id AND send) THEN 'adjudication'
    WHEN state = 'selected' AND :structure THEN 'ready'
    WHEN EXISTS (SELECT 1 FROM labels WHERE item = items.id AND kind IN ('imported', 'adjudicated')) THEN 'ready'
    WHEN (SELECT count(*) {_COUNTED}) < :wanted THEN 'spans'
    WHEN NOT EXISTS (SELECT 1 FROM verdicts WHERE item = items.id AND verdict = 'fail') THEN 'ready'
    WHEN {_CURE.format("adjudicator")} THEN 'adjudication'
    WHEN {_CURE.format("annotator")} AND (SELECT count(*) {_COUNTED}) = :wanted THEN 'one_more'
    ELSE 'ready' END"""
_IN_PLAY = "FROM items WHERE state IN ('selected', 'imported')"


def _settings(workspace: Workspace) -> dict[str, Any]:
    recipe = workspace.recipe
    structure = recipe.annotate.spans_from == "structure"
    return {
        "structure": structure,
        "choose": recipe.annotate.choose_contexts and not structure,
        "review": recipe.annotate.review_pages and structure,
        "wanted": recipe.annotate.annotators_per_item,
        "excluded": to_json(excluded(workspace)),
    }


def standing(workspace: Workspace, item_id: str) -> Standing | None:
    """None for an item that is gold, retired or unknown."""
    query = f"SELECT {_STANDING} {_IN_PLAY} AND id = :id"
    row = workspace.db.execute(query, _settings(workspace) | {"id": item_id}).fetchone()
    return row and row[0]


def standing_counts(workspace: Workspace) -> Counter[Standing]:
    query = f"SELECT {_STANDING}, count(*) {_IN_PLAY} GROUP BY 1"
    return Counter(dict(workspace.db.execute(query, _settings(workspace))))


def unfinished(workspace: Workspace) -> Iterator[tuple[str, Standing, list[str]]]:
    """Each item that waits for a person, with what for, and whose annotations of it count so far."""
    query = f"""SELECT * FROM (
        SELECT id, {_STANDING} AS standing, (SELECT group_concat(annotator, ' ') {_COUNTED}) {_IN_PLAY}
    ) WHERE standing NOT IN ('ready', 'not_chosen', 'page_rejected')"""
    for item_id, waits_for, annotators in workspace.db.execute(query, _settings(workspace)):
        yield item_id, waits_for, str(annotators or "").split()
