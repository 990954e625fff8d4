"""Annotating without a connection: tasks go out as files, and the annotations as marks."""

from collections.abc import Iterator
from pathlib import Path

from ...core.output import to_json, writing
from ...core.privacy import mask_record
from ...core.records import AnnotatedItem
from ...core.store.annotations import annotated_items, excluded
from ...core.store.item_state import unfinished
from ...core.store.items import find_item
from ...core.workspace import Workspace
from ..campaign.order import in_order
from .screens import guidelines, screen
from .tasks import is_prefilled, make_task


def write_tasks(workspace: Workspace, folder: Path, limit: int | None = None) -> int:
    """Write `tasks.json`, `screen.xml` and `guidelines.html` for the items that lack annotators, if there are any."""
    waiting = (item.id for item in unfinished(workspace) if item.work in ("spans", "one_more"))
    chosen = in_order(workspace, "spans", waiting)[:limit]
    if not chosen:
        return 0
    for name, text in (("screen.xml", screen("spans")), ("guidelines.html", guidelines(workspace.root))):
        with writing(folder / name) as file:
            file.write(text)
    with writing(folder / "tasks.json") as file:
        for number, item in enumerate(filter(None, (find_item(workspace, item_id) for item_id in chosen))):
            task = make_task(workspace, "spans", item, item.id, is_prefilled(workspace, item.id))
            file.write((",\n" if number else "[\n") + to_json(task))
        file.write("\n]\n")
    return len(chosen)


def shareable_annotations(workspace: Workspace, everything: bool = False) -> Iterator[AnnotatedItem]:
    """What the gate sees and what models marked, under pseudonyms and masked as the recipe says.

    `everything` adds gold and retired items, and the work of excluded people.
    """
    left_out = [] if everything else excluded(workspace)
    states = ("selected", "imported", *(("gold", "retired") if everything else ()))
    for annotated in annotated_items(workspace, states, with_models=True):
        item = mask_record(annotated.item) if workspace.recipe.privacy.mask else annotated.item
        yield AnnotatedItem(item, tuple(one for one in annotated.annotations if one.annotator not in left_out))
