"""Which items have their final spans, where those come from, and why the other items have none."""

import json
from collections.abc import Iterator
from typing import Any

from ...core.records import Example
from ...core.store.items import ITEM_COLUMNS
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from ..jobs import Row

_REVIEW = "(SELECT accepted FROM reviews WHERE reviews.item = items.id AND step = '{}' ORDER BY number DESC)"

_ITEMS = """items
    LEFT JOIN verdicts ON verdicts.item = items.id
    LEFT JOIN labels ON labels.number = (
        SELECT number FROM labels
        WHERE item = items.id AND (kind IN ('adjudicated', 'imported') OR kind = 'structure' AND :structure)
        ORDER BY kind = 'adjudicated' DESC, kind = 'imported' DESC, number DESC)"""

_OBSTACLE = f"""CASE
    WHEN {_REVIEW.format("adjudication")} = 0 THEN 'rejected_by_adjudicator'
    WHEN {_REVIEW.format("context")} = 0 THEN 'context_not_chosen'
    WHEN kind = 'structure' THEN CASE {_REVIEW.format("page")}
        WHEN 1 THEN NULL WHEN 0 THEN 'page_rejected' ELSE iif(:review_pages, 'awaits_review', NULL) END
    WHEN kind IS NOT NULL OR verdict = 'pass' THEN NULL
    WHEN verdict = 'unanswerable' THEN iif(:expand, NULL, 'unanswerable')
    WHEN verdict = 'fail' THEN 'low_kappa'
    WHEN verdict = 'rejected' THEN 'bad_context'
    ELSE 'awaits_annotators' END"""

_LIVE = "state IN ('selected', 'imported')"

# Starting from labels and verdicts, since they are often a small part of the items.
_READY = f"items.id IN (SELECT item FROM labels UNION SELECT item FROM verdicts) AND +{_LIVE} AND {_OBSTACLE} IS NULL"

_EXAMPLE_COLUMNS = f"""{ITEM_COLUMNS}, coalesce(labels.spans, verdicts.spans), coalesce(origin, 'annotators'),
    iif(kind IS NULL, verdicts.kappa, labels.kappa), iif(kind IS NULL, confidences, '[]'), answer_type, structure"""


def _query(workspace: Workspace, sql: str, **more: str) -> Iterator[Any]:
    recipe = workspace.recipe
    settings = {
        "structure": recipe.annotate.spans_from == "structure",
        "review_pages": recipe.annotate.review_pages,
        "expand": recipe.release.variant == "expand",
    }
    return workspace.db.execute(sql, settings | more)


def obstacles(workspace: Workspace) -> dict[str, int]:
    """The items that have no final spans, counted by reason."""
    query = f"SELECT {_OBSTACLE} AS obstacle, count(*) FROM {_ITEMS} WHERE {_LIVE} GROUP BY 1 ORDER BY 2 DESC, 1"
    return {obstacle: count for obstacle, count in _query(workspace, query) if obstacle}


def obstacle(workspace: Workspace, item_id: str) -> str | None:
    """Why this item has no final spans; None if it has them."""
    query = f"SELECT iif({_LIVE}, {_OBSTACLE}, state) FROM {_ITEMS} WHERE items.id = :id"
    return next(_query(workspace, query, id=item_id), ("unknown",))[0]


def ready_outcomes(workspace: Workspace) -> dict[str, int]:
    """The items with final spans, counted by what the latest release did: a reason, `released` or `new`."""
    outcome = "coalesce((SELECT coalesce(reason, 'released') FROM outcomes WHERE item = items.id), 'new')"
    query = f"SELECT {outcome}, count(*) FROM {_ITEMS} WHERE {_READY} GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(_query(workspace, query))


def ready_count(workspace: Workspace) -> int:
    return next(_query(workspace, f"SELECT count(*) FROM {_ITEMS} WHERE {_READY}"))[0]


def ready_rows(workspace: Workspace) -> Iterator[Row]:
    """Each item that has its final spans, in order of id. An adjudicator's come first, then imported ones, then
    the page's structure, then the annotators'."""
    return _query(workspace, f"SELECT {_EXAMPLE_COLUMNS} FROM {_ITEMS} WHERE {_READY} ORDER BY items.id")


def released_rows(workspace: Workspace, split: str) -> Iterator[Row]:
    """The examples that the latest release holds in this split, in order of id."""
    query = f"""SELECT {_EXAMPLE_COLUMNS} FROM splits CROSS JOIN outcomes USING (item) CROSS JOIN {_ITEMS}
        WHERE split = :split AND reason IS NULL AND items.id = splits.item ORDER BY splits.item"""
    return _query(workspace, query, split=split)


def example_of(row: Row) -> Example:
    """Rows are handed to workers as they are, which is much cheaper than handing them examples."""
    id, question, context, url, site, subject, spans, origin, kappa, confidences, answer_type, structure = row
    return Example(
        id,
        question,
        context,
        unpack_spans(context, spans),
        origin=origin,
        kappa=kappa,
        confidences=tuple(json.loads(confidences)),
        url=url,
        site=site,
        subject=subject,
        answer_type=answer_type,
        structure=structure,
    )
