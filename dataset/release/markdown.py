"""Escaping text for Markdown."""

import html
import re

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Inline markup and table bars; what would make a link of an address; what opens a list or a rule at a line's start.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#{}]|:(?=//)|(?<=[wW]{3})\.|^[-+=](?!\d)|^-(?=\d+[.)] )")
_ORDINAL = re.compile(r"^(\d+)([.)])(?= |$)")


def one_line(text: str) -> str:
    return " ".join(_UNSEEN.sub(" ", text).split())


def escape(text: str) -> str:
    return _ORDINAL.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False)))


class Markdown(str):
    """Text that is Markdown already."""


def code_block(text: str) -> Markdown:
    """Indented, because no text can close an indented block."""
    return Markdown("\n".join("    " + _UNSEEN.sub(" ", line) for line in text.strip().splitlines()))
