"""Text that stays text in Markdown, and a README as the user's prose around generated blocks.

A block's closing comment lists a fingerprint of each generated line and table. Anything else found inside
the block was typed there by the user, and moves to just below it when the block is replaced.
"""

import html
import re
import zlib
from collections.abc import Mapping

CARD_FORMAT = 1

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Inline markup and table bars; what would make a link of an address; what opens a list or a rule at a line's start.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#{}]|:(?=//)|(?<=[wW]{3})\.|^[-+=](?!\d)|^-(?=\d+[.)] )")
_ORDINAL = re.compile(r"^(\d+)([.)])(?= |$)")
_BLOCK = re.compile(
    r"^<!-- spanmill:(?P<format>\d+) begin (?P<name>\w+) -->[ \t]*\n"
    r"(?P<body>(?:(?!<!-- spanmill:).*\n)*)"
    r"<!-- spanmill:\d+ end (?P=name)(?P<fingerprints>[ 0-9a-f]*)-->",
    re.MULTILINE,
)
_PIECE = re.compile(r"^\|.*(?:\n\|.*)*|^.*\S.*", re.MULTILINE)  # a table, or else a line


def one_line(text: str) -> str:
    return " ".join(_UNSEEN.sub(" ", text).split())


def escape(text: str) -> str:
    return _ORDINAL.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False)))


class Markdown(str):
    """Text that is Markdown already."""


def code_block(text: str) -> Markdown:
    """Indented, because no text can close an indented block."""
    return Markdown("\n".join("    " + _UNSEEN.sub(" ", line) for line in text.strip().splitlines()))


def find_blocks(text: str) -> dict[str, str]:
    return {block["name"]: block["body"].strip() for block in _BLOCK.finditer(text)}


def newest_format(text: str) -> int:
    return max((int(block["format"]) for block in _BLOCK.finditer(text)), default=CARD_FORMAT)


def with_blocks(text: str, blocks: Mapping[str, str]) -> str:
    """The text with these blocks in place of its own. Those that it lacks go at the end."""

    def replace(old: re.Match[str]) -> str:
        name = old["name"]
        return "\n\n".join(filter(None, [_marked(name, blocks[name]), _typed_in(old)])) if name in blocks else old[0]

    present = find_blocks(text)
    added = [_marked(name, body) for name, body in blocks.items() if name not in present]
    return "\n\n".join(filter(None, [_BLOCK.sub(replace, text).strip("\n"), *added])) + "\n"


def _marked(name: str, body: str) -> str:
    fingerprints = "".join(f" {_fingerprint(piece)}" for piece in _PIECE.findall(body))
    begin, end = (f"<!-- spanmill:{CARD_FORMAT} {edge} {name}" for edge in ("begin", "end"))
    return "\n\n".join(filter(None, [f"{begin} -->", body, f"{end}{fingerprints} -->"]))


def _typed_in(block: re.Match[str]) -> str:
    generated = set(block["fingerprints"].split())
    typed = _PIECE.sub(lambda piece: "" if _fingerprint(piece[0]) in generated else piece[0], block["body"])
    return re.sub(r"\n{3,}", "\n\n", typed).strip("\n")


def _fingerprint(piece: str) -> str:
    """Of a line's words and numbers, which Markdown formatters leave alone; of a table, those of its header."""
    words = re.sub(r"[\W_]+", "", piece.partition("\n")[0])
    return f"{zlib.crc32(words.encode()) & 0xFFFFFF:06x}"
