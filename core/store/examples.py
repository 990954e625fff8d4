"""The items that have their final spans, as examples."""

import json
from collections.abc import Iterator
from typing import Any

from ..records import Example
from ..workspace import Workspace
from .item_state import IN_PLAY, ITEMS, MODEL_SPANS, STATE, ready_states, state_counts, state_rows
from .items import ITEM_FIELDS
from .spans import unpack_spans

Row = tuple[Any, ...]

# Each field of an example, over a row that has an item's columns, its `state`, and its verdict and label.
_COLUMNS = {
    **{name: f"items.{name}" for name in ITEM_FIELDS},
    "state": STATE,
    "spans": "coalesce(labels.spans, verdicts.spans)",
    "model_spans": f"iif(:model != '', {MODEL_SPANS}, NULL)",
    "origin": "labels.origin",
    "kappa": "iif(labels.kind IS NULL, verdicts.kappa, labels.kappa)",
    "trust": "iif(labels.kind IS NULL, verdicts.trust, labels.trust)",
    "confidences": "iif(labels.kind IS NULL, verdicts.confidences, NULL)",
    "parts": "labels.parts",
    "answer_type": "labels.answer_type",
    "structure": "labels.structure",
}
_SELECT = "SELECT " + ", ".join(_COLUMNS.values())


def _ready(workspace: Workspace) -> str:
    return f"+{IN_PLAY} AND {STATE} IN {ready_states(workspace)!r}"


def obstacles(workspace: Workspace) -> dict[str, int]:
    """The items that have no final spans, counted by their state."""
    ready = ready_states(workspace)
    return {state: count for state, count in state_counts(workspace).most_common() if state not in ready}


def ready_count(workspace: Workspace) -> int:
    return next(state_rows(workspace, f"SELECT count(*) FROM {ITEMS} WHERE {_ready(workspace)}"))[0]


def ready_rows(workspace: Workspace) -> Iterator[Row]:
    """Each item that has its final spans, in order of id."""
    return state_rows(workspace, f"{_SELECT} FROM {ITEMS} WHERE {_ready(workspace)} ORDER BY items.id")


def released_rows(workspace: Workspace, split: str) -> Iterator[Row]:
    """The examples that the latest release holds in this split, in order of id."""
    query = f"""{_SELECT} FROM splits CROSS JOIN outcomes USING (item) CROSS JOIN {ITEMS}
        WHERE split = :split AND reason IS NULL AND items.id = splits.item ORDER BY splits.item"""
    return state_rows(workspace, query, split=split)


def example_of(row: Row) -> Example:
    """Rows are handed to workers as they are, which is much cheaper than handing them examples."""
    values = dict(zip(_COLUMNS, row, strict=True))
    state, model_spans = values.pop("state"), values.pop("model_spans")
    if state == "model_labelled":
        values |= {"spans": model_spans, "origin": "model", "kappa": None, "trust": None, "confidences": None}
    values["origin"] = values["origin"] or ("rescued" if state == "rescued" else "annotators")
    values["spans"] = unpack_spans(values["context"], values["spans"])
    for name in ("confidences", "parts"):
        values[name] = tuple(json.loads(values[name])) if values[name] else ()
    return Example(**values)
