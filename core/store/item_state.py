"""The one rule for an item's state. Push, the funnel, `explain`, the report and the release all read it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..output import to_json
from ..workspace import Workspace
from .annotations import excluded

ItemState = Literal[
    "gold",
    "retired",
    "awaits_context_choice",
    "context_not_chosen",
    "awaits_review",
    "page_rejected",
    "awaits_annotators",
    "not_measured",
    "low_kappa",
    "low_trust",
    "bad_context",
    "unanswerable",
    "rejected_by_adjudicator",
    "passed",
    "adjudicated",
    "labelled",
    "rescued",
    "model_labelled",
]

NextWork = Literal["context", "not_chosen", "page", "page_rejected", "spans", "one_more", "adjudication", "ready"]
"""The work that an item still needs from a person. `ready`, `not_chosen` and `page_rejected` need none."""

_REVIEW = "(SELECT accepted FROM reviews WHERE item = items.id AND step = '{}' ORDER BY number DESC)"
_COUNTED = """FROM people_annotations
    WHERE item = items.id AND current AND annotator NOT IN (SELECT value FROM json_each(:excluded))"""
_CURE = "EXISTS (SELECT 1 FROM cures WHERE item = items.id AND cure = '{}')"

MODEL_SPANS = """(SELECT annotations.spans FROM annotations JOIN annotators ON pseudonym = annotator
    WHERE item = items.id AND current AND flag IS NULL AND annotators.kind = 'model' AND name = :model)"""
"""SQL: the spans of the model whose labels the recipe releases."""

ITEMS = """items
    LEFT JOIN verdicts ON verdicts.item = items.id
    LEFT JOIN labels ON labels.number = (
        SELECT number FROM labels
        WHERE item = items.id AND (kind IN ('adjudicated', 'imported') OR kind = 'structure' AND :structure)
        ORDER BY kind = 'adjudicated' DESC, kind = 'imported' DESC, number DESC)"""
"""SQL: each item with its verdict and best label: an adjudicator's, else an imported one, else the page's."""

IN_PLAY = "items.state IN ('selected', 'imported')"

STATE = f"""CASE
    WHEN NOT {IN_PLAY} THEN items.state
    WHEN {_REVIEW.format("adjudication")} = 0 THEN 'rejected_by_adjudicator'
    WHEN {_REVIEW.format("context")} = 0 THEN 'context_not_chosen'
    WHEN labels.kind IS NOT NULL THEN CASE
        WHEN {_REVIEW.format("page")} = 0 THEN 'page_rejected'
        WHEN labels.kind = 'adjudicated' THEN 'adjudicated'
        WHEN iif(labels.kind = 'structure', :review_pages, :review_imported) AND {_REVIEW.format("page")} IS NULL
            THEN 'awaits_review'
        ELSE 'labelled' END
    WHEN (SELECT count(*) {_COUNTED}) < :wanted THEN CASE
        WHEN :choose AND items.state = 'selected' AND {_REVIEW.format("context")} IS NULL THEN 'awaits_context_choice'
        WHEN :model != '' AND {MODEL_SPANS} IS NOT NULL THEN 'model_labelled'
        ELSE 'awaits_annotators' END
    WHEN verdict = 'pass' THEN 'passed'
    WHEN verdict = 'fail' THEN iif(:rescue AND rescuable, 'rescued', :failed)
    WHEN verdict = 'rejected' THEN 'bad_context'
    WHEN verdict = 'unanswerable' THEN 'unanswerable'
    ELSE 'not_measured' END"""
"""SQL over `ITEMS`: the `ItemState`. A person's no comes first, then a label, then the annotators' work."""

_NEXT_WORK = f"""CASE {STATE}
    WHEN 'awaits_context_choice' THEN 'context'
    WHEN 'context_not_chosen' THEN 'not_chosen'
    WHEN 'awaits_review' THEN 'page'
    WHEN 'page_rejected' THEN 'page_rejected'
    WHEN 'awaits_annotators' THEN 'spans'
    WHEN 'model_labelled' THEN 'spans'
    ELSE CASE
        WHEN {_REVIEW.format("adjudication")} IS NOT NULL THEN 'ready'
        WHEN EXISTS (SELECT 1 FROM suspects WHERE item = items.id AND send) THEN 'adjudication'
        WHEN labels.kind IS NOT NULL OR verdict IS NOT 'fail' THEN 'ready'
        WHEN {_CURE.format("adjudicator")} THEN 'adjudication'
        WHEN {_CURE.format("annotator")} AND (SELECT count(*) {_COUNTED}) = :wanted THEN 'one_more'
        ELSE 'ready' END
    END"""


class Unfinished(NamedTuple):
    id: str
    work: NextWork
    annotators: list[str]
    """Those whose annotations of it count so far."""


def state_rows(workspace: Workspace, query: str, **parameters: Any) -> Iterator[Any]:
    """The plain rows of a query that uses `ITEMS` or `STATE`, under the workspace's recipe."""
    annotate, release = workspace.recipe.annotate, workspace.recipe.release
    structure = annotate.spans_from == "structure"
    settings = {
        "structure": structure,
        "choose": annotate.choose_contexts and not structure,
        "review_pages": annotate.review_pages,
        "review_imported": annotate.review_imported,
        "wanted": annotate.annotators_per_item,
        "excluded": to_json(excluded(workspace)),
        "failed": f"low_{workspace.recipe.agreement.gate}",
        "rescue": release.rescue,
        "model": release.model_labels,
    }
    return workspace.db.execute(query, settings | parameters)


