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
from ..campaign.queries import item_versions, suspecting_spans, thread_contexts

NONE_OF_THEM = "none"
FEEDBACK = "feedback"
"""The field of a practice task that our server holds back until the person has submitted."""
MODEL_VERSION = "spanmill"
"""A project shows the predictions of one version only, so all of ours have the same."""
_CONTENT_ID = re.compile("[0-9a-f]{16}")
_TEXT_FIELDS = ("question", "context", "page", "candidates", "answer")


def shown(workspace: Workspace, text: str) -> str:
    """The text as people see it, character for character. The editor would drop a NUL and shift later offsets."""
    return (mask(text) if workspace.recipe.privacy.mask else text).replace("\0", "\ufffd")


def task_uid(item_id: str) -> str:
    """The id that annotators can see. All look alike, since one such as `gold-7` would give the game away."""
    return item_id if _CONTENT_ID.fullmatch(item_id) else stable_id("task", item_id)


def digest(data: dict[str, Any]) -> str:
    """Changes if anyone edits the text of a task."""
    return stable_id(json.dumps([data.get(name) for name in _TEXT_FIELDS], sort_keys=True))


def make_task(
    workspace: Workspace,
    step: str,
    item: Item,
    uid: str,
    spans: Iterable[Span] = (),
    *,
    answer: Iterable[Span] | None = None,
    note: str = "",
    everyone: bool = False,
) -> dict[str, Any]:
    """A task that opens with `spans`, and with `everyone` shows what each annotator marked.

    A practice item has its right `answer`, and a `note` on why.
    """
    texts = {"question": item.question, "description": item.description, "headings": _trail(item.headings)}
    data: dict[str, Any] = {"uid": uid} | {name: shown(workspace, text or "") for name, text in texts.items()}
    if step == "context":
        return {"data": data | {"candidates": _candidates(workspace, item)}}
    data["context"] = context = shown(workspace, item.context)
    if step in ("adjudication", "gold"):  # Their screens need the field, even if it is empty.
        data["everyone"] = _everyone(workspace, item, context) if everyone else ""
    if answer is not None:
        data[FEEDBACK] = {"spans": [[span.start, span.end] for span in sorted(answer)], "note": shown(workspace, note)}
    predictions = prediction(context, spans)
    return {"data": data, "predictions": predictions} if predictions else {"data": data}


def _trail(headings: str | None) -> str:
    """On one line, from the document's title down to the passage's own heading."""
    return " › ".join((headings or "").splitlines())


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
    """The context once, with a line of underlining for each annotator. Each is an invisible copy under the text.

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
        hue = (205 + lane * 137.5) % 360  # A golden angle apart, so that no two share one.
        style = f"--colour:hsl({hue:g} 85% {45 if lane % 2 else 33}%);--lane:{lane}"
        said = ": 上下文有误 Bad context" if flag else "" if spans else ": 无答案 No answer"
        legend += f'<b style="{style}">{name}{said}</b>'
        layers += f'<div class="spanmill-lane" style="{style}">{highlighted(context, spans)}</div>' if spans else ""
    return (
        f'<div class="spanmill-legend">{legend}</div>'
        f'<div class="spanmill-lanes" style="--lanes:{len(views)}">{layers}{highlighted(context, ())}</div>'
    )


def highlighted(context: str, spans: Iterable[Span]) -> str:
    """The context as HTML, marked at these spans' offsets. Our own screen reads the offsets back from it."""
    pieces, reached = [], 0
    for span in sorted(spans):
        start = max(span.start, reached)
        if start < span.end:
            pieces += [escape(context[reached:start]), f"<mark>{escape(context[start : span.end])}</mark>"]
            reached = span.end
    return '<p class="spanmill-view">' + "".join([*pieces, escape(context[reached:])]).replace("\n", "<br>") + "</p>"
