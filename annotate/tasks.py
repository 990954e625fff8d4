"""What a task shows, at each step."""

import json
import re
from collections.abc import Iterable
from html import escape
from typing import Any

from ..core.privacy import mask
from ..core.records import Item, stable_id
from ..core.store.annotations import excluded
from ..core.workspace import Workspace
from .standing import standing

NONE_OF_THEM = "none"
_CONTENT_ID = re.compile("[0-9a-f]{16}")
_TEXT_FIELDS = ("question", "context", "page", "candidates")


def shown(workspace: Workspace, text: str) -> str:
    """The text as people see it, character for character. The editor would drop a NUL and shift later offsets."""
    return (mask(text) if workspace.recipe.privacy.mask else text).replace("\0", "\ufffd")


def task_uid(item_id: str) -> str:
    """The id that annotators can see. All look alike, since one such as `gold-7` would give the game away."""
    return item_id if _CONTENT_ID.fullmatch(item_id) else stable_id("task", item_id)


def fair_order(item_ids: Iterable[str]) -> list[str]:
    """In hash order, so that the first few are a fair sample for a pilot."""
    return sorted(item_ids, key=lambda item_id: stable_id("sample", item_id))


def digest(data: dict[str, Any]) -> str:
    """Changes if anyone edits the text of a task."""
    return stable_id(json.dumps([data.get(name) for name in _TEXT_FIELDS], sort_keys=True))


def make_task(workspace: Workspace, step: str, item: Item, uid: str) -> dict[str, Any]:
    data: dict[str, Any] = {"uid": uid, "question": shown(workspace, item.question)}
    if step == "context":
        return {"data": data | {"candidates": _candidates(workspace, item)}}
    context = shown(workspace, item.context)
    if step == "page":
        newest = "SELECT spans FROM labels WHERE item = ? AND kind = 'structure' ORDER BY number DESC"
        return {"data": data | {"page": _highlighted(context, _offsets(workspace, newest, item))}}
    if step == "spans":
        return {"data": data | {"context": context}}
    merged = _offsets(workspace, "SELECT spans FROM verdicts WHERE item = ?", item)
    return {
        "data": data | {"context": context, "everyone": _everyone(workspace, item, context)},
        "predictions": [{"model_version": "merged", "result": [_region(context, *span) for span in merged]}],
    }


def _offsets(workspace: Workspace, query: str, item: Item) -> list[list[int]]:
    row = workspace.db.execute(query, (item.id,)).fetchone()
    return json.loads(row[0]) if row else []


def _region(context: str, start: int, end: int) -> dict[str, Any]:
    value = {"start": start, "end": end, "text": context[start:end], "labels": ["Answer"]}
    return {"id": f"s{start}", "from_name": "answer", "to_name": "context", "type": "labels", "value": value}


def _candidates(workspace: Workspace, item: Item) -> list[dict[str, str]]:
    """The undecided contexts of the item's thread. They go in `value`, which the editor escapes; `html` it does not."""
    rows = workspace.db.execute(
        """SELECT items.id, context FROM answers JOIN items ON answer = answers.number WHERE thread = (
            SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?
        ) ORDER BY answers.number""",
        (item.id,),
    ).fetchall()
    offered = [(alias, shown(workspace, text)) for alias, text in rows if standing(workspace, alias) == "context"]
    return [{"alias": alias, "value": text} for alias, text in [*offered, (NONE_OF_THEM, "都不合适 None of these")]]


def _everyone(workspace: Workspace, item: Item, context: str) -> str:
    """Each annotator's spans, under a number, so that the adjudicator judges the work and not the person."""
    query = "SELECT annotator, spans, flag FROM annotations WHERE item = ? AND current ORDER BY spans"
    left_out, views = excluded(workspace), []
    for annotator, spans, flag in workspace.db.execute(query, (item.id,)):
        if annotator not in left_out:
            said = ": 上下文有误 Bad context" if flag else ": 无答案 No answer" if spans == "[]" else ""
            text = "" if said else _highlighted(context, json.loads(spans))
            views.append(f"<b>标注者 Annotator {len(views) + 1}{said}</b><div>{text}</div>")
    return "".join(views)


def _highlighted(context: str, spans: Iterable[list[int]]) -> str:
    pieces, reached = [], 0
    for start, end in sorted(spans):
        start = max(start, reached)
        if start < end:
            pieces += [escape(context[reached:start]), f"<mark>{escape(context[start:end])}</mark>"]
            reached = end
    return '<p class="spanmill-view">' + "".join([*pieces, escape(context[reached:])]).replace("\n", "<br>") + "</p>"
