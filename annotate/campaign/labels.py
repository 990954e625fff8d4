"""Labels that one person decides: the manager's or a reviewer's final spans for an item."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...core.errors import BadRecord
from ...core.records import Example, Item, Span, check_spans, final_offsets
from ...core.store.annotations import model_names, pseudonym, void_reviewers
from ...core.store.item_state import compute_state
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace

GivenSpan = Span | tuple[int, int] | str
"""A span, its offsets, or a text that occurs once in the context."""


@dataclass(frozen=True)
class Ruling:
    """One person's final answer for a gold or an audit item. No spans means that the context holds no answer."""

    reviewer: str
    """A name or a pseudonym."""
    spans: tuple[Span, ...] = ()
    rejected: bool = False
    """The item is unusable: "bad context"."""
    note: str = ""
    scripted: bool = False
    """A program made it, and no person."""


def reviewer_of(workspace: Workspace, name: str) -> str:
    """The reviewer's pseudonym. `BadRecord` for a blank name, a model, or someone whose decisions are void."""
    if not name.strip():
        raise BadRecord("no_annotator", "it has no reviewer; give their name")
    reviewer = pseudonym(workspace, name)
    if reviewer in model_names(workspace).values():
        raise BadRecord("model", f"{name} is a model; have a person do it")
    if workspace.recipe.agreement.excludes(name, reviewer):
        raise BadRecord("excluded", "the recipe excludes its author; have somebody else do it")
    if reviewer in void_reviewers(workspace):
        raise BadRecord("failed_gold", "its author failed on gold; have somebody else do it, or `annotate resume` them")
    return reviewer


def newest_label(workspace: Workspace, item: Item, *kinds: str) -> Example | None:
    """The item's newest label of the first of these `kinds` that it has, if any."""
    query = "SELECT * FROM labels WHERE item = ? AND kind = ? ORDER BY number DESC"
    row = next(filter(None, (workspace.row(query, item.id, kind) for kind in kinds)), None)
    if row is None:
        return None
    given = {name: getattr(row, name) for name in ("origin", "kappa", "answer_type", "structure")}
    return Example(item.id, item.question, item.context, unpack_spans(item.context, row.spans), **given)


def present_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """The spans of the item's best label, or else its merged spans."""
    query = """SELECT coalesce(
        (SELECT spans FROM labels WHERE number = ?), (SELECT spans FROM verdicts WHERE item = ?), '[]') AS spans"""
    found = compute_state(workspace, item.id)
    return unpack_spans(item.context, workspace.row(query, found and found.label, item.id).spans)


def as_correction(original: Example, spans: Iterable[Span]) -> Example:
    """The example with a reviewer's spans. Each inherits its part and its label from the original span at its place."""

    def inheriting(span: Span) -> Span:
        before = next((old for old in reversed(original.spans) if old.start < span.end), original.spans[0])
        overlaps = before.start < span.end and span.start < before.end
        return replace(span, part=before.part, label=before.label if overlaps else None)

    final = tuple(map(inheriting, spans) if original.spans else spans)
    return replace(original, spans=final, origin="reviewer", kappa=None, structure=None)


def locate_spans(item: Item, given: Iterable[GivenSpan]) -> tuple[Span, ...]:
    """The given spans, located and passed through `final_spans`. `BadRecord` unless each has exactly one place."""
    if isinstance(given, str):
        given = [given]
    spans = []
    for one in given:
        if isinstance(one, str):
            if (count := item.context.count(one) if one else 0) != 1:
                where = f"stands {count} times" if count else "is not"
                raise BadRecord("wrong_offset", f"{one!r:.60} {where} in the context; give its offsets")
            one = (start := item.context.index(one), start + len(one))
        spans.append(one if isinstance(one, Span) else Span.cut(item.context, *one))
    check_spans(item.context, spans)
    return final_spans(item.context, spans)


def trimmed(context: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans, cut from this context without white space at their edges. Those that are only space are dropped."""
    texts = ((span, context[span.start : span.end]) for span in spans)
    edges = ((span.end - len(text.lstrip()), span.start + len(text.rstrip())) for span, text in texts if text.strip())
    return tuple(Span.cut(context, *edge) for edge in sorted(set(edges)))


def final_spans(context: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans as the gate reads them: trimmed, and joined where they overlap but not where they only touch."""
    return tuple(Span.cut(context, *edges) for edges in final_offsets(trimmed(context, spans)))
