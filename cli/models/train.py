"""`build-dataset train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import progress_bars, say, show_json, show_table
from ..options import EncodingOption, JsonOption
from .options import (
    BatchSizeOption,
    CheckpointingOption,
    DeviceOption,
    EncoderOption,
    EpochsOption,
    FirstOption,
    LayersOption,
    MaxTokensOption,
    PrecisionOption,
    PresetOption,
    RateOption,
    SetOption,
    given,
    hardware,
)

if TYPE_CHECKING:
    from ...baselines.model_folder import TrainingRun


def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A release's folder, or a dataset file.")],
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="sieve, tase, toast, listreader, sse, snp-tase, mtmsn, qanet or bert-base."),
    ] = "toast",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder.  [default: runs/MODEL]")] = None,
    valid: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Examples to choose the best epoch on, if not the release's.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Start from this trained model, with its encoder.")
    ] = None,
    first: FirstOption = None,
    preset: PresetOption = "quick",
    encoder: EncoderOption = None,
    layers: LayersOption = None,
    epochs: EpochsOption = None,
    batch_size: BatchSizeOption = None,
    rate: RateOption = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes the new weights, order and dropout.")] = None,
    changes: SetOption = None,
    device: DeviceOption = "auto",
    precision: PrecisionOption = "auto",
    max_tokens: MaxTokensOption = None,
    gradient_checkpointing: CheckpointingOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a reader. The same command resumes after a stop."""
    from ...baselines.hardware import is_main_process
    from ...pipeline.modelling import train

    flags = {"encoder": encoder, "layers": layers, "epochs": epochs, "batch_size": batch_size, "rate": rate}
    with progress_bars() as progress:
        trained = train(
            data,
            model,
            out=out,
            valid=valid,
            first=first or (),
            preset=preset,
            hardware=hardware(device, precision, max_tokens, gradient_checkpointing),
            encoding=encoding,
            progress=progress,
            **given(changes, **flags, seed=seed, start_from=start_from),
        )
    if is_main_process():
        out, run = trained.folder, trained.run
        show_json(run.model_dump()) if as_json else _show_run(run)
        say(f"{out} holds the weights of epoch {run.kept_epoch}: {run.settings.model} on {run.settings.encoder}.")
        say(f"Next: `build-dataset predict {shlex.quote(str(out))} FILE --out predictions.jsonl`, then `evaluate`.")


def _show_run(run: "TrainingRun") -> None:
    rows = []
    for number, epoch in enumerate(run.epochs, 1):
        figures = (epoch.train_loss, epoch.valid_loss, epoch.valid_exact_match_f1, epoch.valid_overlap_f1)
        rows.append([number, *("-" if value is None else f"{value:.2f}" for value in figures)])
    show_table(["Epoch", "Train loss", "Valid loss", "Valid exact F1", "Valid overlap F1"], rows)
