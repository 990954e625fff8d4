"""The gate's decisions, what they were worked out from, and the known answers that they can be checked against."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from ..records import Item, Span, Verdict
from ..workspace import Workspace
from .annotations import excluded
from .item_state import CURABLE, IN_PLAY, standings
from .items import ITEM_COLUMNS
from .spans import unpack_spans

METHOD_VERSION = 2
"""Raise it when measuring or merging changes, and every workspace is measured again."""

_ANNOTATED = f"{IN_PLAY} AND EXISTS (SELECT 1 FROM annotations WHERE item = items.id AND current)"
_COLUMNS = "item, verdict, kappa, spans, confidences, cure, trust, rescuable, gain"


class Decision(NamedTuple):
    """What the gate made of one item."""

    id: str
    verdict: Verdict
    kappa: float | None
    spans: list[list[int]]
    """Merged, as `[start, end]`, whatever the verdict."""
    confidences: list[float]
    cure: str | None
    trust: float
    """The expected exact span F1 of these spans against a further careful annotator; 0 with no spans."""
    rescuable: bool
    """Whether it failed, but is trusted enough for train."""
    gain: float | None
    """Of a failing item, the right examples that its cure is expected to add."""


class KnownAnswer(NamedTuple):
    id: str
    kind: Literal["gold", "adjudicated"]
    context: str
    spans: tuple[Span, ...]


def measuring_fingerprint(workspace: Workspace) -> list[Any]:
    """All that measuring depends on. While it stays the same, so do the measures."""
    settings = workspace.recipe.agreement
    revisions = [workspace.revision(table) for table in ("items", "annotations")]
    return [METHOD_VERSION, *revisions, settings.unit, settings.tags, settings.merge, sorted(excluded(workspace))]


def deciding_rule(workspace: Workspace) -> list[Any]:
    """All that a verdict depends on besides the measures."""
    recipe = workspace.recipe
    return [recipe.agreement.threshold, recipe.annotate.annotators_per_item, recipe.agreement.gate]


def is_current(workspace: Workspace) -> bool:
    """Whether the stored verdicts follow from today's annotations and recipe."""
    stored = [workspace.fact("agreement.basis"), workspace.fact("agreement.rule")]
    return stored == [measuring_fingerprint(workspace), deciding_rule(workspace)]


def summary_basis(workspace: Workspace) -> dict[str, Any]:
    """What changes the gains, the expected quality and what is left to cure, but no verdict."""
    revisions = {table: workspace.revision(table) for table in ("labels", "reviews")}
    return revisions | {"rescue": workspace.recipe.release.rescue}


def summary_is_current(workspace: Workspace) -> bool:
    return is_current(workspace) and workspace.fact("agreement.besides") == summary_basis(workspace)


def annotated_count(workspace: Workspace) -> int:
    """Of the items that enter the gate."""
    return workspace.count(f"SELECT count(*) FROM items WHERE {_ANNOTATED}")


def enters_gate(workspace: Workspace, item_id: str) -> bool:
    return bool(workspace.count(f"SELECT count(*) FROM items WHERE id = ? AND {_ANNOTATED}", item_id))


def items_at_gate(workspace: Workspace) -> Iterator[Item]:
    """In order of id."""
    query = f"SELECT {ITEM_COLUMNS} FROM items WHERE +{_ANNOTATED} ORDER BY id"  # The + keeps SQLite from sorting.
    return (Item(*row) for row in workspace.db.execute(query))


def known_answers(workspace: Workspace) -> Iterator[KnownAnswer]:
    """The gold items' answers, and the adjudicators' spans for the other items, in order of id."""
    rows = workspace.db.execute(
        """SELECT items.id, kind, context, spans, max(labels.number) FROM labels JOIN items ON items.id = item
        WHERE kind = iif(state = 'gold', 'gold', 'adjudicated') GROUP BY item ORDER BY item"""
    )
    return (KnownAnswer(item, kind, context, unpack_spans(context, spans)) for item, kind, context, spans, _ in rows)


def settled_failures(workspace: Workspace) -> Iterator[tuple[str, int, int]]:
    """Of the failing items that a person or a label has settled since: each cure, their count, and the rescuable."""
    touched = standings(
        workspace, "items.id IN (SELECT item FROM labels UNION SELECT item FROM reviews) AND verdict = 'fail'"
    )
    query = (
        "SELECT cure, count(*), sum(rescuable) FROM verdicts WHERE item IN (SELECT value FROM json_each(?)) GROUP BY 1"
    )
    return workspace.db.execute(query, (json.dumps([one.item for one in touched if one.state not in CURABLE]),))


def find_decision(workspace: Workspace, item_id: str) -> Decision | None:
    row = workspace.db.execute(f"SELECT {_COLUMNS} FROM verdicts WHERE item = ?", (item_id,)).fetchone()
    if row is None:
        return None
    stored = Decision(*row)
    return stored._replace(spans=json.loads(row[3]), confidences=json.loads(row[4]), rescuable=bool(stored.rescuable))


def replace_decisions(workspace: Workspace, decisions: Iterable[Decision], measures: Iterable[bytes]) -> None:
    """`measures` are what a new threshold needs, in the order of the decisions, which is that of their ids."""
    db, encode = workspace.db, json.JSONEncoder(separators=(",", ":")).encode
    db.execute("DELETE FROM verdicts")
    db.executemany(
        f"INSERT INTO verdicts ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((*row[:3], encode(row.spans), encode(row.confidences), *row[5:]) for row in decisions),
    )
    db.execute("DELETE FROM measures")
    db.executemany("INSERT INTO measures (packed) VALUES (?)", ((packed,) for packed in measures))


def stored_measures(workspace: Workspace) -> bytes:
    return b"".join(row[0] for row in workspace.db.execute("SELECT packed FROM measures ORDER BY number"))


def revise_decisions(
    workspace: Workspace, changes: Iterable[tuple[int, Verdict, str | None, bool, float | None]]
) -> None:
    """Each change is an item's place in order of id, then its new verdict, cure, `rescuable` and gain."""
    rows = [row[0] for row in workspace.db.execute("SELECT rowid FROM verdicts ORDER BY item")]
    workspace.db.executemany(
        "UPDATE verdicts SET verdict = ?, cure = ?, rescuable = ?, gain = ? WHERE rowid = ?",
        ((*values, rows[place]) for place, *values in changes),
    )
