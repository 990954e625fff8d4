"""The items that have their final spans, as examples, and the labels that they were released with.

Spans that a program works out, by merging or by parsing, can move when other data arrives or spanmill is upgraded.
An example therefore keeps its released spans while the method and its own annotations stay the same.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...core.output import to_json
from ...core.records import AnnotatedItem, Annotation, Example, Item, Span
from ...core.store.annotations import excluded
from ...core.store.item_state import CURABLE, FAILED, FINISHED, UNANNOTATED, items_with_states
from ...core.store.items import ITEM_COLUMNS, ITEM_FIELDS
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from ..jobs import Row

_ITEMS = "{items} LEFT JOIN released_labels AS old ON old.item = items.id"
_IN_LATEST_RELEASE = f"outcomes CROSS JOIN {_ITEMS} WHERE outcomes.reason IS NULL AND states.item = outcomes.item"
_IN_SPLIT = f"""splits CROSS JOIN outcomes USING (item) CROSS JOIN {_ITEMS}
    WHERE splits.split = :split AND outcomes.reason IS NULL AND states.item = splits.item ORDER BY splits.item"""

_MODEL_SPANS = """(SELECT suggestions.spans FROM suggestions JOIN annotators ON pseudonym = annotator
    WHERE item = items.id AND purpose = 'marks' AND current AND flag IS NULL AND name = :model)"""
_TAKEN = f"""(states.state IN {FINISHED} OR :expand AND states.state = 'unanswerable'
    OR :rescue AND rescuable AND states.state IN {CURABLE}
    OR :model != '' AND states.state IN {UNANNOTATED} AND {_MODEL_SPANS} IS NOT NULL)"""
"""Whether a release with these settings takes the item."""

_COUNTED = """FROM annotations
    WHERE item = items.id AND current AND annotator NOT IN (SELECT value FROM json_each(:excluded))"""
_VOTES = f"""(SELECT json_group_array(json_array(annotator, json(spans), flag))
    FROM (SELECT annotator, spans, flag {_COUNTED} ORDER BY annotator))"""

_BY_MODEL = f"states.state IN {UNANNOTATED}"
_METHOD = f"coalesce(labels.kind, iif({_BY_MODEL}, 'model', :merge))"
_TODAY = f"coalesce(labels.spans, iif({_BY_MODEL}, {_MODEL_SPANS}, json(verdicts.spans)))"
_HOLDS = f"(old.method = {_METHOD} AND (old.method = 'structure' OR old.method = :merge AND old.votes = {_VOTES}))"
_KEPT = f"(old.item IS NOT NULL AND NOT :relabel AND old.spans != {_TODAY} AND {_HOLDS})"


def _merged(column: str, otherwise: str = "NULL") -> str:
    return f"iif(labels.kind IS NULL AND NOT {_BY_MODEL}, verdicts.{column}, {otherwise})"


# Each field of an example, over a row of `_ITEMS`.
_COLUMNS = {
    **{name: f"items.{name}" for name in ITEM_FIELDS},
    "spans": f"iif({_KEPT}, old.spans, {_TODAY})",
    "confidences": f"iif({_KEPT}, old.confidences, {_merged('confidences')})",
    "origin": f"""coalesce(labels.origin,
        CASE WHEN states.state IN {CURABLE} THEN 'rescued' WHEN {_BY_MODEL} THEN 'model' ELSE 'annotators' END)""",
    "kappa": _merged("kappa", "labels.kappa"),
    "trust": f"nullif({_merged('trust', 'labels.trust')}, 0)",  # The gate gives 0 where the merge has no span.
    "answer_type": "labels.answer_type",
    "structure": "labels.structure",
}
_SELECT = "SELECT " + ", ".join(_COLUMNS.values())


class Relabelling(NamedTuple):
    """An example whose spans differ from those that it was last released with."""

    item: Item
    split: str
    cause: str
    old: str
    new: str
    """Both as stored."""


def _rows(workspace: Workspace, query: str, relabel: bool = False, **parameters: Any) -> Iterator[Any]:
    """Runs a query in which `{items}` stands for the items with their states."""
    settings = workspace.recipe.release
    known = {"rescue": settings.rescue, "model": settings.model_labels, "expand": settings.variant == "expand"}
    known |= {"merge": workspace.recipe.agreement.merge, "relabel": relabel, "excluded": to_json(excluded(workspace))}
    return workspace.db.execute(query.format(items=items_with_states(workspace)), known | parameters)


def obstacles(workspace: Workspace) -> dict[str, int]:
    """The items that a release does not take, counted by their state."""
    query = f"""SELECT states.state, count(*) FROM {_ITEMS} WHERE work IS NOT NULL AND {_TAKEN} IS NOT TRUE
        GROUP BY 1 ORDER BY 2 DESC"""
    return dict(_rows(workspace, query))


def rescuable_count(workspace: Workspace) -> int:
    """The items that `rescue` would add to those that the latest release took."""
    return next(_rows(workspace, f"SELECT count(*) FROM {_ITEMS} WHERE rescuable AND states.state IN {FAILED}"))[0]


def ready_count(workspace: Workspace) -> int:
    return next(_rows(workspace, f"SELECT count(*) FROM {_ITEMS} WHERE {_TAKEN}"))[0]


def will_be_taken(workspace: Workspace, item_id: str) -> bool:
    return any(_rows(workspace, f"SELECT 1 FROM {_ITEMS} WHERE states.item = :id AND {_TAKEN}", id=item_id))


def store_outcomes(workspace: Workspace, outcomes: Iterable[Row]) -> None:
    """Replace the latest release's record. Each is an item, why it was left out if it was, and that reason's detail."""
    workspace.db.execute("DELETE FROM outcomes")
    workspace.db.executemany("INSERT INTO outcomes (item, reason, detail) VALUES (?, ?, ?)", outcomes)
    query = f"""SELECT iif({_BY_MODEL}, 'model_labelled', 'rescued'), states.item FROM {_ITEMS}
        WHERE states.state IN {CURABLE + UNANNOTATED} AND states.item IN (SELECT item FROM outcomes)"""
    workspace.db.executemany("UPDATE outcomes SET taken_as = ? WHERE item = ?", list(_rows(workspace, query)))


def ready_rows(workspace: Workspace, relabel: bool = False) -> Iterator[Row]:
    """Each item that has its final spans, in order of id. With `relabel`, released spans are not kept."""
    return _rows(workspace, f"{_SELECT} FROM {_ITEMS} WHERE {_TAKEN} ORDER BY states.item", relabel)


def released_rows(workspace: Workspace, split: str) -> Iterator[Row]:
    """The examples that the latest release holds in this split, in order of id."""
    return _rows(workspace, f"{_SELECT} FROM {_IN_SPLIT}", split=split)


def example_of(row: Row) -> Example:
    """Rows are handed to workers as they are, which is much cheaper than handing them examples."""
    values = dict(zip(_COLUMNS, row, strict=True))
    spans = unpack_spans(values["context"], values["spans"])
    if confidences := json.loads(values.pop("confidences") or "[]"):
        spans = tuple(
            [
                Span(span.start, span.end, span.text, value, span.part, span.label)
                for span, value in zip(spans, confidences, strict=True)
            ]
        )
    values["spans"] = spans
    return Example(**values)


def checkable_examples(workspace: Workspace) -> list[Example]:
    """The latest release's examples with their spans as they now stand, but for those that a model labelled."""
    query = f"{_SELECT} FROM {_IN_LATEST_RELEASE} AND ({_TAKEN} OR states.state = 'rescued') ORDER BY outcomes.item"
    return [example for example in map(example_of, _rows(workspace, query)) if example.origin != "model"]


