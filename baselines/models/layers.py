"""Small parts that several readers share, and ListReader's sentence head, which any reader can carry."""

import torch
from torch import Tensor, nn

from ..data.batches import Batch
from ..data.tags import O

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


class SentenceEncoder(nn.Module):
    """Eqs. 2 to 4: a sentence is the self-attentive mean of its words."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1))

    def forward(self, words: Tensor, membership: Tensor) -> Tensor:
        return attend(self.score(words).transpose(1, 2), membership, words)


def sentence_loss(logits: Tensor, batch: Batch) -> Tensor:
    """L_s. A sentence is an answer if a span touches it.

    The paper's λ weighs two sums, so this is divided by the number of words, as L_w is. A mean would swamp L_w.
    """
    membership, words = batch.context.membership, batch.context.mask.sum(1)
    answers, sentences = (membership & (batch.tags != O)[:, None]).any(-1), membership.any(-1)
    return cross_entropy(logits, answers.long(), sentences) * sentences.sum(1) / words
