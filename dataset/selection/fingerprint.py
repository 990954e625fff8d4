"""What selection depends on, so that it runs only when that has changed."""

from ...core.recipe.select import SelectSettings
from ...core.store.answers import newest_answer, unselected_work_count
from ...core.workspace import Workspace
from .record import Basis, current_weights, latest_selection

METHOD_VERSION = 2
"""Raise it when a filter or the finding of copies changes, and every workspace is selected again. New weights do that
by themselves, for the workspaces that score."""


def select_settings(workspace: Workspace) -> SelectSettings:
    """The recipe's settings. Where spans come from structure, an answer without any is of no use."""
    settings = workspace.recipe.select
    if workspace.recipe.annotate.spans_from == "structure" and not settings.min_spans:
        return settings.model_copy(update={"min_spans": 1})
    return settings


def current_basis(workspace: Workspace) -> Basis:
    """Work on a selected item changes nothing, as it has won already. Work on any other may make it win."""
    settings = select_settings(workspace)
    return Basis(
        method=METHOD_VERSION,
        threads=workspace.revision("threads"),
        settings=settings,
        spans_from=workspace.recipe.annotate.spans_from,
        unselected_work=unselected_work_count(workspace),
        weights=current_weights(workspace) if settings.scores else None,
        judge=workspace.recipe.llm.model if settings.judge else None,
        checks=workspace.revision("selection_checks"),
        own_results=workspace.revision("selection_results"),
    )


def is_current(workspace: Workspace) -> bool:
    """Whether the items follow from today's answers and recipe."""
    if not newest_answer(workspace):
        return True
    record = latest_selection(workspace)
    return record is not None and record.basis.model_dump() == current_basis(workspace).model_dump()
