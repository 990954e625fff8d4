"""The sentences that explain a release, or what releases did with one item."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...core.output import plural
from ...core.store.item_state import item_state
from ...core.workspace import Workspace
from .examples import FinalLabels

CAUSES = {
    "annotations": "its annotations changed",
    "adjudication": "it was adjudicated",
    "correction": "it was corrected",
    "imported_label": "a label was imported",
    "merge_setting": "the merge setting changed",
    "spans_from": "spans_from changed",
    "model": "a model marked it anew",
    "relabel": "relabelling was asked for",
}
"""Why an example's spans may differ from those that it was released with."""

PUBLISHED_FAULTS = {
    "question": "an earlier split has the same question, or nearly",
    "context": "an earlier split has the same context, or nearly",
    "contained_passage": "the context contains one of an earlier split, or stands inside it",
    "answer_sentence": "an earlier split has a sentence that holds the answer",
    "document": "an earlier split has the same document",
    "repeat": "an earlier example has the same question and context",
}

LEFT_OUT = {
    "retired": "it is no longer selected, though the work on it is kept",
    "gold": "it is a gold item, which tests annotators",
    "awaits_annotators": "it waits for annotators",
    "awaits_review": "it waits for a person to accept its page",
    "awaits_context_choice": "it waits for a person to choose among its question's contexts",
    "not_measured": "its annotations have not been measured yet",
    "low_kappa": "it failed the gate",
    "low_trust": "it failed the gate",
    "too_large": "it has too many annotators or spans for the gate to compare",
    "bad_context": "most annotators flagged its context",
    "rejected_by_adjudicator": "the adjudicator rejected it",
    "context_not_chosen": "its context was not chosen",
    "page_rejected": "its page was rejected",
    "dropped": "a correction dropped it",
    "unanswerable": 'it has no answer, and the variant is not "expand"',
    "no_merged_span": "it passed the gate, but the merge kept no span",
    "overlapping_spans": "its spans overlap",
    "masked_answer": "masking leaves nothing of one of its spans",
    "single_span": 'it has one span, and the variant is "multi"',
    "takedown": "its context is that of {} on the takedown list, or copies or quotes it",
    "repeat": "it repeats the example {}",
    "links_splits": "it shares a text or a document with examples in {}, and would link them",
    "boilerplate_answer": "its answer stands in a sentence that many passages hold, so it may not be in {}",
    "model_labelled": "a model's spans may not enter {}",
    "rescued": "it failed the gate, and a rescued example may not enter {}",
}
"""Why an item is in no release, by its state or by the plan's reason. `{}` is replaced by that reason's detail."""

_LOOSEN = "See what a lower threshold or adjudication would keep with `build-dataset agreement --cost`."
REMEDIES = {
    "awaits_annotators": "Hand them out with `build-dataset annotate push`, or import their annotations.",
    "awaits_review": "Have the pages reviewed with `build-dataset annotate push`, or turn review_pages off.",
    "low_kappa": _LOOSEN,
    "low_trust": _LOOSEN,
    "unanswerable": "To release examples with no answer, give `--variant expand`.",
    "masked_answer": "If the answers are public numbers or addresses, set mask = false under [privacy].",
    "single_span": "To release examples with one span, give `--variant answerable`.",
}
"""What to do where nothing can be released, by the commonest reason."""
_TO_TAKE_THEM_IN = {
    "unanswerable": "`--variant expand` takes in those with no answer.",
    "masked_answer": REMEDIES["masked_answer"],
}
_SHOWN = 5


def left_out_because(reason: str, detail: str | None = None) -> str:
    """The reason in words. Without `detail`, it names no other example and no entry of the takedown list."""
    vague = {"takedown": "an entry", "repeat": "that stays", "links_splits": "two splits"}.get(reason, "valid or test")
    return LEFT_OUT.get(reason, f"its state is {reason}").format(detail or vague)


def release_story(workspace: Workspace, item_id: str) -> list[str]:
    """What releases did with an item, and what the next one will do."""
    db = workspace.db
    edits = workspace.rows("SELECT reason, undone FROM corrections WHERE item = ? ORDER BY number", item_id)
    lines = [f"Correction{' (undone)' * undone}: {reason}" for reason, undone in edits]
    first = "SELECT split, version FROM splits JOIN releases ON releases.number = release WHERE item = ?"
    if home := db.execute(first, (item_id,)).fetchone():
        lines.append("Release: its split is {}, since version {}.".format(*home))
    if outcome := db.execute("SELECT reason, detail FROM outcomes WHERE item = ?", (item_id,)).fetchone():
        latest = db.execute("SELECT version FROM releases ORDER BY number DESC").fetchone()[0]
        why = outcome[0] and left_out_because(*outcome)
        lines.append(f"Release: left out of {latest}, as {why}." if why else f"Release: it is in {latest}.")
    packed = next(FinalLabels(workspace, only=item_id).taken(), None)
    if (state := item_state(workspace, item_id)) and (not packed or packed.is_dropped):
        state = (
            "dropped" if packed else {"rescued": "low_kappa", "model_labelled": "awaits_annotators"}.get(state, state)
        )
        lines.append(f"Release: the next one will not hold it, as {left_out_because(state)}.")
    elif not outcome:
        lines.append("Release: it has its final spans. Run `build-dataset release VERSION`.")
    elif packed and packed.keeps_spans:
        lines.append("Release: it keeps its released spans, though today's differ. `release --relabel` takes today's.")
    return lines


