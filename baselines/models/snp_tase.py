"""SNP-TASE (Li et al., 2022): a tagger that also predicts how many spans there are, and their structure."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from ..features import B, Batch, O
from .reader import DROPOUT, Logits, WordRange, attend
from .tase import Tase

POOLED_SPANS = 29
COUNT_SCALE = 21
STRUCTURES = ("", "complex", "conjunction", "non-redundant", "redundant", "share")
STRUCTURE_WEIGHT, FOCAL_GAMMA = 0.02, 0.5


class SnpTase(Tase):
    def add_layers(self) -> None:
        super().add_layers()
        width, heads = self.width, self.encoder.config.num_attention_heads
        self.pooler = nn.Sequential(nn.Linear(width, width), nn.Tanh())
        self.span_layer = nn.TransformerEncoderLayer(width, heads, 4 * width, DROPOUT, "gelu", batch_first=True)
        self.summary = nn.Sequential(nn.Linear(width, width), nn.Tanh())
        self.counter = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))
        self.structure_classifier = nn.Sequential(nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, len(STRUCTURES)))

    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        states = self.encode(batch)
        words = batch.context.stitch(states)
        tags = self.tagger(words)
        members = span_members(tags.argmax(-1).masked_fill(~batch.context.mask, O))
        spans = attend(torch.zeros_like(members), members, words)  # The mean of each.
        sequence = torch.cat([self.pooler(states[batch.first_window, :1]), spans], dim=1).float()
        absent = nn.functional.pad(~members.any(2), (1, 0))
        summary = self.summary(self.span_layer(sequence, src_key_padding_mask=absent)[:, 0])
        return words, {
            "tags": tags,
            "count": self.counter(summary)[:, 0],
            "structure": self.structure_classifier(summary),
        }

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        count_loss = (scores["count"] - batch.starts.sum(1) / COUNT_SCALE) ** 2
        structure_loss = _focal_loss(scores["structure"], batch)
        return super().span_loss(scores, batch) + count_loss + STRUCTURE_WEIGHT * structure_loss

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        """Keep at most the predicted number of spans, ranked by their most confident word. No span is added."""
        confidences = scores["tags"].softmax(-1).amax(-1).numpy()
        return list(map(_most_confident, super().decode(scores, lengths), confidences, scores["count"].tolist()))


def _most_confident(found: list[WordRange], confidences: np.ndarray, count: float) -> list[WordRange]:
    ranked = sorted(found, key=lambda run: -confidences[run.start : run.end].max())
    return sorted(ranked[: max(0, math.ceil(COUNT_SCALE * count))])


def span_members(tags: Tensor) -> Tensor:
    """[example, span, word]: whether each of the first spans in a tagging holds the word."""
    inside = tags != O
    opens = (tags == B) | (inside & ~nn.functional.pad(inside[:, :-1], (1, 0)))
    return (opens.cumsum(1) * inside)[:, None] == torch.arange(1, POOLED_SPANS + 1, device=tags.device)[:, None]


def _focal_loss(logits: Tensor, batch: Batch) -> Tensor:
    """The focal loss of the structure head. It is zero for an example with none of MultiSpanQA's structures."""
    classes = {name: number for number, name in enumerate(STRUCTURES)}
    names = (features.example.structure for features in batch.examples)
    labels = [-1 if name is None else classes.get(name.lower(), -1) for name in names]
    gold = torch.tensor(labels).to(logits.device, non_blocking=True)
    surprise = nn.functional.cross_entropy(logits.float(), gold, ignore_index=-1, reduction="none")
    return (1 - torch.exp(-surprise)).clamp(min=1e-6) ** FOCAL_GAMMA * surprise
