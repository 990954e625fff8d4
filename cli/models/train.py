"""`build-dataset train`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..console import progress_bars, say, show_json, show_table
from ..option_groups import taking, with_option_groups
from ..options import EncodingOption, JsonOption
from .options import FirstOption, SettingOptions, TrainingOptions

if TYPE_CHECKING:
    from ...baselines.model_folder import TrainingRun


@dataclass
class TrainSettingOptions(SettingOptions):
    seed: Annotated[int | None, taking("N", "Fixes the new weights, order and dropout.")] = None
    start_from: Annotated[
        str | None, Option("--from", metavar="DIR", help="Start from this trained model, with its encoder.")
    ] = None


@with_option_groups
def command(
    data: Annotated[Path, Argument(metavar="DATA", help="A release's folder, or a dataset file.")],
    *,
    model: Annotated[
        str, taking("NAME", "sieve, tase, toast, listreader, sse, snp-tase, mtmsn, qanet or bert-base.")
    ] = "toast",
    out: Annotated[Path | None, taking("DIR", "The model's folder.  [default: runs/MODEL]")] = None,
    valid: Annotated[Path | None, taking("FILE", "Examples to choose the best epoch on, if not the release's.")] = None,
    first: FirstOption = None,
    settings: TrainSettingOptions,
    machine: TrainingOptions,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a reader. The same command resumes after a stop."""
    from ...baselines.hardware import is_main_process
    from ...pipeline.modelling import train

    options = {"out": out, "valid": valid, "first": first or (), "encoding": encoding, **settings.given()}
    with progress_bars() as progress:
        trained = train(data, model, hardware=machine.hardware, progress=progress, **options)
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
