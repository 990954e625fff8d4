"""`build-dataset rank`: a model's order for the items to annotate, and for the labels to check."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ...core.records import Example
from ..console import plural, progress_bars, say, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from .evaluate import read_dataset
from .train import (
    BatchSizeOption,
    DeviceOption,
    EncoderOption,
    EpochsOption,
    LayersOption,
    MaxTokensOption,
    PrecisionOption,
    RateOption,
    SetOption,
    given,
    require_training,
)

if TYPE_CHECKING:
    from ...core.workspace import Workspace

_SHOWN = 10
_SECONDS_FOR_THE_WRITER = 600  # The model's work is done by then, and worth waiting for.

command = typer.Typer(no_args_is_help=True, help="Let a model order the items to annotate, or the labels to check.")


class Measure(StrEnum):
    MULTI_SPAN = "multi-span"
    UNCERTAINTY = "uncertainty"


class Shared(StrEnum):
    QUESTION = "question"
    CONTEXT = "context"


@command.command()
def items(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder that `train` wrote.")],
    by: Annotated[Measure, typer.Option(case_sensitive=False, help="What comes first.")] = Measure.MULTI_SPAN,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    max_tokens: MaxTokensOption = 4096,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank the items that await annotation, and note the model's spans for prefill."""
    from ...core.workspace import Workspace

    require_training()
    with Workspace(folder) as workspace:
        waiting = _waiting_items(workspace)

    from ...baselines.predictor import Predictor
    from ...baselines.ranking.priorities import rank_items
    from ...baselines.ranking.store import store_suggestions
    from ...baselines.ranking.taggings import read
    from ...baselines.train.hardware import Hardware

    predictor = Predictor.load(model, hardware=Hardware(device.lower(), precision.lower(), max_tokens))
    with progress_bars() as progress:
        ranked = rank_items(zip(waiting, read(predictor, waiting, progress), strict=True), by)
    with Workspace(folder, write=True, wait=_SECONDS_FOR_THE_WRITER) as workspace:
        store_suggestions(workspace, ranked, model.resolve().name)
    if as_json:
        rows = [
            {"id": item.id, "priority": priority, "spans": [*map(asdict, spans)]} for item, priority, spans in ranked
        ]
        show_json({"by": by, "items": rows})
    else:
        top = [
            (f"{priority:.3f}", len(spans), item.id, item.question[:40]) for item, priority, spans in ranked[:_SHOWN]
        ]
        show_table(["Priority", "Spans", "Item", "Question"], top)
    say(f"Ranked {plural(len(ranked), 'item')} by {by}. Next: `build-dataset annotate push --limit N`.")


