"""The options that the commands on models share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError

if TYPE_CHECKING:
    from ...baselines.hardware import Hardware

PresetOption = Annotated[str, typer.Option(metavar="NAME", help="quick, for a CPU; strong; or paper.")]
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
    int | None,
    typer.Option(metavar="N", min=1, help="Tokens in one pass through the model. By default, by its memory."),
]
CheckpointingOption = Annotated[
    bool, typer.Option("--gradient-checkpointing", help="Use far less memory and a third more time.")
]
FirstOption = Annotated[
    list[Path] | None,
    typer.Option("--first", metavar="DATA", help="Another dataset to train on first, such as DROP. Repeatable."),
]


def given(changes: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The settings that the user gave, with `--set` or with flags of their own."""
    from ...baselines.settings import Settings, parse_settings

    settings = parse_settings(changes or ()) | {name: value for name, value in flags.items() if value is not None}
    if "model" in settings:
        raise SpanmillError("The model is not chosen with --set. Use --model, or --models in a benchmark.")
    if unknown := settings.keys() - Settings.model_fields.keys():  # It might be taken for an argument.
        Settings().changed(**dict.fromkeys(unknown))
    return settings


def hardware(
    device: str, precision: str, max_tokens: int | None = None, gradient_checkpointing: bool = False
) -> "Hardware":
    from ...baselines.hardware import Hardware

    return Hardware(device.lower(), precision.lower(), max_tokens, gradient_checkpointing)
