"""Masking personal details character for character, so that no offset moves."""

import re

_EMAIL = re.compile(r"[A-Za-z0-9._%+-]{1,64}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")


def masked_ranges(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _EMAIL.finditer(text)]


def mask(text: str) -> str:
    """The text with `*` for each character of a personal detail."""
    return _EMAIL.sub(lambda match: "*" * len(match[0]), text)
