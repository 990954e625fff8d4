"""What a release holds beside its examples where they come from documents, and its BEIR folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path
from typing import Any

from ...core.executor import batched
from ...core.output import plural
from ...core.privacy import mask, public
from ...core.records import Example, Item
from ...core.store.item_state import item_states
from ...core.store.items import find_item
from ..documents.questions import question_count, question_id
from ..documents.store import Passage, document_count, find_document, passage_id, stored_passages
from ..formats import beir
from ..formats.json_files import write_lines
from ..release.supplements import NewRelease, Supplement
from .outcomes import UNANSWERED, question_outcomes

GONE, TEXTS, NEGATIVES = "documents/gone.jsonl", "documents/texts.jsonl", "hard-negatives"
_ITEM_KEYS = ("id", "question", "context", "document", "document_start", "document_page", "headings")
_TESTED_AT_ONCE = 20_000


def supplement(release: NewRelease) -> Supplement | None:
    workspace, wants_beir = release.workspace, "beir" in map(str.lower, release.recipe.release.formats)
    has_documents = bool(document_count(workspace) or question_count(workspace))
    if not (has_documents or wants_beir):
        return None
    files = _Files(release)
    negatives = files.write_negatives() if has_documents else {}
    if has_documents:
        files.write_gone()
        files.count_unanswered()
    if has_documents and release.recipe.documents.release_text:
        files.write_texts()
    if wants_beir:
        files.write_beir(negatives)
    return Supplement(name="documents", files=files.names, facts=files.facts, notes=files.notes)


@dataclass
class _Files:
    release: NewRelease
    names: list[Path] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def _write(self, name: str, records: Iterable[dict[str, Any]]) -> None:
        write_lines(records, self.release.folder / name)
        self.names.append(Path(name))

    def _public(self, value: Any) -> Any:
        return public(value, self.release.recipe.privacy.mask)

    def write_negatives(self) -> dict[str, list[Example]]:
        """A passage that people marked "no answer" goes to each split where its question has an answer.

        Train takes none from a document of another split.
        """
        release, splits_of = self.release, defaultdict[str, set[str]](set)
        for split in release.sizes:
            for example in (example for example in release.examples(split) if example.spans):
                splits_of[question_id(example.question)].add(split)
        marked = (
            find_item(release.workspace, id) for id, state in item_states(release.workspace) if state == "unanswerable"
        )
        items = sorted((item for item in marked if item and item.document_start is not None), key=lambda item: item.id)
        document_splits, negatives, left_out = release.splits_of_documents(), defaultdict[str, list[Example]](list), 0
        for stored in self._not_taken_down(items, [item.context for item in items]):
            item = self._public(stored)
            for split in sorted(splits_of[question_id(item.question)]):
                if split == "train" and document_splits.get(stored.document, split) != split:
                    left_out += 1
                else:
                    negatives[split].append(Example(spans=(), **_fields(item)))
        for split, examples in sorted(negatives.items()):
            self._write(f"{NEGATIVES}/{split}.jsonl", map(_fields, examples))
        self.facts["hard_negatives"] = {split: len(examples) for split, examples in sorted(negatives.items())}
        if count := sum(map(len, negatives.values())):
            self.notes.append(f'{NEGATIVES}/ holds {plural(count, "passage")} that people marked "no answer".')
        if left_out:
            self.notes.append(f"Train lacks {plural(left_out, 'hard negative')} from the other splits' documents.")
        return negatives

    def write_gone(self) -> None:
        """Published examples can lose their start for other causes, so the stored items are asked."""
        query = """SELECT items.id, items.document FROM items JOIN answers ON answers.number = items.answer
            WHERE answers.superseded AND answers.document IS NOT NULL AND answers.document_start IS NULL"""
        stored = (find_item(self.release.workspace, id) for id, _ in self.release.workspace.db.execute(query))
        ids = {self._public(item).id for item in stored}
        gone = [
            {"id": example.id, "split": split, "document": example.document, "question": example.question}
            for split in (self.release.sizes if ids else ())
            for example in self.release.examples(split)
            if example.id in ids
        ]
        self.facts["examples_on_gone_text"] = len(gone)
        if gone:
            self._write(GONE, gone)
            self.notes.append(
                f"The text of {plural(len(gone), 'example')} is no longer in the documents. {GONE} lists them."
            )

    def count_unanswered(self) -> None:
        states = Counter(outcome.state for outcome in question_outcomes(self.release.workspace))
        self.facts["questions"] = dict(sorted(states.items()))
        if unanswered := sum(states[state] for state in UNANSWERED):
            self.notes.append(f"No passage answers {unanswered:,} of {plural(states.total(), 'question')}.")

    def write_texts(self) -> None:
        names = {example.document for split in self.release.sizes for example in self.release.examples(split)}
        written, withheld = [], []

        def records() -> Iterator[dict[str, Any]]:
            for (name,) in self.release.workspace.db.execute("SELECT name FROM documents ORDER BY name"):
                if self._public(name) in names and (document := find_document(self.release.workspace, name)):
                    passages = [passage.text for passage in stored_passages(self.release.workspace, name)]
                    if any(self.release.taken_down(passages)):
                        withheld.append(name)
                    else:
                        written.append(name)
                        yield {"document": self._public(name), "text": self._public(document.text)}

        self._write(TEXTS, records())
        self.facts["texts"] = len(written)
        self.notes.append(f"{TEXTS} holds the text of {plural(len(written), 'document')}, for document_start.")
        if withheld:
            self.notes.append(f"It lacks {plural(len(withheld), 'document')} with text that was taken down.")

    def write_beir(self, negatives: dict[str, list[Example]]) -> None:
        release = self.release
        splits = {split: chain(release.examples(split), negatives.get(split, ())) for split in release.sizes}
        paths = beir.write(splits, release.folder / "beir", self._corpus())
        self.names += [path.relative_to(release.folder) for path in paths]
        if document_count(release.workspace):
            self.notes.append("beir/corpus.jsonl holds every passage of the documents, also those of no example.")

    def _corpus(self) -> Iterator[Passage]:
        hide = mask if self.release.recipe.privacy.mask else str
        for batch in batched(stored_passages(self.release.workspace), _TESTED_AT_ONCE):
            for passage in self._not_taken_down(batch, [passage.text for passage in batch]):
                text, headings = hide(passage.text), passage.headings and hide(passage.headings)
                yield passage._replace(
                    id=passage_id(text), document=hide(passage.document), headings=headings, text=text
                )

    def _not_taken_down(self, records: list[Any], texts: list[str]) -> Iterator[Any]:
        return compress(records, (not is_down for is_down in self.release.taken_down(texts)))


def _fields(item: Item | Example) -> dict[str, Any]:
    return {name: getattr(item, name) for name in _ITEM_KEYS}
