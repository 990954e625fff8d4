"""The items that have their final spans, as examples, and the labels that they were released with.

Spans that a program works out, by merging or by parsing, can move when other data arrives or spanmill is upgraded.
An example therefore keeps its released spans while the method and its own annotations stay the same.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..output import to_json
from ..records import AnnotatedItem, Annotation, Example, Item
from ..workspace import Workspace
from .annotations import excluded
from .item_state import IN_PLAY, ITEMS, MODEL_SPANS, STATE, ready_states, state_counts, state_rows
from .items import ITEM_COLUMNS, ITEM_FIELDS
from .spans import unpack_spans

Row = tuple[Any, ...]

_ITEMS = f"{ITEMS} LEFT JOIN released_labels AS old ON old.item = items.id"
_IN_LATEST_RELEASE = f"outcomes CROSS JOIN {_ITEMS} WHERE outcomes.reason IS NULL AND items.id = outcomes.item"
_IN_SPLIT = f"""splits CROSS JOIN outcomes USING (item) CROSS JOIN {_ITEMS}
    WHERE split = :split AND outcomes.reason IS NULL AND items.id = splits.item ORDER BY splits.item"""

_COUNTED = """FROM people_annotations
    WHERE item = items.id AND current AND annotator NOT IN (SELECT value FROM json_each(:excluded))"""
_VOTES = f"""(SELECT json_group_array(json_array(annotator, json(spans), flag))
    FROM (SELECT annotator, spans, flag {_COUNTED} ORDER BY annotator))"""

_BY_MODEL = f"(:model != '' AND {STATE} = 'model_labelled')"
_METHOD = f"coalesce(labels.kind, iif({_BY_MODEL}, 'model', :merge))"
_TODAY = f"coalesce(labels.spans, iif({_BY_MODEL}, {MODEL_SPANS}, json(verdicts.spans)))"
_HOLDS = f"(old.method = {_METHOD} AND (old.method = 'structure' OR old.method = :merge AND old.votes = {_VOTES}))"
_KEPT = f"(old.item IS NOT NULL AND NOT :relabel AND old.spans != {_TODAY} AND {_HOLDS})"


def _merged(column: str, otherwise: str = "NULL") -> str:
    return f"iif(labels.kind IS NULL AND NOT {_BY_MODEL}, verdicts.{column}, {otherwise})"


# Each field of an example, over a row of `_ITEMS`.
_COLUMNS = {
    **{name: f"items.{name}" for name in ITEM_FIELDS},
    "spans": f"iif({_KEPT}, old.spans, {_TODAY})",
    "confidences": f"iif({_KEPT}, old.confidences, {_merged('confidences')})",
    "parts": f"iif({_KEPT}, old.parts, labels.parts)",
    "origin": f"""coalesce(labels.origin,
        CASE {STATE} WHEN 'rescued' THEN 'rescued' WHEN 'model_labelled' THEN 'model' ELSE 'annotators' END)""",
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
    return state_rows(workspace, query, merge=workspace.recipe.agreement.merge, relabel=relabel, **parameters)


def _ready(workspace: Workspace) -> str:
    return f"+{IN_PLAY} AND {STATE} IN {ready_states(workspace)!r}"


def obstacles(workspace: Workspace) -> dict[str, int]:
    """The items that have no final spans, counted by their state."""
    ready = ready_states(workspace)
    return {state: count for state, count in state_counts(workspace).most_common() if state not in ready}


def rescuable_count(workspace: Workspace) -> int:
    """The items that `rescue` would add to those that have their final spans."""
    query = f"SELECT count(*) FROM {ITEMS} WHERE rescuable AND {STATE} IN ('low_kappa', 'low_trust')"
    return next(state_rows(workspace, query))[0]


def ready_count(workspace: Workspace) -> int:
    return next(state_rows(workspace, f"SELECT count(*) FROM {ITEMS} WHERE {_ready(workspace)}"))[0]


def ready_rows(workspace: Workspace, relabel: bool = False) -> Iterator[Row]:
    """Each item that has its final spans, in order of id. With `relabel`, released spans are not kept."""
    return _rows(workspace, f"{_SELECT} FROM {_ITEMS} WHERE {_ready(workspace)} ORDER BY items.id", relabel)


def released_rows(workspace: Workspace, split: str) -> Iterator[Row]:
    """The examples that the latest release holds in this split, in order of id."""
    return _rows(workspace, f"{_SELECT} FROM {_IN_SPLIT}", split=split)


def example_of(row: Row) -> Example:
    """Rows are handed to workers as they are, which is much cheaper than handing them examples."""
    values = dict(zip(_COLUMNS, row, strict=True))
    values["spans"] = unpack_spans(values["context"], values["spans"])
    for name in ("confidences", "parts"):
        values[name] = tuple(json.loads(values[name])) if values[name] else ()
    return Example(**values)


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
    label = ", ".join(_COLUMNS[name] for name in ("spans", "confidences", "parts"))
    query = f"""INSERT OR REPLACE INTO released_labels (item, release, spans, confidences, parts, method, votes)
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
    query = """SELECT context, kappa, (SELECT max(made_at) FROM people_annotations WHERE item = items.id) AS newest
        FROM items JOIN splits ON splits.item = items.id LEFT JOIN verdicts ON verdicts.item = items.id
        WHERE items.id = ? AND items.id NOT IN (SELECT item FROM released_labels)"""
    return workspace.row(query, item_id)
