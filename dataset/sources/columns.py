"""Finding the columns that hold the question, the answers and their other fields, by the names in the header."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ...core.errors import BadFile
from ...core.fields import path_steps
from ...core.recipe.importing import ImportOptions
from ...core.text import comparable

# Where a table has several headers for one field, the earliest here wins.
HEADERS = {
    "question": "question 问题 問題 问题标题 問題標題 questiontitle title 标题 標題 提问 提問 问句 题目 題目 questions "
    "questiontext 问题内容 問題內容 query q 问 問",
    "answer": "answer answers 回答 答案 回答内容 回答內容 答案内容 答案內容 answertext answercontent answerbody "
    "最佳答案 最佳回答 bestanswer 回复 回覆 回復 回复内容 答复 答覆 解答 reply replies response content "
    "内容 內容 正文 text body a 答",
    "likes": "回答点赞数 answerlikes answerscore likes like 点赞数 點讚數 點贊數 点赞 點讚 點贊 点赞量 赞数 讚數 赞 讚 "
    "赞同数 贊同數 赞同 贊同 按讚數 获赞数 获赞 好评数 有用数 likecount likescount numlikes upvotes upvote upvotecount "
    "voteupcount votes votecount 票数 票數 score scores star",
    "accepted": "accepted isaccepted 是否采纳 是否採納 采纳 採納 已采纳 已採納 被采纳 是否被采纳 是否最佳 是否最佳答案 "
    "isbest best adopted isadopted",
    "url": "questionurl 问题链接 問題連結 问题网址 url link 链接 鏈接 連結 网址 網址 来源链接 原文链接 sourceurl",
    "subject": "subject 分类 分類 类别 類別 category 主题 主題 话题 話題 topic 领域 領域 学科 學科 问题分类 "
    "subreddit tags tag 标签 標籤",
    "site": "site 网站 網站 站点 来源 來源 source 平台",
    "description": "问题描述 問題描述 问题详情 問題詳情 问题补充 問題補充 questionbody questiondescription "
    "questioncontent questiondetail questiondetails description desc selftext 描述 详情 詳情 details detail",
    "author": "回答者 回答人 答主 回答作者 answerer answerauthor author authorname 作者 owner",
    "author_url": "answererurl authorurl authorlink 作者链接 作者連結 作者主页 作者主頁",
    "licence": "licence license contentlicense 许可 許可 许可证 授权 授權 协议",
}
_MEANINGS = {name: (field, rank) for field, names in HEADERS.items() for rank, name in enumerate(names.split())}
_ALIASES = {"context": "answer", "answers": "answer", "license": "licence"}
PLACES = ("split", "document", "document_start")
"""Fields that say where an answer is from. They are read only under these exact names, if the values suit."""
FIELDS = (*HEADERS, *PLACES, *_ALIASES)
_REMARK = re.compile(r"[(（\[【/].*", re.DOTALL)
_NUMBERED = re.compile(r"(\D+)([\d一二三四五六七八九十]{1,2})(\D*)")
OF_AN_ANSWER = ("answer", "likes", "accepted", "author", "author_url", "licence")
_OF_A_THREAD = ("question", "description", "url", "subject", "site")
# If the question's column is one of `TITLES`, a column among `_BODIES` is the question's body.
TITLES = {"title", "questiontitle", "标题", "標題", "问题标题", "問題標題"}
_QUESTION_BODIES = {"question", "问题", "問題", "提问", "提問", "questiontext", "问题内容", "問題內容"}
_BODIES = {*_QUESTION_BODIES, "ask", "body", "content", "内容", "內容", "正文"}

Keys = dict[str, Any]
"""For each field, its position in a row or its key in an object."""
_Positions = dict[tuple[str, str], int]
"""Columns' positions, by field and answer number. The number is empty unless a row has several answers."""


class Columns(NamedTuple):
    """Where a row's fields are. A wide table has several answers in a row: 回答1, 点赞1, 回答2, 点赞2."""

    thread: Keys
    answers: list[Keys]
    meta: list[tuple[str, Any]]
    """The name and key of each of the user's own fields, and of those in `PLACES`."""

    @classmethod
    def of(cls, found: _Positions, keys: Sequence[Any], meta: Iterable[tuple[str, int]]) -> "Columns":
        """`keys` gives the key for each position: the position itself in a row, or a name in an object."""

        def at(fields: Sequence[str], number: str) -> Keys:
            return {field: keys[found[field, number]] for field in fields if (field, number) in found}

        numbers = [number for field, number in found if field == "answer"]
        answers = [at(OF_AN_ANSWER, number) for number in numbers]
        answers = [answer if "licence" in answer else answer | at(["licence"], "") for answer in answers]
        return cls(at(_OF_A_THREAD, ""), answers, [(name, keys[position]) for name, position in meta])

    def fields(self) -> list[tuple[str, Any]]:
        question, *others = self.thread.items()
        return [question, *(pair for answer in self.answers for pair in answer.items()), *others]


