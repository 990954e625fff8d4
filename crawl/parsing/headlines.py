"""The number and the headline of a list item, and the passage that a list makes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...core.records import Answer, Span
from ...core.text import Range, sentences

LONGEST_HEADLINE = 100
"""In the measure of `size`: some 33 Chinese characters, or 17 English words."""

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_CHINESE = "[一二三四五六七八九十]{1,3}"
_NUMBER = rf"(?P<number>\d{{1,3}}(?!\d)|{_CHINESE}|(?<=\s)(?:{'|'.join(NUMBER_WORDS)})\b)"
# Not the point of 1.5, the colon of 9:30 or the comma of 1,000; but "2.30岁以后" is a second item.
_STOP = r"(?:[、．，：)）丨|｜]|[.,:](?!\d)|\.(?=\d\d+[\u4e00-\u9fff])|\s[-–—]\s)"
_UNIT = "(?:[步招点點条條类類式名位款件]|[个個大种種][\u4e00-\u9fff]{0,3}?)"
_MEASURE = "[岁歲年月日号號个個天点點周时時分米元万萬]"
_GAP = rf"(?:{_STOP}|\s|$)"
_CIRCLED = "[①-⒛❶-❿➀-➓㈠-㈩]"
_ORNAMENT = r"(?:[▀-◿☀-➿⭐•·\U0001f300-\U0001faff](?<![❶-➓])\ufe0f?\s*)?"
_MARKERS = {
    style: re.compile(rf"{_ORNAMENT}{pattern}\s*", re.IGNORECASE)
    for style, pattern in {
        "bracketed": rf"[(（【]{_NUMBER}[)）】][、.]?",
        "circled": rf"(?P<number>{_CIRCLED}|\d(?=\ufe0f?\u20e3))\ufe0f?\u20e3?[、.]?",
        "ordinal": rf"第{_NUMBER}{_UNIT}?(?:{_GAP}|(?<=步))",
        "closed": rf"{_NUMBER}[)）][、.]?",
        "stopped": rf"#?{_NUMBER}(?:{_STOP}|/(?!\d))",
        "spaced": rf"#?{_NUMBER}(?:\s?(?:of|/)\s?\d+$|\s|$)",
        "joined": rf"(?P<number>\d\d?)(?=(?-i:[A-Z][a-z])|[\u4e00-\u9fff])(?!{_MEASURE})",
        "counted": rf"{_NUMBER}是",
        "worded": rf"(?P<label>(?:[a-z-]{{2,12}} ){{0,2}}?[a-z]{{2,12}})\.?\s*#?{_NUMBER}(?: of \d+)?{_GAP}",
        "labelled": rf"(?P<label>[\u4e00-\u9fff]{{1,5}}?|ステップ)\s?{_NUMBER}(?:\s?[の/]\s?\d+)?{_GAP}",
    }.items()
}
_MAY_BE_MARKED = re.compile(rf"(?i)[\d一二三四五六七八九十]|{_CIRCLED}| (?:{'|'.join(NUMBER_WORDS)})\b")
_ANSWER_LABEL = re.compile(
    "(?:.* )?(?:steps?|tips?|method|way|reason|option|solution|fix|rule|strategy|idea|trick|cause|sign|no|number|top"
    "|part|phase|stage|hack|habit|lesson|mistake|trend|secret|principle|tactic|benefit|factor)|ステップ|其"
    "|.{0,3}(?:方法|[办辦做]法|方式|方案|步[骤驟]|技巧|原因|理由|[妙绝絕]招|[窍竅][门門]|秘[诀訣]|建[议議]|要[点點]|措施|[对對]策)"
)
_HEADLINE_END = re.compile(r"：|:(?=\s|$|[^\x00-\x7f])|\s[-–—]\s|——|(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_TRAILING = " :：;；,，、。-–—#¶"


@dataclass(frozen=True, slots=True)
class ListMarker:
    """The numbering of a list item, such as `1、`, `(2)`, `第三` or `Step 4:`."""

    style: str
    number: int
    end: int
    """Where the item's own words start."""
    foreign: bool = False
    """Whether its label, as in "Myth 1", is neither a word for an answer nor a word of the question."""

    @property
    def is_certain(self) -> bool:
        """Whether it is a marker even outside a list. A number with no punctuation after it may be a quantity."""
        return not (self.foreign or self.style.startswith(("spaced", "joined")))


