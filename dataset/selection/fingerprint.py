"""What selection depends on, so that it runs only when that has changed."""

from typing import Any

from ...core.recipe.select import SelectSettings
from ...core.store.answers import newest_answer, unselected_work_count
from ...core.workspace import Workspace
from .score.weights import current_weights

METHOD_VERSION = 2
"""Raise it when a filter, a cue or the finding of copies changes, and every workspace is selected again."""


def select_settings(workspace: Workspace) -> SelectSettings:
    """The recipe's settings. Where spans come from structure, an answer without any is of no use."""
    settings = workspace.recipe.select
    if workspace.recipe.annotate.spans_from == "structure" and not settings.min_spans:
        return settings.model_copy(update={"min_spans": 1})
    return settings


def selection_fingerprint(workspace: Workspace) -> list[Any]:
    """Work on a selected item changes nothing, as it has won already. Work on any other may make it win."""
    settings = select_settings(workspace)
    return [
        METHOD_VERSION,
        workspace.revision("threads"),
        settings.model_dump(mode="json"),
        workspace.recipe.annotate.spans_from,
        unselected_work_count(workspace),
        current_weights(workspace) if settings.scores else None,
        workspace.recipe.llm.model if settings.judge else None,
    ]


def is_current(workspace: Workspace) -> bool:
    """Whether the items follow from today's answers and recipe."""
    return not newest_answer(workspace) or workspace.fact("select.basis") == selection_fingerprint(workspace)
