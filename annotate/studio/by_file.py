"""Annotating without a connection: tasks go out as files, and the annotations as marks."""

from collections.abc import Iterator
from pathlib import Path

from ...core.errors import SpanmillError
from ...core.output import to_json, writing
from ...core.privacy import public, public_id
from ...core.progress import Progress
from ...core.records import AnnotatedItem
from ...core.store.annotations import annotated_items, annotation_count, excluded, model_names
from ...core.store.item_state import unfinished
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..campaign.checking import Prefill, model_spans
from ..campaign.order import in_order
from ..files import write_marks
from .projects import guidelines_version
from .screens import guidelines, guidelines_text, screen
from .tasks import make_task


def write_tasks(workspace: Workspace, folder: Path, limit: int | None = None) -> int:
    """Write `tasks.json`, `screen.xml` and `guidelines.html` for the items that lack annotators."""
    waiting = (item.id for item in unfinished(workspace) if item.work in ("spans", "one_more"))
    chosen = in_order(workspace, "spans", waiting, best_first=limit is None)[:limit]
    if not chosen:
        raise SpanmillError("No item waits for annotators. `build-dataset status` says what comes next.")
    for name, text in (("screen.xml", screen("spans")), ("guidelines.html", guidelines(workspace.root))):
        with writing(folder / name) as file:
            file.write(text)
    prefill, version = Prefill(workspace), guidelines_version(guidelines_text(workspace.root))
    with writing(folder / "tasks.json") as file:
        for number, item in enumerate(filter(None, (find_item(workspace, item_id) for item_id in chosen))):
            spans = model_spans(workspace, item) if prefill.applies(item.id) else ()
            task = make_task(workspace, "spans", item, public_id(item.id, workspace.recipe.privacy.mask), spans)
            task["data"]["guidelines"] = version
            file.write((",\n" if number else "[\n") + to_json(task))
        file.write("\n]\n")
    return len(chosen)


def export_marks(workspace: Workspace, path: Path, everything: bool, progress: Progress) -> int:
    if not annotation_count(workspace) and not model_names(workspace):
        raise SpanmillError("There are no annotations yet. Run `build-dataset annotate pull`, or `import` some.")
    return write_marks(progress.track("Writing marks", _shareable_annotations(workspace, everything)), path)


def _shareable_annotations(workspace: Workspace, everything: bool) -> Iterator[AnnotatedItem]:
    """What the gate sees and what models marked, under pseudonyms and masked as the recipe says.

    `everything` adds gold and retired items, and the work of excluded people.
    """
    left_out = [] if everything else excluded(workspace)
    states = ("selected", "imported", *(("gold", "retired") if everything else ()))
    for annotated in annotated_items(workspace, states, with_models=True):
        kept = tuple(one for one in annotated.annotations if one.annotator not in left_out)
        yield public(AnnotatedItem(annotated.item, kept), workspace.recipe.privacy.mask)
