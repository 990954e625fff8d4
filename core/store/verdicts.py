"""Storing the gate's decisions, its summary and the fingerprint of its inputs, and reading the known answers."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from pydantic_core import to_json

from ..errors import SpanmillError
from ..executor import batched
from ..output import plural
from ..records import Item, Span, Verdict
from ..workspace import Workspace
from .annotations import COUNTS, DECISION_COUNTS, excluded, failed_checkers, left_out_people, void_reviewers
from .item_state import CURABLE, compute_states
from .items import IS_ACTIVE, ITEM_COLUMNS
from .spans import pack_spans, unpack_spans

METHOD_VERSION = 3
"""Raise it when packing, measuring or merging changes, and every workspace is measured again."""

_ANNOTATED = f"{IS_ACTIVE} AND EXISTS (SELECT 1 FROM annotations WHERE item = items.id AND current)"
_DECIDED = ("verdict", "kappa", "spans", "confidences", "cure", "trust", "rescuable", "gain")
_DECISIONS_AT_ONCE = 2000
_COLUMNS = ", ".join(_DECIDED)
_LATER_KEYS = {"checked": 0, "trust_bar": None, "gold_needed": 0, "merge_trial": None, "expected_quality": None}
"""Defaults for the keys that a summary stored by an older version may lack."""


class GateDecision(NamedTuple):
    """The gate's result for one item."""

    id: str
    verdict: Verdict
    kappa: float | None
    spans: list[list[int]]
    """The merged spans, as `[start, end]`, whatever the verdict."""
    confidences: list[float]
    cure: str | None
    trust: float
    """The expected exact span F1 of these spans against a further careful annotator; 0 with no spans."""
    rescuable: bool
    """Whether it failed, but is trusted enough for train."""
    gain: float | None
    """For a failing item, the expected number of right examples that its cure adds."""


class KnownAnswer(NamedTuple):
    id: str
    kind: Literal["gold", "adjudicated"]
    spans: tuple[Span, ...]


class AgreementFigures(TypedDict):
    """Agreement on a set of items, before and after the gate. F1 is in per cent. An undefined figure is None."""

    items: int
    passed: int
    verdicts: dict[Verdict, int]
    mean_kappa: float | None
    pooled_kappa: float | None
    alpha: float | None
    pairwise_exact_f1: float | None
    pairwise_overlap_f1: float | None
    mean_trust: float | None
    mean_kappa_passed: float | None
    pooled_kappa_passed: float | None
    alpha_passed: float | None
    pairwise_exact_f1_passed: float | None
    pairwise_overlap_f1_passed: float | None
    mean_trust_passed: float | None
    intervals: dict[str, list[float] | None]


class ExpectedF1(TypedDict):
    f1: float
    interval: list[float]


class ExpectedQuality(TypedDict):
    """The exact F1 against known answers, in per cent, of the items that a release would take."""

    gold_items: int
    adjudicated_items: int
    passed: ExpectedF1
    rescuable: ExpectedF1 | None
    with_rescued: ExpectedF1


class MergeTrial(TypedDict):
    """Both merges' exact F1 on gold, in per cent."""

    gold_items: int
    learned_f1: float
    majority_f1: float


class GateSummary(AgreementFigures):
    """What `build-dataset agreement --json` prints, and a release's manifest keeps."""

    prefill: dict[str, AgreementFigures]
    """Separate figures for the `blind` and the `prefilled` items, if any item was prefilled."""
    checked: int
    """How many incomplete items need no more annotators, since a person has checked a model's spans."""
    cures: dict[str, int]
    rescuable: int
    rescue_bar: float | None
    mean_trust_rescuable: float | None
    expected_quality: ExpectedQuality | None
    trust_bar: float | None
    """Under the quality gate, an item passes if its trust is above this."""
    gold_needed: int
    """How many more gold items the quality gate needs. Until it has them, it passes and fails nothing."""
    merged_by: str
    merge_trial: MergeTrial | None
    """None unless the gold showed that a majority vote beats the learned merge."""
    settings: dict[str, Any]


class GateBasis(NamedTuple):
    """The fingerprint of the gate's inputs. A change in an earlier field needs more work than one in a later field."""

    measured: list[Any]
    """All that the measures and the merged spans depend on."""
    rule: list[Any]
    """The settings `threshold`, `annotators_per_item` and `gate`."""
    rescuing: bool
    settled: list[Any]
    """The labels and reviews that count. They change the expected quality and the cures left, but no verdict."""


