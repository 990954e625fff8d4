"""Counting tokens without the model's tokenizer."""

from collections.abc import Iterable

from ...core.prompt import Message

_PER_MESSAGE = 5
_MOST_TEMPLATE_TOKENS = 200


def estimate_tokens(text: str) -> int:
    """A token for four ASCII characters, and one for any other character."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4) + len(text) - plain


def estimate_input(messages: Iterable[Message]) -> int:
    return sum(estimate_tokens(message["content"]) + _PER_MESSAGE for message in messages)


def most_input(messages: Iterable[Message]) -> int:
    """No tokenizer makes more than a token of a byte."""
    return _MOST_TEMPLATE_TOKENS + sum(len(message["content"].encode()) + _PER_MESSAGE for message in messages)
