"""An item's state: one pure function of its facts, kept in the table `item_states`.

Push, the funnel, `explain`, the report and the release all read it, so they cannot disagree.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from ..records import Verdict
from ..workspace import Workspace
from .annotations import COUNTS, DECISION_COUNTS, left_out_people

ItemState = Literal[
    "gold",
    "retired",
    "awaits_context_choice",
    "context_not_chosen",
    "awaits_review",
    "page_rejected",
    "awaits_annotators",
    "not_measured",
    "low_kappa",
    "low_trust",
    "too_large",
    "bad_context",
    "unanswerable",
    "rejected_by_adjudicator",
    "passed",
    "adjudicated",
    "labelled",
    "rescued",
    "model_labelled",
]
StateSet = tuple[ItemState, ...]

INACTIVE: StateSet = ("gold", "retired")
"""The states of items that are neither annotated nor released."""
FINISHED: StateSet = ("passed", "adjudicated", "labelled")
"""The states of items that have their final spans. Every release takes these."""
READY: StateSet = (*FINISHED, "rescued", "model_labelled")
"""The finished states, and those of unfinished items that the latest release took anyway."""
FAILED: StateSet = ("low_kappa", "low_trust")
"""The states of items that failed the gate, and that nobody has adjudicated or rescued."""
CURABLE: StateSet = (*FAILED, "rescued")
UNANNOTATED: StateSet = ("awaits_annotators", "model_labelled")
"""The states of items that have fewer annotations than the recipe asks for."""

NextWork = Literal["context", "not_chosen", "page", "page_rejected", "spans", "one_more", "adjudication", "ready"]
"""The work that an item still needs from a person. `ready`, `not_chosen` and `page_rejected` need none."""


class ItemFacts(NamedTuple):
    """Everything that decides an item's state. A review is None until somebody has made one that counts."""

    role: Literal["selected", "imported", "gold", "retired"] = "selected"
    label: Literal["adjudicated", "imported", "checked", "structure", "model"] | None = None
    """The item's best label, in this order. A model's label is `checked` if a person checked it, or else `model`."""
    context_chosen: bool | None = None
    page_accepted: bool | None = None
    kept_by_adjudicator: bool | None = None
    annotations: int = 0
    """The number of current annotations, without those of models and of excluded people."""
    verdict: Verdict | None = None
    rescuable: bool | None = None
    sent_to_annotator: bool = False
    sent_to_adjudicator: bool = False
    """These two say what further work was ordered after the item failed the gate."""
    referred: bool = False
    """Whether the item's label is in doubt, and was sent to an adjudicator."""
    taken_as: Literal["rescued", "model_labelled"] | None = None
    """How the latest release took the item, if it was unfinished."""


class StateSettings(NamedTuple):
    """The settings of the recipe that decide items' states."""

    annotators: int = 3
    spans_from_structure: bool = False
    choose_contexts: bool = False
    review_pages: bool = False
    review_imported: bool = False
    gate_by_kappa: bool = True
    excluded: str = "[]"
    failed_checkers: str | None = None
    void_reviewers: str | None = None
    """These three hold the pseudonyms of people whose work is left out, as JSON."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        annotate = workspace.recipe.annotate
        structure = annotate.spans_from == "structure"
        return cls(
            annotate.annotators_per_item,
            structure,
            annotate.choose_contexts and not structure,
            annotate.review_pages,
            annotate.review_imported,
            workspace.recipe.agreement.gate == "kappa",
            **left_out_people(workspace),
        )


def state_of(item: ItemFacts, rule: StateSettings) -> ItemState:
    """The item's state. A person's rejection counts first, then a label, and then the annotators' work."""
    if item.role == "gold" or item.role == "retired":
        return item.role
    if _refused(item.kept_by_adjudicator):
        return "rejected_by_adjudicator"
    if _refused(item.context_chosen):
        return "context_not_chosen"
    if label_holds(item):
        if _refused(item.page_accepted):
            return "page_rejected"
        if item.label == "adjudicated":
            return "adjudicated"
        is_from_page = item.label == "structure"
        needs_review = rule.review_pages if is_from_page else rule.review_imported and item.label != "checked"
        return "awaits_review" if needs_review and item.page_accepted is None else "labelled"
    if item.annotations < rule.annotators:
        if rule.choose_contexts and item.role == "selected" and item.context_chosen is None:
            return "awaits_context_choice"
        return "model_labelled" if item.taken_as == "model_labelled" else "awaits_annotators"
    if item.verdict == "fail":
        if item.taken_as == "rescued" and item.rescuable:
            return "rescued"
        return "low_kappa" if rule.gate_by_kappa else "low_trust"
    return _AFTER_GATE.get(item.verdict, "not_measured")


