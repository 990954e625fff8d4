"""`build-dataset train`, and the options that it shares with `predict` and `benchmark`."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError, require_extra
from ...core.progress import SILENT, Progress
from ...core.records import Example
from ..console import progress_bars, say, show_json, show_table
from ..options import EncodingOption, JsonOption
from .evaluate import read_dataset

if TYPE_CHECKING:
    from ...baselines.train.folder import TrainingRun

PresetOption = Annotated[str, typer.Option(metavar="NAME", help="quick, for a CPU, or paper.")]
EncoderOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A Hugging Face encoder, or a folder. By default, by the language.")
]
LayersOption = Annotated[int | None, typer.Option(metavar="N", help="Keep the encoder's first N layers; 0 keeps all.")]
EpochsOption = Annotated[int | None, typer.Option(metavar="N", help="The most passes over the training examples.")]
BatchSizeOption = Annotated[int | None, typer.Option(metavar="N", help="Examples in a step, over all processes.")]
RateOption = Annotated[float | None, typer.Option(metavar="X", help="The peak learning rate.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, e.g. warmup=0.2. Repeatable."),
]
DeviceOption = Annotated[str, typer.Option(metavar="NAME", help="auto, cuda, mps or cpu.")]
PrecisionOption = Annotated[str, typer.Option(metavar="NAME", help="auto, bf16, fp16 or fp32.")]
MaxTokensOption = Annotated[
    int, typer.Option(metavar="N", min=1, help="Tokens in one pass through the model. Fewer need less memory.")
]
CheckpointingOption = Annotated[
    bool, typer.Option("--gradient-checkpointing", help="Use far less memory and a third more time.")
]

# torch reads these as it loads. By default its idle threads spin so long that a busy machine crawls, and its kernels
# for every batch shape that it has met fill gigabytes.
_TORCH_ON_A_CPU = {"GOMP_SPINCOUNT": "10000", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32", "LRU_CACHE_CAPACITY": "32"}
_SPLIT_NAMES = {"train": ("train",), "valid": ("valid", "validation", "dev"), "test": ("test",)}
_SPLIT_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz", ".parquet")


def command(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A release's folder, or a dataset file.")],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="tase, toast, listreader, sse, snp-tase, mtmsn, qanet or bert-base.")
    ] = "toast",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The model's folder.  [default: runs/MODEL]")] = None,
    valid: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Examples to choose the best epoch on, if not the release's.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="DIR", help="Start from this trained model, with its encoder.")
    ] = None,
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
    max_tokens: MaxTokensOption = 4096,
    gradient_checkpointing: CheckpointingOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a reader. The same command resumes after a stop."""
    from ...baselines.settings import Settings

    require_training()
    if start_from and (encoder or layers is not None):
        raise SpanmillError("A model given with --from brings its own encoder. Leave out --encoder and --layers.")
    flags = {"encoder": encoder, "layers": layers, "epochs": epochs, "batch_size": batch_size, "rate": rate}
    settings = Settings.preset(preset, model, **given(changes, **flags, seed=seed, start_from=start_from))
    out = out or Path("runs", settings.model)
    with main_progress() as progress:
        if data.is_dir():
            splits = read_splits(data, progress, encoding, ("train",) if valid else ("train", "valid"))
        else:
            splits = {"train": read_dataset(data, progress, encoding)}
        validation = read_dataset(valid, progress, encoding) if valid else splits.get("valid", [])

        from ...baselines.train.hardware import (
            Hardware,  # torch takes seconds, so only once the input is known to be sound.
        )
        from ...baselines.train.loop import train

        hardware = Hardware(device.lower(), precision.lower(), max_tokens, gradient_checkpointing)
        run = train(splits["train"], out, settings, valid=validation, hardware=hardware, progress=progress)
    if is_main_process():
        show_json(run.model_dump()) if as_json else _show_run(run)
        say(f"{out} holds the weights of epoch {run.kept_epoch}: {run.settings.model} on {run.settings.encoder}.")
        say(f"Next: `build-dataset predict {shlex.quote(str(out))} FILE --out predictions.jsonl`, then `evaluate`.")


def _show_run(run: "TrainingRun") -> None:
    rows = []
    for number, epoch in enumerate(run.epochs, 1):
        figures = (epoch.train_loss, epoch.valid_loss, epoch.valid_exact_match_f1, epoch.valid_overlap_f1)
        rows.append([number, *("-" if value is None else f"{value:.2f}" for value in figures)])
    show_table(["Epoch", "Train loss", "Valid loss", "Valid exact F1", "Valid overlap F1"], rows)


def require_training() -> None:
    require_extra("train", "torch", "transformers", "accelerate", "safetensors")
    for name, value in _TORCH_ON_A_CPU.items():
        os.environ.setdefault(name, value)


def given(changes: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The settings that the user gave, with `--set` or with flags of their own."""
    from ...baselines.settings import parse_settings

    settings = parse_settings(changes or ()) | {name: value for name, value in flags.items() if value is not None}
    if "model" in settings:
        raise SpanmillError("The model is not chosen with --set. Use --model, or --models in a benchmark.")
    return settings


def read_splits(
    folder: Path, progress: Progress, encoding: str | None = None, wanted: tuple[str, ...] = tuple(_SPLIT_NAMES)
) -> dict[str, list[Example]]:
    """The examples of a release, or of any folder with files named as its are. A split without a file is empty."""
    files = {path.name.lower(): path for path in folder.iterdir()}
    splits = {}
    for split in wanted:
        names = (name + suffix for name in _SPLIT_NAMES[split] for suffix in _SPLIT_SUFFIXES)
        path = next((files[name] for name in names if name in files), None)
        if split == "train" and not path:
            raise SpanmillError(f"{folder} has no train.json. Name a release's folder, such as releases/1.0.")
        splits[split] = read_dataset(path, progress, encoding) if path else []
    return splits


def is_main_process() -> bool:
    """Under `accelerate launch`, only the first process speaks."""
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def main_progress() -> Iterator[Progress]:
    if is_main_process():
        with progress_bars() as progress:
            yield progress
    else:
        yield SILENT
