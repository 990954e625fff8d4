"""The options that the commands on models share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...core.errors import SpanmillError
from ..options import OptionGroup, taking

if TYPE_CHECKING:
    from ...baselines.hardware import Hardware

FirstOption = Annotated[
    list[Path] | None,
    Option("--first", metavar="DATA", help="Another dataset to train on first, such as DROP. Repeatable."),
]


@dataclass
class SettingOptions(OptionGroup):
    preset: Annotated[str, taking("NAME", "quick, for a CPU; strong; or paper.")] = "quick"
    encoder: Annotated[
        str | None, taking("NAME", "A Hugging Face encoder, or a folder. By default, by the language.")
    ] = None
    layers: Annotated[int | None, taking("N", "Keep the encoder's first N layers; 0 keeps all.")] = None
    epochs: Annotated[int | None, taking("N", "The most passes over the training examples.")] = None
    batch_size: Annotated[int | None, taking("N", "Examples in a step, over all processes.")] = None
    rate: Annotated[float | None, taking("X", "The peak learning rate.")] = None
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting, e.g. warmup=0.2. Repeatable.")
    ] = None

    def given(self) -> dict[str, Any]:
        """The preset, and the settings that the user gave with `--set` or with flags of their own."""
        from ...baselines.settings import Settings, parse_settings

        flags = super().given()
        changes = parse_settings(flags.pop("changes", ()))
        if "model" in changes:
            raise SpanmillError("The model is not chosen with --set. Use --model, or --models in a benchmark.")
        if unknown := changes.keys() - Settings.model_fields.keys():  # It might be taken for an argument.
            Settings().changed(**dict.fromkeys(unknown))
        return changes | flags


@dataclass
class DeviceOptions(OptionGroup):
    device: Annotated[str, Option(metavar="NAME", parser=str.lower, help="auto, cuda, mps or cpu.")] = "auto"
    precision: Annotated[str, Option(metavar="NAME", parser=str.lower, help="auto, bf16, fp16 or fp32.")] = "auto"

    @property
    def hardware(self) -> "Hardware":
        from ...baselines.hardware import Hardware

        return Hardware(**self.given())


@dataclass
class PredictingOptions(DeviceOptions):
    max_tokens: Annotated[
        int | None, Option(metavar="N", min=1, help="Tokens in one pass through the model. By default, by its memory.")
    ] = None


@dataclass
class TrainingOptions(PredictingOptions):
    gradient_checkpointing: Annotated[
        bool, Option("--gradient-checkpointing", help="Use far less memory and a third more time.")
    ] = False
