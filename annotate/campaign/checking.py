"""A model's spans in people's tasks: as a start for annotators (prefill), or as labels that one person checks."""

from ...core.records import Example, Item, Span, stable_id
from ...core.store.annotations import COUNTS, excluded, failed_checkers, left_out_people
from ...core.store.items import IS_ACTIVE, add_label, find_item
from ...core.store.spans import unpack_spans
from ...core.store.suggestions import find_suggestion
from ...core.workspace import Workspace
from .labels import final_spans

_FINGERPRINT = "annotate.checked_labels"
_BEGUN_BLIND = """SELECT item FROM annotations WHERE NOT prefilled
    UNION SELECT item FROM project_tasks WHERE NOT prefilled AND step = 'spans'"""


class Prefill:
    """Decides which items open with a model's spans. Either all annotators of an item see them or none does. An item
    that someone began blind, that is without them, stays blind."""

    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.recipe.annotate
        self.is_checking, self._blind_share = settings.spans_from == "model", settings.blind_share
        self._suggested: set[str] = set()
        self._blind: set[str] = set()
        if self.is_checking:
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

    def needs_one_checker(self, item_id: str) -> bool:
        return self.is_checking and self.applies(item_id)

    def waits_for_model(self, item_id: str) -> bool:
        """Whether a model has yet to mark the item. The blind share waits too, or it would all go out first."""
        return self.is_checking and item_id not in self._suggested and item_id not in self._blind


def _ids(workspace: Workspace, query: str) -> set[str]:
    return {item_id for (item_id,) in workspace.db.execute(query)}


def model_spans(workspace: Workspace, item: Item) -> tuple[Span, ...]:
    """The model's spans that a prefilled task opens with."""
    marks = find_suggestion(workspace, item, "marks") if workspace.recipe.annotate.spans_from == "model" else None
    found = marks or find_suggestion(workspace, item, "queue")
    return final_spans(item.context, found.spans) if found else ()


def _fingerprint(workspace: Workspace) -> list[object] | None:
    if workspace.recipe.annotate.spans_from != "model":
        return None
    return [workspace.revision("annotations"), excluded(workspace), *failed_checkers(workspace)]


def checked_labels_are_current(workspace: Workspace) -> bool:
    return workspace.fact(_FINGERPRINT) == _fingerprint(workspace)


def refresh_checked_labels(workspace: Workspace) -> None:
    """Under `spans_from = "model"`, make each check a label, if it is the only annotation of its item that counts."""
    if checked_labels_are_current(workspace):
        return
    query = f"""SELECT item, spans FROM annotations JOIN items ON id = item
        WHERE items.state != 'gold' AND {COUNTS} GROUP BY item HAVING count(*) = 1 AND prefilled AND flag IS NULL"""
    with workspace.transaction() as db:
        is_checking = workspace.recipe.annotate.spans_from == "model"
        checked = dict(db.execute(query, left_out_people(workspace))) if is_checking else {}
        stored = dict(db.execute("SELECT item, spans FROM labels WHERE kind = 'checked' ORDER BY number"))
        db.executemany("DELETE FROM labels WHERE item = ? AND kind = 'checked'", zip(stored.keys() - checked.keys()))
        for item_id, packed in checked.items():
            if stored.get(item_id) != packed and (item := find_item(workspace, item_id)):
                spans = final_spans(item.context, unpack_spans(item.context, packed))
                add_label(workspace, Example(item.id, item.question, item.context, spans, "checked"), "checked")
        workspace.touch("labels")
        workspace.set_fact(_FINGERPRINT, _fingerprint(workspace))


def per_cent_unlike_model(workspace: Workspace, prefilled: bool) -> float | None:
    """How often people's spans differ from the model's, in prefilled work or in blind work.

    A wide gap between the two means that checkers accept what they would not have marked.
    """
    query = f"""SELECT context, spans, (SELECT spans FROM suggestions
            WHERE item = id AND current AND purpose != 'doubt' ORDER BY purpose = 'marks' DESC, number DESC) AS model
        FROM annotations JOIN items ON id = item WHERE current AND prefilled = ? AND {IS_ACTIVE} AND model NOT NULL"""
    differs = []
    for context, *both in workspace.rows(query, prefilled):
        own, model = (final_spans(context, unpack_spans(context, packed)) for packed in both)
        differs.append(own != model)
    return 100 * sum(differs) / len(differs) if differs else None
