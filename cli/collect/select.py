"""`build-dataset select`."""

from ..console import plural, progress_bars, say, show_json
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption


def command(folder: WorkspaceOption = HERE, cluster: ClusterOption = None, as_json: JsonOption = False) -> None:
    """Filter the answers and remove copies; what is left becomes items."""
    from ...core.executor import open_executor
    from ...core.workspace import RECIPE_FILE, Workspace
    from ...dataset.selection.funnel import selection_funnel
    from ...dataset.selection.select import select
    from ..funnel import show_funnel

    with Workspace(folder, write=True) as workspace:
        with open_executor(cluster) as executor, progress_bars() as progress:
            select(workspace, executor, progress)
        steps = selection_funnel(workspace)
        annotate = workspace.recipe.annotate
    items = steps[-1].kept if steps else 0
    if as_json:
        show_json({"items": items, "funnel": [step.as_json() for step in steps]})
    elif steps:
        show_funnel(steps)
    if not steps:
        say("There are no threads to select from. Get some with `build-dataset import` or `build-dataset crawl`.")
    elif not items:
        say(f"No answer was selected. Add pages, or loosen the settings under [select] in {RECIPE_FILE}.")
    else:
        needs_people = annotate.spans_from == "annotators" or annotate.review_pages
        step = "annotate push" if needs_people else "release VERSION"
        say(f"Selected {plural(items, 'item')}. Next: `build-dataset {step}`.")
