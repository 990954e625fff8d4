"""`build-dataset demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import SpanmillError
from ...core.records import Example
from ..console import plural, progress_bars, say, show

if TYPE_CHECKING:
    from ...core.workspace import Workspace

_VERSION = "1.0"
_MARKS_FILE = "model-labelled.marks.jsonl"
_CARD = {
    "title": "spanmill demo",
    "description": "Chinese how and 哪些 questions from spanmill's sample site. A model wrote every thread.",
    "licence": "mit",
    "labelled_by": "A model wrote all three annotations of each item; no person annotated them.",
    "model_labelled": True,
}
_PREDICTIONS_SHOWN = 3


def command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The workspace to make.")] = Path("spanmill-demo"),
    train: Annotated[bool, typer.Option(help="End by training TOAST on the release.")] = True,
    encoder: Annotated[
        str, typer.Option(metavar="NAME", help="A Hugging Face encoder, or a folder that holds one.")
    ] = "google-bert/bert-base-chinese",
) -> None:
    """Do the whole job on a bundled sample site.

    The site is served on this machine. Only the encoder (400 MB) is downloaded. The same command resumes.
    """
    with _open(folder) as workspace:
        _crawl(workspace)
        _annotate(workspace)
        release = _release(workspace)
        left_out = _train(release, workspace.runs / "toast", encoder) if train else "you asked for --no-train."
        _close(workspace, release, left_out)


def _heading(number: int, text: str) -> None:
    say(f"\n[{number}/5] {text}")


def _open(folder: Path) -> "Workspace":
    from ...core.recipe import Recipe
    from ...core.workspace import RECIPE_FILE, Workspace
    from ...demo.site import PORT

    if not folder.exists() or not any(folder.iterdir()):
        source = {"urls": [f"http://127.0.0.1:{PORT}/"], "licence": "MIT"}
        return Workspace.create(folder, Recipe.preset("clean", sources={"sample": source}, card=_CARD))
    if (folder / RECIPE_FILE).exists():
        workspace = Workspace(folder, write=True)
        if workspace.recipe.card.title == _CARD["title"]:
            return workspace
        workspace.close()
    raise SpanmillError(f"{folder} holds something other than the demo. Name a new folder: build-dataset demo DIR")


def _crawl(workspace: "Workspace") -> None:
    from ...demo.site import serving
    from ..collect.crawl import crawl_workspace
    from .run import decide

    _heading(1, "Crawling the sample site, which is served on this machine")
    with serving() as start:
        crawl_workspace(workspace, [start], delay=0)
    _heading(2, "Selecting how/哪些 questions with well-liked answers")
    decide(workspace)


def _annotate(workspace: "Workspace") -> None:
    from ...annotate.files import read_annotations
    from ...core.files import InputFile
    from ...core.records import Item
    from ...core.store.intake import Intake
    from ...core.store.items import ITEM_COLUMNS
    from ...demo.annotations import write_marks

    rows = workspace.db.execute(f"SELECT {ITEM_COLUMNS} FROM items WHERE state = 'selected' ORDER BY id").fetchall()
    say(f"Selected {plural(len(rows), 'item')}.")
    _heading(3, "Importing the bundled annotations, which are model-labelled: no person made them")
    marks = InputFile(workspace.root / _MARKS_FILE)
    annotated = write_marks(marks.path, (Item(*row) for row in rows))
    Intake(workspace).take(read_annotations(marks), _MARKS_FILE)
    say(f"{plural(annotated, 'item')} got three annotations each.")


def _release(workspace: "Workspace") -> Path:
    from ...dataset.release.manifest import read_manifest
    from ...pipeline.funnel import workspace_funnel
    from ..datasets.release import release_workspace
    from ..funnel import show_funnel

    _heading(4, "Gating on Fleiss' kappa, and releasing")
    release = workspace.releases / _VERSION
    manifest = read_manifest(release) if release.exists() else release_workspace(workspace, _VERSION)
    show_funnel(workspace_funnel(workspace))
    kappa = manifest["agreement"]
    sizes = ", ".join(f"{counts['examples']} {split}" for split, counts in manifest["splits"].items())
    show(f"\nMean kappa is {kappa['mean_kappa']:.2f} before the gate and {kappa['mean_kappa_passed']:.2f} after it.")
    show(f"Release {_VERSION} holds {plural(manifest['examples'], 'example')}: {sizes}.")
    return release


def _train(release: Path, model: Path, encoder: str) -> str | None:
    """Train, score and show a few predictions; or say why not."""
    from ..models.train import read_splits, require_training

    _heading(5, "Training TOAST briefly, on two layers of the encoder")
    try:
        require_training()
    except SpanmillError as error:
        return str(error)
    from ...baselines.models.encoder import ModelUnavailable
    from ...baselines.predictor import Predictor
    from ...baselines.scoring import evaluate
    from ...baselines.settings import Settings
    from ...baselines.train.loop import train

    settings = Settings.preset("quick", "toast", encoder=encoder, layers=2, epochs=6, rate=3e-4)
    try:
        with progress_bars() as progress:
            splits = read_splits(release, progress)
            train(splits["train"], model, settings, valid=splits["valid"], progress=progress)
    except ModelUnavailable as error:
        return str(error)
    test = splits["test"]
    predictions = dict(Predictor.load(model).predict(test))
    scores = evaluate(test, predictions)
    show(
        f"On {plural(len(test), 'test example')}: exact F1 {scores['exact_match_f1']:.1f}, overlap F1 "
        f"{scores['overlap_f1']:.1f}. So few show that the pipeline works, not how good TOAST is."
    )
    for example in test[:_PREDICTIONS_SHOWN]:
        _show_prediction(example, predictions[example.id].texts)
    return None


def _show_prediction(example: Example, predicted: list[str]) -> None:
    show(f"\n  {example.question}")
    show(f"    released:  {' | '.join(span.text for span in example.spans)}")
    show(f"    predicted: {' | '.join(predicted) or '(nothing)'}")


def _close(workspace: "Workspace", release: Path, left_out: str | None) -> None:
    if left_out:
        show(f"\nLeft out: training TOAST, its scores and its predictions. The cause: {left_out}")
    here = shlex.quote(str(workspace.root))
    example = workspace.db.execute("SELECT min(item) FROM splits").fetchone()[0]
    show(f"""
Done. The threads and annotations are a model's work, so this data is for trying spanmill, not for research.

Look at
  {release}: the splits, their manifest and the data card, README.md
  {workspace.root / "spanmill.toml"}: every setting, with comments

Try next
  build-dataset explain -w {here} {example}
  build-dataset report -w {here}
  build-dataset verify {shlex.quote(str(release))}
  build-dataset init my-dataset --recipe clean""")
