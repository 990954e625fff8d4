"""What a campaign asks of the items, the annotations and the gate."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.records import Example, Item, SetAside, Span
from ...core.store.item_state import CURABLE, IN_PLAY, items_with_states, standing
from ...core.store.spans import unpack_spans
from ...core.store.suggestions import find_suggestion
from ...core.workspace import Workspace


class Failing(NamedTuple):
    id: str
    cure: str | None
    """The likelier to work: `annotator` or `adjudicator`."""
    gain: float


def failing_items(workspace: Workspace) -> list[Failing]:
    """Those that failed the gate and have no other label, with the most to gain from a cure first."""
    query = f"""SELECT items.id, cure, coalesce(gain, 0) FROM {items_with_states(workspace)}
        WHERE states.state IN {CURABLE} ORDER BY 3 DESC, 1"""
    return list(map(Failing._make, workspace.db.execute(query)))


def order_hints(workspace: Workspace) -> dict[str, Any]:
    """For each item that has any: a model's `priority` or `doubt`, a cure's `gain`, and its page's `confidence`."""
    rows = workspace.rows(
        f"""SELECT items.id, queue.score AS priority, doubts.score AS doubt, gain, confidence FROM items
        LEFT JOIN suggestions AS queue ON queue.item = items.id AND queue.purpose = 'queue'
        LEFT JOIN suggestions AS doubts ON doubts.item = items.id AND doubts.purpose = 'doubt'
        LEFT JOIN verdicts ON verdicts.item = items.id
        LEFT JOIN answers ON answers.number = items.answer
        WHERE {IN_PLAY} AND coalesce(priority, doubt, gain, confidence) IS NOT NULL"""
    )
    return {row.id: row for row in rows}


def thread_of(workspace: Workspace, item_id: str) -> int:
    return workspace.count(
        "SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?", item_id
    )


def thread_contexts(workspace: Workspace, item_id: str) -> Iterator[Any]:
    """The `id` and `context` of each item of this item's thread, in the page's order."""
    return workspace.rows(
        "SELECT items.id, context FROM answers JOIN items ON answer = answers.number WHERE thread = ? "
        "ORDER BY answers.number",
        thread_of(workspace, item_id),
    )


def present_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """Its best label's, or else the merged ones."""
    query = """SELECT coalesce(
        (SELECT spans FROM labels WHERE number = ?), (SELECT spans FROM verdicts WHERE item = ?), '[]') AS spans"""
    found = standing(workspace, item.id)
    return unpack_spans(item.context, workspace.row(query, found and found.label, item.id).spans)


def newest_label(workspace: Workspace, item: Item, *kinds: str) -> Example | None:
    """Of the first of these kinds that the item has."""
    query = "SELECT * FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    row = next(filter(None, (workspace.row(query, item.id, kind) for kind in kinds)), None)
    if row is None:
        return None
    given = {name: getattr(row, name) for name in ("origin", "kappa", "answer_type", "structure")}
    return Example(item.id, item.question, item.context, unpack_spans(item.context, row.spans), **given)


def item_kappa(workspace: Workspace, item_id: str) -> float | None:
    return workspace.row("SELECT max(kappa) AS kappa FROM verdicts WHERE item = ?", item_id).kappa


def suspecting_spans(workspace: Workspace, item: Item) -> tuple[Span, ...] | None:
    """A model's, if it doubts the item's label enough to have it adjudicated."""
    found = workspace.row("SELECT 1 FROM referrals WHERE item = ?", item.id) and find_suggestion(
        workspace, item, "doubt"
    )
    return found.spans if found else None


def item_versions(workspace: Workspace, item_id: str) -> list[Any]:
    """Every version of every annotation of the item, as stored, with its annotator's `kind`."""
    query = """SELECT annotator, kind, spans, flag, made_at, source, current FROM all_marks
        WHERE item = ? ORDER BY annotator, number"""
    return list(workspace.rows(query, item_id))


def item_reviews(workspace: Workspace, item_id: str) -> list[Any]:
    return list(workspace.rows("SELECT * FROM reviews WHERE item = ? ORDER BY number", item_id))


def annotation_times(workspace: Workspace) -> Iterator[Any]:
    """The `annotator`, `seconds`, `made_at` and `prefilled` of people's current annotations."""
    return workspace.rows("SELECT annotator, seconds, made_at, prefilled FROM annotations WHERE current")


def team_overlaps(workspace: Workspace) -> dict[tuple[str, str], int]:
    """How many items two members have both done or been given, under both orders of each pair."""
    rows = workspace.rows(
        """WITH seats AS MATERIALIZED (
            SELECT item, owner AS person FROM open_tasks JOIN items ON items.id = item WHERE items.state != 'gold'
            UNION SELECT item, annotator FROM annotations JOIN team USING (annotator)
        ) SELECT one.person AS one, other.person AS other, count(*) AS shared
        FROM seats AS one JOIN seats AS other USING (item) WHERE one.person != other.person GROUP BY 1, 2"""
    )
    return {(row.one, row.other): row.shared for row in rows}


def single_span_counts(workspace: Workspace) -> Iterator[Any]:
    """For each member (`annotator`): the `items` where the others mostly marked several spans, and on how many of
    those they marked a `single` one."""
    return workspace.rows(
        """WITH counts AS (
            SELECT annotator, json_array_length(spans) AS own, count(*) OVER peers - 1 AS others,
                sum(json_array_length(spans) > 1) OVER peers - (json_array_length(spans) > 1) AS others_with_several
            FROM annotations WHERE current WINDOW peers AS (PARTITION BY item)
        ) SELECT annotator, sum(own = 1) AS single, count(*) AS items FROM counts JOIN team USING (annotator)
        WHERE own AND others AND 2 * others_with_several >= others GROUP BY 1"""
    )


def set_aside_from(workspace: Workspace, source: str) -> set[str]:
    """Where in this source records were set aside."""
    return {row.record for row in workspace.rows("SELECT record FROM set_aside WHERE source = ?", source)}


def forget_set_aside(workspace: Workspace, record: SetAside) -> None:
    """This very content has been taken in after all, or is about to be set aside in other words."""
    query = "DELETE FROM set_aside WHERE source = ? AND record = ? AND content = ?"
    workspace.db.execute(query, (record.source, record.record, record.content))
