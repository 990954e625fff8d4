"""`build-dataset documents`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import open_pipeline, plural, say, show, show_json, show_table
from .options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ..dataset.retrieval.scoring import RetrievalScores

command = typer.Typer(
    help="Your own documents and questions: look at them, or have questions written.", no_args_is_help=True
)

Limit = Annotated[int, typer.Option(metavar="N", min=0, help="Show at most N. 0 shows all.")]


@command.command()
def sample(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")]) -> None:
    """Write a small model-written manual, a log of questions and model-labelled marks, to try the commands on."""
    from ..pipeline.documents import write_sample

    for path in write_sample(folder):
        show(str(path))


@command.command()
def passages(
    document: Annotated[str, typer.Argument(metavar="[NAME]", help="Only documents whose name holds this.")] = "",
    limit: Limit = 10,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Show how the documents were cut."""
    with open_pipeline(folder) as pipeline:
        found = pipeline.documents.passages(document)
    if as_json:
        show_json({"count": len(found), "passages": [each._asdict() for each in found[: limit or None]]})
        return
    for passage in found[: limit or None]:
        place, headings, text = (value for _, value in passage.shown())
        show(f"── {place}{f': {headings}' if headings else ''}\n{text}\n".replace("\r\n", "\n"))
    documents = plural(len({passage.document for passage in found}), "document")
    say(f"{plural(len(found), 'passage')} in {documents}.{' --limit 0 shows all.' * (0 < limit < len(found))}")


@command.command()
def questions(
    unanswered: Annotated[bool, typer.Option("--unanswered", help="Only those that no passage answers.")] = False,
    limit: Limit = 30,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write them all to this CSV file.")] = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """List the questions, the most asked first, with what came of each."""
    from ..core.output import write_csv
    from ..pipeline.documents import QuestionOutcome

    if out and out.suffix.lower() != ".csv":
        raise typer.BadParameter("give it a name that ends in .csv", param_hint="--out")
    with open_pipeline(folder) as pipeline:
        found = pipeline.documents.outcomes(unanswered)
    states, first = Counter(each.state for each in found), found[: limit or None]
    if out:
        write_csv(out, QuestionOutcome._fields, found)
    if as_json:
        show_json({"count": len(found), "states": states, "questions": [each._asdict() for each in first]})
        return
    if first and not out:
        rows = [(each.asked, each.origin, each.items, each.state, each.question) for each in first]
        show_table(["Asked", "By", "Items", "State", "Question"], rows)
    counts = ", ".join(f"{state} {count:,}" for state, count in states.most_common())
    more = f" They are in {out}." if out else " --out FILE writes them all." * (len(first) < len(found))
    say(f"{plural(len(found), 'question')}{f': {counts}' if counts else ''}.{more}")


@command.command()
def write_questions(
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Try at most N more passages.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Send nothing: show the tokens and cost.")] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="AMOUNT", help="Stop before this run costs more, at the recipe's prices.")
    ] = None,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Let the recipe's language model write questions for the passages. People still mark their answers."""
    with open_pipeline(folder) as pipeline:
        run = pipeline.documents.write_questions(limit=limit, budget=budget, dry_run=dry_run)
    usage = run.usage
    cost = f", for {usage.cost:.4g}" if usage.cost else ""
    spent = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out{cost}"
    if as_json:
        show_json(asdict(run))
    elif dry_run:
        show(f"{run.model} would try {plural(run.passages, 'passage')}. Nothing was sent.")
        show(f"If every question comes to its second request: {plural(usage.requests, 'request')}, about {spent}.")
    else:
        tried = len(run.kept) + sum(run.dropped.values())
        show(
            f"{run.model} tried {plural(tried, 'passage')}, and {plural(len(run.kept), 'question')} passed the checks."
        )
        if run.dropped:
            show_table(["Not kept", "Passages"], run.dropped.items())
        show(f"{plural(usage.requests, 'request')}: {spent}.")
    if run.stopped:
        say(run.stopped)
    if run.kept:
        say("Next: `build-dataset documents questions` lists them, and `build-dataset annotate push` hands them out.")


@command.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put them.")], folder: WorkspaceOption = HERE
) -> None:
    """Write the passages and questions in BEIR's layout, for your own retriever."""
    with open_pipeline(folder) as pipeline:
        paths = pipeline.documents.export(out)
    for path in paths:
        show(str(path))
    say("Next: `build-dataset import RESULTS --as results` takes what your retriever finds.")


@command.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A document, a folder, an imported file or model:NAME.")],
    folder: WorkspaceOption = HERE,
) -> None:
    """Undo an import of documents, questions or results. Annotated items stay."""
    with open_pipeline(folder) as pipeline:
        removed = pipeline.documents.remove(name)
    counts = [plural(count, unit.removesuffix("s")) for unit, count in removed.items() if count]
    show(f"Removed {' and '.join(counts)}." if counts else f"Removed {name}. Other files have all its questions too.")


def show_retrieval_scores(scores: "RetrievalScores") -> None:
    """Print the result of `evaluate --retriever`."""
    missing = f", of which {scores.missing:,} have no results" if scores.missing else ""
    show(f"{plural(scores.questions, 'question')}{missing}")
    rows = [
        [
            depth.k,
            f"{depth.coverage:.1f}",
            " to ".join(f"{bound:.1f}" for bound in depth.coverage_interval or ()) or "-",
            f"{depth.complete:.1f}",
            "-" if depth.characters is None else round(depth.characters),
        ]
        for depth in scores.depths
    ]
    show_table(["Chunks", "Spans covered", "95% interval", "Whole answers", "Characters read"], rows)
