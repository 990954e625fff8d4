"""What selection depends on, so that it runs only when that has changed."""

from typing import Any

from ...core.recipe.select import SelectSettings
from ...core.workspace import Workspace

METHOD_VERSION = 1
"""Raise it when a filter or the finding of copies changes, and every workspace is selected again."""

HAS_WORK = """(
    items.state IN ('imported', 'gold')
    OR EXISTS (SELECT 1 FROM annotations WHERE item = items.id)
    OR EXISTS (SELECT 1 FROM reviews WHERE item = items.id)
    OR EXISTS (SELECT 1 FROM labels WHERE item = items.id AND kind != 'structure')
    OR EXISTS (SELECT 1 FROM splits WHERE item = items.id))"""
"""SQL: whether people have worked on a row of `items`, or it was released."""


def select_settings(workspace: Workspace) -> SelectSettings:
    """The recipe's settings. Where spans come from structure, an answer without any is of no use."""
    settings = workspace.recipe.select
    if workspace.recipe.annotate.spans_from == "structure" and not settings.min_spans:
        return settings.model_copy(update={"min_spans": 1})
    return settings


def selection_fingerprint(workspace: Workspace) -> list[Any]:
    """Work on a selected item changes nothing, as it has won already. Work on any other may make it win."""
    return [
        METHOD_VERSION,
        workspace.revision("threads"),
        select_settings(workspace).model_dump(mode="json"),
        workspace.recipe.annotate.spans_from,
        workspace.count(f"SELECT count(*) FROM items WHERE state IN ('imported', 'gold', 'retired') AND {HAS_WORK}"),
    ]


def is_current(workspace: Workspace) -> bool:
    """Whether the items follow from today's answers and recipe."""
    return workspace.fact("select.basis") == selection_fingerprint(workspace)
