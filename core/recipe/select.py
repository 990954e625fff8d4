"""Which answers become items."""

import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from .section import Section


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


# Words that ask for a way of doing something, or for several things.
_KEYWORDS = _phrases("""
    如何, 怎么, 怎麼, 怎麽, 怎样, 怎樣, 咋办, 咋辦, 咋样, 咋樣,
    哪些, 那些, 哪几, 哪幾, 那几, 那幾, 哪里有, 哪裡有, 哪裏有, 几种, 幾種, 几大, 幾大,
    有什么, 有什麼, 有什麽, 有啥, 有何, 还有什么, 還有什麼, 些什么, 些什麼, 都有谁, 都有誰, 都是谁, 都是誰,
    包括, 分别是, 分別是, 列举, 列舉, 所有, 区别, 區別, 步骤, 步驟, 方法, 种类, 種類, 优缺点, 優缺點,
    注意事项, 注意事項,
    how to, how do, how does, how did, how can, how could, how should, how would, how is, how are,
    which, what are, what were, who are, who were, what kinds, what types, ways to, steps to, list of""")

# A title may ask anything: the page's structure shows that the answer has several parts.
_TITLE_KEYWORDS = _KEYWORDS + _phrases("""
    什么, 什麼, 为什么, 為什麼, 为何, 為何, 为啥, 為啥, 哪, 谁, 誰, 多少, 是否, 能否, how, what, why""")
_TITLE_PATTERNS = (
    "[?？]",
    "[吗嗎呢]$",
    r"(.)不\1",
    "[0-9两兩三四五六七八九十][个個种種大条條点點招步]",
    "(?i)^(who|when|where|is|are|can|do|does|should) ",
    "(?i)[0-9] (ways|steps|tips|reasons|things)",
)

_NOT_KEYWORDS = _phrases("""
    无论如何, 無論如何, 不论如何, 不論如何, 不管如何, 不管怎么, 不管怎麼, 不管怎样, 不管怎樣, 无论怎么, 無論怎麼,
    无论怎样, 無論怎樣, 不怎么, 不怎麼, 那些年, 那些事, 所有权, 所有權, 所有者, no matter how, no matter which""")

_ANY_PAGE = {"min_likes": 0, "min_spans": 2, "languages": (), "max_context": 0}


class SelectSettings(Section):
    """Which answers become items. `build-dataset status` shows what each setting drops."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "wikihow": _ANY_PAGE | {"keywords": (), "not_keywords": (), "min_question": 1, "min_context": 1},
        "webqa": _ANY_PAGE | {"keywords": _TITLE_KEYWORDS, "patterns": _TITLE_PATTERNS},
    }

    min_likes: int = Field(default=4, ge=0)
    """An answer needs at least this many likes. 0 keeps every answer, even where likes are unknown."""
    keep_unknown_likes: bool = False
    """Whether to keep an answer whose page shows no count of likes."""
    keywords: tuple[str, ...] = _KEYWORDS
    """A question must hold one of these, starting where a word starts, or match a pattern. With no keywords and
    no patterns, every question passes."""
    not_keywords: tuple[str, ...] = _NOT_KEYWORDS
    """Phrases inside which a keyword does not count."""
    patterns: tuple[str, ...] = Field(default=(), examples=["patterns = ['[?？]$', '^求.*大全']"])
    """Regular expressions that make a question pass without a keyword."""
    min_question: int = Field(default=3, ge=1)
    """The shortest question, in characters."""
    max_question: int = Field(default=200, ge=0)
    """The longest question. 0 means no limit."""
    min_context: int = Field(default=20, ge=1)
    """The shortest answer, in characters."""
    max_context: int = Field(default=3000, ge=0)
    """The longest answer. 0 means no limit."""
    languages: tuple[Literal["zh", "en", "ja", "ko", "other"], ...] = ("zh", "en")
    """The answer's language, judged by script: zh, en (all Latin letters), ja, ko or other. [] keeps all."""
    min_spans: int = Field(default=0, ge=0)
    """The fewest steps or list headlines that the page must give the answer."""
    copies: Literal["drop", "drop_within_question", "keep"] = "drop"
    """Of answers that copy each other, "drop" keeps the best liked; "drop_within_question" keeps one for each
    question; "keep" drops only exact repeats of both question and answer."""
    copy_threshold: float = Field(default=0.65, ge=0.5, le=1)
    """Two answers are near-copies if they share this much of their character n-grams (Jaccard)."""
    max_per_question: int = Field(default=5, ge=0)
    """The most answers kept for one question, the best liked first. 0 means no limit."""

    @field_validator("keywords", "not_keywords")
    @classmethod
    def _no_blank_phrase(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(str.strip, phrases)):
            raise ValueError("a blank phrase would match every question; remove it")
        return phrases

    @field_validator("patterns")
    @classmethod
    def _patterns_compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                raise ValueError(f"{pattern!r} is no regular expression ({error}); mend it") from error
        return patterns

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if 0 < self.max_question < self.min_question or 0 < self.max_context < self.min_context:
            raise ValueError("a max_ length is below its min_ length, so nothing could pass; raise it")
        return self
