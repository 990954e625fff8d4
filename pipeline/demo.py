"""The whole job on the bundled sample site, a step at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import SpanmillError
from ..core.progress import Progress
from ..core.recipe import Recipe
from ..core.records import Example
from ..core.store.items import all_items
from ..core.workspace import RECIPE_FILE
from ..crawl.account import CrawlSummary
from ..demo import commonest_spans, write_marks
from ..demo.site import PORT, serving
from . import Pipeline, Release

if TYPE_CHECKING:
    from .campaign.audit import AuditResult

VERSION = "1.0"
_AUDITED = 30
_MARKS_FILE = "model-labelled.marks.jsonl"
_CARD = {
    "title": "spanmill demo",
    "description": "Chinese how and 哪些 questions from spanmill's sample site. A model wrote every thread.",
    "licence": "mit",
    "labelled_by": "A model wrote all three annotations of each item; no person annotated them.",
    "model_labelled": True,
}


@dataclass(frozen=True)
class Trial:
    """How a briefly trained reader did on the test split."""

    scores: dict[str, float]
    predicted: list[tuple[Example, list[str]]]


def open_demo(folder: Path, progress: Progress) -> Pipeline:
    """The demo's workspace: a new one, or the one that an earlier run left."""
    if not folder.exists() or not any(folder.iterdir()):
        source = {"urls": [f"http://127.0.0.1:{PORT}/"], "licence": "MIT"}
        return Pipeline.create(
            folder, Recipe.preset("clean", sources={"sample": source}, card=_CARD), progress=progress
        )
    if (folder / RECIPE_FILE).exists():
        pipeline = Pipeline.open(folder, progress=progress)
        if pipeline.workspace.recipe.card.title == _CARD["title"]:
            return pipeline
        pipeline.close()
    raise SpanmillError(f"{folder} holds something other than the demo. Name a new folder: build-dataset demo DIR")


def crawl_sample_site(pipeline: Pipeline) -> CrawlSummary:
    with serving() as start:
        return pipeline.crawl(start, delay=0)


def import_bundled_marks(pipeline: Pipeline) -> int:
    """Import the model-labelled annotations that stand in for people's, and return how many items got some."""
    marks = pipeline.workspace.root / _MARKS_FILE
    annotated = write_marks(marks, all_items(pipeline.workspace))
    pipeline.import_files(marks)
    return annotated


def audit_by_script(pipeline: Pipeline) -> "AuditResult | None":
    """A script stands in for the reviewer, and takes as right the spans that most of the bundled marks have."""
    audit = pipeline.campaign.audit
    if audit.status() is None:
        audit.draw(_AUDITED, seed=0)
    for example in audit.waiting():
        spans = commonest_spans(example.question, example.context)
        audit.review(example.id, spans, reviewer="demo script", scripted=True)
    return audit.result()


def release_once(pipeline: Pipeline) -> Release:
    made = pipeline.releases()
    return made[VERSION] if VERSION in made else pipeline.release(VERSION)


def train_briefly(release: Release, model: Path, encoder: str, progress: Progress) -> Trial | str:
    """Train and score TOAST on two layers of the encoder. If that is not possible, return the reason."""
    from ..baselines.hardware import require_training

    try:
        require_training()
    except SpanmillError as error:
        return str(error)
    from ..baselines.models.encoder import ModelUnavailable
    from ..baselines.predictor import Predictor
    from ..baselines.scoring import evaluate
    from ..baselines.settings import Settings
    from ..baselines.training import train

    settings = Settings.preset("quick", "toast", encoder=encoder, layers=2, epochs=6, rate=3e-4)
    learn, valid, test = (list(release.examples(split)) for split in ("train", "valid", "test"))
    try:
        train(learn, model, settings, valid=valid, progress=progress)
    except ModelUnavailable as error:
        return str(error)
    predictions = dict(Predictor.load(model).predict(test))
    return Trial(evaluate(test, predictions), [(example, predictions[example.id].texts) for example in test])