@command.command()
def labels(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A dataset file. By default, the released examples.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ranking, as JSON Lines.  [default: runs/suspects.jsonl]")
    ] = None,
    send: Annotated[int, typer.Option(metavar="N", min=0, help="Mark the N most doubted for adjudication.")] = 0,
    folds: Annotated[int, typer.Option(metavar="N", min=2, help="How many models to train.")] = 5,
    group_by: Annotated[
        list[Shared] | None,
        typer.Option(case_sensitive=False, help="What keeps examples in one fold. By default both, or the recipe's."),
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="Any reader that tags words.")] = "tase",
    encoder: EncoderOption = None,
    layers: LayersOption = None,
    epochs: EpochsOption = None,
    batch_size: BatchSizeOption = None,
    rate: RateOption = None,
    changes: SetOption = None,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    max_tokens: MaxTokensOption = 4096,
    encoding: EncodingOption = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank examples by how likely their labels are wrong, by cross-validation. The same command resumes."""
    from ...baselines.settings import Settings
    from ...core.workspace import Workspace

    require_training()
    flags = given(changes, encoder=encoder, layers=layers, epochs=epochs, batch_size=batch_size, rate=rate)
    settings = Settings.preset("quick", model, **flags)
    out = out or folder / "runs" / "suspects.jsonl"
    if file and send:
        raise SpanmillError("--send needs a workspace's examples. Import the file and release it, then omit FILE.")
    if out.is_dir() or (file and out.resolve() == file.resolve()):
        raise SpanmillError(f"--out would replace {out}. Choose another name.")
    with progress_bars() as progress:
        if file:
            examples, shared = read_dataset(file, progress, encoding), group_by or list(Shared)
        else:
            with Workspace(folder) as workspace:
                examples, shared = _released(workspace), group_by or workspace.recipe.release.group_by

        from ...baselines.ranking.doubts import rank_labels
        from ...baselines.ranking.folds import cross_validate, deal_folds
        from ...baselines.ranking.store import store_suspects
        from ...baselines.train.hardware import Hardware

        hardware = Hardware(device.lower(), precision.lower(), max_tokens)
        dealt = deal_folds(_groups(examples, shared), folds, settings.seed)
        ranked = rank_labels(cross_validate(examples, dealt, out.parent / "folds", settings, hardware, progress))
    _write([suspect.as_json() for suspect in ranked], out)
    sent = 0
    if not file:
        with Workspace(folder, write=True, wait=_SECONDS_FOR_THE_WRITER) as workspace:
            sent = store_suspects(workspace, ranked, send)
    if as_json:
        show_json({"examples": len(ranked), "folds": folds, "sent": sent, "out": str(out)})
    else:
        top = [
            (f"{doubt.size:.3f}", example.id, doubt.kind, example.context[doubt.start : doubt.end][:40])
            for example, doubt, _ in ranked[:_SHOWN]
        ]
        show_table(["Doubt", "Example", "Suspicion", "Text"], top)
    say(f"Ranked {plural(len(ranked), 'example')} in {out}, the most doubted first.")
    if sent:
        say(f"Marked {sent:,} for adjudication. Next: `build-dataset annotate push`.")
    elif not file:
        say("Next: the same command with `--send N` marks the top N for adjudication, without training again.")


def _waiting_items(workspace: "Workspace") -> list[Example]:
    from ...core.store.item_state import unfinished
    from ...core.store.items import find_item

    found = (find_item(workspace, id) for id, standing, _ in unfinished(workspace) if standing in ("context", "spans"))
    if waiting := [Example(item.id, item.question, item.context, ()) for item in found if item]:
        return waiting
    raise SpanmillError("No item awaits annotation. Import or crawl more, then run `build-dataset select`.")


def _released(workspace: "Workspace") -> list[Example]:
    """The latest release's examples with their spans as they now stand, but for those that a model labelled."""
    from ...core.store.examples import example_of, ready_rows

    released = {id for (id,) in workspace.db.execute("SELECT item FROM outcomes WHERE reason IS NULL")}
    examples = (example_of(row) for row in ready_rows(workspace) if row[0] in released)
    if chosen := [example for example in examples if example.origin != "model"]:
        return chosen
    raise SpanmillError("There are no released labels to check. Run `build-dataset release 1.0`, or name a FILE.")


def _groups(examples: Sequence[Example], shared: Iterable[str]) -> list[int]:
    """As for splits: examples that share one of these texts, or a near-copy of it, have the same number."""
    from ...dataset.copies.leak_groups import link
    from ...dataset.copies.near_copies import LINKED_CONTEXTS, LINKED_QUESTIONS, Sketches, sketch

    kinds = []
    for name in shared:
        likeness = LINKED_QUESTIONS if name == Shared.QUESTION else LINKED_CONTEXTS
        sketches = Sketches(sketch((getattr(example, name) for example in examples), likeness.questions))
        kinds.append((sketches, likeness.threshold))
    return link(kinds, [None] * len(examples), [False] * len(examples)).groups


def _write(rows: list[dict[str, Any]], out: Path) -> None:
    from ...core.output import to_json, writing

    with writing(out) as file:
        file.writelines(to_json(row) + "\n" for row in rows)
