"""Which answers and passages become items."""

import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from .section import Section


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


# Words that ask for a way of doing something, or for several things.
_KEYWORDS = _phrases("""
    如何, 怎么, 怎样, 咋办, 咋样, 哪些, 那些, 哪几, 那几, 哪里有, 几种, 几大,
    有什么, 有啥, 有何, 还有什么, 些什么, 都有谁, 都是谁,
    包括, 分别是, 列举, 所有, 区别, 步骤, 方法, 种类, 优缺点, 注意事项,
    how to, how do, how does, how did, how can, how could, how should, how would, how is, how are,
    which, what are, what were, who are, who were, what kinds, what types, ways to, steps to, list of""")

# A title may ask anything, or only promise a list: the page's structure shows that the answer has several parts.
_TITLE_KEYWORDS = _KEYWORDS + _phrases("""
    什么, 为什么, 为何, 为啥, 哪, 谁, 多少, 是否, 能否, 这些, 这几, 盘点, 攻略, 技巧, 大全, 排行,
    how, what, why, best, tips, ways, steps, step by step, ideas, reasons, things to, mistakes, checklist, guide""")
_TITLE_PATTERNS = (
    "[?？]",
    "[吗呢]$",
    r"(.)不\1",
    "[0-9两三四五六七八九十几] ?[个种大条点招步款类项道本部]|[两三四五六七八九十几0-9]件事",
    "(?i)^(who|when|where|is|are|can|do|does|should) ",
    "(?i)[0-9] (ways|steps|tips|reasons|things)|\\btop[ -]?([0-9]|five|ten)",
    r"(?i)(^|[:|–—-] |\b(the|these|my|our) )([0-9]{1,3}\+?|three|four|five|six|seven|eight|nine|ten|twelve)"
    r" ([^ :]+ ){0,5}\w+s\b",
)

_NOT_KEYWORDS = _phrases("""
    无论如何, 不论如何, 不管如何, 不管怎么, 不管怎样, 无论怎么, 无论怎样, 不怎么, 那些年, 那些事, 所有权, 所有者,
    no matter how, no matter which""")

_ANY_PAGE = {"min_likes": 0, "min_spans": 2, "languages": (), "max_context": 0}
_ANY_PASSAGE = {
    "keywords": (),
    "not_keywords": (),
    "min_question": 2,
    "max_question": 500,
    "min_context": 1,
    "min_spans": 0,
    "copies": "keep",
    "max_per_question": 3,
}


class SelectSettings(Section):
    """Which answers become items. `build-dataset status` shows what each setting drops."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "lists": {"min_likes": 0, "keywords": (), "not_keywords": (), "min_score": 0.5, "spun_copies": True},
        "documents": _ANY_PAGE | _ANY_PASSAGE,
        "wikihow": _ANY_PAGE | {"keywords": (), "not_keywords": (), "min_question": 1, "min_context": 1},
        "webqa": _ANY_PAGE | {"keywords": _TITLE_KEYWORDS, "patterns": _TITLE_PATTERNS},
    }

    min_score: float = Field(default=0, ge=0, le=1)
    """An answer's score is the probability that it answers its question in several parts. It needs at least this.
    0 keeps every answer."""
    best: int = Field(default=0, ge=0)
    """Keep only this many items: the highest scored, spread over questions and subjects. 0 means no limit."""
    subject_share: float = Field(default=0.25, gt=0, le=1)
    """The largest share of `best` that one subject takes, as long as other subjects can fill the rest."""
    learn: bool = True
    """Whether the score learns from checked and annotated items."""
    judge: bool = False
    """Whether the language model under [llm] reads each shortlisted answer, and drops those with no list."""
    min_likes: int = Field(default=4, ge=0)
    """An answer needs at least this many likes. 0 keeps every answer, even where likes are unknown."""
    keep_unknown_likes: bool = False
    """Whether to keep an answer whose page shows no count of likes."""
    keywords: tuple[str, ...] = _KEYWORDS
    """A question must hold one of these, starting where a word starts, or match a pattern. With no keywords and
    no patterns, every question passes. Traditional and simplified Chinese match each other."""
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
    min_confidence: float = Field(default=0, ge=0, le=1)
    """How sure the parser of list articles must be that it found the page's real list, from 0 to 1."""
    copies: Literal["drop", "drop_within_question", "keep"] = "drop"
    """Of answers that copy each other, "drop" keeps the best; "drop_within_question" keeps one for each
    question; "keep" drops only exact repeats of both question and answer."""
    copy_threshold: float = Field(default=0.65, ge=0.5, le=1)
    """Two answers are near-copies if they share this much of their character n-grams (Jaccard)."""
    spun_copies: bool = False
    """Whether an answer that rewords another with synonyms is a copy too. Boilerplate is then left out of every
    comparison."""
    max_per_question: int = Field(default=5, ge=0)
    """The most answers or passages kept for one question, the best first. 0 means no limit."""
    own_filters: tuple[str, ...] = ()
    """Your own filters, by name: entry points of the group spanmill.filters, or functions that you gave to
    `pipeline.select`."""
    own_scores: tuple[str, ...] = ()
    """Your own scores, likewise, with the group spanmill.scores."""

    @property
    def scores(self) -> bool:
        """Whether answers are scored, and ranked by their score before their likes."""
        return bool(self.min_score or self.best or self.own_scores)

    @field_validator("keywords", "not_keywords")
    @classmethod
    def _no_blank_phrase(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(str.strip, phrases)):
            raise ValueError("a blank phrase would match every question; remove it")
        return phrases

    @field_validator("own_filters", "own_scores")
    @classmethod
    def _plain_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[\w.-]{1,40}", name):
                raise ValueError(f"{name!r} cannot name a row of the funnel; use up to 40 letters, digits, _ . or -")
        return tuple(dict.fromkeys(names))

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


class DocumentSettings(Section):
    """A team's own documents and questions. Each question gets up to max_per_question passages, set under [select]."""

    passage_size: int = Field(default=2000, ge=100, le=100_000)
    """The usual most for a passage, in bytes: 2000 is about 330 English words or 670 Chinese characters. After a
    change, import the documents again."""
    retriever: str = "bm25"
    """"bm25", or the name of a plug-in. Results from `build-dataset import --as results` come before it."""
    min_match: float = Field(default=0.2, ge=0, le=1)
    """BM25 pairs a passage only if it has this share of the question's words, weighed by how rare they are."""
    min_asked: int = Field(default=1, ge=1)
    """Only questions that people asked this many times are paired."""
    release_text: bool = False
    """Whether a release holds the whole text of its examples' documents, which document_start points into."""
