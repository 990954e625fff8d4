"""A language model's marks, and the prompts behind them."""

from collections.abc import Iterator
from typing import NamedTuple

from ..records import Item, Span, stable_id
from ..workspace import Workspace
from .item_state import IN_PLAY
from .items import ITEM_COLUMNS
from .spans import unpack_spans

_MARKS = "annotations JOIN annotators ON pseudonym = annotator AND kind = 'model' AND name = :model AND current"


class Unmarked(NamedTuple):
    id: str
    people: int
    """How many people have annotated it."""
    was_set_aside: bool


def prompt_id(text: str) -> str:
    return f"prompt {stable_id(text)}"


def add_prompt(workspace: Workspace, text: str) -> str:
    """Returns the `source` for the annotations that are made under this prompt."""
    workspace.db.execute("INSERT OR IGNORE INTO model_prompts (id, text) VALUES (?, ?)", (prompt_id(text), text))
    return prompt_id(text)


def model_prompts(workspace: Workspace, model: str) -> list[str]:
    """The prompts behind this model's current marks, the most used first. Imported marks have none."""
    query = f"""SELECT text FROM {_MARKS} JOIN model_prompts ON model_prompts.id = source
        GROUP BY model_prompts.id ORDER BY count(*) DESC, text"""
    return [row.text for row in workspace.rows(query, model=model)]


def unmarked_items(workspace: Workspace, model: str, prompt: str | None = None) -> list[Unmarked]:
    """The items in play that this model has not marked; with `prompt`, not under that prompt."""
    query = f"""SELECT id, (SELECT count(*) FROM people_annotations WHERE item = items.id AND current) AS people,
            id IN (SELECT item FROM set_aside WHERE source = :model) AS was_set_aside
        FROM items WHERE {IN_PLAY}
        AND id NOT IN (SELECT item FROM {_MARKS} WHERE :prompt IS NULL OR source = :prompt)"""
    rows = workspace.rows(query, model=model, prompt=prompt and prompt_id(prompt))
    return [Unmarked(row.id, row.people, bool(row.was_set_aside)) for row in rows]


def model_marks(workspace: Workspace, model: str) -> Iterator[tuple[Item, tuple[Span, ...]]]:
    query = f"SELECT annotations.spans, {ITEM_COLUMNS} FROM {_MARKS} JOIN items ON items.id = item WHERE {IN_PLAY}"
    for spans, *columns in workspace.rows(query, model=model):
        item = Item(*columns)
        yield item, unpack_spans(item.context, spans)
