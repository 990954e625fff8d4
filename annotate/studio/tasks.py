"""What a task shows at each step, and what a reviewer's submission on it decides."""

import json
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.privacy import mask
from ...core.records import Example, Item, Span, stable_id
from ...core.store.annotations import DECISION_COUNTS, counted_marks, left_out_people
from ...core.store.item_state import next_work
from ...core.store.items import add_label, add_review
from ...core.store.spans import unpack_spans
from ...core.store.suggestions import find_suggestion
from ...core.workspace import Workspace
from ..campaign.audit import audit_example, review_item
from ..campaign.checking import model_spans
from ..campaign.gold import gold_example, gold_note, is_to_settle, mark_gold
from ..campaign.labels import Ruling, as_correction, final_spans, newest_label, present_spans, reviewer_of
from ..campaign.order import WorkStep
from ..files.submissions import NO_ANSWER, Submission
from .screens import MODEL_VERSION

NONE_OF_THEM = "none"
FEEDBACK = "feedback"
"""The field of a practice task that our server holds back until the person has submitted."""
_TEXT_FIELDS = ("question", "context", "page", "candidates", "answer")


def display_text(workspace: Workspace, text: str) -> str:
    """The text as people see it, character for character. The editor would drop a NUL and shift later offsets."""
    return (mask(text) if workspace.recipe.privacy.mask else text).replace("\0", "\ufffd")


def digest(data: dict[str, Any]) -> str:
    """A hash that changes if anyone edits the text of a task."""
    return stable_id(json.dumps([data.get(name) for name in _TEXT_FIELDS], sort_keys=True))


def make_task(
    workspace: Workspace, step: WorkStep, item: Item, uid: str, prefilled: bool, guarded: bool = False
) -> dict[str, Any]:
    """The task for an item at this step. A gold item's answer is included only for practice. A server that is not
    `guarded` cannot hide it until the submit, so there the task opens with it, as a worked example."""
    headings = " › ".join((item.headings or "").splitlines())
    texts = {"question": item.question, "description": item.description, "headings": headings}
    data: dict[str, Any] = {"uid": uid} | {name: display_text(workspace, text or "") for name, text in texts.items()}
    if step == "context":
        return {"data": data | {"candidates": _candidates(workspace, item)}}
    data["context"] = context = display_text(workspace, item.context)
    if step == "practice":
        answer, note = gold_example(workspace, item).spans, display_text(workspace, gold_note(workspace, item))
        data[FEEDBACK] = {"spans": [[span.start, span.end] for span in answer], "note": note}
        spans = () if guarded else answer
    elif step == "gold":  # Its screen needs the field, even if it is empty.
        data["everyone"] = _everyone(workspace, item, context) if is_to_settle(workspace, item.id) else ""
        spans = gold_example(workspace, item).spans
    elif step == "adjudication":
        data["everyone"], spans = _everyone(workspace, item, context), present_spans(workspace, item)
    elif step == "page":
        spans = present_spans(workspace, item)
    elif step == "audit":
        spans = audit_example(workspace, item).spans
    else:
        spans = model_spans(workspace, item) if prefilled else ()
    return {"data": data, "predictions": prediction(context, spans)} if spans else {"data": data}


def prediction(text: str, spans: Iterable[Span], name: str = "answer", target: str = "context") -> list[dict[str, Any]]:
    """A task's `predictions`, which make it open with spans at these offsets of the text."""
    regions = []
    for start, end in ((span.start, span.end) for span in spans):
        value = {"start": start, "end": end, "text": text[start:end], "labels": ["Answer"]}
        regions.append(
            {"id": f"s{start}-{end}", "from_name": name, "to_name": target, "type": "labels", "value": value}
        )
    return [{"model_version": MODEL_VERSION, "result": regions}] if regions else []


def _candidates(workspace: Workspace, item: Item) -> list[dict[str, str]]:
    """The undecided contexts of the item's thread. They go in `value`, which the editor escapes; `html` it does not."""
    query = """SELECT items.id, context FROM answers JOIN items ON answer = answers.number WHERE thread =
        (SELECT thread FROM items JOIN answers ON answers.number = answer WHERE items.id = ?) ORDER BY answers.number"""
    rows = list(workspace.rows(query, item.id))
    offered = [
        (alias, display_text(workspace, text)) for alias, text in rows if next_work(workspace, alias) == "context"
    ]
    offered.append((NONE_OF_THEM, "都不合适 None of these"))
    # In a choice, the editor would take "$5" for the name of a field.
    return [{"alias": alias, "value": text.replace("$", "＄")} for alias, text in offered]


