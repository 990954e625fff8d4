"""Crawled text stays text in a terminal."""

import re
import sys

# What a terminal would obey and not show: control characters and direction overrides.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(message: str) -> None:
    """A message about the work."""
    print(printable(message), file=sys.stderr, flush=True)
