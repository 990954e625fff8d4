"""The steps that one person decides: choosing contexts, reviewing a page and adjudicating."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.errors import BadRecord
from ...core.records import Example, Item, Span
from ...core.store.annotations import pseudonym
from ...core.store.items import add_label, add_review
from ...core.workspace import Workspace
from ..campaign.queries import item_kappa, item_reviews, newest_label
from ..files.submissions import NO_ANSWER, Submission
from .tasks import NONE_OF_THEM


class _Ruling(NamedTuple):
    accepted: bool
    spans: tuple[Span, ...] | None = None
    """None leaves them as they are."""


def check_submission(step: str, data: dict[str, Any], submission: Submission) -> None:
    """Raise the `BadRecord` for which a pull would set this aside. The server asks before it saves."""
    if not submission.results and not submission.is_skip:
        raise BadRecord("undecided", "it is empty")
    with suppress(KeyError):  # The task was put there by hand.
        if submission.is_skip:
            return
        if step == "spans":
            submission.annotation(data["context"])
        elif step == "context":
            _chosen(data, submission)
        elif step in ("page", "adjudication"):
            _ruling(step, data, submission)


def take_decision(
    workspace: Workspace, step: str, item: Item, data: dict[str, Any], submission: Submission, name: str
) -> bool:
    """Store what the submission decides. True if that changes anything; `BadRecord` if it is unsound."""
    reviewer = pseudonym(workspace, name)
    if workspace.recipe.agreement.excludes(name, reviewer):
        raise BadRecord("excluded", "the recipe excludes its author; a push asks again")
    if step == "context":
        chosen = _chosen(data, submission).items()
        return sum(add_review(workspace, alias, "context", is_chosen, reviewer) for alias, is_chosen in chosen) > 0
    accepted, spans = _ruling(step, data, submission)
    changed = add_review(workspace, item.id, "page" if step == "page" else "adjudication", accepted, reviewer)
    if spans is None:
        return changed
    if step == "page":
        label = _correction(workspace, item, spans)
    else:
        final, kappa = _final(item.context, spans), item_kappa(workspace, item.id)
        label = Example(item.id, item.question, item.context, final, "adjudicator", kappa)
    return (label is not None and add_label(workspace, label, "adjudicated")) or changed


def _chosen(data: dict[str, Any], submission: Submission) -> dict[str, bool]:
    choices = submission.choices
    offered = [candidate["alias"] for candidate in data["candidates"] if candidate["alias"] != NONE_OF_THEM]
    if not choices or (choices != [NONE_OF_THEM] and any(choice not in offered for choice in choices)):
        raise BadRecord("undecided", 'it must choose some contexts or "none", and not both; a push asks again')
    return {alias: alias in choices for alias in offered}


def _ruling(step: str, data: dict[str, Any], submission: Submission) -> _Ruling:
    choices = submission.choices
    if step == "page":
        if choices not in (["accept"], ["reject"], [NO_ANSWER]):
            raise BadRecord("undecided", "it neither accepts nor rejects the page; a push asks again")
        if choices == ["reject"]:
            return _Ruling(False)
        if choices == ["accept"] and not submission.regions:
            if submission.entry.get("parent_prediction"):
                raise BadRecord("undecided", "it accepts the spans, yet has deleted them all; a push asks again")
            return _Ruling(True)  # Its screen had no spans to correct.
    annotation = submission.annotation(data["context"])
    return _Ruling(False) if annotation.flag else _Ruling(True, annotation.spans)


def _correction(workspace: Workspace, item: Item, spans: tuple[Span, ...]) -> Example | None:
    """The label to add for a reviewer's spans, if they are not the item's own."""
    original = newest_label(workspace, item, "imported", "structure")
    if not original or any(review.step == "adjudication" for review in item_reviews(workspace, item.id)):
        return None
    final = _final(item.context, spans)
    if final == _final(item.context, original.spans):
        return newest_label(workspace, item, "adjudicated") and original  # An earlier correction is undone.

    def part(span: Span) -> str | None:
        """That of the last of the original spans before its end, or else of the first."""
        return next((old.part for old in reversed(original.spans) if old.start < span.end), original.spans[0].part)

    if original.spans:
        final = tuple(replace(span, part=part(span)) for span in final)
    return replace(original, spans=final, origin="reviewer", kappa=None, structure=None)


def _final(context: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    """As the gate treats anyone's spans: trimmed, and joined where they overlap but not where they only touch."""
    joined: list[list[int]] = []
    for span in spans:
        text = context[span.start : span.end]
        if not text.isspace():
            joined.append([span.end - len(text.lstrip()), span.start + len(text.rstrip())])
    final: list[Span] = []
    for start, end in sorted(joined):
        if final and start < final[-1].end:
            earlier = final.pop()
            start, end = earlier.start, max(earlier.end, end)
        final.append(Span.cut(context, start, end))
    return tuple(final)
