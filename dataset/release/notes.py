"""What the maker of a release should know about it, in sentences, from its manifest."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...core.wording import plural

CAUSES = {
    "annotations": "its annotations changed",
    "adjudication": "it was adjudicated",
    "imported_label": "a label was imported",
    "merge_setting": "the merge setting changed",
    "spans_from": "spans_from changed",
    "model": "a model marked it anew",
    "relabel": "relabelling was asked for",
}
"""Why an example's spans may differ from those that it was released with."""

_SHOWN = 5


def notes(manifest: Mapping[str, Any]) -> Iterator[str]:
    yield from _left_out(manifest)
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
