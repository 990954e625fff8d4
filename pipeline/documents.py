"""A team's own documents and questions: looking at them, finding passages another way, and having questions written."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..core.errors import SpanmillError
from ..core.executor import batched
from ..core.progress import SILENT
from ..core.recipe import Recipe
from ..core.records import Example, SetAside, stable_id
from ..core.store.items import all_items
from ..core.workspace import Workspace
from ..dataset.documents import questions as stored
from ..dataset.documents.store import Passage, absolute, collections, remove_documents, stored_passages
from ..dataset.retrieval.pairing import (
    UNANSWERED,
    QuestionOutcome,
    Retriever,
    passage_limit,
    question_outcomes,
    retrieve,
)
from .session import Session

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..annotate.llm.client import Usage
    from ..annotate.llm.question_writer import Written
    from ..dataset.retrieval.scoring import RetrievalScores

_WRITTEN_AT_ONCE = 50
_WORTH_ANOTHER_TRY = ("request_failed", "cut_off", "too_long")
_SHORTEST_PASSAGE = 100
"""The shortest passage to write a question for, in bytes. A shorter one rarely has an answer of several parts."""
_LIST_ENTRY = re.compile(r"(?m)^\s*(?:[-*•]\s|\d{1,2}[.)、]|\|)|\s\|\s")


@dataclass(frozen=True)
class WrittenQuestions:
    """What `write_questions` did, or in a dry run would do."""

    model: str
    passages: int
    """How many passages were chosen to have a question written."""
    kept: list[str]
    dropped: dict[str, int]
    """How many of the tried passages gave no question, by reason."""
    usage: "Usage"
    stopped: str | None = None
    """Why the budget ended the run early, if it did."""


class Documents:
    """Everything that `build-dataset documents` does."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def passages(self, document: str = "") -> list[Passage]:
        """All passages in the documents' order, or only those of documents whose name contains this text."""
        with self._session.reading(through=None) as workspace:
            return [passage for passage in stored_passages(workspace) if document in passage.document]

    def outcomes(self, unanswered: bool = False) -> list[QuestionOutcome]:
        """What came of each question, the most asked first. `unanswered` keeps those that no passage answers."""
        with self._session.reading() as workspace:
            return [each for each in question_outcomes(workspace) if not unanswered or each.state in UNANSWERED]

    def questions(self, unanswered: bool = False) -> "DataFrame":
        """`outcomes` as a table, under the questions' ids."""
        from pandas import DataFrame

        return DataFrame(self.outcomes(unanswered), columns=list(QuestionOutcome._fields)).set_index("id")

    def export(self, folder: Path | str) -> list[Path]:
        """Write all passages and questions as BEIR's `corpus.jsonl` and `queries.jsonl`, for your own retriever."""
        from ..dataset.formats import beir

        with self._session.reading(through=None) as workspace:
            masked = workspace.recipe.privacy.mask  # A passage keeps its stored id, so that results find it again.
            passages = (each.published(masked)._replace(id=each.id) for each in stored_passages(workspace))
            beir.write_corpus(passages, Path(folder))
            beir.write_queries({id: each.text for id, each in stored.stored_questions(workspace).items()}, Path(folder))
        return [Path(folder, beir.CORPUS), Path(folder, beir.QUERIES)]

    def pair_with(self, retriever: Retriever, name: str = "my-retriever") -> int:
        """Let your own retriever find the passages for the imported questions. Counts those whose passages changed.

        Its results are stored, and hold until `remove(name)`. Questions that come later are paired by the recipe's.
        """
        with self._session.writing(through=None) as workspace:
            written, passages = stored.model_written(workspace), list(stored_passages(workspace))
            asked = {id: each.text for id, each in stored.stored_questions(workspace).items() if id not in written}
            found = retrieve(retriever, passages, list(asked.values()), passage_limit(workspace))
            rankings = {id: [passage.id for passage in best] for id, best in zip(asked, found, strict=True)}
            return stored.store_rankings(workspace, rankings, name)

    def remove(self, name: str | Path) -> dict[str, int]:
        """Undo an import: of a document or a folder, or of a file, model or retriever that gave questions or results.

        Counts the `documents`, `questions` and `rankings` that go. Annotated items stay, with their annotations.
        """
        name, path = str(name).rstrip("/"), absolute(Path(name))
        with self._session.writing(through=None) as workspace, workspace.transaction():
            folders, sources = collections(workspace), stored.stored_sources(workspace)
            matching = [source for source in sources if source in (name, path)]
            matching = matching or [source for source in sources if Path(source).name == name][:1]
            named = [name, *(folder for folder, at in folders.items() if at == path)]
            if not (documents := sum(remove_documents(workspace, within) for within in named)) and not matching:
                known = ", ".join([*folders, *sources][:20]) or "nothing yet"
                raise SpanmillError(f"Nothing here is called {name}. The workspace has: {known}.")
            asked = stored.question_count(workspace)
            rankings = sum(stored.remove_source(workspace, source) for source in matching)
            return {"documents": documents, "questions": asked - stored.question_count(workspace), "rankings": rankings}

    def write_questions(
        self, *, limit: int | None = None, budget: float | None = None, dry_run: bool = False
    ) -> WrittenQuestions:
        """Let the recipe's language model write a question for each passage that it has not tried, lists first.

        A kept question is paired with its passage, and goes to people like any other. The model's spans are not stored.
        """
        from ..annotate.llm.client import BudgetSpent, Client
        from ..annotate.llm.question_writer import KEPT, QuestionWriter

        if limit is not None and limit < 1:
            raise SpanmillError("Give 1 or more for limit, or leave it out.")
        with self._session.reading(through=None) as workspace:
            client = Client(workspace.recipe.llm.changed(budget=budget), workspace.root, self._session.progress)
            model, writer = client.settings.kept_under, QuestionWriter(client)
            passages = _untried(workspace, f"model:{model}")[:limit]
        if dry_run:
            return WrittenQuestions(model, len(passages), [], {}, writer.estimate(passages))
        results: list[Written] = []
        stopped = None
        try:
            for batch in batched(passages, _WRITTEN_AT_ONCE):
                written: list[Written] = []
                try:
                    for result in writer.write(batch):
                        written.append(result)
                        self._session.progress.update("Writing questions", len(results) + len(written), len(passages))
                finally:
                    results += self._store_written(written, f"model:{model}")
        except BudgetSpent as error:
            stopped = str(error)
        dropped = Counter(result.outcome for result in results if result.outcome != KEPT)
        kept = [result.question for result in results if result.outcome == KEPT]
        return WrittenQuestions(model, len(passages), kept, dict(dropped.most_common()), client.usage, stopped)

    def _store_written(self, written: list["Written"], source: str) -> list["Written"]:
        """Store the kept questions, and lock the workspace only for this. A known question becomes a `repeat`."""
        from ..annotate.llm.question_writer import KEPT

        with self._session.writing(through=None) as workspace, workspace.transaction():
            known, new, passages = stored.stored_questions(workspace), {}, {}
            for place, result in enumerate(written):
                question = stored.Question(result.question, 1, source)
                if result.outcome == KEPT and (question.id in known or question.id in new):
                    written[place] = result._replace(outcome="repeat")
                elif result.outcome == KEPT:
                    new[question.id], passages[question.id] = question, [result.passage]
            if new:
                stored.add_questions(workspace, new, source)
                stored.store_rankings(workspace, passages, source)
            tried = {each.passage: each.outcome for each in written if each.outcome not in _WORTH_ANOTHER_TRY}
            stored.store_attempts(workspace, tried, source)
        return written


