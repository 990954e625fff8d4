"""`build-dataset demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import plural, progress_bars, say, show, show_funnel

if TYPE_CHECKING:
    from ..pipeline import Release
    from ..pipeline.demo import Trial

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
    from ..pipeline import demo
    from .collect.crawl import say_crawled

    with progress_bars() as progress, demo.open_demo(folder, progress) as pipeline:
        _heading(1, "Crawling the sample site, which is served on this machine")
        say_crawled(demo.crawl_sample_site(pipeline))
        _heading(2, "Selecting how/哪些 questions with well-liked answers")
        say(f"Selected {plural(pipeline.run().status.items, 'item')}.")
        _heading(3, "Importing the bundled annotations, which are model-labelled: no person made them")
        say(f"{plural(demo.import_bundled_marks(pipeline), 'item')} got three annotations each.")
        _heading(4, "Gating on Fleiss' kappa, and auditing a random sample. A script plays the reviewer")
        audit = demo.audit_by_script(pipeline)
        _heading(5, "Releasing")
        release, funnel = demo.release_once(pipeline), pipeline.status().funnel
    show_funnel(funnel)
    kappa, sizes = release.manifest["agreement"], ", ".join(f"{size} {split}" for split, size in release.sizes.items())
    show(f"\nMean kappa is {kappa['mean_kappa']:.2f} before the gate and {kappa['mean_kappa_passed']:.2f} after it.")
    show(f"Release {release.version} holds {plural(len(release), 'example')}: {sizes}.")
    if audit and audit.estimate and (found := audit.estimate.overall):
        f1, low, high = found.exact_f1
        show(
            f"An audit of {found.items} gives an exact F1 of {f1:.0f} ({low:.0f} to {high:.0f}). It is scripted from "
            "the same marks, so it shows how an audit works, and says nothing of the labels."
        )
    trial = "you asked for --no-train."
    if train:
        _heading(6, "Training TOAST briefly, on two layers of the encoder")
        with progress_bars() as progress:
            trial = demo.train_briefly(release, folder / "runs" / "toast", encoder, progress)
    _show_trial(trial)
    _show_what_next(folder, release)


def _heading(number: int, text: str) -> None:
    say(f"\n[{number}/6] {text}")


def _show_trial(trial: "Trial | str") -> None:
    if isinstance(trial, str):
        show(f"\nLeft out: training TOAST, its scores and its predictions. The cause: {trial}")
        return
    show(
        f"On {plural(len(trial.predicted), 'test example')}: exact F1 {trial.scores['exact_match_f1']:.1f}, overlap F1 "
        f"{trial.scores['overlap_f1']:.1f}. So few show that the pipeline works, not how good TOAST is."
    )
    for example, predicted in trial.predicted[:_PREDICTIONS_SHOWN]:
        show(f"\n  {example.question}")
        show(f"    released:  {' | '.join(span.text for span in example.spans)}")
        show(f"    predicted: {' | '.join(predicted) or '(nothing)'}")


def _show_what_next(folder: Path, release: "Release") -> None:
    here, example = shlex.quote(str(folder)), next(iter(release.examples("train"))).id
    show(f"""
Done. The threads and annotations are a model's work, so this data is for trying spanmill, not for research.

Look at
  {release.folder}: the splits, their manifest and the data card, README.md
  {folder / "spanmill.toml"}: every setting, with comments

Try next
  build-dataset explain -w {here} {example}
  build-dataset report -w {here}
  build-dataset verify {shlex.quote(str(release.folder))}
  build-dataset init my-dataset --recipe lists""")
