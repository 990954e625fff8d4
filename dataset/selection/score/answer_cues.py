"""What an answer holds: lists of each kind, the question's words, and signs of spam."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.compute import MatchSubstringOptions, call_function

from .folding import folded
from .question_cues import Question

Floats = NDArray[np.float64]

# These are for RE2, which has no look-around but counts several times as quickly as `re`, and in linear time.
_COUNTED = {
    "numbered": (
        r"(?:^|[\s。;:!?(])\d\d?(?:[、)]|[.:,] ?)[^\d\s]|[\p{Han},]\d\d?[、.][^\d\s]|(?:^|\s)\(?\d\d?\) |[①-⑳⑴-⒛•●◆■★]"
        r"|(?:^|[\s。;:,(])[一二三四五六七八九][、是:,.)]|(?:第|其|方法|步骤)[一二三四五六七八九\d][、,:.步种点 ]",
        r"(?:^|\n)[-*] |\bstep \d",
    ),
    "series": (
        r"[^\d一二三四五六七八九]、|,\p{Han}{1,4}[,等]|[》”][,和 ]?[《“]|或者|以及",
        r", (?:[\w'-]+ ){0,2}[\w'-]+ ?(?:,| and | or )",
    ),
    "short_lines": (r"(?m:^[^\n]{1,30}[^\n,。.!?]$)", r"(?m:^[ -~]{1,70}[\w):]$)"),
    "additions": (
        "另外|此外|其次|首先|然后|接着|最后|还有|还[可能要需]|也[可能要]|再[者就]|同时|除了|另一|一方面",
        r"\b(?:also|another|additionally|in addition|alternatively|firstly|secondly|thirdly|then|finally|lastly|as well"
        r"|besides)\b|\b(?:first|second|third|next),",
    ),
    "examples": (
        "比如|例如|包括|如下|以下|下列|分[为别]|等等|常[见用]的|主要有|[几两三四五][种类点]",
        r"\b(?:such as|includ(?:es?|ing)|for (?:example|instance)|e\.g|the following|several|a few|consists? of|etc"
        r"|(?:two|three|four|five) (?:main|ways|types|kinds|things|reasons|options))\b",
    ),
    "conditions": ("如果|若|要是|假如|对于|根据|取决|有的|有些|不同", r"\b(?:if|depend(?:s|ing)|unless|whereas)\b"),
    "spam": (
        r"加我|加微|微信号|[q扣][q扣群号]\W{0,2}\d|私信|私聊|热线|[咨联][询系]电话|联系我|欢迎[咨来致光]"
        "|点击(?:下方|链接|咨询)|免费(?:咨询|领取)|优惠券|扫码关注|关注公众|版权所有|未经.{0,4}[许授]|登录后[查才可]",
        r"\b(?:click here|(?:buy|order|shop) now|(?:call|contact|follow) us|(?:promo|discount|coupon) code"
        r"|free shipping|subscribe (?:to our|now)|sign up (?:now|today|for our)|all rights reserved|privacy policy"
        r"|uses? cookies|enable javascript|log in to (?:view|reply|see)|visit our|dm me)\b",
    ),
}
"""For each thing that is counted, a pattern for Chinese and one for English."""

_AMOUNT = r"[\d两三四五六七八九十半百千万][多个]?[元块天周月年岁次分小克米%]|[$£€]\d|\d (?:to|-) \d"
_OPENING = 60  # Chinese characters. English needs four times as many.
_SENTENCE_END = re.compile(r"[.!?](?<![A-Z]\.)(?<![A-Z][a-z]\.)\s+|\n")
_NAMES = re.compile(
    r"[A-Z\d][\w.'-]{0,30}(?: \([^()]{1,40}\))?[ '\"`”]{0,4},? (?:and|&) (?:the |by |in )?[ '\"`“]{0,4}[A-Z\d]"
)
_ASK_FOR_NAMES = ("makers", "fact", "several")


def measure_answers(texts: Sequence[str], questions: Sequence[Question]) -> dict[str, Floats]:
    """The counts of `_COUNTED` and a few other measures, for each answer to these questions."""
    lowered = folded(texts)
    column = _column(lowered)
    found = {name: _count(column, "|".join(patterns)) for name, patterns in _COUNTED.items()}

    found["amounts"] = np.zeros(len(texts))
    asks = [row for row, question in enumerate(questions) if question.kind == "amount"]
    found["amounts"][asks] = _count(_column([lowered[row] for row in asks]), _AMOUNT)

    characters = np.array([len(text) for text in texts], np.float64)
    size = _numbers(call_function("binary_length", [column]))
    wide = (size - characters) / 2  # In UTF-8, Chinese takes three bytes.
    found["words"] = wide / 1.5 + (characters - wide) / 6

    term_counts = np.array([len(question.terms) for question in questions], np.intp)
    owners = np.repeat(np.arange(len(texts)), term_counts)
    places = np.array([text.find(term) for text, asked in zip(lowered, questions, strict=True) for term in asked.terms])
    openings = np.where(wide > characters / 4, _OPENING, 4 * _OPENING)[owners]
    for name, hits in (("shared", places >= 0), ("shared_early", (places >= 0) & (places < openings))):
        found[name] = np.where(term_counts, np.bincount(owners, hits, len(texts)) / np.maximum(term_counts, 1), 0.5)

    found["joined"] = np.array([*map(_joined, texts, questions)], np.float64)
    return found


def _column(texts: list[str]) -> pa.Array:
    """As `pa.array` gives it, but that would load pandas into every worker."""
    encoded = [text.encode() for text in texts]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)], dtype=np.int64)), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def _count(column: pa.Array, pattern: str) -> Floats:
    return _numbers(call_function("count_substring_regex", [column], MatchSubstringOptions(pattern)))


def _numbers(column: pa.Array) -> Floats:
    return np.from_dlpack(column).astype(np.float64)


def _joined(text: str, question: Question) -> float:
    """How well a sentence that joins names with "and" matches the question, beside the sentence that matches best."""
    if question.kind not in _ASK_FOR_NAMES or " and " not in text:
        return 0
    best = joined = 0
    for sentence in _SENTENCE_END.split(text):
        shared = sum(map(sentence.lower().__contains__, question.terms))
        best = max(best, shared)
        if shared > joined and " and " in sentence and _NAMES.search(sentence):
            joined = shared
    return joined / best if best else 0
