"""`build-dataset select`."""

import sys
import unicodedata
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import open_pipeline, plural, say, show, show_json, show_table
from ..options import HERE, ClusterOption, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...pipeline.selecting import CheckResult, Sample

_SAMPLE_SIZE = 5
_CHARACTERS = 200
_KEYS = {typed: word[0] for word in ("yes", "no", "skip", "back", "quit") for typed in (word, word[0])}
_KEYS |= {"是": "y", "否": "n"}

Best = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Keep only the N likeliest items. It is saved in the recipe; 0 lifts it."),
]
Size = Annotated[
    int | None,
    typer.Option("--sample", metavar="N", min=1, help="Show N kept answers, and N for each reason to drop one."),
]
Reason = Annotated[str | None, typer.Option(metavar="NAME", help="Show only: kept, or a reason such as low_score.")]
Search = Annotated[str, typer.Option(metavar="TEXT", help="Show only answers or questions that hold this text.")]
ReportOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page with scores and examples.")]
CheckSize = Annotated[
    int | None,
    typer.Option(
        "--check", metavar="N", min=1, help="Judge N random items, here or in the --report. The score learns from them."
    ),
]
Checked = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take the answers to a check, as the report's page saves them.")
]


def command(
    folder: WorkspaceOption = HERE,
    best: Best = None,
    size: Size = None,
    reason: Reason = None,
    search: Search = "",
    report: ReportOption = None,
    check: CheckSize = None,
    checked: Checked = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Filter the answers and remove copies; what is left becomes items."""
    from ...core.workspace import RECIPE_FILE
    from ...pipeline.selecting import CHECK_SIZE
    from ..console import show_funnel

    samples = to_check = result = None
    with open_pipeline(folder, cluster) as pipeline:
        if checked:
            result = pipeline.check_selection(checked)
        selection = pipeline.select(best=best)
        if size or reason or search:
            samples = pipeline.sample_answers(size or _SAMPLE_SIZE, reason=reason, search=search)
        if report:
            pipeline.selection_report(report, check=check or CHECK_SIZE)
        elif check:
            to_check = pipeline.items_to_check(check)
    # The workspace is closed while the user reads, so that other commands can work.
    if to_check and not as_json and (answers := _ask(to_check)):
        with open_pipeline(folder, cluster) as pipeline:
            result, selection = pipeline.check_selection(answers), pipeline.select()
    if as_json:
        lists = {"samples": samples, "to_check": to_check}
        more = {key: [*map(asdict, found)] for key, found in lists.items() if found is not None}
        show_json(selection.as_json() | more | ({"check": result.as_json()} if result else {}))
    elif result:
        _show_check(result)
    elif samples is not None:
        _show_samples(samples)
    elif to_check is not None:
        say("Nothing was checked." if to_check else "No selected item is left to check.")
    elif selection.funnel:
        show_funnel(selection.funnel)
    if best is not None:
        say(f"Saved best = {best} in {RECIPE_FILE}." + (" `--best 0` lifts the limit." if best else ""))
    for note in dict.fromkeys([*(result.notes if result else ()), *selection.notes]):
        say(note)
    if report:
        say(f"Wrote {report}." + " Open it, and answer under Check." * bool(check))
    if not selection.funnel:
        say("There are no threads to select from. Get some with `build-dataset import` or `build-dataset crawl`.")
    elif not selection.items:
        say(
            "No answer was selected. `build-dataset select --sample 5` shows what was dropped. "
            f"Add pages, or loosen the settings under [select] in {RECIPE_FILE}."
        )
    else:
        say(f"Selected {plural(selection.items, 'item')}. Next: `build-dataset {selection.next_step}`.")


def _show_samples(samples: "list[Sample]") -> None:
    for sample in samples:
        show("  ".join([f"[{sample.reason}]", *sample.facts]))
        for label, text in (("Q", sample.question), ("A", sample.answer)):
            show(f"  {label}: {' '.join(text[:_CHARACTERS].split())}{'…' * (len(text) > _CHARACTERS)}")
        for cue in sample.cues[:3]:
            show(f"     {cue}")
        show()
    if not samples:
        say("No answer fits.")


def _ask(items: "list[Sample]") -> dict[str, bool]:
    """Ask the user about each item. Stopping early, also by Ctrl-C or the end of input, keeps the answers so far."""
    answers: dict[str, bool] = {}
    place = 0
    try:
        while place < len(items):
            item = items[place]
            description = f"({item.description})\n" if item.description else ""
            show(f"\n[{place + 1} of {len(items)}] {item.question}\n{description}{item.answer}")
            if (key := _read_key()) == "q":
                break
            if key == "b":
                place = max(place - 1, 0)
                answers.pop(items[place].id, None)
                continue
            if key != "s":
                answers[item.id] = key == "y"
            place += 1
    except KeyboardInterrupt:
        say("")
    return answers


def _read_key() -> str:
    while True:
        sys.stdout.flush()
        say("Does it answer the question in several parts? y(es), n(o), s(kip), b(ack) or q(uit), then Enter:")
        if not (line := sys.stdin.readline()):
            return "q"
        if (typed := unicodedata.normalize("NFKC", line).strip().lower()) in _KEYS:
            return _KEYS[typed]


def _show_check(check: "CheckResult") -> None:
    if check.checked:
        low, high = check.interval
        show(f"\n{check.good} of {check.checked} are good: {check.share:.0%} (95% interval: {low:.0%} to {high:.0%}).")
    if check.thresholds:
        rows = (
            (row.min_score, row.items, f"{row.expected_share:.0%}" if row.items else "-", row.checked, row.good)
            for row in check.thresholds
        )
        show_table(("min_score", "items, at most", "good, by score", "checked", "good"), rows)
