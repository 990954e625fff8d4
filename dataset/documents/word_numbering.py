"""The bullets and numbers that Word shows before paragraphs. A file stores only the rules for counting them."""

import re
from collections import defaultdict
from typing import Any

from docx.oxml.ns import qn

from .word_text import value

BULLET = "- "
_DEEPEST = 8
_CHINESE_DIGITS = "〇一二三四五六七八九"
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


class Numbering:
    def __init__(self, document: Any) -> None:
        self._levels: dict[tuple[str, int], Any] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts = defaultdict[str, dict[int, int]](dict)
        """For each list, the latest number at each depth. Lists of one definition count on together."""
        for relation in document.part.rels.values():
            if relation.reltype.endswith("/numbering"):
                self._read(relation.target_part.element)

    def _read(self, rules: Any) -> None:
        definitions = {each.get(qn("w:abstractNumId")): each for each in rules.iter(qn("w:abstractNum"))}
        counts = defaultdict[Any, dict[int, int]](dict)
        for entry in rules.iter(qn("w:num")):
            id, definition = entry.get(qn("w:numId")), definitions.get(value(entry, "w:abstractNumId"), entry)
            self._counts[id] = counts[definition]
            for level in (*definition.iter(qn("w:lvl")), *entry.iter(qn("w:lvl"))):
                self._levels[id, int(level.get(qn("w:ilvl")))] = level
            for override in entry.iter(qn("w:lvlOverride")):
                if start := value(override, "w:startOverride"):
                    self._restarts[id, int(override.get(qn("w:ilvl")))] = int(start)

    def next_marker(self, id: str, depth: int) -> str:
        """Such as "- ", "2.1 " or "第三条 ", indented by its depth. Empty if the list shows none."""
        depth = min(depth, _DEEPEST)
        level, counts = self._levels.get((id, depth)), self._counts[id]
        following = counts[depth] + 1 if depth in counts else self._start(id, depth)
        counts[depth] = self._restarts.pop((id, depth), following)
        for deeper in range(depth + 1, _DEEPEST + 1):
            counts.pop(deeper, None)

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            form = None if value(level, "w:isLgl") else value(self._levels.get((id, at)), "w:numFmt")
            return _written(counts.setdefault(at, self._start(id, at)), form or "decimal")

        pattern = "•" if level is None else (value(level, "w:lvlText") or "").strip()
        if not pattern:
            return ""
        is_bullet = level is None or value(level, "w:numFmt") == "bullet"
        return "  " * depth + (BULLET if is_bullet else re.sub(r"%(\d)", number, pattern) + " ")

    def _start(self, id: str, depth: int) -> int:
        return int(value(self._levels.get((id, depth)), "w:start") or 1)


def _written(number: int, form: str) -> str:
    """In digits, if the form is a rare one or the number is past what lists in that form reach."""
    tens, ones = divmod(number, 10)
    if form == "none":
        return ""
    if form.endswith("Letter") and 0 < number <= 26:
        letter = chr(ord("a") + number - 1)
        return letter.upper() if form.startswith("upper") else letter
    if form.endswith("Roman") and 0 < number < 40:
        numeral = "x" * tens + _ROMAN_DIGITS[ones]
        return numeral.upper() if form.startswith("upper") else numeral
    if re.match("(chinese|japanese|taiwanese)Counting", form) and 0 < number < 100:
        return (
            f"{_CHINESE_DIGITS[tens]}十{_CHINESE_DIGITS[ones]}".removeprefix("〇十").replace("一十", "十").rstrip("〇")
        )
    if form.startswith("decimalEnclosedCircle") and 0 < number <= 20:
        return chr(ord("①") + number - 1)
    return f"{number:02}" if form == "decimalZero" else str(number)
