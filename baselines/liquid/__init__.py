"""LIQUID (Lee, Kim and Kang, 2023): generating list questions from unlabelled passages."""

import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import SpanmillError
from ...core.executor import batched
from ...core.output import to_json, writing
from ...core.progress import Progress
from ...core.records import Example, Item, Span, item_id, stable_id
from ...dataset.formats import write_examples
from ..hardware import Hardware
from ..predictions import confidence
from .method import MIN_ANSWERS, Draft, LiquidSettings, draft_questions
from .passages import InputText

if TYPE_CHECKING:
    import pandas as pd

_JOURNAL_FORMAT = 1
_FORMATS = {".jsonl": "jsonl", ".json": "spanmill", ".parquet": "parquet"}
_OF_THE_CONTEXT = (
    *("url", "site", "subject", "author", "author_url", "licence"),
    *("document", "document_start", "document_page", "headings"),
)
"""The fields of an item that hold for any question on its context."""


@dataclass
class Generated:
    out: Path
    settings: LiquidSettings
    examples: list[Example]
    outcomes: list[dict[str, Any]]
    """For each passage, its examples' ids or else a reason, as in `outcomes_file`."""

    @property
    def outcomes_file(self) -> Path:
        return self.out.with_suffix(".passages.jsonl")

    @property
    def dropped(self) -> Counter[str]:
        return Counter(outcome["reason"] for outcome in self.outcomes if outcome["reason"])

    @property
    def kept(self) -> int:
        return len(self.outcomes) - self.dropped.total()

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.outcomes)

    def as_json(self) -> dict[str, Any]:
        counts = {"passages": len(self.outcomes), "kept": self.kept, "dropped": self.dropped}
        return counts | {"examples": len(self.examples), "settings": asdict(self.settings)}


def check_out(out: Path) -> None:
    if out.suffix.lower() not in _FORMATS or out.is_dir():
        raise SpanmillError(f"--out {out}: give a file's name that ends in {', '.join(_FORMATS)}.")
    if out.exists() and not out.with_suffix(".journal").exists():
        raise SpanmillError(f"{out} exists, and has no journal to show that it was generated. Choose another --out.")


def generate(
    passages: Sequence[InputText],
    out: Path,
    settings: LiquidSettings,
    batch_size: int,
    hardware: Hardware,
    progress: Progress,
) -> Generated:
    """Generate examples from the passages that have no `reason` to be skipped, and write them to `out`.

    A journal keeps finished drafts by passage and settings, so a run can resume. If it has them all, no model loads.
    """
    ids = {one.text: stable_id(to_json(astuple(settings)), one.text) for one in passages if not one.reason}
    with closing(_open_journal(out.with_suffix(".journal"))) as journal:
        drafts = dict(journal.execute("SELECT id, drafts FROM drafts"))
        if missing := [text for text in ids if ids[text] not in drafts]:
            from .models import load_models

            models, done = load_models(settings, hardware), len(ids) - len(missing)
            for batch in batched(missing, batch_size):
                progress.update("Generating", done, len(ids))
                pairs = zip(batch, draft_questions(batch, models, settings), strict=True)
                new = {ids[text]: _drafts_json(own) for text, own in pairs}
                with journal:
                    journal.executemany("INSERT OR REPLACE INTO drafts VALUES (?, ?)", new.items())
                drafts |= new
                done += len(batch)
            progress.update("Generating", done, len(ids))

    result = Generated(out, settings, [], [])
    for source, record, item, reason in passages:
        own = [] if reason else json.loads(drafts[ids[item.context]])
        lists = {question: answers for question, answers in own if len(answers) >= MIN_ANSWERS}  # One for a question.
        examples = [_example(item, question, answers) for question, answers in lists.items()]
        if not (reason or examples):
            reason = "not_confirmed" if own else "no_entity_list"
        result.examples += examples
        made = [example.id for example in examples]
        result.outcomes.append({"source": source, "record": record, "reason": reason, "examples": made})
    write_examples(result.examples, out, _FORMATS[out.suffix.lower()])
    with writing(result.outcomes_file) as file:
        file.writelines(to_json(outcome) + "\n" for outcome in result.outcomes)
    return result


def _open_journal(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = sqlite3.connect(path, timeout=60)
        if db.execute("PRAGMA user_version").fetchone()[0] > _JOURNAL_FORMAT:
            raise SpanmillError(f"{path} comes from a newer spanmill. Upgrade, or choose another --out.")
        db.execute("CREATE TABLE IF NOT EXISTS drafts (id TEXT PRIMARY KEY, drafts TEXT NOT NULL)")
        db.execute(f"PRAGMA user_version = {_JOURNAL_FORMAT}")
    except sqlite3.DatabaseError as error:
        raise SpanmillError(f"{path} cannot be used ({error}). Delete it, or choose another --out.") from error
    return db


def _drafts_json(drafts: list[Draft]) -> str:
    return to_json([(it.question, [(s.start, s.end, round(confidence(s), 4)) for s in it.answers]) for it in drafts])


def _example(passage: Item, question: str, answers: list[tuple[int, int, float]]) -> Example:
    text, known = passage.context, {name: getattr(passage, name) for name in _OF_THE_CONTEXT}
    spans = tuple(Span.cut(text, *answer) for answer in answers)
    return Example(item_id(question, text), question, text, spans, "model", question_origin="model", **known)