def label_holds(item: ItemFacts) -> bool:
    """Whether the item has a label that counts. A model's stops counting once a person has annotated the item."""
    return item.label is not None and not (item.label == "model" and item.annotations)


def work_of(item: ItemFacts, rule: StateSettings) -> NextWork | None:
    """The work that the item needs next. None for a gold or retired item."""
    if (state := state_of(item, rule)) in INACTIVE:
        return None
    if state in _FIRST_WORK:
        return _FIRST_WORK[state]
    if item.kept_by_adjudicator is not None:
        return "ready"
    if item.referred or (state in CURABLE and item.sent_to_adjudicator):
        return "adjudication"
    needs_one_more = state in CURABLE and item.sent_to_annotator and item.annotations == rule.annotators
    return "one_more" if needs_one_more else "ready"


def _refused(review: bool | None) -> bool:
    return review is not None and not review


_AFTER_GATE: dict[Verdict | None, ItemState] = {
    "pass": "passed",
    "too_large": "too_large",
    "rejected": "bad_context",
    "unanswerable": "unanswerable",
}
_FIRST_WORK: dict[ItemState, NextWork] = {
    "awaits_context_choice": "context",
    "context_not_chosen": "not_chosen",
    "awaits_review": "page",
    "page_rejected": "page_rejected",
    "awaits_annotators": "spans",
    "model_labelled": "spans",
}

_REVIEW = f"SELECT accepted FROM reviews WHERE item = items.id AND {DECISION_COUNTS}"
# The item's id and best label, and then its `ItemFacts`. Each table here has triggers that clear the stored state.
_FACTS = f"""
    SELECT items.id, labels.number, items.state, iif(labels.origin = 'model', 'model', labels.kind),
        ({_REVIEW} AND step = 'context' ORDER BY number DESC),
        ({_REVIEW} AND step = 'page' ORDER BY number DESC),
        ({_REVIEW} AND step = 'adjudication' ORDER BY number DESC),
        (SELECT count(*) FROM annotations WHERE item = items.id AND {COUNTS}),
        verdict, rescuable,
        EXISTS (SELECT 1 FROM cures WHERE item = items.id AND cure = 'annotator'),
        EXISTS (SELECT 1 FROM cures WHERE item = items.id AND cure = 'adjudicator'),
        EXISTS (SELECT 1 FROM referrals WHERE item = items.id),
        (SELECT taken_as FROM outcomes WHERE item = items.id)
    FROM items LEFT JOIN verdicts ON verdicts.item = items.id LEFT JOIN labels ON labels.number = (
        SELECT number FROM labels
        WHERE item = items.id AND kind != 'gold' AND (kind != 'structure' OR :spans_from_structure)
            AND {DECISION_COUNTS}
        ORDER BY origin = 'model', kind = 'adjudicated' DESC, kind = 'imported' DESC, kind = 'checked' DESC,
            number DESC)"""


class StateRow(NamedTuple):
    """A row of `item_states`."""

    item: str
    state: ItemState
    work: NextWork | None
    label: int | None