def released_votes(workspace: Workspace, split: str) -> Iterator[AnnotatedItem]:
    """The people's annotations that count, of the latest release's examples in this split."""
    for *fields, votes in _rows(workspace, f"SELECT {ITEM_COLUMNS}, {_VOTES} FROM {_IN_SPLIT}", split=split):
        item = Item(*fields)
        annotations = [
            Annotation(annotator, unpack_spans(item.context, json.dumps(spans)), flag)
            for annotator, spans, flag in json.loads(votes)
        ]
        if annotations:
            yield AnnotatedItem(item, tuple(annotations))


def imported_origins(workspace: Workspace) -> dict[str, int]:
    """The latest release's examples that were imported with their labels, counted by the origin that they brought."""
    query = f"SELECT labels.origin, count(*) FROM {_IN_LATEST_RELEASE} AND labels.kind = 'imported' GROUP BY 1"
    return dict(_rows(workspace, query))


def kept_count(workspace: Workspace) -> int:
    """The latest release's examples that keep their released spans, though today's would differ."""
    return next(_rows(workspace, f"SELECT count(*) FROM {_IN_LATEST_RELEASE} AND {_KEPT}"))[0]


def keeps_released_spans(workspace: Workspace, item_id: str) -> bool:
    return any(_rows(workspace, f"SELECT 1 FROM {_ITEMS} WHERE items.id = :id AND {_KEPT}", id=item_id))


