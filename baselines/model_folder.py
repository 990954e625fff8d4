"""A trained model's folder: its settings and history, its weights and, until training ends, a checkpoint."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import GradScaler, Tensor
from torch.optim import Optimizer
from transformers import PreTrainedTokenizerBase

from ..core.errors import SpanmillError
from ..core.output import replacing, writing
from .models import READERS, Reader
from .models.encoder import load_empty_encoder
from .settings import Settings


class Epoch(BaseModel):
    train_loss: float
    valid_loss: float | None = None
    valid_exact_match_f1: float | None = None
    valid_overlap_f1: float | None = None

    def sort_key(self, choose_by: str) -> tuple[float, ...]:
        """Larger is better. Without valid examples, or with `choose_by="last"`, all epochs are equal."""
        if self.valid_loss is None or choose_by == "last":
            return ()
        if choose_by == "loss":
            return (-self.valid_loss,)
        return (self.valid_exact_match_f1 or 0, self.valid_overlap_f1 or 0, -self.valid_loss)


class TrainingRun(BaseModel):
    """One training run, as reader.json holds it."""

    format: Literal[1] = 1
    settings: Settings
    data: str
    """A digest of the training and validation examples."""
    trained_first: list[int] = []
    """The size of each dataset that the reader was trained on first."""
    finished: bool = False
    steps: int = 0
    seconds: float = 0
    hardware: str = ""
    epochs: list[Epoch] = []
    kept_epoch: int = 0
    """The epoch whose weights the folder holds, counting from 1."""
    loss_so_far: float = 0
    """The summed loss of the current epoch's steps."""

    def end_epoch(self, epoch: Epoch) -> bool:
        """Record the epoch, and return whether it is the best so far. In a tie, the later epoch wins."""
        self.epochs.append(epoch)
        self.loss_so_far, choose_by = 0, self.settings.choose_by
        if not self.kept_epoch or epoch.sort_key(choose_by) >= self.epochs[self.kept_epoch - 1].sort_key(choose_by):
            self.kept_epoch = len(self.epochs)
        return self.kept_epoch == len(self.epochs)

    @property
    def stops_early(self) -> bool:
        return self.steps >= self.settings.min_steps and len(self.epochs) - self.kept_epoch >= self.settings.patience


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "reader.json"
        self.weights = path / "model.safetensors"
        self.encoder = path / "encoder"
        self.checkpoint = path / "checkpoint.safetensors"

    def read_run(self) -> TrainingRun:
        if not self.record.is_file():
            raise SpanmillError(f"{self.path} holds no model. Give the folder that `build-dataset train` wrote.")
        try:
            return TrainingRun.model_validate_json(self.record.read_bytes())
        except ValidationError as error:
            raise SpanmillError(
                f"{self.record} is damaged or comes from a newer spanmill. Upgrade, or train into a new folder."
            ) from error

    def write_run(self, run: TrainingRun) -> None:
        with writing(self.record) as file:
            file.write(run.model_dump_json(indent=2) + "\n")

    def lock(self) -> AbstractContextManager[object]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            return FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout as error:
            raise SpanmillError(
                f"Another process is training in {self.path}. Wait, or choose another --out."
            ) from error

    def begin(self, run: TrainingRun, reader: Reader, tokenizer: PreTrainedTokenizerBase) -> None:
        """Write all but the weights. With the encoder's configuration and tokenizer, the folder needs no download."""
        for scratch in self.path.glob(".*.safetensors"):  # Left by a kill during a save, and as large as the model.
            scratch.unlink()
        self.write_run(run)
        reader.encoder.config.save_pretrained(self.encoder)
        tokenizer.save_pretrained(self.encoder)

    def save_weights(self, weights: dict[str, Tensor]) -> None:
        """Write the weights, if there are any, and empty the dict to free their memory."""
        if weights:
            _save(weights, self.weights, {"format": "pt"})
            weights.clear()

    def load(self, decoding: str | None = None) -> tuple[Reader, PreTrainedTokenizerBase]:
        settings = self.read_run().settings
        if not self.weights.exists():
            raise SpanmillError(f"{self.path} has no weights yet. Run its `build-dataset train` command again.")
        encoder, tokenizer = load_empty_encoder(self.encoder)
        reader = READERS[settings.model](encoder, settings.changed(decoding=decoding or settings.decoding))
        with _reading(self.weights, "Copy it again, or train into a new folder."):
            reader.load_state_dict(load_file(self.weights))
        return reader, tokenizer

    def save_checkpoint(self, run: TrainingRun, reader: Reader, optimizer: Optimizer, scaler: GradScaler) -> None:
        """Save all that a run needs to resume. It is one file, so a kill leaves either the old state or the new."""
        tensors = {}
        for name, weight in reader.named_parameters():
            if weight.requires_grad:
                state = {"weight": weight, **optimizer.state.get(weight, {})}
                tensors |= {f"{name}/{part}": value for part, value in state.items()}
        _save(tensors, self.checkpoint, {"run": run.model_dump_json(), "loss_scale": json.dumps(scaler.state_dict())})

    def load_checkpoint(self, reader: Reader, optimizer: Optimizer, scaler: GradScaler) -> TrainingRun:
        """Restore the reader, the optimizer and the scaler in place, and return the saved run."""
        weights = dict(reader.named_parameters())
        with _reading(self.checkpoint, "Delete it to train from the start."), safe_open(self.checkpoint, "pt") as file:
            for key in file.keys():  # noqa: SIM118
                name, _, part = key.partition("/")
                if part == "weight":
                    weights[name].data.copy_(file.get_tensor(key))
                else:
                    optimizer.state[weights[name]][part] = file.get_tensor(key).to(weights[name].device, copy=True)
            if loss_scale := json.loads(file.metadata()["loss_scale"]):
                scaler.load_state_dict(loss_scale)
            return TrainingRun.model_validate_json(file.metadata()["run"])


def _save(tensors: dict[str, Tensor], path: Path, header: dict[str, str]) -> None:
    try:
        with replacing(path) as scratch:
            save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, scratch, header)
    except SafetensorError as error:
        raise SpanmillError(f"{path} cannot be written ({error}). Free some space and run this again.") from error


@contextmanager
def _reading(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, ValidationError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "state_dict" not in str(error):
            raise
        raise SpanmillError(f"{path} is damaged or belongs to another model. {remedy}") from error
