"""Duplicates within splits and leaks between them.

Only near-copies are found with the writer's sketches. All else is found by other means than the writer's, so that one
mistake cannot pass both.
"""

import re
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from ....core.executor import batched
from ....core.records import Example
from ...copies.leak_groups import LINK_RULES
from ...copies.near_copies import Sketches, sketch
from .report import CheckName, Fault

_BATCH = 2000
_QUOTED = 80
_FEWEST_LETTERS = 24
_FEW_HOLDERS = 3
_PIECE_SIZES = (48, 16)  # In bytes. Longer pieces meet fewer others by chance.
_NOT_A_LETTER = re.compile(r"[\W_]+")
_NOT_AN_ASCII_LETTER = bytes(code for code in range(128) if not chr(code).isalnum())
_COUNTS_TWICE = re.compile("[\u3400-\u9fff\u3041-\u30fa\uac00-\ud7a3]")
_SENTENCE = re.compile(r"(?:[^。！？!?\n.]++|\.(?!\s))++")
_RELATIONS = {
    "same_question": "its question is also that of",
    "similar_question": "its question is a near-copy of that of",
    "same_context": "its context is also that of",
    "similar_context": "its context is a near-copy of that of",
    "contained_passage": "its context contains, or stands inside, that of",
    "answer_sentence": "a sentence that holds its answer is also in",
    "same_document": "its document is also that of",
}


class Leak(NamedTuple):
    kind: str
    here: int
    there: int


class Leaks:
    """Finds duplicates and leaks in examples that are added split by split. A leak is reported in the later split."""

    def __init__(self, compared: Collection[str], ids_span_splits: bool) -> None:
        """`compared` may name `question`, `context` and `document`."""
        self._compared, self._ids_span_splits = compared, ids_span_splits
        self._sketches = {text: Sketches() for text in compared if text in LINK_RULES}
        self._waiting: list[Example] = []
        self._splits: list[str] = []
        self._ids: list[str] = []
        self._questions: list[str] = []
        self._first_with_id: dict[str, int] = {}
        self._first_with_texts: dict[int, int] = {}
        self._first_with = {name: dict[int, int]() for name in compared}
        self._duplicates: list[tuple[str, Fault]] = []
        self._leaks: list[Leak] = []
        self._passages = _Passages()

    def add(self, split: str, example: Example) -> None:
        if self._splits and split != self._splits[-1]:
            self._first_with_texts.clear()
            if not self._ids_span_splits:
                self._first_with_id.clear()
        here = len(self._ids)
        self._splits.append(split)
        self._ids.append(example.id)
        self._questions.append(example.question[:_QUOTED])
        question, context = ("".join(text.split()).casefold() for text in (example.question, example.context))
        self._note_duplicates(here, hash((question, context)))
        for name, text in (("question", question), ("context", context), ("document", example.document)):
            if text and name in self._compared:
                self._note(f"same_{name}", here, self._first_with[name].setdefault(hash(text), here))
        if "context" in self._compared:
            self._passages.add(example, is_searched_for=split != self._splits[0])
        self._waiting += [example] if self._sketches else []
        if len(self._waiting) == _BATCH:
            self._sketch_waiting()

    def faults(self) -> Iterator[tuple[str, Fault]]:
        """Each fault with its example's id. A text that leaks in several ways is reported once, by the first kind."""
        self._sketch_waiting()
        yield from self._duplicates
        for text in self._sketches if self._ids else ():
            self._note_near_copies(text)
        for leak in self._passages.shared():
            self._note(*leak)
        told, kinds = set[tuple[int, str]](), list(_RELATIONS)
        for kind, here, there in sorted(self._leaks, key=lambda leak: (kinds.index(leak.kind), leak.here)):
            text = next((name for name in ("question", "document") if name in kind), "context")
            if (here, text) not in told:
                told.add((here, text))
                quoted = dict.fromkeys(repr(self._questions[row]) for row in (here, there) if text == "question")
                message = f"{_RELATIONS[kind]} {self._name(there)}" + (": " + " and ".join(quoted) if quoted else "")
                yield self._fault("leakage", kind, here, message)

    def _note_duplicates(self, here: int, texts: int) -> None:
        same_id = self._first_with_id.setdefault(self._ids[here], here)
        if (same_texts := self._first_with_texts.setdefault(texts, here)) != here:
            message = f"it has the question and context of {self._name(same_texts)}; remove one"
            self._duplicates.append(self._fault("duplicates", "same_example", here, message))
        elif same_id != here:
            message = f"an earlier example in {self._splits[same_id]} has this id; give each its own"
            self._duplicates.append(self._fault("duplicates", "same_id", here, message))

    def _note(self, kind: str, here: int, there: int) -> None:
        if there < here and self._splits[there] != self._splits[here]:
            self._leaks.append(Leak(kind, here, there))

    def _sketch_waiting(self) -> None:
        for text, sketches in self._sketches.items():
            sketches.packed += sketch([getattr(example, text) for example in self._waiting], LINK_RULES[text].questions)
        self._waiting.clear()

    def _note_near_copies(self, text: str) -> None:
        sketches = self._sketches[text]
        originals = sketches.originals()
        earliest_alike = originals.copy()
        for first, second in sketches.links(LINK_RULES[text].threshold):
            np.minimum.at(earliest_alike, first, second)
            np.minimum.at(earliest_alike, second, first)
        for degree, earliest in (("same", originals), ("similar", earliest_alike[originals])):
            for here in np.flatnonzero(earliest < np.arange(len(earliest))).tolist():
                self._note(f"{degree}_{text}", here, int(earliest[here]))

    def _fault(self, check: CheckName, kind: str, here: int, message: str) -> tuple[str, Fault]:
        return self._ids[here], Fault(check, kind, self._name(here), message)

    def _name(self, row: int) -> str:
        return f"{self._splits[row]}, id {self._ids[row]}"


