"""A model-written manual of a made-up coffee machine, with a log of questions and model-labelled answers."""

import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path

from ...core.output import to_json, writing
from ...core.records import STAND_IN, Item

_HERE = Path(__file__).parent
_ANNOTATORS = [f"{STAND_IN}-{number}" for number in (1, 2, 3)]


def write_inputs(folder: Path) -> tuple[Path, Path]:
    """Copy the sample into `folder`, and return the folder of documents and the file of questions."""
    shutil.copytree(_HERE / "manual", folder / "manual", copy_function=shutil.copyfile)
    return folder / "manual", Path(shutil.copyfile(_HERE / "questions.csv", folder / "questions.csv"))


def write_marks(path: Path, items: Iterable[Item]) -> None:
    """Three copies of the one answer stand in for annotators. A passage that lacks it is marked "no answer"."""
    answers = tomllib.loads((_HERE / "answers.toml").read_text("utf-8"))
    with writing(path) as file:
        for item in items:
            parts = answers.get(item.question, [])
            spans = parts if all(part in item.context for part in parts) else []
            record = {"id": item.id, "question": item.question, "context": item.context}
            marks = [{"annotator": name, "spans": spans} for name in _ANNOTATORS]
            file.write(to_json(record | {"annotations": marks}) + "\n")