def notes(manifest: Mapping[str, Any]) -> Iterator[str]:
    yield from _left_out(manifest)
    yield from _published(manifest)
    for supplement in manifest.get("supplements", {}).values():
        yield from supplement["notes"]
    if manifest["format"] > 2:
        yield _audit(manifest["audit"])
    if changes := manifest.get("changes"):
        yield from _changes(changes)
    if masked := manifest["privacy"]["examples_masked"]:
        yield f"Masked personal details in {plural(masked, 'example')}."
    if hit := manifest["privacy"]["spans_hit"]:
        yield (
            f"Masking touched {plural(len(hit), 'span')}, such as one of {hit[0]['id']}. "
            "The manifest lists them under `privacy`."
        )
    for format, lost in manifest["format_losses"].items():
        yield f"The {format} files cannot hold: " + ", ".join(f"{what} ({n:,})" for what, n in lost.items()) + "."


def _left_out(manifest: Mapping[str, Any]) -> Iterator[str]:
    for step in manifest["funnel"]:
        if step["step"] == "release" and step["dropped"]:
            yield "Left out: " + ", ".join(f"{count:,} {reason}" for reason, count in step["dropped"].items()) + "."
            yield from (remedy for reason, remedy in _TO_TAKE_THEM_IN.items() if reason in step["dropped"])
    if withheld := manifest["withheld"]:
        yield (
            f"Withheld {plural(len(withheld), 'example')} that would link two splits, such as "
            f"{withheld[0]['id']}. The manifest lists them under `withheld`."
        )
    settings, origins = manifest["settings"]["release"], manifest["origins"]
    if settings.get("rescue") and (manifest["agreement"] or {}).get("rescue_bar") is None:
        yield "Nothing was rescued: that takes the kappa gate, and enough passing items to set a bar of trust."
    elif settings.get("rescue"):
        yield f"Rescued {plural(origins.get('rescued', 0), 'example')} that failed the gate, into train."
    if rescuable := manifest.get("rescuable"):
        yield f"--rescue could add up to {plural(rescuable, 'trusted item')} that failed the gate, to train only."
    if model := manifest.get("model"):
        yield f"Train has {plural(origins.get('model', 0), 'model-labelled example')}, with {model['name']}'s marks."


def _published(manifest: Mapping[str, Any]) -> Iterator[str]:
    if kept := (manifest.get("published") or {}).get("examples"):
        yield (
            f"{plural(kept, 'example')} keep the split that their publisher gave them. Sizes and the seed apply only "
            "to the others, unless --redeal deals them all afresh."
        )
    if corrections := manifest.get("corrections"):
        counts = ", ".join(f"{part} {count:,}" for part, count in corrections.items())
        yield f"corrections.jsonl lists what was corrected, and why: {counts}."
    if any(name.startswith("original/") for name in manifest["files"]):
        yield "original/ has the examples in the layout that they were imported in."


def _audit(audit: Mapping[str, Any] | None) -> str:
    if not (audit and audit["state"] == "current"):
        why = audit["why"] if audit else "`build-dataset annotate audit` measures it."
        return f"The card says that quality was not measured. {why}"
    right = (audit["overall"] or {}).get("wholly_right")
    found = ": {value:.1f}% are wholly right ({low:.1f} to {high:.1f})".format(**right) if right else ""
    return f"The card quotes the {'scripted ' * audit['scripted']}audit of {plural(audit['sample'], 'example')}{found}."


def split_warnings(manifest: Mapping[str, Any]) -> Iterator[str]:
    """Warnings about leaks and changed splits, which make scores on this release mean less than they seem to."""
    published = manifest.get("published") or {}
    if faults := published.get("faults"):
        counts = ", ".join(f"{name} {count:,}" for name, count in Counter(one["fault"] for one in faults).most_common())
        yield (
            f"The publisher's splits leak or repeat, in {plural(len({one['id'] for one in faults}), 'example')} "
            f"({counts}). They stay as they were published, and the card says so. The manifest lists them under "
            "`published`, and --mend-splits withholds the leaks from train."
        )
    if moved := published.get("moved"):
        yield (
            f"{plural(len(moved), 'example')} stand in another split than they were published in, such as "
            f"{moved[0]['id']} ({moved[0]['old']}, now {moved[0]['new']}). The manifest lists them under `published`."
        )
    if not (changes := manifest.get("changes")):
        return
    changed = (changes["relabelled"] + changes.get("text_corrected", []), changes["removed"])
    relabelled, removed = (len({one["id"] for one in found if one["split"] != "train"}) for found in changed)
    if relabelled or removed:
        yield (
            f"Valid and test have changed since {changes['since']}: {relabelled:,} changed and {removed:,} removed. "
            "Scores on the two versions cannot be compared."
        )
    for key in changes.get("text_settings", ()):
        yield (
            f"{key} is not as it was in {changes['since']}, so the same examples may have other texts and offsets. "
            f"`build-dataset diff {changes['since']} {manifest['version']}` lists them."
        )


def _changes(changes: Mapping[str, Any]) -> Iterator[str]:
    relabelled, removed = changes["relabelled"], changes["removed"]
    yield (
        f"Since {changes['since']}: {changes['added']:,} added, {len(removed):,} removed, {len(relabelled):,} "
        "relabelled." + (" The manifest lists them under `changes`." if relabelled or removed else "")
    )
    for change in relabelled[:_SHOWN]:
        yield f"Relabelled {change['id']} ({change['split']}), as {CAUSES[change['cause']]}."
    if relabelled[_SHOWN:]:
        causes = Counter(change["cause"] for change in relabelled[_SHOWN:]).most_common()
        yield f"Relabelled {len(relabelled) - _SHOWN:,} more: {', '.join(f'{n:,} {cause}' for cause, n in causes)}."
    if kept := changes["kept_spans"]:
        yield (
            f"Kept the released spans of {plural(kept, 'example')}, though they would come out otherwise today. "
            "--relabel takes today's."
        )
