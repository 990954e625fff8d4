"""`annotate gold` and `audit`: random samples that one person marks, on the server or in a sheet."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import SpanmillError
from ...core.records import Span
from ..console import open_pipeline, plural, say, say_set_aside, show, show_json, show_table
from ..options import HERE, EncodingOption, JsonOption, WorkspaceOption
from .work import WithoutPullOption

if TYPE_CHECKING:
    from ...agreement.audit import AuditEstimate
    from ...annotate.campaign.audit import AuditStatus
    from ...annotate.campaign.sheets import SheetRead
    from ...pipeline import Pipeline
    from ...pipeline.campaign.audit import AuditResult, SampleSize
    from ...pipeline.campaign.gold import GoldStatus


SheetOption = Annotated[
    Path | None, typer.Option("--sheet", metavar="FILE.csv", help="Write the items that wait, to do in a spreadsheet.")
]
ReadOption = Annotated[Path | None, typer.Option("--read", metavar="FILE.csv", help="Take in a sheet's finished rows.")]
_DISPUTES_SHOWN = 10
_GROUPS = {"train": "train", "held_out": "valid and test"}
_AS_RELEASE = "As `release` will be given it."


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


def audit(
    folder: WorkspaceOption = HERE,
    size: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw N examples, or go on to N.")] = None,
    precision: Annotated[
        float | None, typer.Option(metavar="POINTS", help="Draw enough for an interval of ± this many points.")
    ] = None,
    quality: Annotated[float | None, typer.Option(metavar="F1", help="The exact F1 to prove, from 0 to 1.")] = None,
    show_spans: Annotated[
        bool | None, typer.Option("--show-spans/--blind", help="Whether reviewers see the spans.", show_default="blind")
    ] = None,
    sheet: SheetOption = None,
    read: ReadOption = None,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="With --read: who did the sheet.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help=_AS_RELEASE)] = None,
    rescue: Annotated[bool | None, typer.Option("--rescue/--no-rescue", help=_AS_RELEASE, show_default=False)] = None,
    model_labels: Annotated[str | None, typer.Option(metavar="MODEL", help=_AS_RELEASE)] = None,
    without_pull: WithoutPullOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have a random sample of what would be released checked. With no option: sample sizes, or the result."""
    if bool(read) != bool(reviewer):
        raise SpanmillError("--read and --reviewer go together. Give the sheet, and the name of who did it.")
    how = {"variant": variant, "rescue": rescue, "model_labels": model_labels}
    draws = any(option is not None for option in (size, precision, quality, show_spans))
    with open_pipeline(folder) as pipeline:
        sample = pipeline.campaign.audit
        if read and reviewer:
            say_read(sample.read_sheet(read, reviewer=reviewer, encoding=encoding))
        exists, has_options = sample.status(), any(option is not None for option in how.values())
        if draws or (has_options if exists else sheet):
            blind = None if show_spans is None else not show_spans
            drawn = sample.draw(
                size, precision=precision, quality=quality, blind=blind, without_pull=without_pull, **how
            )
            say(f"Audit {drawn.number} has {drawn.size:,} of {plural(drawn.population, 'example')}: {_reach(drawn)}.")
            if drawn.reviewed < drawn.size and not sheet:
                send_out(pipeline, "audit")
        if sheet:
            say_written(sample.write_sheet(sheet), sheet, f"annotate audit --read {sheet} --reviewer NAME")
        result = sample.result()
        sizes = [] if result else sample.sizes(**how)
    if as_json:
        show_json(asdict(result.status) | result.as_json() if result else {"sizes": list(map(asdict, sizes))})
    elif result is None:
        _show_sizes(sizes)
    elif result.estimate:
        _show_result(result, result.estimate)
    elif result.state == "outdated":
        show(f"Audit {result.status.number} is outdated, and no release will quote it. {result.why}")
    elif not (draws or sheet):
        show(f"Audit {result.status.number}: {result.status.reviewed:,} of {result.status.size:,} reviewed.")
        say("It has a result once all are: `annotate pull` takes reviews from the server, and --read from a sheet.")


def _reach(drawn: "AuditStatus") -> str:
    from ...agreement.audit import precision_of

    return f"its interval will reach at most {precision_of(drawn.size, drawn.population):.0f} points either way"


def _show_sizes(sizes: "list[SampleSize]") -> None:
    show(f"{plural(sizes[0].population, 'example')} would be released, and none has been audited.\n")
    show_table(("95% interval, at worst", "items to review"), [(f"±{one.points:g} points", one.items) for one in sizes])
    say("Next: `build-dataset annotate audit --size N`.")


def _show_result(result: "AuditResult", estimate: "AuditEstimate") -> None:
    parts = [("all", "", estimate.overall)] if estimate.overall else []
    for group in (group for group in _GROUPS if group in estimate.groups):
        whole, origins = estimate.groups[group], estimate.origins[group]
        if all(part.of < whole.of for part in origins.values()):
            parts.append((_GROUPS[group], "all", whole))
        parts += [(_GROUPS[group], origin, part) for origin, part in origins.items()]
    rows = [(*names, part.of, part.items, f"{part.wholly_right}", f"{part.exact_f1}") for *names, part in parts]
    show_table(("splits", "origin", "examples", "audited", "wholly right, %", "exact F1"), rows)
    who = "A script" if result.scripted else "The reviewer" if result.reviewers == 1 else "The reviewers"
    show(f"\n{who} {'marked blind' if result.status.blind else 'saw the spans'}. Intervals are at 95%.")
    show(f"The figures are from before the corrections: {result.corrected:,} corrected, {result.removed:,} removed.")
    if estimate.quality is not None:
        more = f" To tell, try `--size {result.status.size + (estimate.more_items or 0)}`."
        verdict = {"yes": "is met.", "no": "is not met."}.get(estimate.met or "", f"lies within the interval.{more}")
        show(f"The stated exact F1 of {100 * estimate.quality:g} {verdict}")
    say("Next: `build-dataset release VERSION`, whose card quotes this.")
