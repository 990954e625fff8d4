"""Examples as a reader takes them: overlapping windows of tokens, words with BIO tags, and padded batches."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..core.errors import BadRecord
from ..core.records import Example
from ..core.text import comparable, sentences
from .settings import Settings

O, B, I = range(3)  # noqa: E741
MIN_CONTEXT_TOKENS = 8
PUNCTUATION = -1

_SURROGATE = re.compile("[\ud800-\udfff]")
# No word starts between two digits, or between two letters of a script that puts spaces between its words.
_INSIDE_WORD = re.compile(r"\d\d|[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u0dff\u1e00-\u1fff]{2}")


@dataclass(frozen=True, slots=True)
class Words:
    """The words of a question or a context, an array row for each. A Chinese word is one token."""

    offsets: np.ndarray
    """Start and end in the text."""
    window: np.ndarray
    position: np.ndarray
    """The index of the word's first token in `window`, which is the window with most text on both sides of it."""
    last_position: np.ndarray
    """The index of its last token in that window."""
    sentence: np.ndarray
    """The number of its sentence."""
    sentence_offsets: np.ndarray
    """Start and end of each sentence. Unlike the other arrays, it has a row for each sentence."""
    term: np.ndarray
    """A number for each word's text, so equal words have equal numbers."""

    def __len__(self) -> int:
        return len(self.offsets)


@dataclass(frozen=True, slots=True)
class Features:
    example: Example
    token_ids: np.ndarray  # [window, token]
    type_ids: np.ndarray  # [token], as all windows have the same ones.
    context_start: int
    question: Words
    context: Words
    tags: np.ndarray


