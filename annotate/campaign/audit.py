"""An audit's sample and its reviews. `agreement/audit.py` turns them into figures.

It is a simple random sample of all that would be released, so it stays fair however the examples are split.
"""

import json
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from ...core.errors import BadRecord, SpanmillError
from ...core.output import to_json
from ...core.records import Example, Item, Span
from ...core.store.annotations import DECISION_COUNTS, left_out_people
from ...core.store.items import add_label, add_review, find_item
from ...core.store.spans import unpack_spans
from ...core.workspace import Workspace
from .labels import Ruling, as_correction, final_spans, newest_label, present_spans, reviewer_of
from .pay import record_other_work
from .team import days_ago

NOTHING_TO_AUDIT = "No example would be released, so there is nothing to audit. See `build-dataset status`."
_MOST_REMOVED = 0.02
"""The share of examples that may leave after the draw, as by a takedown. It moves no figure by over two points."""
_IS_REVIEWED = f"(reviewer NOT NULL AND {DECISION_COUNTS})"
_SAMPLE = "audit_items JOIN audits ON audit = number AND position < size AND number = (SELECT max(number) FROM audits)"


@dataclass(frozen=True)
class AuditStatus:
    """The latest audit."""

    number: int
    drawn_at: str
    size: int
    reviewed: int
    population: int
    """How many examples it was drawn from."""
    blind: bool
    """Whether reviewers mark from nothing. Otherwise they see the spans, and correct them."""
    quality: float | None
    """The exact F1 that the audit should show the release to have, from 0 to 1."""
    options: dict[str, Any]
    """The options of `release` that it was drawn under."""


def latest_audit(workspace: Workspace) -> AuditStatus | None:
    row = workspace.row(
        f"""SELECT number, drawn_at, size, sum({_IS_REVIEWED}) AS reviewed, count(*) AS population,
            blind, quality, options
        FROM audits JOIN audit_items ON audit = number WHERE number = (SELECT max(number) FROM audits) GROUP BY 1""",
        **left_out_people(workspace),
    )
    return row and AuditStatus(**row._asdict() | {"blind": bool(row.blind), "options": json.loads(row.options)})


def _offsets(context: str, spans: Iterable[Span]) -> str:
    return to_json([[span.start, span.end] for span in final_spans(context, spans)])


def draw_audit(
    workspace: Workspace,
    examples: Iterable[tuple[str, Example]],
    size: int,
    blind: bool,
    quality: float | None,
    options: Mapping[str, Any],
    seed: int | None = None,
) -> None:
    """Begin an audit of these examples, each with its split. Without a seed, nobody can foresee the sample."""
    rows = sorted((one.id, split, one.origin, _offsets(one.context, one.spans)) for split, one in examples)
    if not rows:
        raise SpanmillError(NOTHING_TO_AUDIT)
    Random(secrets.randbits(64) if seed is None else seed).shuffle(rows)
    with workspace.transaction() as db:
        db.execute("DELETE FROM audit_items WHERE reviewer IS NULL")
        db.execute(
            "UPDATE studio_tasks SET state = 'withdrawn' "
            "WHERE project IN (SELECT number FROM studio_projects WHERE step = 'audit')"
        )
        audit = db.execute(
            "INSERT INTO audits (drawn_at, size, blind, quality, options) VALUES (?, ?, ?, ?, ?)",
            (days_ago(), min(size, len(rows)), blind, quality, to_json(options)),
        ).lastrowid
        db.executemany(
            "INSERT INTO audit_items (audit, position, item, split, origin, drawn) VALUES (?, ?, ?, ?, ?, ?)",
            ((audit, position, *row) for position, row in enumerate(rows)),
        )


def resize_audit(workspace: Workspace, audit: AuditStatus, size: int) -> None:
    """Change the sample's size. A larger one continues the same random order; a smaller one keeps all reviews."""
    reached = "SELECT max(position) + 1 FROM audit_items WHERE audit = ? AND reviewer NOT NULL"
    size = max(min(size, audit.population), workspace.count(reached, audit.number))
    row = (size, audit.quality, to_json(audit.options), audit.number)
    workspace.db.execute("UPDATE audits SET size = ?, quality = ?, options = ? WHERE number = ?", row)


def sample_ids(workspace: Workspace, waiting: bool = False) -> list[str]:
    """The ids of the latest audit's sample, or only of those that are `waiting` for their review."""
    query = f"SELECT item FROM {_SAMPLE} WHERE NOT (:waiting AND {_IS_REVIEWED}) ORDER BY position"
    return [row.item for row in workspace.rows(query, waiting=waiting, **left_out_people(workspace))]


def sample_examples(workspace: Workspace, waiting: bool = False) -> list[Example]:
    items = (find_item(workspace, item_id) for item_id in sample_ids(workspace, waiting))
    return [audit_example(workspace, item) for item in items if item]


def audit_example(workspace: Workspace, item: Item) -> Example:
    """What a reviewer is given: the example as it was drawn, or in a blind audit without its spans."""
    row = workspace.row(f"SELECT drawn FROM {_SAMPLE} WHERE item = ? AND NOT blind", item.id)
    spans = unpack_spans(item.context, row.drawn) if row else ()
    return Example(item.id, item.question, item.context, spans, description=item.description, labelled=bool(row))