def compute_states(workspace: Workspace, where: str, **parameters: Any) -> Iterator[StateRow]:
    """Compute the states of the items that meet an SQL condition, without using the stored ones."""
    rule = StateSettings.of(workspace)

    @cache  # A million items have only a few different sets of facts.
    def decide(row: tuple[Any, ...]) -> tuple[ItemState, NextWork | None, bool]:
        facts = ItemFacts(*row)
        return state_of(facts, rule), work_of(facts, rule), label_holds(facts)

    for row in workspace.db.execute(f"{_FACTS} WHERE {where}", rule._asdict() | parameters):
        state, work, labelled = decide(row[2:])
        yield StateRow(row[0], state, work, row[1] if labelled else None)


def compute_state(workspace: Workspace, item_id: str) -> StateRow | None:
    """One item's freshly computed state. None if there is no such item."""
    return next(compute_states(workspace, "items.id = :id", id=item_id), None)


def state_table(workspace: Workspace) -> str:
    """Compute the missing states, and return the name of a table with every item's `StateRow`.

    Only a writer may store them. A reader gets a temporary table, so that reading changes nothing.
    """
    # While nobody's work is void, the rule is stored as earlier versions stored it, so their states stay current.
    db, rule = workspace.db, [value for value in StateSettings.of(workspace) if value is not None]
    same_rule = workspace.fact("states.rule") == rule
    if same_rule and not workspace.count("SELECT (SELECT count(*) FROM items) - (SELECT count(*) FROM item_states)"):
        return "item_states"
    if workspace.is_writer:
        with workspace.transaction():
            db.execute("DELETE FROM item_states WHERE ?", (not same_rule,))
            workspace.set_fact("states.rule", rule)
            return _complete(workspace, "item_states")
    db.execute(
        "CREATE TEMP TABLE IF NOT EXISTS unsaved_states (item TEXT PRIMARY KEY, state, work, label) WITHOUT ROWID"
    )
    db.execute("DELETE FROM unsaved_states")
    db.execute("INSERT INTO unsaved_states SELECT * FROM item_states WHERE ?", (same_rule,))
    return _complete(workspace, "unsaved_states")


def _complete(workspace: Workspace, table: str) -> str:
    missing = compute_states(workspace, f"NOT EXISTS (SELECT 1 FROM {table} WHERE item = items.id) ORDER BY items.id")
    workspace.db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", missing)
    return table


def items_with_states(workspace: Workspace) -> str:
    """A FROM clause that joins `items` with its rows of `states` and `verdicts`, and its best row of `labels`."""
    return f"""{state_table(workspace)} AS states JOIN items ON items.id = states.item
        LEFT JOIN labels ON labels.number = states.label LEFT JOIN verdicts ON verdicts.item = states.item"""


def item_state(workspace: Workspace, item_id: str) -> ItemState | None:
    """The item's state. None if there is no such item."""
    found = compute_state(workspace, item_id)
    return found.state if found else None


def next_work(workspace: Workspace, item_id: str) -> NextWork | None:
    """The work that the item needs next. None if it is gold, retired or unknown."""
    found = compute_state(workspace, item_id)
    return found.work if found else None


def item_states(workspace: Workspace) -> Iterator[tuple[str, ItemState]]:
    """The id and state of every item, in order of id."""
    return workspace.db.execute(f"SELECT item, state FROM {state_table(workspace)} ORDER BY item")


def next_work_counts(workspace: Workspace) -> Counter[NextWork]:
    query = f"SELECT work, count(*) FROM {state_table(workspace)} WHERE work IS NOT NULL GROUP BY 1"
    return Counter(dict(workspace.db.execute(query)))


class Unfinished(NamedTuple):
    id: str
    work: NextWork
    annotators: list[str]
    """The people whose annotations of the item count so far."""


def unfinished(workspace: Workspace) -> list[Unfinished]:
    """Each item that waits for a person, in order of id."""
    query = f"""SELECT item, work, (SELECT group_concat(annotator, ' ') FROM annotations
            WHERE item = states.item AND {COUNTS})
        FROM {state_table(workspace)} AS states WHERE work NOT IN ('ready', 'not_chosen', 'page_rejected')"""
    rows = workspace.db.execute(query, left_out_people(workspace))
    return [Unfinished(item, work, str(annotators or "").split()) for item, work, annotators in rows]