def _everyone(workspace: Workspace, item: Item, context: str) -> str:
    """HTML that shows the context with one underline for each annotator, drawn by an invisible copy of the text.

    Annotators are numbered, not named, so that the adjudicator judges the work and not the person.
    """
    people = sorted((one.spans, one.flag or "") for one in counted_marks(workspace, item.id))
    views = [
        (f"标注者 Annotator {number}", unpack_spans(item.context, spans), flag)
        for number, (spans, flag) in enumerate(people, 1)
    ]
    is_referred = workspace.row("SELECT 1 FROM referrals WHERE item = ?", item.id)
    if is_referred and (doubt := find_suggestion(workspace, item, "doubt")):
        views.append(("模型 A model", doubt.spans, ""))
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


class _ReviewResult(NamedTuple):
    accepted: bool
    spans: tuple[Span, ...] | None = None
    """None leaves the item's spans as they are."""


def check_submission(step: str, data: dict[str, Any], submission: Submission) -> None:
    """Raise the `BadRecord` for which a pull would set this aside. The server asks before it saves."""
    if submission.is_skip:
        return
    if not submission.results:
        raise BadRecord("undecided", "it is empty")
    with suppress(KeyError):  # The task was put there by hand.
        if step in ("practice", "test", "spans", "gold", "audit"):
            submission.annotation(data["context"])
        elif step == "context":
            _chosen(data, submission)
        elif step in ("page", "adjudication"):
            _review_result(step, data, submission)


def take_decision(
    workspace: Workspace, step: str, item: Item, data: dict[str, Any], submission: Submission, name: str
) -> bool:
    """Store what the submission decides. True if that changes anything; `BadRecord` if it is invalid."""
    if step in ("gold", "audit"):
        marked = submission.annotation(data["context"])
        notes = (result["value"].get("text") for result in submission.results if result.get("from_name") == "note")
        note = "\n".join(str(line) for lines in notes if isinstance(lines, list) for line in lines).strip()
        ruling = Ruling(name, marked.spans, bool(marked.flag), note)
        return (mark_gold if step == "gold" else review_item)(workspace, item, ruling)
    reviewer = reviewer_of(workspace, name)
    if step == "context":
        chosen = _chosen(data, submission).items()
        return sum(add_review(workspace, alias, "context", is_chosen, reviewer) for alias, is_chosen in chosen) > 0
    accepted, spans = _review_result(step, data, submission)
    changed = add_review(workspace, item.id, "page" if step == "page" else "adjudication", accepted, reviewer)
    if spans is None:
        return changed
    if step == "page":
        label = _correction(workspace, item, spans)
    else:
        kappa = workspace.row("SELECT max(kappa) AS kappa FROM verdicts WHERE item = ?", item.id).kappa
        label = Example(item.id, item.question, item.context, final_spans(item.context, spans), "adjudicator", kappa)
    return bool(label and add_label(workspace, label, "adjudicated", reviewer)) or changed


def _chosen(data: dict[str, Any], submission: Submission) -> dict[str, bool]:
    choices = submission.choices
    offered = [candidate["alias"] for candidate in data["candidates"] if candidate["alias"] != NONE_OF_THEM]
    if not choices or (choices != [NONE_OF_THEM] and any(choice not in offered for choice in choices)):
        raise BadRecord("undecided", 'it must choose some contexts or "none", and not both; a push asks again')
    return {alias: alias in choices for alias in offered}


def _review_result(step: str, data: dict[str, Any], submission: Submission) -> _ReviewResult:
    choices = submission.choices
    if step == "page":
        if choices not in (["accept"], ["reject"], [NO_ANSWER]):
            raise BadRecord("undecided", "it neither accepts nor rejects the page; a push asks again")
        if choices == ["reject"]:
            return _ReviewResult(False)
        if choices == ["accept"] and not submission.regions:
            if submission.entry.get("parent_prediction"):
                raise BadRecord("undecided", "it accepts the spans, yet has deleted them all; a push asks again")
            return _ReviewResult(True)  # Its screen had no spans to correct.
    annotation = submission.annotation(data["context"])
    return _ReviewResult(False) if annotation.flag else _ReviewResult(True, annotation.spans)


def _correction(workspace: Workspace, item: Item, spans: tuple[Span, ...]) -> Example | None:
    """The label to add for a reviewer's spans, if they are not the item's own."""
    original = newest_label(workspace, item, "imported", "structure")
    adjudicated = f"SELECT 1 FROM reviews WHERE item = :item AND step = 'adjudication' AND {DECISION_COUNTS}"
    if not original or workspace.row(adjudicated, item=item.id, **left_out_people(workspace)):
        return None
    final = final_spans(item.context, spans)
    if final == final_spans(item.context, original.spans):
        return newest_label(workspace, item, "adjudicated") and original  # An earlier correction is undone.
    return as_correction(original, final)
