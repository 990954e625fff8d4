"""What the training loop and the predictor ask of a model."""

import inspect
from abc import ABC, abstractmethod

from torch import Tensor, nn
from transformers import PreTrainedModel

from ..batches import Batch
from ..features import Features
from ..settings import Settings
from ..tags import Run, runs, viterbi

DROPOUT = 0.1

Scores = dict[str, Tensor]
"""Each head's logits, with the example as first dimension.

`tags` is [example, word, BIO]. A reader that adds `sentences`, [example, sentence, 2], chooses its own
answer sentences; for the others, they are those that their spans touch.
"""


class Reader(nn.Module, ABC):
    """A pretrained encoder with heads. A tagger need only say how it scores."""

    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.width: int = encoder.config.hidden_size
        self._takes = inspect.signature(encoder.forward).parameters.keys()
        if getattr(encoder.config, "type_vocab_size", 0) < 2:
            self._takes -= {"token_type_ids"}

    def encode(self, batch: Batch) -> Tensor:
        """The last layer's states, [window, token, d]."""
        inputs = {name: tensor for name, tensor in batch.inputs.items() if name in self._takes}
        return self.encoder(**inputs).last_hidden_state

    @abstractmethod
    def forward(self, batch: Batch) -> Scores:
        """The logits. This must not look at `batch.tags`."""

    def loss(self, scores: Scores, batch: Batch) -> Tensor:
        """One value for each example, so that a batch can be divided between passes and processes."""
        return cross_entropy(scores["tags"], batch.tags, batch.context.mask)

    def decode(self, scores: Scores, features: Features) -> list[Run]:
        """One example's answers, from its scores: on the CPU, without the first dimension, still padded."""
        logits = scores["tags"][: len(features.context)]
        if self.settings.decoding == "viterbi":
            tags = viterbi(logits.log_softmax(-1)[:, None].numpy())
        else:
            tags = logits.argmax(-1).tolist()
        return runs(tags, logits.softmax(-1).numpy())


def classifier(width: int, classes: int) -> nn.Module:
    """The papers' feed-forward layer."""
    linear = nn.Linear(width, classes)
    nn.init.normal_(linear.weight, std=0.02)
    return nn.Sequential(nn.Dropout(DROPOUT), linear)


def cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Each example's mean over the places that `mask` keeps."""
    losses = nn.functional.cross_entropy(logits.float().transpose(1, 2), labels, reduction="none")
    return (losses * mask).sum(1) / mask.sum(1)
