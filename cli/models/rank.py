"""`build-dataset rank`: a model's order for the items to annotate, and for the labels to check."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, plural, progress_bars, say, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from .options import (
    BatchSizeOption,
    DeviceOption,
    EncoderOption,
    EpochsOption,
    LayersOption,
    MaxTokensOption,
    PrecisionOption,
    PresetOption,
    RateOption,
    SetOption,
    given,
    hardware,
)

_SHOWN = 10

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
    max_tokens: MaxTokensOption = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank the items that await annotation, and note the model's spans for prefill."""
    with open_pipeline(folder) as pipeline:
        result = pipeline.rank_items(model, by.value, hardware=hardware(device, precision, max_tokens))
    ranked = result.items
    if as_json:
        show_json(result.as_json())
    else:
        top = [(f"{one.score:.3f}", len(one.spans), one.item.id, one.item.question[:40]) for one in ranked[:_SHOWN]]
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
    preset: PresetOption = "quick",
    encoder: EncoderOption = None,
    layers: LayersOption = None,
    epochs: EpochsOption = None,
    batch_size: BatchSizeOption = None,
    rate: RateOption = None,
    changes: SetOption = None,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    max_tokens: MaxTokensOption = None,
    encoding: EncodingOption = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Rank examples by how likely their labels are wrong, by cross-validation. The same command resumes."""
    from ...pipeline.ranking import rank_labels

    if file and send:
        raise SpanmillError("--send needs a workspace's examples. Import the file and release it, then omit FILE.")
    options = given(changes, encoder=encoder, layers=layers, epochs=epochs, batch_size=batch_size, rate=rate) | {
        "out": out or folder / "runs" / "suspects.jsonl",
        "folds": folds,
        "group_by": group_by,
        "model": model,
        "preset": preset,
        "hardware": hardware(device, precision, max_tokens),
    }
    if file:
        with progress_bars() as progress:
            result = rank_labels(file, encoding=encoding, progress=progress, **options)
    else:
        with open_pipeline(folder) as pipeline:
            result = pipeline.rank_labels(send=send, **options)
    ranked, out, sent = result.suspects, result.out, result.sent
    if as_json:
        show_json(result.as_json())
    else:
        top = [
            (f"{doubt.size:.3f}", example.id, doubt.kind, example.context[doubt.start : doubt.end][:40])
            for example, doubt, _ in ranked[:_SHOWN]
        ]
        show_table(["Doubt", "Example", "Suspicion", "Text"], top)
    say(f"The taggers' exact F1 on the held-out folds is {result.tagger_f1:.1f}.")
    say(f"Ranked {plural(len(ranked), 'example')} in {out}, the most doubted first.")
    if sent:
        say(f"Marked {sent:,} for adjudication. Next: `build-dataset annotate push`.")
    elif not file:
        say("Next: the same command with `--send N` marks the top N for adjudication, without training again.")
