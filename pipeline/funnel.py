"""The stages' rows, joined into one funnel."""

from ..core.funnel import Step
from ..core.store.item_funnel import item_funnel
from ..core.workspace import Workspace
from ..crawl.funnel import funnel as crawl_funnel
from ..dataset.retrieval.pairing import funnel as pairing_funnel
from ..dataset.selection.account import selection_funnel


def workspace_funnel(workspace: Workspace) -> list[Step]:
    """Every step that any record has reached, in the order of the work."""
    steps = [
        *crawl_funnel(workspace),
        *pairing_funnel(workspace),
        *selection_funnel(workspace),
        *item_funnel(workspace),
    ]
    return [step for step in steps if step.entered or step.unaccounted]
