"""Unlabelled passages: reading them from plain text or JSON, and choosing those to generate from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.errors import BadFile, BadRecord
from ...core.files import InputFile
from ...core.progress import SILENT, Progress
from ...core.records import Item, SetAside
from ...core.text import clean_text, comparable, language, main_language, sentences
from ...dataset.formats import read_examples, recognises

MAX_CHARACTERS = 20_000
REASONS = {
    "held_out": "a valid, test or gold context, or part or near-copy of one",
    "repeat": "a near-copy of an earlier passage",
    "too_long": f"over {MAX_CHARACTERS:,} characters",
    "broken_character": "holds half a character",
    "other_language": "not in the language of most passages",
    "over_limit": "beyond --limit",
    "no_entity_list": "its summary names no two entities of one kind",
    "not_confirmed": "the QA model confirmed fewer than two answers",
}

_TEXT_KEYS = ("text", "context", "passage", "content")
_JSON_FIELDS = ("url", "site", "subject", "author", "author_url", "licence", "document")
_NOT_PLAIN_TEXT = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".html", ".htm", ".mhtml", ".warc", ".xml")
_LONG_SENTENCE_BYTES = 45  # About nine English words, or fifteen Chinese characters.


class InputText(NamedTuple):
    source: str
    record: str
    """Where in the source, such as `line 12`."""
    item: Item = Item("", "", "")
    """The text is the item's `context`. The other fields give its address, author, document and so on."""
    reason: str | None = None
    """Why it is skipped, if it is."""

    @property
    def text(self) -> str:
        return self.item.context


def read_passages(
    file: InputFile, key: str | None = None, progress: Progress = SILENT
) -> Iterator[InputText | SetAside]:
    """The passages of a file: a dataset's contexts, a text field (`key`) of JSON records, or a text's paragraphs."""
    if not key and recognises(file):
        entries = read_examples(file, progress, unlabelled=True)
        return (one if isinstance(one, SetAside) else InputText(file.name, f"id {one.id}", one.item) for one in entries)
    if file.suffix in _NOT_PLAIN_TEXT:
        raise BadFile(f"{file.name} is neither plain text nor JSON. Import it into a workspace, and generate there.")
    return _from_json(file, (key.lower(),) if key else _TEXT_KEYS) if file.is_json else _from_text(file)


def _from_json(file: InputFile, keys: tuple[str, ...]) -> Iterator[InputText | SetAside]:
    for entry in file.json_entries():
        if isinstance(entry, SetAside):
            yield entry
            continue
        place, value = entry
        record: dict[str, Any] = value if isinstance(value, dict) else {keys[0]: value}
        texts = {name.strip().lower(): clean_text(text) for name, text in record.items() if isinstance(text, str)}
        if text := next(filter(None, map(texts.get, keys)), None):
            known = {name: texts.get(name) or None for name in _JSON_FIELDS}
            yield InputText(file.name, place, replace(Item("", "", text), **known))
        else:
            message = f"it has no text under {' or '.join(keys)}; name the field with --map text=NAME"
            yield SetAside(file.name, place, "no_text", message)


def _from_text(file: InputFile) -> Iterator[InputText | SetAside]:
    """Empty lines separate the passages. In a file without empty lines, each line is a passage."""
    paragraphs: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(file.lines(), 1):
        if isinstance(line, BadRecord):
            yield SetAside(file.name, f"line {number}", line.reason, str(line))
        elif text := clean_text(line):
            paragraphs[-1].append((number, text))
        elif paragraphs[-1]:
            paragraphs.append([])
    paragraphs = [lines for lines in paragraphs if lines]
    for lines in paragraphs if len(paragraphs) != 1 else ([line] for line in paragraphs[0]):
        yield InputText(file.name, f"line {lines[0][0]}", Item("", "", "\n".join(text for _, text in lines)))


def with_reasons(passages: Sequence[InputText], held_out: Sequence[str], limit: int | None = None) -> list[InputText]:
    """The passages, each with its `reason` to be skipped if it has one.

    Shared sentences reveal a passage that is part of a held-out context or contains one, and so is no near-copy.
    """
    from ...dataset.copies.near_copies import LINKED_CONTEXTS, copy_groups

    held_out = [*held_out, *(passage.text for passage in passages if passage.item.split in ("valid", "test"))]
    main = main_language([passage.text for passage in passages])
    forbidden = {sentence for text in held_out for sentence in _long_sentences(text)}
    firsts = copy_groups([*held_out, *(passage.text for passage in passages)], LINKED_CONTEXTS)

    def skip_reason(row: int, text: str) -> str | None:
        if firsts[row] < len(held_out) or (forbidden and not forbidden.isdisjoint(_long_sentences(text))):
            return "held_out"
        if firsts[row] != row:
            return "repeat"
        if len(text) > MAX_CHARACTERS:
            return "too_long"
        if re.search("[\ud800-\udfff]", text):
            return "broken_character"
        return None if language(text) == main else "other_language"

    found = [skip_reason(row, passage.text) for row, passage in enumerate(passages, len(held_out))]
    for row in [row for row, reason in enumerate(found) if not reason][limit or len(found) :]:
        found[row] = "over_limit"
    return [passage._replace(reason=reason) for passage, reason in zip(passages, found, strict=True)]


def _long_sentences(text: str) -> Iterator[int]:
    """Hashes of the sentences that are too long to be shared by chance."""
    plain = (comparable(text[start:end]) for start, end in sentences(text))
    return (hash(sentence) for sentence in plain if len(sentence.encode()) >= _LONG_SENTENCE_BYTES)
