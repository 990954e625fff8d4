"""Small parts that several readers share."""

import torch
from torch import Tensor, nn

DROPOUT = 0.1


def classifier(width: int, classes: int) -> nn.Module:
    """The papers' feed-forward layer."""
    linear = nn.Linear(width, classes)
    nn.init.normal_(linear.weight, std=0.02)
    return nn.Sequential(nn.Dropout(DROPOUT), linear)


def masked(logits: Tensor, allowed: Tensor) -> Tensor:
    """Logits that give the others no probability. A padding row, with none allowed, stays finite."""
    return torch.where(allowed, logits.float(), -1e30)


def attend(scores: Tensor, allowed: Tensor, values: Tensor) -> Tensor:
    """softmax(scores) · values, over the allowed ones."""
    return masked(scores, allowed).softmax(-1) @ values


def cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Each example's mean over the places that `mask` keeps."""
    losses = nn.functional.cross_entropy(logits.float().transpose(1, 2), labels, reduction="none")
    return (losses * mask).sum(1) / mask.sum(1)
