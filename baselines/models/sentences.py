"""ListReader's sentence encoder and sentence loss, which any reader can carry."""

from torch import Tensor, nn

from ..data.batches import Batch
from ..data.tags import O
from .layers import attend, cross_entropy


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
