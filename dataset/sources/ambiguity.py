"""Checking that a table's first records can be read in only one way, and offering the possible readings if not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from ...core.errors import BadFile, Uncertain
from ...core.fields import JsonObject, literal
from ...core.text import comparable
from .columns import TITLES, HeaderNames, listed

_OFFSETS = re.compile(
    r"(?:answer|span|char)?(?:start|offset|indice)s?(?:char|pos|position|index|idx|offset)?|(?:answer)?spans?"
    r"|(?:答案)?(?:起始|开始|開始)(?:位置)?"
)
_PASSAGES = re.compile(
    r"(?:context|passage|paragraph|document|evidence|article|story|ctx)s?(?:text)?|searchresults|上下文|段落|篇章|原文|文章"
)
_CHOICES = re.compile(r"choices?|options?|(?:choice|option|op)[a-e1-5]|distractor\d?|[选選][项項][a-e1-5]?")
_POST_TYPES = re.compile("posttype(?:id)?|acceptedanswerid")
_REPLY_COUNTS = re.compile(
    r"(?:num|n)(?:comment|answer|replie)s|(?:comment|answer|reply)s?(?:count|num)|(?:回复|回答|评论)[数量]"
)
_ANY_TEXT = re.compile("body|content|text|内容|內容|正文")
_SIDE_NOTES = re.compile(
    r".*(?:note|comment|remark|explanation|signature|bio|headline|tag|url|link|备注|備註|签名|简介|解析).*"
)
_VERDICT = re.compile(r"accept(?:ed)?|reject(?:ed)?|ignore|yes|no|maybe|true|false|[a-e]|[是否对對错錯]|正确|错误")
_QUESTION_NAME = re.compile(r".*(?:question|query|input|instruction|prompt|ask|frage|问|問).*")
_SPAN_NAME = re.compile(r".*(?:answer|span|select|evidence|support|highlight|target|output|label|答).*")
_ASKING = re.compile(
    r"[?？吗呢]|怎[么样]|如何|什么|哪|^(?:wh(?:at|o|y|en|ere|ich)|how|is|are|can|do|does)\b", re.IGNORECASE
)
_PROSE = re.compile(r"[^\W\d_]{2} [^\W\d_]|[\u3040-\u9fff]{4}")
_ADVICE = "Name its fields with --map question=NAME --map answer=NAME"
_SHORTEST_BODY, _DEEPEST = 20, 16
_EMPTY = (None, "", [], {})

Readings = dict[str, dict[str, Any]]


class _Field(NamedTuple):
    """The texts that the first records have at one path."""

    path: str
    texts: dict[int, list[str]]
    """The texts of each record, by its index."""

    @property
    def name(self) -> str:
        return comparable(self.path.rpartition(".")[2])

    @property
    def all(self) -> list[str]:
        return [text for texts in self.texts.values() for text in texts]

    @property
    def length(self) -> float:
        return fmean(map(len, self.all)) if self.texts else 0

    def share(self, pattern: re.Pattern[str]) -> float:
        return fmean(bool(pattern.search(text[:500])) for text in self.all) if self.texts else 0

    def is_within(self, other: "_Field") -> bool:
        found = [text in "\n".join(other.texts.get(at, ())) for at, texts in self.texts.items() for text in texts]
        return self.length < other.length and fmean(found or [0]) >= 0.8


def leaves(value: Any, path: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield each scalar in a nested value, with its dotted path. Only the first five members of a list are visited."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, member in value.items():
            yield from leaves(member, (*path, key), depth + 1)
    elif isinstance(value, list) and value and depth < _DEEPEST:
        for member in value[:5]:
            yield from leaves(member, path, depth + 1)
    else:
        yield ".".join(path), value


def keys_within(value: Any) -> list[str]:
    """The keys of an object, or of the objects in a list."""
    members = value if isinstance(value, list) else [value]
    return [key for member in members if isinstance(member, dict) for key in member]


def _fields(sample: Sequence[JsonObject]) -> dict[str, _Field]:
    """The fields that hold text, by path, with the longest texts first."""
    texts: defaultdict[str, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for index, record in enumerate(sample):
        for path, value in leaves(record):
            if isinstance(value, str) and value.strip():
                texts[path][index].append(value.strip())
    found = [_Field(path, dict(by_record)) for path, by_record in texts.items() if path]
    return {field.path: field for field in sorted(found, key=lambda field: -field.length)}


def check_certain(
    names: HeaderNames, columns: list[tuple[str, str]], sample: list[JsonObject], keys: Iterable[str]
) -> None:
    """Raise `Uncertain` if the sample allows another reading than `columns`, which pairs our fields with `keys`."""
    fields, read = _fields(sample), dict(columns[::-1])  # Of a field's several columns, the first.
    unread = set(keys) - {key for _, key in columns}
    question, answer = (_at(fields, read[name]) for name in ("question", "answer"))
    if "question" not in names.mapping:
        _check_title(names, question, _at(fields, read.get("description", "")), len(sample))
    if "answer" in names.mapping or names.options.as_:
        return
    others = [field for field in fields.values() if field.path.partition(".")[0] in unread or field.path in unread]
    as_given: Readings = {f"'{read['answer']}' holds the texts to annotate": _threads(answer=read["answer"])}
    if cause := _other_kind(read["answer"], answer, others, sample):
        raise Uncertain(names.source, cause, _ADVICE, dict(_with_passages(question, fields, answer.path)) | as_given)
    has_replies = any(_REPLY_COUNTS.fullmatch(comparable(name)) for name in unread)
    is_bare_post = question.name in TITLES and "description" not in read and _ANY_TEXT.fullmatch(answer.name)
    if is_bare_post and answer.path == read["answer"] and (has_replies or answer.name == "body"):
        cause = f"'{answer.path}' may be the asker's own text under the title, and no answer"
        asked = {"it has questions only": {"as_": "questions", "mapping": {"question": question.path}}}
        for twin in (other.path for other in others if _ANY_TEXT.fullmatch(other.name)):  # As --join leaves them.
            pairs = ((answer.path, twin), (twin, answer.path))
            as_given = {f"'{one}' answers '{body}'": _threads(answer=one, description=body) for one, body in pairs}
        raise Uncertain(names.source, cause, _ADVICE, as_given | asked)
    for other in others:
        is_long = other.length >= max(_SHORTEST_BODY, answer.length if "description" in read else question.length)
        if is_long and 2 * len(other.texts) > len(sample) and other.share(_PROSE) > 0.5 and not _is_side_note(other):
            readings = {
                f"'{other.path}' is the question's body": _threads(description=other.path, answer=read["answer"]),
                f"'{other.path}' holds the texts to annotate": _threads(answer=other.path),
                f"'{other.path}' is only kept as meta": _threads(),
            }
            cause = f"'{other.path}' holds long texts, and no field would take them"
            raise Uncertain(names.source, cause, _ADVICE, readings)


def _is_side_note(field: _Field) -> bool:
    """Whether the field holds something like a signature, a comment or a link."""
    is_constant = len(field.all) > 2 and len(set(field.all)) == 1
    return is_constant or bool(_SIDE_NOTES.fullmatch(comparable(field.path)))


def _at(fields: Mapping[str, _Field], key: str) -> _Field:
    """The field with the longest texts at or below this key."""
    return next((field for path, field in fields.items() if f"{path}.".startswith(f"{key}.")), _Field(key, {}))


def _threads(**mapping: str) -> dict[str, Any]:
    return {"as_": "threads", "mapping": mapping}


def _check_title(names: HeaderNames, title: _Field, body: _Field, records: int) -> None:
    """Stop if a `title` beside `question` is unclear: it may be the question's headline, or name a passage."""
    if title.name not in ("title", "标题", "標題") or body.name not in ("question", "问题", "問題"):
        return
    if len(body.texts) >= len(title.texts) or len(body.texts) == records:
        if title.share(_ASKING) >= 0.5:
            return
        readings = {
            f"'{title.path}' is the question, and '{body.path}' its body": _threads(question=title.path),
            f"'{body.path}' is the question, and '{title.path}' is kept as meta": _threads(question=body.path),
        }
        raise Uncertain(names.source, f"both '{title.path}' and '{body.path}' may hold the question", _ADVICE, readings)


