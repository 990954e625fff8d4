"""Annotating without a connection: tasks go out as files, and the annotations as marks."""

from pathlib import Path

from ...annotate.campaign.checking import Prefill
from ...annotate.campaign.order import in_order
from ...annotate.studio.projects import guidelines_version
from ...annotate.studio.screens import guidelines, guidelines_text, screen
from ...core.errors import SpanmillError
from ...core.output import to_json, writing
from ...core.privacy import public, public_id
from ...core.records import AnnotatedItem
from ...core.store.annotations import annotated_items, annotation_count, excluded, model_names
from ...core.store.item_state import unfinished
from ...core.store.items import find_item
from ..session import Session


def write_tasks(session: Session, folder: Path | str, limit: int | None = None, *, best_first: bool = False) -> int:
    """Write tasks, a screen and guidelines for a Label Studio project made by hand. Returns the tasks' count.

    `limit` and `best_first` are as for `push`.
    """
    from ...annotate.studio.tasks import make_task

    with session.reading(through="checks") as workspace:
        waiting = (item.id for item in unfinished(workspace) if item.work in ("spans", "one_more"))
        if not (chosen := in_order(workspace, "spans", waiting, best_first or limit is None)[:limit]):
            raise SpanmillError("No item waits for annotators. `build-dataset status` says what comes next.")
        for name, text in (("screen.xml", screen("spans")), ("guidelines.html", guidelines(workspace.root))):
            with writing(Path(folder, name)) as file:
                file.write(text)
        prefill, version = Prefill(workspace), guidelines_version(guidelines_text(workspace.root))
        with writing(Path(folder, "tasks.json")) as file:
            for number, item in enumerate(filter(None, (find_item(workspace, item_id) for item_id in chosen))):
                uid = public_id(item.id, workspace.recipe.privacy.mask)
                task = make_task(workspace, "spans", item, uid, prefill.applies(item.id))
                task["data"]["guidelines"] = version
                file.write((",\n" if number else "[\n") + to_json(task))
            file.write("\n]\n")
    return len(chosen)


def export(session: Session, path: Path | str, *, everything: bool = False) -> int:
    """Write the annotations as marks, masked and under pseudonyms. Returns how many items it wrote.

    `everything` adds gold and retired items, and the work of excluded people.
    """
    from ...annotate.files import write_marks

    with session.reading(through=None) as workspace:
        if not annotation_count(workspace) and not model_names(workspace):
            raise SpanmillError("There are no annotations yet. Run `build-dataset annotate pull`, or `import` some.")
        left_out = [] if everything else excluded(workspace)
        states = ("selected", "imported", *(("gold", "retired") if everything else ()))

        def shareable(annotated: AnnotatedItem) -> AnnotatedItem:
            kept = tuple(one for one in annotated.annotations if one.annotator not in left_out)
            return public(AnnotatedItem(annotated.item, kept), workspace.recipe.privacy.mask)

        items = map(shareable, annotated_items(workspace, states, with_models=True))
        return write_marks(session.progress.track("Writing marks", items), Path(path))
