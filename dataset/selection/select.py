"""Selection: from stored answers to items, with a named reason for each answer that is dropped."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...core.executor import batched
from ...core.progress import SILENT, Progress
from ...core.recipe.select import SelectSettings
from ...core.records import item_id
from ...core.store.items import SOURCE_FIELDS
from ...core.workspace import Workspace
from ..jobs import Row, in_jobs
from .candidates import Candidates
from .filters import StoredAnswer, filters
from .fingerprint import HAS_WORK, is_current, select_settings, selection_fingerprint

# An answer that a later parse replaced still counts if people worked on its text.
_ANSWERS = f"""
    SELECT answers.number, answers.id, question, text, likes, accepted, spans, defect
    FROM answers CROSS JOIN threads ON threads.number = answers.thread
    WHERE NOT superseded OR EXISTS (SELECT 1 FROM items WHERE answer = answers.number AND {HAS_WORK})"""

_SOURCE = ", ".join(SOURCE_FIELDS)
_KEPT = "decisions CROSS JOIN answers ON answers.number = answer CROSS JOIN threads ON threads.number = thread"

_NEWLY_KEPT = f"""
    SELECT question, text, answer, {_SOURCE} FROM {_KEPT}
    WHERE reason IS NULL
        AND NOT EXISTS (SELECT 1 FROM items WHERE items.answer = decisions.answer AND state != 'retired')"""

# An imported item with the same id is the same item. It keeps its state, and what it knows of its source.
_KEEP_IMPORTED = "{0} = coalesce(iif(state IN ('imported', 'gold'), {0}, NULL), excluded.{0})"
_STORE_ITEM = f"""
    INSERT INTO items (id, question, context, answer, {_SOURCE}, state)
    VALUES (?, ?, ?, ?, {", ".join("?" * len(SOURCE_FIELDS))}, 'selected')
    ON CONFLICT (id) DO UPDATE SET
        state = iif(state = 'retired', 'selected', state), answer = excluded.answer,
        {", ".join(map(_KEEP_IMPORTED.format, SOURCE_FIELDS))}"""

# A later import or parse can tell more of an item's source, such as its author.
_COMPLETE_ITEMS = f"""
    UPDATE items SET {", ".join(f"{name} = coalesce(items.{name}, known.{name})" for name in SOURCE_FIELDS)}
    FROM (SELECT answer, {_SOURCE} FROM {_KEPT} WHERE reason IS NULL) AS known
    WHERE items.answer = known.answer
        AND ({" OR ".join(f"items.{name} IS NULL AND known.{name} IS NOT NULL" for name in SOURCE_FIELDS)})"""

_RETIRE_ITEMS = """
    UPDATE items SET state = 'retired'
    WHERE state = 'selected' AND NOT EXISTS (SELECT 1 FROM decisions WHERE answer = items.answer AND reason IS NULL)"""

# A person who reviewed a page judged the spans that it had then, so those stay.
_STORE_STRUCTURE = """
    INSERT INTO labels (item, kind, origin, spans, parts)
    SELECT items.id, 'structure', 'structure', spans, parts
    FROM decisions CROSS JOIN items USING (answer) CROSS JOIN answers ON answers.number = answer
    WHERE reason IS NULL
        AND (spans, parts) IS NOT (
            SELECT spans, parts FROM labels WHERE item = items.id AND kind = 'structure' ORDER BY number DESC)
        AND NOT (EXISTS (SELECT 1 FROM reviews WHERE item = items.id AND step = 'page')
            AND EXISTS (SELECT 1 FROM labels WHERE item = items.id AND kind = 'structure'))"""

Drops = Counter[tuple[str, str]]
"""Dropped answers, by funnel row and reason."""


@dataclass
class _Filtered:
    decisions: list[tuple[int, str | None]]
    drops: Drops
    passed: Candidates


def select(workspace: Workspace, executor: Executor | None = None, progress: Progress = SILENT) -> None:
    """Bring the items up to date with the answers and the recipe, wholly or not at all.

    An item that is no longer selected is retired and never deleted, since its task may be with an annotator.
    """
    if is_current(workspace):
        return
    settings = select_settings(workspace)
    with workspace.transaction() as db:
        db.execute("DELETE FROM decisions")
        candidates, drops = _filter_all(workspace, settings, executor, progress)
        _choose(workspace, settings, candidates, drops, progress)
        _store_items(workspace, progress)
        steps = [*filters(settings), "copies", *(["cap per question"] if settings.max_per_question else [])]
        workspace.set_fact("select.account", _account(workspace, steps, drops))
        workspace.set_fact("select.basis", selection_fingerprint(workspace))


def _filter_all(
    workspace: Workspace, settings: SelectSettings, executor: Executor | None, progress: Progress
) -> tuple[Candidates, Drops]:
    candidates, drops, done = Candidates(), Drops(), 0
    total = workspace.count("SELECT count(*) FROM answers")
    rows, text_column = workspace.db.execute(_ANSWERS), StoredAnswer._fields.index("text")
    for filtered in in_jobs(executor, partial(_filter, settings), rows, text_column):
        workspace.db.executemany("INSERT INTO decisions VALUES (?, ?, NULL)", filtered.decisions)
        candidates.extend(filtered.passed)
        drops += filtered.drops
        done += len(filtered.decisions)
        progress.update("Filtering answers", done, total)
    if done:
        progress.update("Filtering answers", done, done)
    return candidates, drops


def _filter(settings: SelectSettings, rows: list[Row]) -> _Filtered:
    """The part of selection that workers do."""
    judges = filters(settings).items()
    decisions, drops, passed = [], Drops(), []
    for answer in map(StoredAnswer._make, rows):
        reason = None
        for step, judge in judges:
            if reason := judge(answer):
                drops[step, reason] += 1
                break
        else:
            passed.append(answer)
        decisions.append((answer.number, reason or None))
    return _Filtered(decisions, drops, Candidates.of(passed))


def _choose(
    workspace: Workspace, settings: SelectSettings, candidates: Candidates, drops: Drops, progress: Progress
) -> None:
    if not candidates.facts:
        return
    progress.update("Removing copies", 0)
    worked_on = {row[0] for row in workspace.db.execute(f"SELECT id FROM items WHERE {HAS_WORK}")}
    done = 0
    for losers in batched(candidates.losers(settings, worked_on), 10_000):
        workspace.db.executemany("UPDATE decisions SET reason = ?, winner = ? WHERE answer = ?", losers)
        drops.update(("copies" if winner else "cap per question", reason) for reason, winner, _ in losers)
        done += len(losers)
    progress.update("Removing copies", done, done)


def _store_items(workspace: Workspace, progress: Progress) -> None:
    db = workspace.db
    db.execute(_COMPLETE_ITEMS)
    items = ((item_id(*row[:2]), *row) for row in progress.track("Storing items", db.execute(_NEWLY_KEPT)))
    if db.executemany(_STORE_ITEM, items).rowcount + db.execute(_RETIRE_ITEMS).rowcount:
        workspace.touch("items")
    if workspace.recipe.annotate.spans_from == "structure" and db.execute(_STORE_STRUCTURE).rowcount:
        workspace.touch("labels")


def _account(workspace: Workspace, steps: list[str], drops: Drops) -> dict[str, Any]:
    """What the funnel needs, so that `status` does not have to read millions of decisions."""
    return {
        "newest_answer": workspace.count("SELECT max(number) FROM answers"),
        "superseded": workspace.count(
            "SELECT count(*) FROM answers WHERE number NOT IN (SELECT answer FROM decisions) AND superseded"
        ),
        "steps": {
            step: {reason: count for (row, reason), count in sorted(drops.items()) if row == step} for step in steps
        },
    }
