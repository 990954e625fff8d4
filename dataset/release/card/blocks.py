"""A README as generated blocks between HTML comments, with the user's own prose around them.

A block's closing comment lists a fingerprint of each generated line and table. Anything else inside the block was
typed by the user, and moves to just below the block when that is replaced.
"""

import re
import zlib
from collections.abc import Mapping

CARD_FORMAT = 1
_BLOCK = re.compile(
    r"^<!-- spanmill:(?P<format>\d+) begin (?P<name>\w+) -->[ \t]*\n"
    r"(?P<body>(?:(?!<!-- spanmill:).*\n)*)"
    r"<!-- spanmill:\d+ end (?P=name)(?P<fingerprints>[ 0-9a-f]*)-->",
    re.MULTILINE,
)
_PIECE = re.compile(r"^\|.*(?:\n\|.*)*|^.*\S.*", re.MULTILINE)  # a table, or else a line


def find_blocks(text: str) -> dict[str, str]:
    return {block["name"]: block["body"].strip() for block in _BLOCK.finditer(text)}


def newest_format(text: str) -> int:
    return max((int(block["format"]) for block in _BLOCK.finditer(text)), default=CARD_FORMAT)


def with_blocks(text: str, blocks: Mapping[str, str]) -> str:
    """Replace the text's blocks by these, and append the ones that it lacks."""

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
    """A hash of a line's words and numbers, which Markdown formatters leave alone. For a table, of its header."""
    words = re.sub(r"[\W_]+", "", piece.partition("\n")[0])
    return f"{zlib.crc32(words.encode()) & 0xFFFFFF:06x}"