def _other_kind(key: str, answer: _Field, others: list[_Field], sample: Sequence[JsonObject]) -> str | None:
    """Why the table seems to be a dataset of spans, a quiz or a list of ratings. None if it does not."""
    filled = {name: comparable(name) for record in sample for name, value in record.items() if value not in _EMPTY}
    nested = {name: comparable(name) for record in sample for name in keys_within(record.get(key)) if name != "spans"}
    longer = [other.path for other in others if other.length > answer.length]
    labels = [comparable(str(record[key])) for record in sample if record.get(key) not in _EMPTY]
    if offsets := _named(_OFFSETS, filled | nested, sample):
        return f"'{offsets}' holds offsets, which threads have no use for"
    if passage := next((path for path in longer if _PASSAGES.fullmatch(comparable(path.partition(".")[0]))), None):
        return f"'{passage}' holds passages, so '{key}' seems to hold what readers found in them"
    if choices := _named(_CHOICES, filled) or ("C" if {"a", "b", "c"} <= {*filled.values()} else None):
        return f"'{choices}' holds choices, so it seems to be a quiz"
    if (link := _named(_POST_TYPES, filled)) and _ANY_TEXT.fullmatch(comparable(key)):
        return f"'{link}' shows that a row is either a question or an answer. Split them into two files for --join"
    if len(labels) > 1 and all(map(_VERDICT.fullmatch, labels)):
        return f"'{key}' holds only labels such as '{labels[0]}'"
    if answer.texts and answer.path == key and all(literal(text) is not text for text in answer.all):
        return f"'{key}' holds lists or objects that were saved as text. Save the table as JSON Lines"
    return None


