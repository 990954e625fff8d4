"""One step of learning, on one process or several."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import torch
from accelerate import Accelerator

from ...core.errors import SpanmillError
from ..data.batches import Batch
from ..data.features import Features
from ..models import Reader
from ..predictor import Predictor
from ..settings import Settings

MAX_GRADIENT_NORM = 1.0


class Shard(NamedTuple):
    """One process's part of a batch, ready for the model."""

    passes: list[Batch]
    weight: float
    """That of each example's loss."""


class Learner:
    def __init__(self, predictor: Predictor, accelerator: Accelerator, total_steps: int) -> None:
        self.predictor = predictor
        self.accelerator = accelerator
        self.total_steps = total_steps
        reader, hardware = predictor.reader, predictor.hardware
        if hardware.gradient_checkpointing:
            reader.checkpoint_gradients()
        self.model = accelerator.prepare_model(reader, device_placement=False)
        self.optimizer = _optimizer(reader)
        # From the default of 2**16, a short run would lose its first steps to overflow.
        self.scaler = torch.GradScaler(hardware.kind, init_scale=2**10, enabled=hardware.number_format == "fp16")

    def shard(self, examples: Sequence[Features]) -> Shard:
        accelerator = self.accelerator
        own = examples[accelerator.process_index :: accelerator.num_processes]
        # Gradients are averaged over processes, and one with no shard must still take part.
        weight = accelerator.num_processes / len(examples) if own else 0
        return Shard([each.batch for each in self.predictor.passes(own or examples[:1])], weight)

    def step(self, shard: Shard, number: int) -> float:
        """Learn from one batch, and return its mean loss. The result depends on `number`, never on a restart."""
        settings, accelerator = self.predictor.reader.settings, self.accelerator
        torch.manual_seed(hash((settings.seed, number, accelerator.process_index)))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_share(settings, number, self.total_steps)
        mean = accelerator.reduce(self._gradients(shard), "mean")
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        # Last, since this is where the CPU waits for the device.
        if not math.isfinite(loss := mean.item()):  # pyright: ignore[reportAttributeAccessIssue]
            raise SpanmillError(f"The loss is {loss} at step {number + 1}. Use a lower --rate, or --precision fp32.")
        return loss

    def _gradients(self, shard: Shard) -> torch.Tensor:
        """Back-propagate, a pass at a time."""
        reader, losses = self.predictor.reader, []
        self.model.train()
        for batch in shard.passes:
            with nullcontext() if batch is shard.passes[-1] else self.accelerator.no_sync(self.model):
                on_device = batch.to(reader.encoder.device)
                with self.predictor.hardware.autocast():
                    loss = shard.weight * reader.loss(self.model(on_device), on_device).sum()
                self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()


def rate_share(settings: Settings, step: int, total_steps: int) -> float:
    """The share of the peak rate at this step, counted from 0: a rise, then a fall unless the schedule is constant."""
    rising = int(settings.warmup * total_steps)
    if step < rising:
        return (step + 1) / rising
    return 1.0 if settings.schedule == "constant" else (total_steps - step) / (total_steps - rising)


def _optimizer(reader: Reader) -> torch.optim.Optimizer:
    """AdamW. New layers may learn faster than the encoder, and only matrices decay."""
    settings = reader.settings
    new_layers = settings.head_rate_factor * reader.rate_factor
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, weight in reader.named_parameters():
        if weight.requires_grad:
            peak = settings.rate * (1 if name.startswith("encoder.") else new_layers)
            groups.setdefault((peak, settings.weight_decay if weight.ndim > 1 else 0), []).append(weight)
    return torch.optim.AdamW(
        [{"params": weights, "peak": peak, "weight_decay": decay} for (peak, decay), weights in groups.items()],
        fused=True,
    )