class HeaderNames:
    """Matches one file's headers to our fields: by `--map` first, then by the usual Chinese and English names."""

    def __init__(self, source: str, options: ImportOptions) -> None:
        self.source, self.options = source, options
        self.mapping = {_ALIASES.get(field, field): name for field, name in options.mapping.items() if field in FIELDS}
        self._mapped = {_plain(name): field for field, name in self.mapping.items()}
        # Cached, since most objects of a file have the same keys.
        self.in_object = lru_cache(1024)(lambda keys: self.in_header(keys, keys))
        self.in_answer = lru_cache(1024)(self._in_answer)

    def in_header(self, header: Sequence[str], keys: Sequence[str] = ()) -> Columns | None:
        """The columns, if these headers name a question and an answer. Without `keys`, they go by position."""
        found = self._positions(header)
        if ("question", "") not in found or not any(field == "answer" for field, _ in found):
            return None
        plain = [comparable(name[:200]) for name in header]
        unused = [at for at in range(len(header)) if at not in found.values()]
        title = next((at for at in unused if plain[at] in TITLES), None)
        if title is not None and "question" not in self.mapping and plain[found["question", ""]] in _QUESTION_BODIES:
            found.setdefault(("description", ""), found["question", ""])
            found["question", ""] = title
        elif plain[found["question", ""]] in TITLES and (bodies := [at for at in unused if plain[at] in _BODIES]):
            found.setdefault(("description", ""), bodies[0])
        return Columns.of(found, keys or range(len(header)), self._meta(header, found))

    def fits(self, names: set[str]) -> bool:
        return self.in_header(list(names)) is not None

    def _in_answer(self, keys: Sequence[str]) -> Columns | None:
        """The columns of an answer that is an object of its own."""
        # `--map answer=` may name the list, while its members use the usual keys.
        found = {key: at for key, at in self._positions(keys, ("answer",)).items() if key[0] in OF_AN_ANSWER}
        columns = Columns.of(found, keys, [pair for pair in self._meta(keys, found) if pair[0] != "spans"])
        return columns if columns.answers else None

    def by_position(self) -> Columns | None:
        """The columns of a table with no header, which the mapping gives by number."""
        numbered = all(re.fullmatch(r"[1-9]\d?", name) for name in self.mapping.values())
        if numbered and {"question", "answer"} <= self.mapping.keys():
            return Columns.of({(field, ""): int(number) - 1 for field, number in self.mapping.items()}, range(99), ())
        return None

    def keeps(self, name: str) -> bool:
        """Whether a column that is none of our fields is kept as meta."""
        wanted = self.options.meta
        if wanted is None:
            return bool(name.strip()) and not name.startswith(("Unnamed: ", "__index_level_"))  # pandas' row numbers
        return any(_plain(one) in (_plain(name), _plain(name.rpartition(".")[2])) for one in wanted)

    def _meta(self, header: Sequence[str], found: _Positions) -> list[tuple[str, int]]:
        mapped = {step for path in self.mapping.values() for step in (path, *path_steps(path))}
        unused = ((name.strip(), at) for at, name in enumerate(header) if at not in found.values())
        places = [(field, found[field, ""]) for field in PLACES if (field, "") in found]
        return [(name, at) for name, at in unused if self.keeps(name) and name not in mapped] + places

    def check_header(self, header: Sequence[str], columns: Columns) -> None:
        """Stop if the mapping does not fit, or if it is uncertain which of two columns is meant."""
        self.check_mapping(header)
        plain = list(map(_plain, header))
        for field, position in columns.fields():
            if field in ("question", "answer", "likes") and plain.count(plain[position]) > 1:
                raise BadFile(
                    f"{self.source}: two columns are called '{header[position]}'. Rename one or, if both hold "
                    "answers, number them: answer 1, likes 1, answer 2, likes 2."
                )

    def check_mapping(self, header: Sequence[str], offered: Iterable[str] = ()) -> None:
        """Stop if the user named a column that this table lacks."""
        present = {field for field, _ in self._positions(header)}
        for field, name in self.mapping.items():
            if field not in present:
                others = listed(offered or header)
                raise BadFile(f"{self.source}: no column is called '{name}'. Map {field} to one of: {others}.")

    def _positions(self, header: Sequence[str], usual: Sequence[str] = ()) -> _Positions:
        """The best column for each field and answer number."""
        best: dict[tuple[str, str], tuple[int, int]] = {}
        for position, name in enumerate(header):
            field, number, rank = ("", "", 0) if len(name) > 60 else _meaning(name)
            if mapped := self._mapped.get(_plain(name[:200])):
                field, number, rank = mapped, "", -1
            elif not field or (field in self.mapping and field not in usual):
                continue
            best[field, number] = min(best.get((field, number), (rank, position)), (rank, position))
        return {key: position for key, (_, position) in best.items()}


def _plain(name: str) -> str:
    return comparable(name) or name.strip()


def _meaning(header: str) -> tuple[str, str, int]:
    """The field that a header names, the number of its answer, and the name's rank, where lower is better."""
    for name in (comparable(header), comparable(_REMARK.sub("", header))):
        if name in _MEANINGS:
            return _MEANINGS[name][0], "", _MEANINGS[name][1]
        if parts := _NUMBERED.fullmatch(name):
            field, rank = _MEANINGS.get(parts[1] + parts[3]) or _MEANINGS.get(parts[3] or parts[1], ("", 0))
            if field in OF_AN_ANSWER:
                return field, parts[2], rank
    return "", "", 0


def listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:60]) for name in [name for name in names if name.strip()][:30])
