"""Examples of like length, padded into tensors."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor

from .features import PUNCTUATION, Features, Words
from .tags import B, I, O


class Text(NamedTuple):
    """The questions or the contexts of a batch. Each tensor is [example, word]."""

    window: Tensor
    position: Tensor
    last_position: Tensor
    sentence: Tensor
    """-1 for padding."""
    term: Tensor
    sentence_count: int
    """The most that any example has."""

    @property
    def mask(self) -> Tensor:
        return self.sentence >= 0

    @property
    def membership(self) -> Tensor:
        """[example, sentence, word]: whether the sentence holds the word."""
        return self.sentence[:, None] == torch.arange(self.sentence_count, device=self.sentence.device)[:, None]

    def stitch(self, states: Tensor, *, last: bool = False) -> Tensor:
        """[window, token, d] to [example, word, d], so that a reader sees each text whole.

        A word has the state of its first token, or of its `last`.
        """
        places = self.window * states.shape[1] + (self.last_position if last else self.position)
        return states.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)


class Batch(NamedTuple):
    """A loader can pin a named tuple. From pinned memory, a copy to a GPU runs beside the work on the batch before."""

    inputs: dict[str, Tensor]
    """The encoder's arguments, each [window, token]."""
    question: Text
    context: Text
    first_window: Tensor
    context_start: Tensor
    """For each example, where its context's first token stands in its first window."""
    tags: Tensor
    structures: list[str | None]

    @property
    def starts(self) -> Tensor:
        """[example, word]: whether a gold span starts there."""
        return self.tags == B

    @property
    def ends(self) -> Tensor:
        """[example, word]: whether it is a gold span's last."""
        return (self.tags != O) & (self.tags.roll(-1, 1) != I)  # What rolls round is a first tag, which is never I.

    def to(self, device: torch.device) -> "Batch":
        return Batch(*send_to_device(tuple(self), device, non_blocking=True))


def collate(examples: Sequence[Features], pad_id: int) -> Batch:
    """On the CPU, so that a loader's worker can do it."""

    def padded(rows: Iterable[np.ndarray], filler: int = 0) -> Tensor:
        tensors = [torch.from_numpy(row).long() for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)

    def text(texts: list[Words]) -> Text:
        return Text(
            window=padded(words.window + first for words, first in zip(texts, first_window, strict=True)),
            position=padded(words.position for words in texts),
            last_position=padded(words.last_position for words in texts),
            sentence=padded((words.sentence for words in texts), -1),
            term=padded((words.term for words in texts), PUNCTUATION),
            sentence_count=max(len(words.sentence_offsets) for words in texts),
        )

    first_window = np.cumsum([0, *(len(features.token_ids) for features in examples[:-1])])
    windows = [(ids, features) for features in examples for ids in features.token_ids]
    return Batch(
        inputs={
            "input_ids": padded((ids for ids, _ in windows), pad_id),
            "token_type_ids": padded(features.type_ids for _, features in windows),
            "attention_mask": padded(np.ones_like(ids) for ids, _ in windows),
            # In Longformer, only these tokens are seen from the whole window.
            "global_attention_mask": padded(np.arange(len(ids)) < own.context_start for ids, own in windows),
        },
        question=text([features.question for features in examples]),
        context=text([features.context for features in examples]),
        first_window=torch.tensor(first_window),
        context_start=torch.tensor([features.context_start for features in examples]),
        tags=padded((features.tags for features in examples), O),
        structures=[features.example.structure for features in examples],
    )


def shuffled_batches(examples: Sequence[Features], size: int, seed: int, epoch: int) -> list[list[Features]]:
    """One epoch's batches. Lengths are blurred a little, so that an example's company changes between epochs."""
    chance = random.Random(f"{seed} {epoch}")
    ordered = sorted(examples, key=lambda features: features.token_ids.size * chance.uniform(1, 1.02))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    chance.shuffle(batches)
    return batches


def passes(examples: Iterable[Features], max_tokens: int) -> Iterator[list[Features]]:
    """The examples, longest first, in groups of at most `max_tokens` with padding. None is ever divided."""
    group: list[Features] = []
    for features in sorted(examples, key=lambda features: -features.token_ids.size):
        if group and (len(group) + 1) * group[0].token_ids.size > max_tokens:
            yield group
            group = []
        group.append(features)
    if group:
        yield group