def todays_basis(workspace: Workspace) -> GateBasis:
    recipe, revision = workspace.recipe, workspace.revision
    settings, annotators = recipe.agreement, recipe.annotate.annotators_per_item
    measured = [METHOD_VERSION, revision("items"), revision("annotations"), settings.unit, settings.tags]
    # Gold is merged in teams of the usual size, and may then choose the merge.
    gold = workspace.count("SELECT max(labels.number) FROM items JOIN labels ON item = id WHERE state = 'gold'")
    measured += [settings.merge, sorted(excluded(workspace)), gold, gold and annotators, *failed_checkers(workspace)]
    rule = [settings.threshold, annotators, settings.gate]
    settled = [revision("labels"), revision("reviews"), *void_reviewers(workspace)]
    return GateBasis(measured, rule, recipe.release.rescue, settled)


def stored_basis(workspace: Workspace) -> GateBasis | None:
    stored = workspace.fact("agreement.basis")
    return GateBasis(*stored) if stored else None


def is_current(workspace: Workspace) -> bool:
    """Whether the stored verdicts follow from today's annotations and recipe."""
    stored = stored_basis(workspace)
    return stored is not None and stored[:2] == todays_basis(workspace)[:2]


def summary_is_current(workspace: Workspace) -> bool:
    return stored_basis(workspace) == todays_basis(workspace)


def gate_summary(workspace: Workspace) -> GateSummary | None:
    stored = workspace.fact("agreement.summary")
    return stored and _LATER_KEYS | stored


def save_summary(workspace: Workspace, summary: GateSummary, basis: GateBasis) -> None:
    """Store the summary, after correcting its counts in place for the items that a person or a label has settled."""
    query = "SELECT count(DISTINCT item) FROM labels JOIN verdicts USING (item) WHERE kind = 'checked' AND verdict = ?"
    summary["checked"] = workspace.count(query, "incomplete")
    where = "items.id IN (SELECT item FROM labels UNION SELECT item FROM reviews) AND verdict = 'fail'"
    settled = json.dumps([one.item for one in compute_states(workspace, where) if one.state not in CURABLE])
    query = "SELECT cure, rescuable FROM verdicts WHERE item IN (SELECT value FROM json_each(?))"
    for cure, rescuable in workspace.db.execute(query, (settled,)):
        summary["cures"][cure] -= 1
        summary["rescuable"] -= rescuable
    workspace.set_fact("agreement.summary", summary)
    workspace.set_fact("agreement.basis", list(basis))


def check_enough_gold(summary: GateSummary | None) -> None:
    """Stop with a remedy if the quality gate waits for gold."""
    if summary and summary["gold_needed"]:
        raise SpanmillError(gold_shortage(summary))


def gold_shortage(summary: GateSummary) -> str:
    more, people = plural(summary["gold_needed"], "more gold item"), summary["settings"]["annotators_per_item"]
    return (
        f'gate = "quality" needs {more}, each with an answer from {plural(people, "annotator")}. Add gold with '
        "`build-dataset annotate gold` or `build-dataset import --gold FILE`, and have annotators mark it. Or choose "
        "another gate under [agreement]."
    )


def annotated_count(workspace: Workspace) -> int:
    return workspace.count(f"SELECT count(*) FROM items WHERE {_ANNOTATED}")


def enters_gate(workspace: Workspace, item_id: str) -> bool:
    return bool(workspace.count(f"SELECT count(*) FROM items WHERE id = ? AND {_ANNOTATED}", item_id))


def items_at_gate(workspace: Workspace) -> Iterator[Item]:
    """The annotated items that enter the gate, in order of id."""
    query = f"SELECT {ITEM_COLUMNS} FROM items WHERE +{_ANNOTATED} ORDER BY id"  # The + keeps SQLite from sorting.
    return (Item(*row) for row in workspace.db.execute(query))


def known_answers(workspace: Workspace) -> Iterator[KnownAnswer]:
    """The gold items' answers, and the adjudicators' spans for the other items, in order of id.

    A reviewer's corrections are left out: they exist only where a label was wrong, so they are no fair sample.
    """
    rows = workspace.db.execute(
        f"""SELECT items.id, kind, context, spans, max(labels.number) FROM labels JOIN items ON items.id = item
        WHERE iif(state = 'gold', kind = 'gold', kind = 'adjudicated' AND origin != 'reviewer') AND {DECISION_COUNTS}
        GROUP BY item ORDER BY item""",
        left_out_people(workspace),
    )
    return (KnownAnswer(item, kind, unpack_spans(context, spans)) for item, kind, context, spans, _ in rows)


