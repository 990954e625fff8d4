"""Generated Chinese threads for the benchmarks: jieba's words at their real frequencies, with planted copies."""

import json
import random
from collections import deque
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from spanmill.core.records import item_id
from spanmill.core.words import segmenter

_WANTED = ("如何{}", "怎么{}", "{}有哪些", "{}怎么办", "请问{}有什么区别", "{}该如何处理", "{}的方法")
_UNWANTED = ("{}是真的吗", "{}多少钱", "为什么{}", "{}是什么意思", "{}在哪", "无论如何都要{}吗")
_SIGN_OFFS = (
    "希望能帮到你，望采纳！",
    "以上回答仅供参考，如有疑问欢迎追问。",
    "纯手打，满意的话请点个赞，谢谢，祝你生活愉快！",
)
_PUNCTUATION = str.maketrans("，。、；：！？", ",.,;:!?")
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def _mistyped(text: str, chance: random.Random) -> str:
    characters = list(text)
    for place in chance.sample(range(len(text)), max(round(0.03 * len(text)), 1)):
        characters[place] = chr(chance.randrange(0x4E00, 0x9FA6))
    return "".join(characters)


CHANGES: dict[str, Callable[[str, random.Random], str]] = {
    "punctuation": lambda text, _: text.translate(_PUNCTUATION),
    "spacing": lambda text, chance: "".join(c + " " * (chance.random() < 0.1) for c in "".join(text.split())),
    "width": lambda text, _: text.translate(_FULL_WIDTH),
    "sign-off": lambda text, chance: f"{text}\n{chance.choice(_SIGN_OFFS)}",
    "3% of characters": _mistyped,
}
"""The ways in which a planted copy differs from its original."""


class Corpus:
    """A thread has 0 to 4 answers, 2 on average, of about 150 characters.

    55% of questions have a keyword and 35% of answers more than 3 likes, so about 19% of answers pass the filters.
    One answer in 10 is a changed copy of an earlier, liked one, one question in 30 was asked before, and one answer
    in 100 gives a phone number.
    """

    def __init__(self, seed: int = 0) -> None:
        self.chance = random.Random(seed)
        with segmenter().get_dict_file() as dictionary:
            entries = [line.decode().split() for line in dictionary]
        words, weights = [entry[0] for entry in entries], list(accumulate(int(entry[1]) for entry in entries))
        self._nouns = [word for word, count, kind in entries if kind in ("n", "v", "ns") and int(count) > 20]
        self._clauses = [
            "".join(self.chance.choices(words, cum_weights=weights, k=self.chance.randint(4, 10)))
            + self.chance.choice(("，", "，", "，", "。", "。", "、", "；", "。\n", f"{number % 500}元，"))
            for number in range(200_000)
        ]
        self._texts, self._questions = deque[str](maxlen=5000), deque[str](maxlen=5000)

    def text(self) -> str:
        return "".join(self.chance.choices(self._clauses, k=self.chance.randint(4, 18))).strip()

    def threads(self, count: int) -> Iterator[dict[str, Any]]:
        for number in range(count):
            yield {
                "question": self._question(),
                "url": f"https://example.org/question/{number}.html",
                "subject": f"subject {int(29 * self.chance.random() ** 2)}",
                "answers": [self._answer() for _ in range(self.chance.randint(0, 4))],
            }

    def items(self, count: int) -> Iterator[tuple[str, str]]:
        """Questions, each with one context."""
        return ((self._question(), self._answer()["text"]) for _ in range(count))

    def _question(self) -> str:
        chance = self.chance
        if self._questions and chance.random() < 1 / 30:
            return chance.choice(self._questions) + "？"
        frame = chance.choice(_WANTED if chance.random() < 0.55 else _UNWANTED)
        self._questions.append(frame.format("".join(chance.choices(self._nouns, k=chance.randint(2, 6)))))
        return self._questions[-1]

    def _answer(self) -> dict[str, Any]:
        chance = self.chance
        liked = chance.random() < 0.35
        if self._texts and chance.random() < 1 / 10:
            text = chance.choice(list(CHANGES.values()))(chance.choice(self._texts), chance)
        else:
            text = self.text() + (f"电话139{chance.randrange(10**8):08}" if chance.random() < 0.01 else "")
            self._texts.extend([text] if liked else [])
        return {"text": text, "likes": chance.randint(4, 200) if liked else chance.randint(0, 3)}


def marks_line(question: str, context: str) -> str:
    """Three scripted annotators' work: each misses one span in ten, and ends one in five a little late."""
    chance = random.Random(item_id(question, context))
    starts = range(0, len(context) - 11, 12)
    spans = [
        (start, start + chance.randint(3, 8)) for start in chance.sample(starts, min(chance.randint(1, 5), len(starts)))
    ]
    annotations = [
        {
            "annotator": f"script {person}",
            "spans": [[start, end + 2 * (chance.random() < 0.2)] for start, end in spans if chance.random() < 0.9],
        }
        for person in chance.sample(range(12), 3)
    ]
    return json.dumps({"question": question, "context": context, "annotations": annotations}, ensure_ascii=False) + "\n"
