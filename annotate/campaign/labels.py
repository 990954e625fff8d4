"""Labels that rest on one person: the manager's or a reviewer's ruling, or a check of a model's spans."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...core.errors import BadRecord
from ...core.output import to_json
from ...core.records import Example, Item, Span, check_spans, stable_id
from ...core.store.annotations import excluded, model_names, pseudonym
from ...core.store.item_state import IN_PLAY, compute_state
from ...core.store.items import add_label, find_item
from ...core.store.spans import unpack_spans
from ...core.store.suggestions import find_suggestion
from ...core.workspace import Workspace

GivenSpan = Span | tuple[int, int] | str
"""A span, its offsets, or a text that stands once in the context."""

_FINGERPRINT = "annotate.checked_labels"
_BEGUN_BLIND = """SELECT item FROM annotations WHERE NOT prefilled
    UNION SELECT item FROM project_tasks WHERE NOT prefilled AND step = 'spans'"""
# A check skips the gate, so it is void if its author has since failed on gold. Imported work counts, whoever made it.
_IS_VOID = """prefilled AND flag IS NULL AND source = 'Label Studio'
    AND annotator IN (SELECT value FROM json_each(:failed))"""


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
    """The reviewer's pseudonym. `BadRecord` for a blank name, a model or an excluded person."""
    if not name.strip():
        raise BadRecord("no_annotator", "it has no reviewer; give their name")
    reviewer = pseudonym(workspace, name)
    if reviewer in model_names(workspace).values():
        raise BadRecord("model", f"{name} is a model; have a person do it")
    if workspace.recipe.agreement.excludes(name, reviewer):
        raise BadRecord("excluded", "the recipe excludes its author; have somebody else do it")
    return reviewer


def newest_label(workspace: Workspace, item: Item, *kinds: str) -> Example | None:
    """The item's newest label of the first of these kinds that it has."""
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
    """The example with a reviewer's spans. Each takes its part and its label from the original span at its place."""

    def inheriting(span: Span) -> Span:
        before = next((old for old in reversed(original.spans) if old.start < span.end), original.spans[0])
        overlaps = before.start < span.end and span.start < before.end
        return replace(span, part=before.part, label=before.label if overlaps else None)

    final = tuple(map(inheriting, spans) if original.spans else spans)
    return replace(original, spans=final, origin="reviewer", kappa=None, structure=None)


def locate_spans(item: Item, given: Iterable[GivenSpan]) -> tuple[Span, ...]:
    """The given spans in their final form. `BadRecord` unless each has exactly one place in the context."""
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
    """As the gate treats anyone's spans: trimmed, and joined where they overlap but not where they only touch."""
    final: list[Span] = []
    for span in trimmed(context, spans):
        if final and span.start < final[-1].end:
            earlier = final.pop()
            span = Span.cut(context, earlier.start, max(earlier.end, span.end))
        final.append(span)
    return tuple(final)


class Prefill:
    """Which items open with a model's spans. All of an item's people see them or none does, and an item that was
    begun blind stays blind."""

    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.recipe.annotate
        self.is_checking, self._blind_share = settings.spans_from == "model", settings.blind_share
        self._suggested: set[str] = set()
        self._blind: set[str] = set()
        self._void_checks: set[tuple[str, str]] = set()
        if self.is_checking:
            void = f"SELECT item, annotator FROM annotations WHERE current AND {_IS_VOID}"
            self._void_checks = set(workspace.db.execute(void, {"failed": to_json(_failed_on_gold(workspace))}))
            self._suggested = _ids(workspace, "SELECT item FROM suggestions WHERE purpose != 'doubt' AND flag IS NULL")
            # What a model flagged or failed on, and what a checker flagged, goes to annotators.
            refused = """SELECT item FROM all_marks WHERE current AND flag NOT NULL
                UNION SELECT item FROM set_aside WHERE source IN (SELECT name FROM annotators WHERE kind = 'model')
                    AND item NOT IN (SELECT item FROM suggestions)"""
            self._blind = _ids(workspace, _BEGUN_BLIND) | _ids(workspace, refused)
        elif settings.prefill:
            query = "SELECT item FROM suggestions WHERE purpose = 'queue' AND json_array_length(spans)"
            self._suggested, self._blind = _ids(workspace, query), _ids(workspace, _BEGUN_BLIND)

    def applies(self, item_id: str) -> bool:
        if item_id not in self._suggested or item_id in self._blind:
            return False
        return int(stable_id("blind", item_id), 16) >= self._blind_share * 16**16

    def needs_one_checker(self, item_id: str, done_by: Iterable[str] = ()) -> bool:
        is_unchecked = all((item_id, person) in self._void_checks for person in done_by)
        return self.is_checking and self.applies(item_id) and is_unchecked

    def waits_for_model(self, item_id: str) -> bool:
        """The blind share waits too. Otherwise, until the model had marked all items, most work would be blind."""
        return self.is_checking and item_id not in self._suggested and item_id not in self._blind