def find_decision(workspace: Workspace, item_id: str) -> GateDecision | None:
    row = workspace.db.execute(f"SELECT item, {_COLUMNS} FROM verdicts WHERE item = ?", (item_id,)).fetchone()
    if row is None:
        return None
    stored = GateDecision(*row)
    spans = [span[:2] for span in json.loads(row[3])]
    return stored._replace(spans=spans, confidences=json.loads(row[4]), rescuable=bool(stored.rescuable))


def replace_decisions(workspace: Workspace, decisions: Iterable[GateDecision]) -> None:
    """Make the table `verdicts` hold these decisions. Only the rows that differ are written."""
    db, new = workspace.db, ", ".join(f"excluded.{column}" for column in _DECIDED)
    # They go through a table without triggers, because SQLite keeps a journal for each statement that may fire one.
    db.execute(f"CREATE TEMP TABLE IF NOT EXISTS decided (item, {_COLUMNS})")
    for some in batched(decisions, _DECISIONS_AT_ONCE):
        columns = dict(zip(("item", *_DECIDED), zip(*some, strict=True), strict=True))
        texts = {name: [to_json(value).decode() for value in columns[name]] for name in ("spans", "confidences")}
        workspace.insert_columns("decided", columns | texts | {"rescuable": [*map(int, columns["rescuable"])]})
    db.execute(
        f"""INSERT INTO verdicts (item, {_COLUMNS}) SELECT * FROM decided WHERE true
        ON CONFLICT (item) DO UPDATE SET ({_COLUMNS}) = ({new}) WHERE ({_COLUMNS}) IS NOT ({new})"""
    )
    if workspace.count("SELECT (SELECT count(*) FROM verdicts) - (SELECT count(*) FROM decided)"):
        db.execute("DELETE FROM verdicts WHERE item NOT IN (SELECT item FROM decided)")
    db.execute("DELETE FROM decided")


def label_merged_spans(workspace: Workspace, label: Callable[[Iterable[Span], Sequence[Span]], Iterable[Span]]) -> None:
    """Where annotators labelled their spans, label the merged ones. `label` takes the merged and the drawn spans."""
    query = f"""SELECT id, context, verdicts.spans, marks FROM (
            SELECT item, json_group_array(spans) AS marks FROM annotations
            WHERE instr(spans, '"') AND {COUNTS} GROUP BY +item
        ) JOIN verdicts USING (item) JOIN items ON id = item"""
    rows = []
    for item_id, context, merged, marks in workspace.db.execute(query, left_out_people(workspace)):
        drawn = [span for packed in json.loads(marks) for span in unpack_spans(context, packed)]
        rows.append((pack_spans(context, label(unpack_spans(context, merged), drawn)), item_id))
    workspace.db.executemany("UPDATE verdicts SET spans = ? WHERE item = ?", rows)


def replace_measures(workspace: Workspace, measures: Iterable[bytes], gold: Sequence[Sequence[float]]) -> None:
    """Store what a new threshold needs: the items' measures in order of id, and the regression terms of the gold."""
    workspace.db.execute("DELETE FROM measures")
    workspace.db.executemany("INSERT INTO measures (packed) VALUES (?)", zip(measures))
    workspace.set_fact("agreement.gold", gold)


def stored_measures(workspace: Workspace) -> tuple[bytes, list[list[float]]]:
    rows = workspace.db.execute("SELECT packed FROM measures ORDER BY number")
    return b"".join(packed for (packed,) in rows), workspace.fact("agreement.gold", [])


def revise_decisions(
    workspace: Workspace, changes: Iterable[tuple[int, Verdict, str | None, bool, float | None]]
) -> None:
    """Each change is an item's index in order of id, then its new verdict, cure, `rescuable` and gain."""
    rows = [row[0] for row in workspace.db.execute("SELECT rowid FROM verdicts ORDER BY item")]
    workspace.db.executemany(
        "UPDATE verdicts SET verdict = ?, cure = ?, rescuable = ?, gain = ? WHERE rowid = ?",
        ((*values, rows[place]) for place, *values in changes),
    )
