"""A release's further files: hard negatives and texts from its documents, and its BEIR folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, compress
from typing import Any

from ...core.executor import batched
from ...core.output import plural
from ...core.privacy import public, public_id
from ...core.records import Example, Item
from ...core.store.item_state import item_states
from ...core.store.items import find_item
from ..documents.questions import question_count, question_id
from ..documents.store import Passage, document_count, find_document, stored_passages
from ..formats import beir
from ..retrieval.pairing import UNANSWERED, question_outcomes
from .takedown import Takedown
from .writer import FileWriter

GONE, TEXTS, NEGATIVES = "documents/gone.jsonl", "documents/texts.jsonl", "hard-negatives"
_ITEM_KEYS = ("id", "question", "context", "document", "document_start", "document_page", "headings")
_TESTED_AT_ONCE = 20_000


class Supplements:
    """Writes these files, after the splits and before the manifest."""

    def __init__(self, writer: FileWriter, takedown: Takedown) -> None:
        self._writer, self._takedown = writer, takedown
        self._workspace, self._masked = writer.workspace, writer.workspace.recipe.privacy.mask
        self._facts: dict[str, Any] = {}
        self._notes: list[str] = []

    def write(self) -> dict[str, Any]:
        """Returns the manifest's `supplements`: counts, and sentences for the command and the card."""
        recipe, negatives = self._workspace.recipe, {}
        if document_count(self._workspace) or question_count(self._workspace):
            negatives = self._write_negatives()
            self._write_gone()
            self._count_unanswered()
            if recipe.documents.release_text:
                self._write_texts()
        if has_beir := "beir" in map(str.lower, recipe.release.formats):
            self._write_beir(negatives)
        return {"documents": self._facts | {"notes": self._notes}} if self._facts or has_beir else {}

    def _with_splits(self) -> Iterator[tuple[str, Example]]:
        return ((split, example) for split in self._writer.sizes for example in self._writer.examples(split))

    @cached_property
    def _corrected_contexts(self) -> set[str]:
        query = """SELECT items.context FROM corrections JOIN items ON items.id = item
            WHERE corrections.context IS NOT NULL AND NOT undone"""
        return {context for (context,) in self._workspace.db.execute(query)}

    def _may_publish(self, texts: list[str]) -> list[bool]:
        """Whether each text may be published: not if it was taken down, or corrected, perhaps to remove something."""
        found = zip(texts, self._takedown.covers(texts), strict=True)
        return [not is_down and text not in self._corrected_contexts for text, is_down in found]

    def _write_negatives(self) -> dict[str, list[Example]]:
        """Write the hard negatives: passages marked "no answer", in each split where their question has an answer.

        Train takes none from a document of another split.
        """
        question_splits = defaultdict[str, set[str]](set)
        for split, example in self._with_splits():
            if example.spans:
                question_splits[question_id(example.question)].add(split)
        query = "SELECT document FROM splits JOIN items ON id = item WHERE splits.split != 'train'"
        held_out_documents = {name for (name,) in self._workspace.db.execute(query)}
        ids = sorted(id for id, state in item_states(self._workspace) if state == "unanswerable")
        items = [item for id in ids if (item := find_item(self._workspace, id)) and item.document_start is not None]
        negatives, left_out = defaultdict[str, list[Example]](list), 0
        for stored in compress(items, self._may_publish([item.context for item in items])):
            item = public(stored, self._masked)
            for split in question_splits[question_id(item.question)]:
                if split == "train" and stored.document in held_out_documents:
                    left_out += 1
                else:
                    negatives[split].append(Example(spans=(), **_fields(item)))
        counts = self._facts["hard_negatives"] = {split: len(negatives[split]) for split in sorted(negatives)}
        for split in counts:
            self._writer.add_lines(f"{NEGATIVES}/{split}.jsonl", map(_fields, negatives[split]))
        if count := sum(counts.values()):
            self._notes.append(f'{NEGATIVES}/ holds {plural(count, "passage")} that people marked "no answer".')
        if left_out:
            self._notes.append(f"Train lacks {plural(left_out, 'hard negative')} from the other splits' documents.")
        return negatives

    def _write_gone(self) -> None:
        """List the examples whose text has left the documents. A missing `document_start` does not prove that."""
        query = """SELECT items.id FROM items JOIN answers ON answers.number = items.answer
            WHERE answers.superseded AND answers.document IS NOT NULL AND answers.document_start IS NULL"""
        ids = {public_id(id, self._masked) for (id,) in self._workspace.db.execute(query)}
        gone = [
            {"id": example.id, "split": split, "document": example.document, "question": example.question}
            for split, example in (self._with_splits() if ids else ())
            if example.id in ids
        ]
        self._facts["examples_on_gone_text"] = len(gone)
        if gone:
            self._writer.add_lines(GONE, gone)
            examples = plural(len(gone), "example")
            self._notes.append(f"The text of {examples} is no longer in the documents. {GONE} lists them.")

    def _count_unanswered(self) -> None:
        states = Counter(outcome.state for outcome in question_outcomes(self._workspace))
        self._facts["questions"] = dict(sorted(states.items()))
        if unanswered := sum(states[state] for state in UNANSWERED):
            self._notes.append(f"No passage answers {unanswered:,} of {plural(states.total(), 'question')}.")

    def _write_texts(self) -> None:
        workspace, used = self._workspace, {example.document for _, example in self._with_splits()}
        stored = workspace.db.execute("SELECT name FROM documents ORDER BY name")
        names = [name for (name,) in stored if public_id(name, self._masked) in used]
        texts = ([passage.text for passage in stored_passages(workspace, name)] for name in names)
        kept = [name for name, own in zip(names, texts, strict=True) if all(self._may_publish(own))]
        records = (
            {"document": public_id(name, self._masked), "text": public(document.text, self._masked)}
            for name in kept
            if (document := find_document(workspace, name))
        )
        self._writer.add_lines(TEXTS, records)
        self._facts["texts"] = len(kept)
        self._notes.append(f"{TEXTS} holds the text of {plural(len(kept), 'document')}, for document_start.")
        if withheld := len(names) - len(kept):
            self._notes.append(f"It lacks {plural(withheld, 'document')} with text that was taken down or corrected.")

    def _write_beir(self, negatives: dict[str, list[Example]]) -> None:
        writer = self._writer
        splits = {split: chain(writer.examples(split), negatives.get(split, ())) for split in writer.sizes}
        for path in beir.write(splits, writer.folder / "beir", self._corpus()):
            writer.add_file(path.relative_to(writer.folder).as_posix())
        if document_count(self._workspace):
            self._notes.append("beir/corpus.jsonl holds every passage of the documents, also those of no example.")

    def _corpus(self) -> Iterator[Passage]:
        for batch in batched(stored_passages(self._workspace), _TESTED_AT_ONCE):
            for passage in compress(batch, self._may_publish([passage.text for passage in batch])):
                yield passage.published(self._masked)


def _fields(item: Item | Example) -> dict[str, Any]:
    return {name: getattr(item, name) for name in _ITEM_KEYS}
