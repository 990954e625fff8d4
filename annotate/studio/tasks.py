"""What a task shows, at each step."""

import json
import re
from collections.abc import Iterable
from html import escape
from typing import Any

from ...core.privacy import mask
from ...core.records import Item, Span, stable_id
from ...core.store.annotations import excluded
from ...core.store.item_state import next_work
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from ..campaign.queries import (
    can_be_prefilled,
    item_versions,
    present_spans,
    suggested_spans,
    suspecting_spans,
    thread_contexts,
)

NONE_OF_THEM = "none"
MODEL_VERSION = "spanmill"
"""A project shows the predictions of one version only, so all of ours have the same."""
_CONTENT_ID = re.compile("[0-9a-f]{16}")
_TEXT_FIELDS = ("question", "context", "page", "candidates", "answer")
_LANE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b0479a", "#8a6d00", "#555555")


def shown(workspace: Workspace, text: str) -> str:
    """The text as people see it, character for character. The editor would drop a NUL and shift later offsets."""
    return (mask(text) if workspace.recipe.privacy.mask else text).replace("\0", "\ufffd")


def task_uid(item_id: str) -> str:
    """The id that annotators can see. All look alike, since one such as `gold-7` would give the game away."""
    return item_id if _CONTENT_ID.fullmatch(item_id) else stable_id("task", item_id)


def is_prefilled(workspace: Workspace, item_id: str) -> bool:
    """An item is prefilled for all its annotators or for none, and one that was begun blind stays blind."""
    settings = workspace.recipe.annotate
    if not settings.prefill or int(stable_id("blind", item_id), 16) < settings.blind_share * 16**16:
        return False
    return can_be_prefilled(workspace, item_id)


def digest(data: dict[str, Any]) -> str:
    """Changes if anyone edits the text of a task."""
    return stable_id(json.dumps([data.get(name) for name in _TEXT_FIELDS], sort_keys=True))


def make_task(workspace: Workspace, step: str, item: Item, uid: str, prefilled: bool = False) -> dict[str, Any]:
    texts = {"question": item.question, "description": item.description or ""}
    data: dict[str, Any] = {"uid": uid} | {name: shown(workspace, text) for name, text in texts.items()}
    if step == "context":
        return {"data": data | {"candidates": _candidates(workspace, item)}}
    data["context"] = context = shown(workspace, item.context)
    if step == "spans":
        spans = suggested_spans(workspace, item) if prefilled else ()
    else:
        spans = present_spans(workspace, item)
    if step == "adjudication":
        data["everyone"] = _everyone(workspace, item, context)
    return {"data": data, "predictions": prediction(context, spans)} if spans else {"data": data}


def prediction(text: str, spans: Iterable[Span], **fields: Any) -> list[dict[str, Any]]:
    """A task's `predictions`, which make it open with spans at these offsets of the text."""
    kind = {"from_name": "answer", "to_name": "context", "type": "labels", **fields}
    regions = [
        {
            "id": f"s{start}-{end}",
            **kind,
            "value": {"start": start, "end": end, "text": text[start:end], "labels": ["Answer"]},
        }
        for start, end in ((span.start, span.end) for span in spans)
    ]
    return [{"model_version": MODEL_VERSION, "result": regions}] if regions else []


def _candidates(workspace: Workspace, item: Item) -> list[dict[str, str]]:
    """The undecided contexts of the item's thread. They go in `value`, which the editor escapes; `html` it does not."""
    rows = list(thread_contexts(workspace, item.id))
    offered = [(alias, shown(workspace, text)) for alias, text in rows if next_work(workspace, alias) == "context"]
    offered.append((NONE_OF_THEM, "都不合适 None of these"))
    # In a choice, the editor would take "$5" for the name of a field.
    return [{"alias": alias, "value": text.replace("$", "＄")} for alias, text in offered]


def _everyone(workspace: Workspace, item: Item, context: str) -> str:
    """The context once, with a line of underlining for each annotator. Each is a clear copy laid over the text.

    They are numbered, so that the adjudicator judges the work and not the person.
    """
    left_out = excluded(workspace)
    marks = [one for one in item_versions(workspace, item.id) if one.current and one.annotator not in left_out]
    people = sorted((one.spans, one.flag or "") for one in marks if one.kind == "person")
    views = [
        (f"标注者 Annotator {number}", unpack_spans(item.context, spans), flag)
        for number, (spans, flag) in enumerate(people, 1)
    ]
    if (doubting := suspecting_spans(workspace, item)) is not None:
        views.append(("模型 A model", doubting, ""))
    legend, layers = "", ""
    for lane, (name, spans, flag) in enumerate(views):
        style = f"--colour:{_LANE_COLOURS[lane % len(_LANE_COLOURS)]};--lane:{lane}"
        said = ": 上下文有误 Bad context" if flag else "" if spans else ": 无答案 No answer"
        legend += f'<b style="{style}">{name}{said}</b>'
        layers += f'<div class="spanmill-lane" style="{style}">{highlighted(context, spans)}</div>' if spans else ""
    return (
        f'<div class="spanmill-legend">{legend}</div>'
        f'<div class="spanmill-lanes" style="--lanes:{len(views)}">{highlighted(context, ())}{layers}</div>'
    )


def highlighted(context: str, spans: Iterable[Span]) -> str:
    """The context as HTML, marked at these spans' offsets."""
    pieces, reached = [], 0
    for span in sorted(spans):
        start = max(span.start, reached)
        if start < span.end:
            pieces += [escape(context[reached:start]), f"<mark>{escape(context[start : span.end])}</mark>"]
            reached = span.end
    return '<p class="spanmill-view">' + "".join([*pieces, escape(context[reached:])]).replace("\n", "<br>") + "</p>"