class _Passages:
    """Finds passages, and sentences with an answer, inside other passages.

    Eight overlapping pieces from the middle of each sought text are indexed, and each passage is probed at every eighth
    byte. So wherever a sought text starts, one probe meets one of its pieces.
    """

    def __init__(self) -> None:
        self._texts = SpooledTemporaryFile(32 << 20)  # noqa: SIM115
        self._count = 0
        self._owners = Counter[int]()
        self._sought: set[int] = set()
        self._middles = {size: (bytearray(), array("q")) for size in _PIECE_SIZES}
        """For each size of piece, the middle of each sought text, and where that starts and how long the text is."""
        self._wanted = array("q")
        """For each example and text that it seeks: the row, the text's hash, and whether it is the whole passage."""

    def add(self, example: Example, is_searched_for: bool) -> None:
        """Add a passage. Sentences of the first split are counted but not searched for: no split comes before it."""
        passage = _letters(example.context)
        self._texts.write(passage + b" " * (7 - len(passage) % 8) + b"\n")
        for text in dict.fromkeys((passage, *map(_letters, _answer_sentences(example)))):
            if not _is_long(text):
                continue
            self._owners[key := hash(text)] += 1
            if text is passage or is_searched_for:
                self._wanted.extend((self._count, key, text is passage))
                self._seek(key, text)
        self._count += 1

    def _seek(self, key: int, text: bytes) -> None:
        if key not in self._sought:
            self._sought.add(key)
            size = next(size for size in _PIECE_SIZES if len(text) >= size + 7)
            first, (middles, places) = (len(text) - size - 7) // 2, self._middles[size]
            middles += text[first : first + size + 7]
            places.extend((first, len(text)))

    def shared(self) -> Iterator[Leak]:
        """Pairs of examples that share text. Such a pair is a leak if its examples are in different splits."""
        first_holder, later_holders = dict[int, int](), defaultdict[int, list[int]](list)
        with self._texts:
            for row, key in self._occurrences() if self._sought else ():
                if first_holder.setdefault(key, row) != row:
                    later_holders[key].append(row)
        for row, key, is_passage in batched(self._wanted, 3):
            if key not in later_holders or self._owners[key] > max(self._count / 3, _FEW_HOLDERS):
                continue  # The text occurs once, or is boilerplate: so common that every split must have it.
            yield Leak("contained_passage" if is_passage else "answer_sentence", row, first_holder[key])
            # A passage that many others quote is boilerplate, and gives none of their answers away.
            if is_passage and len(later_holders[key]) < _FEW_HOLDERS:
                yield from (Leak("contained_passage", holder, row) for holder in later_holders[key])

    def _occurrences(self) -> Iterator[tuple[int, int]]:
        """Each passage's row with the hash of each sought text in it, by rising row."""
        indexes = {size: _index(*self._middles.pop(size), size) for size in _PIECE_SIZES if self._middles[size][0]}
        self._texts.seek(0)
        for number, batch in enumerate(batched(self._texts, _BATCH)):
            text, ends, found = b"".join(batch), np.cumsum([len(line) for line in batch]).tolist(), set()
            for size, (pieces, places) in indexes.items():
                words = np.frombuffer(text + bytes(size), np.uint64)
                probes = _hashed(np.lib.stride_tricks.sliding_window_view(words, size // 8))
                order = np.argsort(probes)
                low, high = (np.searchsorted(pieces, probes[order], side) for side in ("left", "right"))
                for at, first, last in np.array([8 * order, low, high]).T[low < high].tolist():
                    for offset, length in places[first:last].tolist():
                        if offset <= at and (key := hash(text[at - offset : at - offset + length])) in self._sought:
                            found.add((number * _BATCH + bisect_right(ends, at), key))
            yield from sorted(found)


def _answer_sentences(example: Example) -> Iterator[str]:
    ends = [span.end for span in example.spans]
    for sentence in _SENTENCE.finditer(example.context):
        if (next_span := bisect_right(ends, sentence.start())) == len(ends):
            return
        if example.spans[next_span].start < sentence.end():
            yield sentence[0]


def _index(middles: bytearray, places: array, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The pieces' hashes in order, and for each its offset in a sought text and that text's length."""
    table = np.frombuffer(middles, np.uint8).reshape(-1, size + 7)
    pieces = np.concatenate([_hashed(table[:, at : at + size].copy().view(np.uint64)) for at in range(8)])
    where = np.concatenate([np.reshape(places, (-1, 2)) + np.array([at, 0]) for at in range(8)]).astype(np.int32)
    order = np.lexsort((*where.T, pieces))
    pieces, where = pieces[order], where[order]
    is_new = np.concatenate([[True], (pieces[1:] != pieces[:-1]) | (where[1:] != where[:-1]).any(axis=1)])
    return pieces[is_new], where[is_new]


def _hashed(words: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(words), np.uint64)
    for column in words.T:
        hashes = (hashes ^ hashes >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9) + column
    return hashes


def _letters(text: str) -> bytes:
    letters = text.lower().encode().translate(None, _NOT_AN_ASCII_LETTER)
    return letters if letters.isascii() else _NOT_A_LETTER.sub("", letters.decode()).encode()


def _is_long(letters: bytes) -> bool:
    if len(letters) >= 4 * _FEWEST_LETTERS or letters.isascii():
        return len(letters) >= _FEWEST_LETTERS
    text = letters.decode()
    return len(text) + len(_COUNTS_TWICE.findall(text)) >= _FEWEST_LETTERS
