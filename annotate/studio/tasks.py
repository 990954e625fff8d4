"""What a task shows, at each step."""

import json
import math
import re
from collections.abc import Iterable
from html import escape
from typing import Any

from ...core.privacy import mask
from ...core.records import Item, stable_id
from ...core.store.annotations import excluded
from ...core.store.item_state import next_work
from ...core.workspace import Workspace

NONE_OF_THEM = "none"
MODEL_VERSION = "spanmill"
"""A project shows the predictions of one version only, so all of ours have the same."""
_CONTENT_ID = re.compile("[0-9a-f]{16}")
_TEXT_FIELDS = ("question", "context", "page", "candidates", "answer")
_SUGGESTED = "SELECT spans FROM suggestions WHERE item = ?1"
_STRUCTURE = "SELECT spans FROM labels WHERE item = ?1 AND kind = 'structure' ORDER BY number DESC"
_IMPORTED = "SELECT spans FROM labels WHERE item = ?1 AND kind = 'imported' ORDER BY number DESC"
_RELEASED = f"SELECT coalesce(({_IMPORTED}), (SELECT spans FROM verdicts WHERE item = ?1), ({_STRUCTURE}))"


def shown(workspace: Workspace, text: str) -> str:
    """The text as people see it, character for character. The editor would drop a NUL and shift later offsets."""
    return (mask(text) if workspace.recipe.privacy.mask else text).replace("\0", "\ufffd")


def task_uid(item_id: str) -> str:
    """The id that annotators can see. All look alike, since one such as `gold-7` would give the game away."""
    return item_id if _CONTENT_ID.fullmatch(item_id) else stable_id("task", item_id)


def in_order(workspace: Workspace, item_ids: Iterable[str]) -> list[str]:
    """As `rank` ordered them, and otherwise in hash order, so that the first few are a fair sample for a pilot."""
    priorities = dict(
        workspace.db.execute("SELECT item, priority FROM suggestions UNION ALL SELECT item, doubt FROM suspects")
    )
    return sorted(item_ids, key=lambda item_id: (-priorities.get(item_id, -math.inf), stable_id("sample", item_id)))


def is_prefilled(workspace: Workspace, item_id: str) -> bool:
    """An item is prefilled for all its annotators or for none, and one that was begun blind stays blind."""
    settings = workspace.recipe.annotate
    if not settings.prefill or int(stable_id("blind", item_id), 16) < settings.blind_share * 16**16:
        return False
    query = """SELECT count(*) FROM suggestions WHERE item = ?1 AND json_array_length(spans)
        AND NOT EXISTS (SELECT 1 FROM people_annotations WHERE item = ?1 AND NOT prefilled)
        AND NOT EXISTS (SELECT 1 FROM studio_tasks JOIN studio_projects ON studio_projects.number = project
            WHERE item = ?1 AND step = 'spans' AND NOT prefilled)"""
    return bool(workspace.count(query, item_id))


def digest(data: dict[str, Any]) -> str:
    """Changes if anyone edits the text of a task."""
    return stable_id(json.dumps([data.get(name) for name in _TEXT_FIELDS], sort_keys=True))


def make_task(workspace: Workspace, step: str, item: Item, uid: str, prefilled: bool = False) -> dict[str, Any]:
    data: dict[str, Any] = {"uid": uid, "question": shown(workspace, item.question)}
    if step == "context":
        return {"data": data | {"candidates": _candidates(workspace, item)}}
    context = shown(workspace, item.context)
    if step == "page":
        return {"data": data | {"page": highlighted(context, _offsets(workspace, _STRUCTURE, item))}}
    data["context"] = context
    if step == "adjudication":
        data["everyone"] = _everyone(workspace, item, context)
    start = _RELEASED if step == "adjudication" else _SUGGESTED if prefilled else None
    given = prediction(context, _offsets(workspace, start, item)) if start else []
    return {"data": data, "predictions": given} if given else {"data": data}


def _offsets(workspace: Workspace, query: str, item: Item) -> list[list[int]]:
    row = workspace.db.execute(query, (item.id,)).fetchone()
    return json.loads(row[0] or "[]") if row else []


def prediction(text: str, spans: Iterable[list[int]], **fields: Any) -> list[dict[str, Any]]:
    """A task's `predictions`, which make it open with these spans."""
    kind = {"from_name": "answer", "to_name": "context", "type": "labels", **fields}
    regions = [
        {
            "id": f"s{start}-{end}",
            **kind,
            "value": {"start": start, "end": end, "text": text[start:end], "labels": ["Answer"]},
        }
        for start, end in spans
    ]
    return [{"model_version": MODEL_VERSION, "result": regions}] if regions else []


def _candidates(workspace: Workspace, item: Item) -> list[dict[str, str]]:
    """The undecided contexts of the item's thread. They go in `value`, which the editor escapes; `html` it does not."""
    rows = workspace.db.execute(
        """SELECT items.id, context FROM answers JOIN items ON answer = answers.number WHERE thread = (
            SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?
        ) ORDER BY answers.number""",
        (item.id,),
    ).fetchall()
    offered = [(alias, shown(workspace, text)) for alias, text in rows if next_work(workspace, alias) == "context"]
    offered.append((NONE_OF_THEM, "都不合适 None of these"))
    # In a choice, the editor would take "$5" for the name of a field.
    return [{"alias": alias, "value": text.replace("$", "＄")} for alias, text in offered]


def _everyone(workspace: Workspace, item: Item, context: str) -> str:
    """Each annotator's spans, under a number, so that the adjudicator judges the work and not the person."""
    query = "SELECT annotator, spans, flag FROM people_annotations WHERE item = ? AND current ORDER BY spans"
    left_out, views = excluded(workspace), []
    for annotator, spans, flag in workspace.db.execute(query, (item.id,)):
        if annotator not in left_out:
            said = ": 上下文有误 Bad context" if flag else ": 无答案 No answer" if spans == "[]" else ""
            text = "" if said else highlighted(context, json.loads(spans))
            views.append(f"<b>标注者 Annotator {len(views) + 1}{said}</b><div>{text}</div>")
    for (spans,) in workspace.db.execute("SELECT spans FROM suspects WHERE item = ? AND send", (item.id,)):
        views.append(f"<b>模型的看法 A model's view</b><div>{highlighted(context, json.loads(spans))}</div>")
    return "".join(views)


def highlighted(context: str, spans: Iterable[list[int]]) -> str:
    pieces, reached = [], 0
    for start, end in sorted(spans):
        start = max(start, reached)
        if start < end:
            pieces += [escape(context[reached:start]), f"<mark>{escape(context[start:end])}</mark>"]
            reached = end
    return '<p class="spanmill-view">' + "".join([*pieces, escape(context[reached:])]).replace("\n", "<br>") + "</p>"
