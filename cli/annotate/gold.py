"""`annotate gold`, and what it shares with `annotate audit`: sending the items out, and reading a sheet back."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ...core.records import Span
from ..console import open_pipeline, plural, say, say_set_aside, show, show_json
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...annotate.campaign.sheets import SheetRead
    from ...pipeline import Pipeline
    from ...pipeline.campaign.gold import GoldStatus

SheetOption = Annotated[
    Path | None, typer.Option("--sheet", metavar="FILE.csv", help="Write the items that wait, to do in a spreadsheet.")
]
ReadOption = Annotated[Path | None, typer.Option("--read", metavar="FILE.csv", help="Take in a sheet's finished rows.")]
_DISPUTES_SHOWN = 10


def gold(
    folder: WorkspaceOption = HERE,
    size: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw items until N are gold.")] = None,
    settle: Annotated[
        bool, typer.Option("--settle", help="Draw from annotated items, and show you everyone's spans.")
    ] = False,
    sheet: SheetOption = None,
    read: ReadOption = None,
    put_back: Annotated[bool, typer.Option("--put-back", help="Make the unmarked ones ordinary again.")] = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw a random sample of your items to mark as gold. With no option: the counts, and the disputed items."""
    if settle and size is None:
        raise SpanmillError("--settle says how to draw. Add --size N.")
    if put_back and (size or sheet):
        raise SpanmillError("--put-back undoes a draw. Give it without --size and --sheet.")
    with open_pipeline(folder) as pipeline:
        items = pipeline.campaign.gold
        if read:
            say_read(items.read_sheet(read, encoding=encoding))
        if put_back:
            say(f"Put {plural(items.put_back(), 'item')} back.")
        status = items.draw(size, settle=settle) if size else items.status()
        if sheet:
            say_written(items.write_sheet(sheet), sheet, f"annotate gold --read {sheet}")
        elif size and status.waiting:
            send_out(pipeline, "gold")
    if as_json:
        show_json(gold_json(status))
    else:
        _show(status, is_alone=not (size or sheet))


def gold_json(status: "GoldStatus") -> dict[str, Any]:
    disputes = []
    for item, answer, theirs, against, of in status.disputes:
        spans = {"answer": list(map(Span.as_json, answer)), "theirs": list(map(Span.as_json, theirs))}
        disputes.append({"id": item.id, "question": item.question, **spans, "against": against, "of": of})
    return vars(status) | {"disputes": disputes}


def _show(status: "GoldStatus", is_alone: bool) -> None:
    others = {"kept for practice": status.practice, "waiting for you": status.waiting, "rejected": status.rejected}
    counts = [f"{status.marked:,} marked", *(f"{count:,} {name}" for name, count in others.items() if count)]
    show(f"Gold: {', '.join(counts)}.")
    for one in status.disputes[:_DISPUTES_SHOWN]:
        show(f"\n{one.item.id}: {one.item.question}")
        show(f"  {one.against} of {one.of} good annotators disagree with the gold.")
        show(f"  Gold:   {_texts(one.answer)}\n  Theirs: {_texts(one.theirs)}")
    if status.disputes:
        disputed = plural(len(status.disputes), "disputed item")
        say(f"\nTo correct the {disputed}: `build-dataset annotate gold --sheet FILE.csv`, and then `--read`.")
    elif is_alone and status.waiting:
        say("Mark them on the server after `annotate push`, and pull. Or use a spreadsheet: --sheet FILE.csv.")
    elif is_alone:
        say(f"To draw more: `build-dataset annotate gold --size {status.marked + 50}`.")


def _texts(spans: Iterable[Span]) -> str:
    return " | ".join(span.text for span in spans) or "(nothing)"


def send_out(pipeline: "Pipeline", step: str) -> None:
    """Send what was just drawn to the server. Without one, say what else can be done."""
    try:
        pushed = pipeline.campaign.advance()
    except SpanmillError as error:
        say(f"The items were drawn, but not sent. {error}")
        say(f"The next push sends them. Or use a spreadsheet: `build-dataset annotate {step} --sheet FILE.csv`.")
        return
    for project in pushed.projects if pushed else ():
        if project.step == step:
            say(f"{plural(project.tasks, 'item')} for {project.name or 'you'}: {project.link}")
    for problem in pushed.problems if pushed else ():
        if problem.kind == "no_auditor":
            say(problem.text)


def say_written(count: int, sheet: Path, command: str) -> None:
    say(f"Wrote {plural(count, 'item')} to {sheet}. In the column `text`, put each span in braces: {{{{like this}}}}.")
    say("Where a text has braces of its own, use ⟦these⟧.")
    say('Under `decision`, write "ok" if a row needs no change, or "no answer" or "bad context".')
    say(f"Then save it as CSV, and run `build-dataset {command}`.")


def say_read(read: "SheetRead") -> None:
    say_set_aside(read.set_aside)
    untouched = f"; {read.untouched:,} had no change and no decision" if read.untouched else ""
    say(f"Took {plural(read.taken, 'row')}{untouched}.")