def ready_states(workspace: Workspace) -> tuple[ItemState, ...]:
    """The states in which an item has its final spans, and enters a release."""
    with_answers: tuple[ItemState, ...] = ("passed", "adjudicated", "labelled", "rescued", "model_labelled")
    return (*with_answers, "unanswerable") if workspace.recipe.release.variant == "expand" else with_answers


def item_state(workspace: Workspace, item_id: str) -> ItemState | None:
    """None if there is no such item."""
    return next(state_rows(workspace, f"SELECT {STATE} FROM {ITEMS} WHERE items.id = :id", id=item_id), (None,))[0]


def item_states(workspace: Workspace) -> Iterator[tuple[str, ItemState]]:
    """The id and state of every item, in order of id."""
    return state_rows(workspace, f"SELECT items.id, {STATE} FROM {ITEMS} ORDER BY items.id")


def state_counts(workspace: Workspace) -> Counter[ItemState]:
    """Of the items that are neither gold nor retired."""
    return Counter(dict(state_rows(workspace, f"SELECT {STATE}, count(*) FROM {ITEMS} WHERE {IN_PLAY} GROUP BY 1")))


def next_work(workspace: Workspace, item_id: str) -> NextWork | None:
    """None for an item that is gold, retired or unknown."""
    query = f"SELECT {_NEXT_WORK} FROM {ITEMS} WHERE {IN_PLAY} AND items.id = :id"
    return next(state_rows(workspace, query, id=item_id), (None,))[0]


def next_work_counts(workspace: Workspace) -> Counter[NextWork]:
    query = f"SELECT {_NEXT_WORK}, count(*) FROM {ITEMS} WHERE {IN_PLAY} GROUP BY 1"
    return Counter(dict(state_rows(workspace, query)))


def unfinished(workspace: Workspace) -> Iterator[Unfinished]:
    """Each item that waits for a person."""
    query = f"""SELECT * FROM (
        SELECT items.id, {_NEXT_WORK} AS work, (SELECT group_concat(annotator, ' ') {_COUNTED})
        FROM {ITEMS} WHERE {IN_PLAY}
    ) WHERE work NOT IN ('ready', 'not_chosen', 'page_rejected')"""
    for item_id, work, annotators in state_rows(workspace, query):
        yield Unfinished(item_id, work, str(annotators or "").split())
