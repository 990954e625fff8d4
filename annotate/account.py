"""Where each item stands with the people who annotate it."""

from ..core.funnel import Step
from ..core.workspace import Workspace


def funnel(workspace: Workspace) -> list[Step]:
    return []


def story(workspace: Workspace, item_id: str) -> list[str]:
    return []


def waiting_for(workspace: Workspace) -> list[str]:
    return []