def featurise(example: Example, tokenizer: PreTrainedTokenizerBase, settings: Settings) -> Features:
    """Tokenise and tag an example. Raises `BadRecord` if the question is too long, or the context is empty."""
    question = "" if settings.blind else example.question
    # Windows are cut here, from the whole pair: some versions of `tokenizers` lose overflowing windows.
    pair = tokenizer(
        _SURROGATE.sub("\ufffd", question),
        _SURROGATE.sub("\ufffd", example.context),
        split_special_tokens=True,
        verbose=False,
    ).encodings[0]  # pyright: ignore[reportOptionalSubscript]
    offsets, parts = pair.offsets, pair.sequence_ids
    in_question, in_context = ([index for index, part in enumerate(parts) if part == wanted] for wanted in (0, 1))
    context_words = _find_words(example.context, offsets, in_context)
    if not len(context_words):
        raise BadRecord("empty_context", "the context holds nothing that the encoder can read; give it some text")

    first, end = in_context[0], in_context[-1] + 1
    room = settings.window - (len(parts) - len(in_context))
    if room < min(MIN_CONTEXT_TOKENS, len(in_context)):
        raise BadRecord(
            "long_question",
            f"the question's {len(in_question)} tokens leave no room for the context in a window of "
            f"{settings.window}; shorten it, or train with a larger window (--set window=N) if the encoder has one",
        )
    room = min(room, len(in_context))
    starts = np.array([*range(first, end - room, room - min(settings.overlap, room // 2)), end - room])
    windows = np.array([np.r_[:first, start : start + room, end : len(parts)] for start in starts])

    tokens = context_words[:, 2]
    window = np.searchsorted((starts[:-1] + starts[1:] + room - 1) / 2, tokens)  # The one with the nearest centre.
    places = context_words[:, 2:] - starts[window, None]
    assert ((places[:, 0] >= 0) & (places[:, 0] < room)).all(), "a token is in no window"

    question_words = _find_words(question, offsets, in_question)
    if not len(question_words):  # The first special token stands in for an empty question.
        question_words = np.zeros((1, 4), np.int32)
    ids = np.array(pair.ids, np.int32)
    # XLM-R's vocabulary holds "</s>" as an ordinary piece, so text can spell it.
    spelt = np.isin(ids, tokenizer.all_special_ids) & ~np.array(pair.special_tokens_mask, bool)
    ids[spelt] = tokenizer.unk_token_id or 0
    tags = np.full(len(context_words), O, np.int8)
    for span in example.spans:
        if words := word_range(context_words, span.start, span.end):
            tags[words.start], tags[words.start + 1 : words.stop] = B, I
    return Features(
        example,
        token_ids=ids[windows],
        type_ids=np.array(pair.type_ids, np.int8)[windows[0]],
        context_start=first,
        question=_words(question, question_words[:, :2], np.zeros(len(question_words)), question_words[:, 2:]),
        context=_words(example.context, context_words[:, :2], window, first + places.clip(max=room - 1)),
        tags=tags,
    )


def _find_words(text: str, offsets: list[tuple[int, int]], tokens: list[int]) -> np.ndarray:
    """Start, end, first token and last token of each word.

    The tokenizer's own word boundaries are of no use: to XLM-R, Chinese text up to the next space is one word.
    """
    words: list[list[int]] = []
    for token in tokens:
        start, end = offsets[token]
        piece = text[start:end]
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
        if start >= end:
            continue
        if words and (start < words[-1][1] or _INSIDE_WORD.match(text, start - 1)):
            words[-1][1], words[-1][3] = max(end, words[-1][1]), token
        else:
            words.append([start, end, token, token])
    return np.array(words, np.int32).reshape(-1, 4)


def _words(text: str, offsets: np.ndarray, window: np.ndarray, positions: np.ndarray) -> Words:
    cuts = np.array(sentences(text) or [(0, 0)], np.int32)
    with_words, sentence = np.unique(np.searchsorted(cuts[:, 0], offsets[:, 0], side="right") - 1, return_inverse=True)
    terms = {"": PUNCTUATION}
    term = [terms.setdefault(comparable(text[start:end]), len(terms) - 1) for start, end in offsets.tolist()]
    window, positions, sentence, term = (np.asarray(row, np.int32) for row in (window, positions, sentence, term))
    return Words(offsets, window, positions[:, 0], positions[:, 1], sentence, cuts[with_words], term)


def word_range(offsets: np.ndarray, start: int, end: int) -> range:
    """The indices of the words that the characters from `start` to `end` cover, even in part."""
    return range(np.searchsorted(offsets[:, 1], start, side="right"), np.searchsorted(offsets[:, 0], end))


class PaddedWords(NamedTuple):
    """The questions or the contexts of a batch. Each tensor is [example, word]."""

    window: Tensor
    position: Tensor
    last_position: Tensor
    sentence: Tensor  # -1 for padding.
    term: Tensor
    sentence_count: int  # The highest of any example.

    @property
    def mask(self) -> Tensor:
        return self.sentence >= 0

    @property
    def membership(self) -> Tensor:
        """[example, sentence, word]: whether the sentence holds the word."""
        return self.sentence[:, None] == torch.arange(self.sentence_count, device=self.sentence.device)[:, None]

    def stitch(self, states: Tensor, *, last: bool = False) -> Tensor:
        """Join the windows' token states into word states: [window, token, d] to [example, word, d].

        A word has the state of its first token, or of its `last`.
        """
        places = self.window * states.shape[1] + (self.last_position if last else self.position)
        return states.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)


class Batch(NamedTuple):
    """Padded examples. It is a named tuple so that a loader can pin its memory, for asynchronous copies to a GPU."""

    inputs: dict[str, Tensor]
    """The encoder's arguments, each [window, token]."""
    question: PaddedWords
    context: PaddedWords
    first_window: Tensor
    context_start: Tensor
    """For each example, where its context's first token stands in its first window."""
    tags: Tensor
    examples: Sequence[Features]

    @property
    def starts(self) -> Tensor:
        """[example, word]: whether a gold span starts there."""
        return self.tags == B

    @property
    def ends(self) -> Tensor:
        """[example, word]: whether a gold span ends there."""
        return (self.tags != O) & (self.tags.roll(-1, 1) != I)  # The last word meets the first tag, never I.

    def to(self, device: torch.device) -> "Batch":
        return Batch(*send_to_device(tuple(self), device, non_blocking=True))


def collate(examples: Sequence[Features], pad_id: int) -> Batch:
    """Pad the examples into a batch. It stays on the CPU, so that a loader's worker can do this."""

    def padded(rows: Iterable[np.ndarray], filler: int = 0) -> Tensor:
        tensors = [torch.from_numpy(row).long() for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)

    def text(texts: list[Words]) -> PaddedWords:
        return PaddedWords(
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
        examples=examples,
    )


def shuffled_batches(examples: Sequence[Features], size: int, seed: int, epoch: int) -> list[list[Features]]:
    """One epoch's batches, each of examples of similar length. Noise on the lengths varies them between epochs."""
    rng = random.Random(f"{seed} {epoch}")
    ordered = sorted(examples, key=lambda features: features.token_ids.size * rng.uniform(1, 1.02))
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    rng.shuffle(batches)
    return batches


def within_tokens(examples: Iterable[Features], max_tokens: int) -> Iterator[list[Features]]:
    """The examples, longest first, in groups of at most `max_tokens` with padding. No example is divided."""
    group: list[Features] = []
    for features in sorted(examples, key=lambda features: -features.token_ids.size):
        if group and (len(group) + 1) * group[0].token_ids.size > max_tokens:
            yield group
            group = []
        group.append(features)
    if group:
        yield group
