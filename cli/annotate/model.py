"""`annotate model`: a language model's marks."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core.output import plural
from ..console import open_pipeline, say, say_set_aside, show, show_json
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...annotate.llm.marker import ModelRun


def model(
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Mark at most N more items.")] = None,
    only: Annotated[
        Literal["annotated", "waiting"] | None,
        typer.Option(case_sensitive=False, help="Items that people annotated, or that wait for them."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Add the items that it marked under another prompt.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Send nothing: show the prompt, tokens and cost.")] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="AMOUNT", help="Stop before this run costs more, at the recipe's prices.")
    ] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="Let its marks order the queue, and prefill.")] = False,
    folder: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Let the recipe's language model mark items. Its marks never count as a person's."""
    if dry_run:
        with open_pipeline(folder) as pipeline:
            estimate = pipeline.estimate_model_run(limit=limit, only=only, again=again)
        keys = ("model", "items", "examples", "prompt", "usage", "most_cost")
        show_json({key: asdict(estimate)[key] for key in keys}) if as_json else _show_estimate(estimate)
        return
    with open_pipeline(folder) as pipeline:
        run = pipeline.annotate_with_model(limit=limit, only=only, again=again, budget=budget)
        suggested = pipeline.suggest_from_model() if suggest else None
    say_set_aside(run.set_aside)
    if as_json:
        keys = ("model", "items", "marked", "left", "examples", "stopped", "placed_quotes", "unplaced_quotes")
        counts = {key: getattr(run, key) for key in keys}
        show_json(counts | {"set_aside": run.reasons, "usage": asdict(run.usage), "suggested": suggested})
    else:
        _show_run(run)
    if run.stopped:
        say(run.stopped)
    if suggested is not None:
        say(f"Its marks order {plural(suggested, 'waiting item')}. With prefill = true, their tasks open with them.")
    say("Next: `build-dataset agreement` compares it with people, on the items that two or more have annotated.")


def _show_estimate(estimate: "ModelRun") -> None:
    usage = estimate.usage
    show(f"{estimate.prompt}\n")
    show(f"{estimate.model} would mark {plural(estimate.items, 'item')}. Nothing was sent.")
    show(f"Requests: {usage.requests:,}, and {usage.stored_replies:,} more whose replies are stored.")
    show(f"Tokens: about {usage.input_tokens:,} in and {usage.output_tokens:,} out.")
    if usage.cost:
        show(f"Cost: about {usage.cost:.4g}, or {estimate.most_cost:.4g} if every reply reaches max_reply_tokens.")
    elif usage.requests:
        say("For the cost, set input_price and output_price under [llm].")


def _show_run(run: "ModelRun") -> None:
    if not run.items:
        show(f"No item is left for {run.model} to mark. Select more, or give --again if the prompt has changed.")
        return
    usage, shown = run.usage, plural(len(run.examples), "example")
    show(f"{run.model} marked {run.marked:,} of {plural(run.items, 'item')}, with {shown} from train in its prompt.")
    if run.set_aside:
        show(f"Set aside: {len(run.set_aside):,} ({run.reasons_text}).")
    show(f"Quotes: {run.placed_quotes:,} placed, {run.unplaced_quotes:,} not in their passages and dropped.")
    cost = f" Cost: {usage.cost:.4g}." if usage.cost else ""
    show(
        f"Requests: {usage.requests:,} answered, {usage.stored_replies:,} from stored replies. "
        f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens:,} out.{cost}"
    )
