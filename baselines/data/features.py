"""One example as any encoder reads it: overlapping windows of tokens, and the words that they stand for."""

import re
from dataclasses import dataclass

import numpy as np
from transformers import PreTrainedTokenizerBase

from ...core.errors import BadRecord
from ...core.records import Example
from ...core.text import comparable, sentences
from ..settings import Settings
from .tags import tag_words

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
    """With `window`, where the word's first token stands with the most text on both sides."""
    last_position: np.ndarray
    """Its last token in that window."""
    sentence: np.ndarray
    """The number of its sentence."""
    sentence_offsets: np.ndarray
    """A row for each sentence."""
    term: np.ndarray
    """Equal words have equal numbers."""

    def __len__(self) -> int:
        return len(self.offsets)


@dataclass(frozen=True, slots=True)
class Features:
    example: Example
    token_ids: np.ndarray
    """A row for each window; all are equally long."""
    type_ids: np.ndarray
    """The same for every window."""
    context_start: int
    question: Words
    context: Words
    tags: np.ndarray


def featurise(example: Example, tokenizer: PreTrainedTokenizerBase, settings: Settings) -> Features:
    """Raises `BadRecord` if the question leaves no room in a window, or the context has nothing to read."""
    question = "" if settings.blind else example.question
    # Windows are cut here, from the whole pair: some tokenizers releases lose overflowing ones.
    pair = tokenizer(
        _SURROGATE.sub("\ufffd", question),
        _SURROGATE.sub("\ufffd", example.context),
        split_special_tokens=True,
        verbose=False,
    ).encodings[0]  # pyright: ignore[reportOptionalSubscript]
    offsets, parts = pair.offsets, pair.sequence_ids
    in_question, in_context = ([index for index, part in enumerate(parts) if part == wanted] for wanted in (0, 1))
    context_words = _group(example.context, offsets, in_context)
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

    question_words = _group(question, offsets, in_question)
    if not len(question_words):  # The first special token stands in for an empty question.
        question_words = np.zeros((1, 4), np.int32)
    ids = np.array(pair.ids, np.int32)
    # XLM-R's vocabulary holds "</s>" as an ordinary piece, so text can spell it.
    spelt = np.isin(ids, tokenizer.all_special_ids) & ~np.array(pair.special_tokens_mask, bool)
    ids[spelt] = tokenizer.unk_token_id or 0
    return Features(
        example,
        token_ids=ids[windows],
        type_ids=np.array(pair.type_ids, np.int8)[windows[0]],
        context_start=first,
        question=_words(question, question_words[:, :2], np.zeros(len(question_words)), question_words[:, 2:]),
        context=_words(example.context, context_words[:, :2], window, first + places.clip(max=room - 1)),
        tags=tag_words(context_words[:, :2], example.spans),
    )


def _group(text: str, offsets: list[tuple[int, int]], tokens: list[int]) -> np.ndarray:
    """Start, end, first token and last token of each word.

    The tokenizer's own words will not do: to XLM-R, Chinese text up to the next space is one word.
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
