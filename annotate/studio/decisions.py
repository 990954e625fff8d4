"""The steps that one person decides: choosing contexts, reviewing a page, adjudicating, gold and audits."""

from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.records import Example, Item, Span
from ...core.store.items import add_label, add_review
from ...core.workspace import Workspace
from ..campaign.audit import review_item
from ..campaign.gold import mark_gold
from ..campaign.rulings import Ruling, as_correction, final_spans, newest_label, reviewer_of
from ..files.submissions import NO_ANSWER, Submission
from .tasks import NONE_OF_THEM


class _Verdict(NamedTuple):
    accepted: bool
    spans: tuple[Span, ...] | None = None
    """None leaves them as they are."""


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
            _verdict(step, data, submission)


def take_decision(
    workspace: Workspace, step: str, item: Item, data: dict[str, Any], submission: Submission, name: str
) -> bool:
    """Store what the submission decides. True if that changes anything; `BadRecord` if it is unsound."""
    if step in ("gold", "audit"):
        marked = submission.annotation(data["context"])
        ruling = Ruling(name, marked.spans, bool(marked.flag), _note(submission))
        return (mark_gold if step == "gold" else review_item)(workspace, item, ruling)
    reviewer = reviewer_of(workspace, name)
    if step == "context":
        chosen = _chosen(data, submission).items()
        return sum(add_review(workspace, alias, "context", is_chosen, reviewer) for alias, is_chosen in chosen) > 0
    accepted, spans = _verdict(step, data, submission)
    changed = add_review(workspace, item.id, "page" if step == "page" else "adjudication", accepted, reviewer)
    if spans is None:
        return changed
    if step == "page":
        label = _correction(workspace, item, spans)
    else:
        kappa = workspace.row("SELECT max(kappa) AS kappa FROM verdicts WHERE item = ?", item.id).kappa
        label = Example(item.id, item.question, item.context, final_spans(item.context, spans), "adjudicator", kappa)
    if label is None or not add_label(workspace, label, "adjudicated"):
        return changed
    if not changed:  # The yes stands, but the spans are this person's.
        workspace.insert("reviews", item=item.id, step=step, accepted=accepted, reviewer=reviewer)
    return True


def _note(submission: Submission) -> str:
    texts = (result["value"].get("text") for result in submission.results if result.get("from_name") == "note")
    return "\n".join(str(line) for text in texts if isinstance(text, list) for line in text).strip()


def _chosen(data: dict[str, Any], submission: Submission) -> dict[str, bool]:
    choices = submission.choices
    offered = [candidate["alias"] for candidate in data["candidates"] if candidate["alias"] != NONE_OF_THEM]
    if not choices or (choices != [NONE_OF_THEM] and any(choice not in offered for choice in choices)):
        raise BadRecord("undecided", 'it must choose some contexts or "none", and not both; a push asks again')
    return {alias: alias in choices for alias in offered}


def _verdict(step: str, data: dict[str, Any], submission: Submission) -> _Verdict:
    choices = submission.choices
    if step == "page":
        if choices not in (["accept"], ["reject"], [NO_ANSWER]):
            raise BadRecord("undecided", "it neither accepts nor rejects the page; a push asks again")
        if choices == ["reject"]:
            return _Verdict(False)
        if choices == ["accept"] and not submission.regions:
            if submission.entry.get("parent_prediction"):
                raise BadRecord("undecided", "it accepts the spans, yet has deleted them all; a push asks again")
            return _Verdict(True)  # Its screen had no spans to correct.
    annotation = submission.annotation(data["context"])
    return _Verdict(False) if annotation.flag else _Verdict(True, annotation.spans)


def _correction(workspace: Workspace, item: Item, spans: tuple[Span, ...]) -> Example | None:
    """The label to add for a reviewer's spans, if they are not the item's own."""
    original = newest_label(workspace, item, "imported", "structure")
    if not original or workspace.row("SELECT 1 FROM reviews WHERE item = ? AND step = 'adjudication'", item.id):
        return None
    final = final_spans(item.context, spans)
    if final == final_spans(item.context, original.spans):
        return newest_label(workspace, item, "adjudicated") and original  # An earlier correction is undone.
    return as_correction(original, final)