def _named(pattern: re.Pattern[str], names: dict[str, str], sample: Sequence[JsonObject] = ()) -> str | None:
    """The first name that matches. If a sample is given, the field must also hold only numbers or lists there."""
    for name, plain in names.items():
        values = [value for record in sample if isinstance(value := record.get(name), str) and value.strip()]
        if pattern.fullmatch(plain) and all(re.fullmatch(r"\s*(?:-?\d+(?:\.0)?\s*|\[.*)", v, re.S) for v in values):
            return name
    return None


def _with_passages(question: _Field, fields: Mapping[str, _Field], answer: str = "") -> Iterator[tuple[str, Any]]:
    """The readings that take the longest text as a passage: as examples if another field quotes it, and as threads."""
    passage = next((field for field in fields.values() if field is not question), None)
    if passage is None or passage.path == answer:
        return
    for field in fields.values():
        is_named = field.path == answer or _SPAN_NAME.fullmatch(comparable(field.path))
        if is_named and field is not question and field.is_within(passage):
            spans = field.path.removesuffix(".text")  # Its offsets stand beside it.
            mapping = {"question": question.path, "context": passage.path, "spans": spans}
            yield f"examples, whose spans are in '{spans}'", {"as_": "examples", "mapping": mapping}
            break
    yield f"'{passage.path}' holds the texts to annotate", _threads(question=question.path, answer=passage.path)


def no_columns(names: HeaderNames, sample: Sequence[JsonObject], shown: Sequence[str] = ()) -> BadFile:
    """The error for a table whose names are unknown, with the readings that its content suggests."""
    fields = _fields(sample)
    cause = f"found no columns for the question and the answer among: {listed(shown or fields)}"
    advice = "Name them with --map question=NAME --map answer=NAME"
    advice += " or, with no header, as --map question=1 --map answer=2"
    texts = [field for field in fields.values() if not field.all[0].startswith(("http://", "https://"))]
    if len(texts) < 2:
        return BadFile(f"{names.source}: {cause}. {advice}.")

    def question_score(field: _Field) -> tuple[float, ...]:
        is_named = bool(_QUESTION_NAME.fullmatch(field.name)) + (field.name in TITLES) / 2
        return field.path == names.mapping.get("question"), is_named + field.share(_ASKING), field is not texts[0]

    question = max(texts, key=question_score)
    readings = dict(_with_passages(question, {field.path: field for field in texts}))
    passage, *rest = (field for field in texts if field is not question)
    for other in [field for field in rest if field.share(_PROSE) > 0.5 and not field.is_within(passage)][:1]:
        readings[f"'{other.path}' holds the texts to annotate"] = _threads(question=question.path, answer=other.path)
    return Uncertain(names.source, cause, advice, readings, is_guess=True)
