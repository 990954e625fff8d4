"""The steps that one person decides: choosing contexts, reviewing a page and adjudicating."""

from collections.abc import Iterable
from typing import Any

from ...core.errors import BadRecord
from ...core.records import Example, Item, Span
from ...core.store.annotations import pseudonym
from ...core.store.items import add_label, add_review
from ...core.workspace import Workspace
from ..files.submissions import Submission
from .tasks import NONE_OF_THEM


def take_decision(
    workspace: Workspace, step: str, item: Item, data: dict[str, Any], submission: Submission, name: str
) -> bool:
    """Store what the submission decides. True if that changes anything; `BadRecord` if it is unsound."""
    reviewer, choices = pseudonym(workspace, name), submission.choices
    if workspace.recipe.agreement.excludes(name, reviewer):
        raise BadRecord("excluded", "the recipe excludes its author; a push asks again")
    if step == "adjudication":
        return _adjudicate(workspace, item, data["context"], submission, reviewer)
    if step == "page":
        if choices not in (["accept"], ["reject"]):
            raise BadRecord("undecided", "it neither accepts nor rejects the page; a push asks again")
        return add_review(workspace, item.id, "page", choices == ["accept"], reviewer)
    offered = [candidate["alias"] for candidate in data["candidates"] if candidate["alias"] != NONE_OF_THEM]
    if not choices or (choices != [NONE_OF_THEM] and any(choice not in offered for choice in choices)):
        raise BadRecord("undecided", 'it must choose some contexts or "none", and not both; a push asks again')
    return sum(add_review(workspace, alias, "context", alias in choices, reviewer) for alias in offered) > 0


def _adjudicate(workspace: Workspace, item: Item, shown_context: str, submission: Submission, reviewer: str) -> bool:
    ruling = submission.annotation(shown_context)
    changed = add_review(workspace, item.id, "adjudication", ruling.flag is None, reviewer)
    if ruling.flag:
        return changed
    kappa = workspace.db.execute("SELECT max(kappa) FROM verdicts WHERE item = ?", (item.id,)).fetchone()[0]
    example = Example(item.id, item.question, item.context, _final(item.context, ruling.spans), "adjudicator", kappa)
    return add_label(workspace, example, "adjudicated") or changed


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