def _untried(workspace: Workspace, source: str) -> list[Example]:
    """The passages that this model has not tried, lists and tables first. Hash order makes any start a fair sample."""
    distinct = {each.id: each for each in stored_passages(workspace) if len(each.text.encode()) >= _SHORTEST_PASSAGE}
    if not distinct:
        raise SpanmillError("There are no passages to ask about. Get some with `build-dataset import FOLDER`.")
    untried = [distinct[id] for id in distinct.keys() - stored.attempted_passages(workspace, source)]
    untried.sort(key=lambda each: (len(_LIST_ENTRY.findall(each.text)) < 2, stable_id("sample", each.id)))
    return [Example(each.id, "", each.text, (), headings=each.headings) for each in untried]


def write_sample(folder: Path | str) -> list[Path]:
    """Write a model-written manual, a log of questions, and model-labelled marks for the items that they give."""
    from ..demo import documents as sample
    from .importing import import_files

    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SpanmillError(f"{folder} is not empty. Name a new folder.")
    manual, questions = sample.write_inputs(folder)
    with TemporaryDirectory() as scratch, Workspace.create(scratch, Recipe.preset("documents")) as new:
        session = Session(new, SILENT)
        import_files(session, manual)
        import_files(session, questions, as_="questions")
        with session.reading(through="selection") as workspace:
            sample.write_marks(folder / "marks.jsonl", all_items(workspace))
    return [manual, questions, folder / "marks.jsonl"]


def evaluate_retriever(
    gold: Path | str | Iterable[Example],
    results: Path | str | Mapping[str, Any],
    *,
    k: Sequence[int] = (1, 3, 5, 10),
    partial: bool = False,
    encoding: str | None = None,
) -> "RetrievalScores":
    """Score a retriever by how much of the examples' spans its first `k` chunks hold, however it cut the documents.

    `results` is a file, or gives for each question a list of texts, or of objects with `document`, `start` and `end`.
    With `partial`, a question with no results scores 0.
    """
    from ..core.files import InputFile
    from ..dataset.formats import read_examples
    from ..dataset.retrieval.results import ranking, read_rankings
    from ..dataset.retrieval.scoring import score_rankings

    def sound(records: Iterable[Any]) -> Iterable[Any]:
        for record in records:
            if isinstance(record, SetAside):
                raise SpanmillError(f"{record}.")
            yield record

    if not k or min(k) < 1:
        raise SpanmillError("Give numbers of 1 or more for k.")
    examples = sound(read_examples(InputFile(gold, encoding))) if isinstance(gold, Path | str) else gold
    if isinstance(results, Mapping):
        rankings = (ranking("", question, found) for question, found in results.items())
    else:
        rankings = sound(read_rankings(InputFile(results, encoding)))
    return score_rankings(examples, rankings, sorted(set(k)), partial)