def relabellings(workspace: Workspace, relabel: bool) -> Iterator[Relabelling]:
    """The changes that `store_released_labels` is about to make."""
    query = f"""SELECT {ITEM_COLUMNS}, (SELECT split FROM splits WHERE item = items.id),
        CASE WHEN {_HOLDS} THEN 'relabel'
            WHEN labels.kind = 'adjudicated' THEN 'adjudication'
            WHEN labels.kind = 'imported' THEN 'imported_label'
            WHEN labels.kind = 'structure' OR old.method = 'structure' THEN 'spans_from'
            WHEN {_BY_MODEL} THEN 'model'
            WHEN old.votes = {_VOTES} THEN 'merge_setting'
            ELSE 'annotations' END,
        old.spans, {_TODAY}
        FROM {_IN_LATEST_RELEASE} AND old.item IS NOT NULL AND old.spans != {_COLUMNS["spans"]}
        ORDER BY outcomes.item"""
    for *fields, split, cause, old, new in _rows(workspace, query, relabel):
        yield Relabelling(Item(*fields), split, cause, old, new)


def store_released_labels(workspace: Workspace, release: int, relabel: bool) -> None:
    """Remember the labels of the examples that `outcomes` has as released."""
    label = ", ".join(_COLUMNS[name] for name in ("spans", "confidences"))
    query = f"""INSERT OR REPLACE INTO released_labels (item, release, spans, confidences, method, votes)
        SELECT items.id, :release, {label}, {_METHOD}, {_VOTES} FROM {_IN_LATEST_RELEASE}"""
    _rows(workspace, query, relabel, release=release)


class EarlierLabel(NamedTuple):
    """A label that is known only from a release's files."""

    id: str
    spans: str
    confidences: str
    method: str
    same_votes: bool
    """Whether the item's annotations are still those that it was made from."""


def adopt_released_labels(workspace: Workspace, release: int, labels: Iterable[EarlierLabel]) -> None:
    query = f"""INSERT OR IGNORE INTO released_labels (item, release, spans, confidences, method, votes)
        SELECT items.id, :release, :spans, :confidences, :method, iif(:same_votes, {_VOTES}, NULL)
        FROM items WHERE id = :id"""
    known = {"release": release, "excluded": to_json(excluded(workspace))}
    workspace.db.executemany(query, (label._asdict() | known for label in labels))


def label_evidence(workspace: Workspace, item_id: str) -> Any:
    """Of a released item whose label is not remembered: its `context`, `kappa` and `newest` annotation's time."""
    query = """SELECT context, kappa, (SELECT max(made_at) FROM annotations WHERE item = items.id) AS newest
        FROM items JOIN splits ON splits.item = items.id LEFT JOIN verdicts ON verdicts.item = items.id
        WHERE items.id = ? AND items.id NOT IN (SELECT item FROM released_labels)"""
    return workspace.row(query, item_id)
