"""Spotting markup that would cost an HTML parser minutes or gigabytes, before it is parsed.

The HTML algorithm may search all open elements at each tag, copies unclosed formatting elements into each new
block, and compares each attribute with those before it. This scan estimates that work.
"""

import re
from collections import defaultdict

MAX_DEPTH = 2_000
MAX_TAGS = 1_000_000
MAX_ATTRIBUTES = 1_000
_MAX_WORK = 100_000_000
_WORK_PER_COPY = 100
_HARMLESS_BYTES = 1 << 17

_QUOTED = r"""=\s*+(?:"[^"]*+"|'[^']*+')"""
_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea|title)[\s>](?:[^<]++|<(?!/\1))*+"
    rf"|(/?)([a-z][^\s/>]*+)((?:[^>=]++|{_QUOTED}|=)*+))",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
_END_THEMSELVES = {"a", "body", "dd", "dt", "html", "li", "option", "p", "td", "th", "tr"}
_FORMATTING = {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
_INLINE = _FORMATTING | {"a", "label", "span"}


class MarkupTooDeep(ValueError):
    """The markup passes one of the limits."""


def is_too_deep(source: bytes) -> bool:
    if len(source) <= MAX_DEPTH or (len(source) <= _HARMLESS_BYTES and _start_tags(source) <= MAX_DEPTH):
        return False
    elements, work = _OpenElements(), 0
    stack, counts = elements.stack, elements.counts
    for count, tag in enumerate(_TAG.finditer(source.decode("latin-1"))):
        _, closing, name, attributes = tag.groups("")
        if closing and stack and name == stack[-1][0] != "td":  # Half of all tags, so it takes the short way.
            stack.pop()
            counts[name] -= 1
        elif closing:
            elements.close(name.lower())
        elif name:
            elements.open(name.lower(), attributes)
        work += len(stack) + _WORK_PER_COPY * len(elements.unclosed)
        if len(stack) > MAX_DEPTH or count > MAX_TAGS or work > _MAX_WORK:
            return True
        if len(attributes) >= MAX_ATTRIBUTES and _is_crowded(attributes):
            return True
    return False


def _start_tags(source: bytes) -> int:
    tags = source.count(b"<")
    return tags if tags <= MAX_DEPTH else tags - source.count(b"</")


def _is_crowded(attributes: str) -> bool:
    return len(re.sub(f"{_QUOTED}|/", " ", attributes).split(maxsplit=MAX_ATTRIBUTES)) > MAX_ATTRIBUTES


class _OpenElements:
    def __init__(self) -> None:
        self.stack: list[tuple[str, str]] = []
        self.unclosed: set[tuple[str, str]] = set()
        self.counts: defaultdict[str, int] = defaultdict(int)

    def open(self, name: str, attributes: str) -> None:
        if name in _VOID or (attributes.endswith("/") and (self.counts["svg"] or self.counts["math"])):
            return
        if name in _END_THEMSELVES and self.counts[name] and any(opened == name for opened, _ in self.stack[-2:]):
            self.close(name)
        self.stack.append((name, attributes))
        self.counts[name] += 1

    def close(self, name: str) -> None:
        while self.counts[name]:
            element = self.stack[-1]
            if element[0] != name and name in _INLINE and element[0] not in _INLINE:
                return  # An inline end tag closes no block.
            self.counts[self.stack.pop()[0]] -= 1
            if element[0] == name:
                break
            if element[0] in _FORMATTING:
                self.unclosed.add(element)
        if name == "td":
            self.unclosed.clear()