def size(text: str) -> int:
    """The length in UTF-8 bytes, which is fair across scripts: a Chinese character counts as three letters."""
    return len(text.encode())


def find_marker(text: str, question: str = "") -> ListMarker | None:
    """The marker at the start of a line."""
    for style, pattern in _MARKERS.items() if _MAY_BE_MARKED.search(text, 0, 30 if text[:1].isascii() else 8) else ():
        if match := pattern.match(text):
            label = (match.groupdict().get("label") or "").lower()
            asked = len(label) > 1 and label.rpartition(" ")[2] in question.lower()
            foreign = bool(label) and not (asked or _ANSWER_LABEL.fullmatch(label))
            numerals = "chinese" if match["number"][0] in "一二三四五六七八九十" else "arabic"
            return ListMarker(f"{style} {numerals} {label}", read_number(match["number"]), match.end(), foreign)
    return None


def words_start(text: str) -> int:
    """The offset after the line's marker, if it certainly has one; else 0."""
    marker = find_marker(text)
    return marker.end if marker and marker.is_certain else 0


def read_number(text: str) -> int:
    """The value of `12`, `十二`, `⑫` or `two`."""
    if text.isdecimal():
        return int(text)
    if text.lower() in NUMBER_WORDS:
        return NUMBER_WORDS.index(text.lower()) + 1
    tens, ten, ones = text.replace("两", "二").replace("兩", "二").rpartition("十")
    tens_value, ones_value = (int(unicodedata.numeric(part[0], 0)) if part else 0 for part in (tens, ones))
    return (tens_value or 1) * 10 + ones_value if ten else ones_value


def headline(text: str, start: int = 0, end: int = 0) -> Range:
    """The headline from `start`, to `end` if the markup says where it ends; else to a colon or the sentence's end."""
    if end <= start:
        rest = text[start : start + 1000]
        length = next(iter(sentences(rest)), (0, 0))[1]
        pause = _HEADLINE_END.search(rest, 2, length)
        if pause and size(rest[: pause.start()]) <= LONGEST_HEADLINE and (pause[0] != " " or size(rest) > 75):
            length = pause.start()
        elif size(rest[:length]) > 1.5 * LONGEST_HEADLINE and "，" in rest[4:length]:
            length = rest.index("，", 4)
        end = start + length
    return start, start + len(text[start:end].rstrip(_TRAILING))


def list_answer(lines: Iterable[tuple[str, Iterable[Range]]]) -> Answer:
    """One answer from clean lines, each with the offsets of the spans within it."""
    texts, spans, offset = [], [], 0
    for text, ranges in lines:
        spans += [Span(offset + start, offset + end, text[start:end]) for start, end in ranges if start < end]
        texts.append(text)
        offset += len(text) + 1
    return Answer("\n".join(texts), spans=tuple(spans))


def step_lines(text: str, headline_end: int = 0) -> list[tuple[str, list[Range]]]:
    """One step's text for `list_answer`, with its headline marked in the first line that has words."""
    lines: list[tuple[str, list[Range]]] = [(line, []) for line in text.splitlines()]
    for line, ranges in lines:
        start = words_start(line)
        if start < len(line) and not line.isdecimal():
            ranges.append(headline(line, start, headline_end))
            break
        headline_end = 0
    return lines


def in_parts(answer: Answer, titles: Sequence[str]) -> Answer:
    """The answer with the title of each span's method or part. A lone section, such as "Steps", is no part."""
    if len(set(titles)) < 2 or len(titles) != len(answer.spans):
        return answer
    spans = (replace(span, part=title) for span, title in zip(answer.spans, titles, strict=True))
    return replace(answer, spans=tuple(spans))
