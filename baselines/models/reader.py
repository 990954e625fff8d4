"""The base class of all readers, with the layers, losses and BIO decoding that they share."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from ...core.errors import SpanmillError
from ..features import Batch, Features, I, O
from ..settings import Settings

DROPOUT = 0.1

Logits = dict[str, Tensor]
"""Each head's logits, with the example as first dimension.

`tags` is [example, word, BIO]. A reader that adds `sentences`, [example, sentence, 2], chooses its own
answer sentences; for the others, they are those that their spans touch.
"""


class WordRange(NamedTuple):
    """Words `start` up to `end` make one answer."""

    start: int
    end: int
    confidence: float


class Reader(nn.Module, ABC):
    """A pretrained encoder with heads. A tagger need only define `add_layers` and `read`."""

    rate_factor = 1.0
    """A factor on the learning rate of the new layers."""
    width = 0
    """The size of the word states that `read` returns. 0 means the encoder's hidden size."""
    sentence_head = False
    """Whether ListReader's sentence head is put on those states, whatever the settings say."""

    def __init__(self, encoder: PreTrainedModel, settings: Settings) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.width = self.width or encoder.config.hidden_size
        self.sentence_head |= settings.sentence_head
        self._takes = inspect.signature(encoder.forward).parameters.keys()
        if getattr(encoder.config, "type_vocab_size", 0) < 2:
            self._takes -= {"token_type_ids"}
        if self.sentence_head or settings.model == "listreader":
            self.sentence_encoder = SentenceEncoder(self.width)
            self.sentence_classifier = classifier(self.width, 2)
        self.add_layers()

    @abstractmethod
    def add_layers(self) -> None:
        """Create the layers on top of the encoder. A saved model's weights go by their attribute names."""

    @abstractmethod
    def read(self, batch: Batch) -> tuple[Tensor, Logits]:
        """The final states of the context's words, and the logits. This must not look at the labels."""

    def prepare(self, training: Sequence[Features]) -> None:
        """Called once before training, for a reader that needs statistics of its training examples."""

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

    def forward(self, batch: Batch) -> Logits:
        words, scores = self.read(batch)
        if self.sentence_head:
            scores["sentences"] = self.sentence_classifier(self.sentence_encoder(words, batch.context.membership))
        return scores

    def loss(self, scores: Logits, batch: Batch) -> Tensor:
        """The loss of each example, unsummed, so that a batch can be divided between passes and processes.

        With a sentence head, it is ListReader's Eq. 9: L_w + λ L_s.
        """
        loss = self.span_loss(scores, batch)
        if "sentences" in scores:
            loss = loss + self.settings.sentence_weight * sentence_loss(scores["sentences"], batch)
        return loss

    def span_loss(self, scores: Logits, batch: Batch) -> Tensor:
        return cross_entropy(scores["tags"], batch.tags, batch.context.mask)

    def decode(self, scores: Logits, lengths: list[int]) -> list[list[WordRange]]:
        """Each example's answers, from a batch's scores on the CPU and each example's number of words."""
        rows = zip(self.best_tags(scores, lengths).tolist(), scores["tags"].softmax(-1).numpy(), lengths, strict=True)
        return [tagged_spans(tags[:length], chances[:length]) for tags, chances, length in rows]

    def best_tags(self, scores: Logits, lengths: list[int]) -> np.ndarray:
        """The decoded BIO tags, [example, word]."""
        if self.settings.decoding == "viterbi":
            return viterbi(scores["tags"].log_softmax(-1)[:, :, None].numpy(), lengths)
        return scores["tags"].argmax(-1).numpy()


def classifier(width: int, classes: int) -> nn.Module:
    """The papers' feed-forward layer."""
    linear = nn.Linear(width, classes)
    nn.init.normal_(linear.weight, std=0.02)
    return nn.Sequential(nn.Dropout(DROPOUT), linear)


def masked(logits: Tensor, allowed: Tensor) -> Tensor:
    """The logits, very negative where not `allowed`. They stay finite, so a padding row gives no NaN."""
    return torch.where(allowed, logits.float(), -1e30)


def attend(scores: Tensor, allowed: Tensor, values: Tensor) -> Tensor:
    """softmax(scores) · values, over the allowed positions."""
    return masked(scores, allowed).softmax(-1) @ values


def cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Each example's mean cross-entropy over the positions that `mask` keeps."""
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
    """ListReader's L_s. A sentence is an answer if a span touches it.

    The paper's λ weighs two sums, so this is divided by the number of words, like L_w. A mean would outweigh L_w.
    """
    membership, words = batch.context.membership, batch.context.mask.sum(1)
    answers, sentences = (membership & (batch.tags != O)[:, None]).any(-1), membership.any(-1)
    return cross_entropy(logits, answers.long(), sentences) * sentences.sum(1) / words


def tagged_spans(tags: Sequence[int], probabilities: np.ndarray) -> list[WordRange]:
    """The answers in a tagging. An I after an O opens one, as in MultiSpanQA's scorer.

    A span's confidence is its lowest probability: of a word's tag, or of the next word not continuing the span.
    """
    chosen = probabilities[np.arange(len(tags)), tags]
    found, start = [], None
    for index, tag in enumerate([*tags, O]):
        if start is not None and tag != I:
            ends_here = 1 - probabilities[index, I] if index < len(tags) else 1
            found.append(WordRange(start, index, float(min(ends_here, chosen[start:index].min()))))
            start = None
        if start is None and tag != O:
            start = index
    return found


def viterbi(steps: np.ndarray, lengths: list[int]) -> np.ndarray:
    """For each example, the best tagging in which no I follows an O. Padding is tagged O.

    `steps[e, i, s, t]` is the log score of giving word i the tag t after the tag s. A text starts after an O.
    """
    count, words = steps.shape[:2]
    steps = np.broadcast_to(steps, (count, words, 3, 3)).astype(float)
    steps[:, :, O, I] = -np.inf
    steps[np.arange(words) >= np.array(lengths)[:, None]] = [0, -np.inf, -np.inf]
    best, came_from = np.tile([0, -np.inf, -np.inf], (count, 1)), np.empty((words, count, 3), np.intp)
    for word in range(words):
        paths = best[:, :, None] + steps[:, word]
        came_from[word], best = paths.argmax(1), paths.max(1)
    tags, rows = np.empty((count, words), np.intp), np.arange(count)
    tags[:, -1] = best.argmax(1)
    for word in range(words - 1, 0, -1):
        tags[:, word - 1] = came_from[word, rows, tags[:, word]]
    return tags
