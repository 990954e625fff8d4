"""Everything that decides what a training run learns, and the presets. Importing this loads no torch."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..core.errors import SpanmillError
from ..core.records import Example
from ..core.text import main_language

Model = Literal["tase", "toast", "listreader", "sieve", "sse", "snp-tase", "mtmsn", "qanet", "bert-base"]
MODELS: tuple[str, ...] = get_args(Model)


class Settings(BaseModel, frozen=True):
    """The defaults are the preset `quick`. docs/reference/baselines.md explains each one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: Model = "toast"
    encoder: str = ""
    """A name on the Hugging Face hub, or a folder. Empty: follow the data's language."""
    larger_encoder: bool = False
    """Whether the default encoder is the larger of the language's two. On a GPU it always is."""
    layers: int | None = Field(default=None, ge=0)
    """How many of the encoder's first layers to keep; 0 keeps all. None: 4, or all if it answers questions."""
    frozen_layers: int = Field(default=0, ge=0)
    """How many of the encoder's first layers are frozen. A frozen layer takes a third of the time."""
    start_from: str = ""
    """A trained model's folder, whose encoder and weights take the place of the pretrained ones."""
    window: int = Field(default=512, ge=16)
    overlap: int = Field(default=128, ge=0)
    blind: bool = False
    """Hide the question from the reader."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: int = Field(default=2, ge=1)
    first_epochs: int = Field(default=1, ge=1)
    """Epochs on each dataset that is trained on first."""
    min_steps: int = Field(default=100, ge=0)
    """A small set gets more epochs, until the run has this many steps."""
    batch_size: int = Field(default=8, ge=1)
    rate: float = Field(default=1e-4, gt=0)
    head_rate_factor: float = Field(default=3, gt=0)
    """How much faster than the encoder the new layers learn."""
    weight_decay: float = Field(default=0.01, ge=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    schedule: Literal["linear", "constant"] = "linear"
    freeze_embeddings: bool = True
    attention_dropout: bool = False
    choose_by: Literal["f1", "loss", "last"] = "f1"
    patience: int = Field(default=3, ge=1)

    decoding: Literal["tag", "joint", "viterbi"] = "viterbi"
    relations: Literal["argmax", "mix"] = "argmax"
    interaction_layers: int = Field(default=3, ge=0, le=64)
    sentence_head: bool = False
    sentence_weight: float = Field(default=2, gt=0)
    without: Literal["nothing", "graph", "alignment", "sentences", "spans"] = "nothing"

    @model_validator(mode="after")
    def _suit_the_model(self) -> Self:
        for name, owner in _MODEL_OF_SETTING.items():
            if self.model != owner and getattr(self, name) != Settings.model_fields[name].default:
                raise ValueError(f"{name} is a setting of {owner}, not of {self.model}")
        if self.sentence_head and self.model == "listreader":
            raise ValueError("listreader has a sentence head of its own; leave sentence_head out")
        if self.decoding == "joint" and self.model != "toast":
            raise ValueError(f"joint decoding needs toast's relations, which {self.model} lacks")
        return self

    @classmethod
    def preset(cls, name: str = "quick", model: str = "toast", /, **changes: Any) -> "Settings":
        """A preset's settings for this model, with changes."""
        name, model = name.lower(), model.lower()
        if model not in MODELS:
            raise SpanmillError(f"No model is called {model!r}. Choose one of: {', '.join(MODELS)}.")
        if name not in ("quick", "strong", "paper"):
            raise SpanmillError(f"No preset is called {name!r}. Choose quick, strong or paper.")
        values = {"quick": {}, "strong": _STRONG, "paper": _PAPERS[model]}[name]
        if "epochs" in changes:  # A number of epochs that was asked for is not exceeded.
            values = values | {"min_steps": 0}
        if "layers" in changes or changes.get("start_from"):  # The encoder may have too few layers to spare any.
            values = values | {"frozen_layers": 0}
        return cls().changed(**values | changes | {"model": model})

    def steps_in_an_epoch(self, examples: int) -> int:
        return math.ceil(examples / self.batch_size)

    def epoch_count(self, examples: int) -> int:
        return max(self.epochs, math.ceil(self.min_steps / self.steps_in_an_epoch(examples)))

    def changed(self, /, **changes: Any) -> "Settings":
        """A validated copy with these changes. Values may be text, as typed on a command line."""
        try:
            return Settings(**self.model_dump() | changes)
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "extra_forbidden":
                known = ", ".join(Settings.model_fields)
                raise SpanmillError(f"No setting is called {fault['loc'][0]!r}. Choose from: {known}.") from error
            place = f"{fault['loc'][0]}={fault['input']}" if fault["loc"] else "The settings disagree"
            raise SpanmillError(f"{place}: {fault['msg'].removeprefix('Value error, ')}.") from error


_MODEL_OF_SETTING = {"relations": "toast", "interaction_layers": "listreader", "without": "listreader"}
_STRONG = {"larger_encoder": True, "layers": 0, "frozen_layers": 4, "epochs": 3, "batch_size": 4, "rate": 5e-5}
_WHOLE_ENCODER = {"layers": 0, "freeze_embeddings": False, "attention_dropout": True}
_BOTH_PAPERS = _WHOLE_ENCODER | {"head_rate_factor": 1, "min_steps": 0, "decoding": "tag"}
_TOAST_PAPER = _BOTH_PAPERS | {"epochs": 50, "batch_size": 32, "rate": 3e-5, "choose_by": "last", "patience": 50}
_LISTREADER_PAPER = _BOTH_PAPERS | {
    "epochs": 1000,
    "batch_size": 16,
    "rate": 1e-4,
    "weight_decay": 0,
    "warmup": 0,
    "schedule": "constant",
    "choose_by": "loss",
    "patience": 10,
}
_PAPERS = {
    **dict.fromkeys(("sieve", "tase", "sse", "snp-tase"), _TOAST_PAPER),
    "toast": _TOAST_PAPER | {"decoding": "joint"},
    **dict.fromkeys(("listreader", "bert-base"), _LISTREADER_PAPER),
    **dict.fromkeys(("mtmsn", "qanet"), _LISTREADER_PAPER | {"sentence_head": True}),
}

_ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "deepset/tinyroberta-squad2"}
_LARGER_ENCODERS = _ENCODERS | {"en": "deepset/roberta-base-squad2"}
QUICK_LAYERS = 4


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    """`NAME=VALUE` pairs, as changes for `Settings`."""
    changes = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise SpanmillError(f"{pair!r} is not a setting. Write it as NAME=VALUE, such as warmup=0.2.")
        name = name.strip().lower().replace("-", "_")
        changes[name] = value.strip() if name in ("encoder", "start_from") else value.strip().lower()
    return changes


def default_encoder(examples: Sequence[Example], larger: bool = False) -> str:
    language = main_language([example.context for example in examples])
    return (_LARGER_ENCODERS if larger else _ENCODERS).get(language, "google-bert/bert-base-multilingual-cased")
