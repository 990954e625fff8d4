"""What releases did with an item, for `explain`. Only SQL, so that it starts at once."""

from ...core.store.item_state import item_state
from ...core.workspace import Workspace
from .examples import keeps_released_spans, will_be_taken

_LEFT_OUT = {
    "retired": "it is no longer selected, though the work on it is kept",
    "gold": "it is a gold item, which tests annotators",
    "awaits_annotators": "it waits for annotators",
    "awaits_review": "it waits for a person to accept its page",
    "awaits_context_choice": "it waits for a person to choose among its question's contexts",
    "not_measured": "its annotations have not been measured yet",
    "low_kappa": "it failed the gate",
    "low_trust": "it failed the gate",
    "bad_context": "most annotators flagged its context",
    "rejected_by_adjudicator": "the adjudicator rejected it",
    "context_not_chosen": "its context was not chosen",
    "page_rejected": "its page was rejected",
    "unanswerable": 'it has no answer, and the variant is not "expand"',
    "no_merged_span": "it passed the gate, but the merge kept no span",
    "overlapping_spans": "its spans overlap",
    "single_span": 'it has one span, and the variant is "multi"',
    "takedown": "its context is that of {} on the takedown list, or a copy",
    "repeat": "it repeats example {}",
    "links_splits": "it shares a question or context with examples in {}, and would link them",
    "model_labelled": "a model's spans may not enter {}",
    "rescued": "it failed the gate, and a rescued example may not enter {}",
}


def release_story(workspace: Workspace, item_id: str) -> list[str]:
    """What releases did with an item, and what the next one will do."""
    db, lines = workspace.db, []
    first = "SELECT split, version FROM splits JOIN releases ON releases.number = release WHERE item = ?"
    if home := db.execute(first, (item_id,)).fetchone():
        lines.append("Release: its split is {}, since version {}.".format(*home))
    if outcome := db.execute("SELECT reason, detail FROM outcomes WHERE item = ?", (item_id,)).fetchone():
        latest = db.execute("SELECT version FROM releases ORDER BY number DESC").fetchone()[0]
        reason, detail = outcome
        why = reason and _LEFT_OUT[reason].format(detail)
        lines.append(f"Release: left out of {latest}, as {why}." if why else f"Release: it is in {latest}.")
    if (state := item_state(workspace, item_id)) and not will_be_taken(workspace, item_id):
        state = {"rescued": "low_kappa", "model_labelled": "awaits_annotators"}.get(state, state)
        lines.append(f"Release: the next one will not hold it, as {_LEFT_OUT[state]}.")
    elif not outcome:
        lines.append("Release: it has its final spans. Run `build-dataset release VERSION`.")
    elif keeps_released_spans(workspace, item_id):
        lines.append("Release: it keeps its released spans, though today's differ. `release --relabel` takes today's.")
    return lines
