"""What the training loop and the predictor ask of a model."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from ...core.errors import SpanmillError
from ..data.batches import Batch
from ..data.features import Features
from ..data.tags import WordRange, runs, viterbi
from ..settings import Settings
from .layers import SentenceEncoder, classifier, cross_entropy, sentence_loss

Scores = dict[str, Tensor]
"""Each head's logits, with the example as first dimension.

`tags` is [example, word, BIO]. A reader that adds `sentences`, [example, sentence, 2], chooses its own
answer sentences; for the others, they are those that their spans touch.
"""


class Reader(nn.Module, ABC):
    """A pretrained encoder with heads. A tagger need only say how it reads."""

    rate_factor = 1.0
    """Multiplies the rate of the new layers."""

    def __init__(self, encoder: PreTrainedModel, settings: Settings, width: int | None = None) -> None:
        """`width` is that of the word states which `read` returns, if it is not the encoder's."""
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.width: int = width or encoder.config.hidden_size
        self._takes = inspect.signature(encoder.forward).parameters.keys()
        if getattr(encoder.config, "type_vocab_size", 0) < 2:
            self._takes -= {"token_type_ids"}
        if settings.sentence_head or settings.model == "listreader":
            self.sentence_encoder = SentenceEncoder(self.width)
            self.sentence_classifier = classifier(self.width, 2)

    def prepare(self, training: Sequence[Features]) -> None:
        """Note what the reader must know of its training examples before the first step."""

    def encode(self, batch: Batch) -> Tensor:
        """The last layer's states, [window, token, d]."""
        return cast(Tensor, self.run_encoder(batch).last_hidden_state)

    def run_encoder(self, batch: Batch, **options: bool) -> BaseModelOutput:
        inputs = {name: tensor for name, tensor in batch.inputs.items() if name in self._takes}
        # The first DeBERTa masks attention with a number that 16 bits cannot hold.
        needs_fp32 = self.encoder.config.model_type == "deberta"
        with torch.autocast(batch.tags.device.type, enabled=False) if needs_fp32 else nullcontext():
            return self.encoder(**inputs, **options)

    def checkpoint_gradients(self) -> None:
        try:
            self.encoder.activation_checkpointing_enable({"use_reentrant": False})
        except ValueError as error:
            raise SpanmillError(
                f"{self.settings.encoder} has no gradient checkpointing. Leave that out, and lower --max-tokens."
            ) from error

    @abstractmethod
    def read(self, batch: Batch) -> tuple[Tensor, Scores]:
        """The final states of the context's words, and the logits. This must not look at the labels."""

    def forward(self, batch: Batch) -> Scores:
        words, scores = self.read(batch)
        if self.settings.sentence_head:
            scores["sentences"] = self.sentence_classifier(self.sentence_encoder(words, batch.context.membership))
        return scores

    def loss(self, scores: Scores, batch: Batch) -> Tensor:
        """One value for each example, so that a batch can be divided between passes and processes.

        With a sentence head, it is ListReader's Eq. 9: L_w + λ L_s.
        """
        loss = self.span_loss(scores, batch)
        if "sentences" in scores:
            loss = loss + self.settings.sentence_weight * sentence_loss(scores["sentences"], batch)
        return loss

    def span_loss(self, scores: Scores, batch: Batch) -> Tensor:
        return cross_entropy(scores["tags"], batch.tags, batch.context.mask)

    def decode(self, scores: Scores, lengths: Sequence[int]) -> list[list[WordRange]]:
        """Each example's answers, from a batch's scores on the CPU and each example's number of words."""
        rows = zip(self.best_tags(scores, lengths).tolist(), scores["tags"].softmax(-1).numpy(), lengths, strict=True)
        return [runs(tags[:length], chances[:length]) for tags, chances, length in rows]

    def best_tags(self, scores: Scores, lengths: Sequence[int]) -> np.ndarray:
        """[example, word]."""
        if self.settings.decoding == "viterbi":
            return viterbi(scores["tags"].log_softmax(-1)[:, :, None].numpy(), lengths)
        return scores["tags"].argmax(-1).numpy()
