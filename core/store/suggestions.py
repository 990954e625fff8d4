"""The table of models' output on items: their marks, an order for the queue, and doubts about labels."""

from collections.abc import Iterable, Iterator
from typing import Literal

from ..records import Item, Span, Suggestion, stable_id
from ..workspace import Workspace
from .annotations import DECISION_COUNTS, left_out_people
from .items import IS_ACTIVE, ITEM_COLUMNS
from .spans import pack_spans, unpack_spans

SuggestionPurpose = Literal["marks", "queue", "doubt"]

_MARKS = """suggestions JOIN annotators ON pseudonym = annotator AND purpose = 'marks' AND name = :model AND current"""


def replace_suggestions(workspace: Workspace, purpose: Literal["queue", "doubt"], new: Iterable[Suggestion]) -> None:
    """Store a ranking in place of the one before it. A model's marks are never replaced: see `add_annotation`."""
    rows = ((one.item.id, one.made_by, purpose, pack_spans(one.item.context, one.spans), one.score) for one in new)
    with workspace.transaction() as db:
        db.execute("DELETE FROM suggestions WHERE purpose = ?", (purpose,))
        db.executemany("INSERT INTO suggestions (item, annotator, purpose, spans, score) VALUES (?, ?, ?, ?, ?)", rows)


def find_suggestion(workspace: Workspace, item: Item, purpose: SuggestionPurpose) -> Suggestion | None:
    """The item's newest suggestion for this purpose."""
    query = "SELECT * FROM suggestions WHERE item = ? AND purpose = ? AND current ORDER BY number DESC"
    row = workspace.row(query, item.id, purpose)
    return row and Suggestion(item, unpack_spans(item.context, row.spans), row.score, row.annotator)


def refer_most_doubted(workspace: Workspace, count: int) -> int:
    """Send the most doubted labels to adjudication, in place of those sent before. Adjudicated ones are skipped."""
    with workspace.transaction() as db:
        db.execute("DELETE FROM referrals")
        return db.execute(
            f"""INSERT INTO referrals (item) SELECT item FROM suggestions WHERE purpose = 'doubt'
            AND item NOT IN (SELECT item FROM reviews WHERE step = 'adjudication' AND {DECISION_COUNTS})
            ORDER BY score DESC, item LIMIT :most""",
            left_out_people(workspace) | {"most": min(max(count, 0), 2**62)},
        ).rowcount


def prompt_id(text: str) -> str:
    return f"prompt {stable_id(text)}"


def add_prompt(workspace: Workspace, text: str) -> str:
    """Store the prompt, and return the `source` for the annotations that are made with it."""
    workspace.db.execute("INSERT OR IGNORE INTO model_prompts (id, text) VALUES (?, ?)", (prompt_id(text), text))
    return prompt_id(text)


def model_prompts(workspace: Workspace, model: str) -> list[str]:
    """The prompts behind this model's current marks, the most used first. Imported marks have none."""
    query = f"""SELECT text FROM {_MARKS} JOIN model_prompts ON model_prompts.id = source
        GROUP BY model_prompts.id ORDER BY count(*) DESC, text"""
    return [row.text for row in workspace.rows(query, model=model)]


def unmarked_items(workspace: Workspace, model: str, prompt: str | None = None) -> dict[str, int]:
    """The active items that this model has not marked (with `prompt`: not under it), each with its count of people.

    Annotated items come first, in hash order, so the first few are a fair sample. Items that failed before come last.
    Where people check a model's spans, gold items need such spans too, or people could tell them apart.
    """
    wanted = f"({IS_ACTIVE} OR state = 'gold')" if workspace.recipe.annotate.spans_from == "model" else IS_ACTIVE
    query = f"""SELECT id, (SELECT count(*) FROM annotations WHERE item = items.id AND current) AS people,
            id IN (SELECT item FROM set_aside WHERE source = :model) AS failed
        FROM items WHERE {wanted}
        AND id NOT IN (SELECT item FROM {_MARKS} WHERE :prompt IS NULL OR source = :prompt)"""
    rows = workspace.rows(query, model=model, prompt=prompt and prompt_id(prompt))
    ordered = sorted(rows, key=lambda row: (bool(row.failed), -min(row.people, 2), stable_id("sample", row.id)))
    return {row.id: row.people for row in ordered}


def model_marks(workspace: Workspace, model: str) -> Iterator[tuple[Item, tuple[Span, ...]]]:
    query = f"SELECT suggestions.spans, {ITEM_COLUMNS} FROM {_MARKS} JOIN items ON items.id = item WHERE {IS_ACTIVE}"
    for spans, *columns in workspace.rows(query, model=model):
        item = Item(*columns)
        yield item, unpack_spans(item.context, spans)