def marked_by(workspace: Workspace, item_id: str) -> set[str]:
    """Everyone who worked on the item's label, and so may not audit it."""
    query = """SELECT annotator FROM annotations WHERE item = ?1
        UNION SELECT annotator FROM other_work WHERE item = ?1 AND step IN ('page', 'adjudication')
        UNION SELECT reviewer FROM reviews WHERE item = ?1 AND step != 'context'
            AND number NOT IN (SELECT review FROM audit_items WHERE item = ?1 AND review NOT NULL)
        UNION SELECT reviewer FROM audit_items
            WHERE item = ?1 AND label NOT NULL AND audit < (SELECT max(number) FROM audits)"""
    return {row.annotator for row in workspace.rows(query, item_id)}


def review_item(workspace: Workspace, item: Item, ruling: Ruling) -> bool:
    """Store a review in place of any earlier one, and apply its correction to the data. True if anything changed."""
    row = workspace.row(f"SELECT * FROM {_SAMPLE} WHERE item = ?", item.id)
    if row is None:
        raise BadRecord("not_audited", "the item is not in the latest audit's sample; review one that waits")
    reviewer = reviewer_of(workspace, ruling.reviewer)
    if reviewer in marked_by(workspace, item.id):
        raise BadRecord("marked_it", "its reviewer had a hand in this label; have somebody else review it")
    right = () if ruling.rejected else final_spans(item.context, ruling.spans)
    review = (reviewer, _offsets(item.context, right), ruling.rejected, ruling.scripted)
    if review == (row.reviewer, row.reviewed, row.rejected, row.scripted):
        return False
    if not ruling.scripted:
        record_other_work(workspace, reviewer, item.id, "audit", None, days_ago())
    db, label, rejection = workspace.db, None, None
    db.execute("DELETE FROM labels WHERE number = ?", (row.label,))
    db.execute("DELETE FROM reviews WHERE number = ?", (row.review,))
    workspace.touch("labels")
    if ruling.rejected:
        if add_review(workspace, item.id, "adjudication", False, reviewer):
            rejection = workspace.count("SELECT max(number) FROM reviews")
    elif review[1] != row.drawn:
        present = Example(item.id, item.question, item.context, present_spans(workspace, item))
        original = newest_label(workspace, item, "imported", "structure") or present
        if add_label(workspace, as_correction(original, right), "adjudicated", reviewer):
            label = workspace.count("SELECT max(number) FROM labels")
    db.execute(
        "UPDATE audit_items SET reviewer = ?, reviewed = ?, rejected = ?, scripted = ?, label = ?, review = ? "
        "WHERE audit = ? AND position = ?",
        (*review, label, rejection, row.audit, row.position),
    )
    return True


class Review(NamedTuple):
    drawn: tuple[Span, ...]
    right: tuple[Span, ...]
    group: str
    """`train` or `held_out`: by the example's split today, or by its split at the draw if it has been removed."""
    origin: str
    rejected: bool
    reviewer: str
    scripted: bool


class AuditFindings(NamedTuple):
    why_outdated: str | None
    population: Counter[tuple[str, str]]
    """How many examples the sample was drawn from, by their group today and their origin at the draw."""
    reviews: list[Review]
    """In the order of the draw."""


def audit_findings(workspace: Workspace, examples: Iterable[tuple[str, Example]]) -> AuditFindings:
    """Compare a release with the examples that the latest audit was drawn from. The audit's corrections are allowed."""
    query = f"""SELECT *, {_IS_REVIEWED} AS is_reviewed FROM audit_items
        WHERE audit = (SELECT max(number) FROM audits) ORDER BY position"""
    drawn, splits = {row.item: row for row in workspace.rows(query, **left_out_people(workspace))}, {}
    changes, population, reviews = Counter(added=0, relabelled=0, removed=0), Counter[tuple[str, str]](), []
    for split, example in examples:
        if row := drawn.get(example.id):
            splits[example.id] = split
            changes["relabelled"] += _offsets(example.context, example.spans) not in (row.drawn, row.reviewed)
        else:
            changes["added"] += 1
    for row in drawn.values():
        group = "train" if splits.get(row.item, row.split) == "train" else "held_out"
        population[group, row.origin] += 1
        changes["removed"] += row.item not in splits and not (row.label or row.rejected)
        if row.is_reviewed and (item := find_item(workspace, row.item)):
            spans = (unpack_spans(item.context, row.drawn), unpack_spans(item.context, row.reviewed))
            reviews.append(Review(*spans, group, row.origin, row.rejected, row.reviewer, row.scripted))
    is_outdated = changes["added"] or changes["relabelled"] or changes["removed"] > _MOST_REMOVED * len(drawn)
    counts = ", ".join(f"{count:,} {change}" for change, count in changes.items() if count)
    why = f"The examples have changed since the audit was drawn ({counts})." if is_outdated else None
    return AuditFindings(why, population, reviews)