def _ids(workspace: Workspace, query: str) -> set[str]:
    return {item_id for (item_id,) in workspace.db.execute(query)}


def model_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """The model's spans that a prefilled task opens with."""
    marks = find_suggestion(workspace, item, "marks") if workspace.recipe.annotate.spans_from == "model" else None
    found = marks or find_suggestion(workspace, item, "queue")
    return final_spans(item.context, found.spans) if found else ()


def _failed_on_gold(workspace: Workspace) -> list[str]:
    """Who has failed the test or is paused for their score, even if they have left since. `resume` clears it."""
    query = "SELECT annotator FROM team WHERE ? AND (paused_by = 'gold' OR test_result = 'failed') ORDER BY 1"
    return [row.annotator for row in workspace.rows(query, workspace.recipe.annotate.has_test)]


def _fingerprint(workspace: Workspace) -> list[object] | None:
    if workspace.recipe.annotate.spans_from != "model":
        return None
    return [workspace.revision("annotations"), excluded(workspace), *_failed_on_gold(workspace)]


def checked_labels_are_current(workspace: Workspace) -> bool:
    return workspace.fact(_FINGERPRINT) == _fingerprint(workspace)


def refresh_checked_labels(workspace: Workspace) -> None:
    """Under `spans_from = "model"`, an item whose only annotation began from a model's spans has it as its label."""
    if checked_labels_are_current(workspace):
        return
    query = f"""SELECT item, spans FROM annotations JOIN items ON id = item
        WHERE current AND items.state != 'gold' AND annotator NOT IN (SELECT value FROM json_each(:excluded))
        AND NOT ({_IS_VOID}) GROUP BY item HAVING count(*) = 1 AND prefilled AND flag IS NULL"""
    with workspace.transaction() as db:
        people = {"excluded": to_json(excluded(workspace)), "failed": to_json(_failed_on_gold(workspace))}
        checked = dict(db.execute(query, people)) if workspace.recipe.annotate.spans_from == "model" else {}
        stored = dict(db.execute("SELECT item, spans FROM labels WHERE kind = 'checked' ORDER BY number"))
        db.executemany("DELETE FROM labels WHERE item = ? AND kind = 'checked'", zip(stored.keys() - checked.keys()))
        for item_id, packed in checked.items():
            if stored.get(item_id) != packed and (item := find_item(workspace, item_id)):
                spans = final_spans(item.context, unpack_spans(item.context, packed))
                add_label(workspace, Example(item.id, item.question, item.context, spans, "checked"), "checked")
        workspace.touch("labels")
        workspace.set_fact(_FINGERPRINT, _fingerprint(workspace))


def per_cent_unlike_model(workspace: Workspace, prefilled: bool) -> float | None:
    """How often people's spans were not the model's, among those who saw them or among those who worked blind.

    A wide gap between the two means that checkers accept what they would not have marked.
    """
    query = f"""SELECT context, spans, (SELECT spans FROM suggestions
            WHERE item = id AND current AND purpose != 'doubt' ORDER BY purpose = 'marks' DESC, number DESC) AS model
        FROM annotations JOIN items ON id = item WHERE current AND prefilled = ? AND {IN_PLAY} AND model NOT NULL"""
    differs = []
    for context, *both in workspace.rows(query, prefilled):
        own, model = (final_spans(context, unpack_spans(context, packed)) for packed in both)
        differs.append(own != model)
    return 100 * sum(differs) / len(differs) if differs else None
