"""`annotate push` and `pull`; and `tasks` and `export`, which do the same by files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..console import open_pipeline, plural, say, say_set_aside, show_json, show_table
from ..options import HERE, JsonOption, WorkspaceOption

if TYPE_CHECKING:
    from ...annotate.studio.pull import Pulled
    from ...annotate.studio.push import Pushed, PushedProject

NEXT = {
    "select": "There are no items yet. Run `build-dataset select`, or `import` some.",
    "invite": "More people are needed. Next: `build-dataset annotate invite ADDRESS...`.",
    "gold": "The test needs more gold. Next: `build-dataset annotate gold`.",
    "model": "Items wait for a model's spans. Next: `build-dataset annotate model`.",
    "budget": "The budget is used up. Next: `build-dataset agreement`, or `annotate push --budget AMOUNT` to raise it.",
    "push": "Next: `build-dataset annotate push`.",
    "pull": "All work that can go out is out. Next, as people do it: `build-dataset annotate pull`.",
    "agreement": "Nothing waits for a person. Next: `build-dataset agreement`.",
}
"""What to do next, in the words that every subcommand uses."""

LimitOption = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Begin at most N new items, at random: a pilot.")
]
WithoutPullOption = Annotated[bool, typer.Option("--without-pull", help="Use only the work that was pulled before.")]
BestFirstOption = Annotated[
    bool, typer.Option("--best-first", help="With --limit, take those that a model ranked or selection scored best.")
]


def push(
    folder: WorkspaceOption = HERE,
    limit: LimitOption = None,
    cure: Annotated[
        bool, typer.Option("--cure", help="Give failing items an annotator or an adjudicator, best gain first.")
    ] = False,
    adjudicate: Annotated[bool, typer.Option("--adjudicate", help="Give each failing item to an adjudicator.")] = False,
    best_first: BestFirstOption = False,
    budget: Annotated[
        float | None, typer.Option(min=0, metavar="AMOUNT", help="Stop at this total cost. It is saved; 0 lifts it.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give out the work that waits, and hand on what was skipped, stalled or left."""
    with open_pipeline(folder) as pipeline:
        pushed = pipeline.campaign.push(limit, cure=cure, adjudicate=adjudicate, best_first=best_first, budget=budget)
        step = "pull" if pushed.tasks else pipeline.campaign.next_step()
    if any(vars(pushed.pulled).values()):
        say_pulled(pushed.pulled)
    if as_json:
        names = ("tasks", "withdrawn", "unstaffed", "held_back", "unaffordable", "stalled")
        show_json({name: getattr(pushed, name) for name in names} | {"projects": list(map(asdict, pushed.projects))})
    else:
        _show_projects(pushed.projects)
    _say_pushed(pushed, step)


def _show_projects(projects: "Sequence[PushedProject]") -> None:
    shared = {"spans": "annotators", "gold": "you", "audit": "you"}
    if rows := [(one.step, one.name or shared.get(one.step, "reviewers"), one.tasks, one.link) for one in projects]:
        show_table(("step", "for", "new tasks", "link"), rows)


def _say_pushed(pushed: "Pushed", step: str) -> None:
    for name in pushed.stalled:
        say(f"{name} has stalled, and their work goes to others. `annotate resume {name}` brings them back.")
    if pushed.withdrawn:
        say(f"Took back {plural(pushed.withdrawn, 'task')}.")
    if pushed.held_back:
        say(f"--limit held back {plural(pushed.held_back, 'item')}; push again for more.")
    for problem in pushed.problems:
        say(problem.text)
    if any(project.step in ("practice", "test") for project in pushed.projects):
        say("Newcomers get work once they pass: `annotate serve` gives it out by itself, and so does another push.")
    if any(project.step in ("context", "page", "adjudication") for project in pushed.projects):
        say("Reviewers' steps are open to you, and to those whom you add with `annotate invite --reviewer ADDRESS`.")
    if pushed.tasks:
        say(f"Pushed {plural(pushed.tasks, 'task')}. As people work: `build-dataset annotate pull`.")
    else:
        say(f"Nothing new to push. {NEXT[step]}")


def pull(
    folder: WorkspaceOption = HERE,
    full: Annotated[bool, typer.Option("--full", help="Read every task again, not only those that changed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Take in what people have submitted."""
    with open_pipeline(folder) as pipeline:
        pulled, step = pipeline.campaign.pull(full=full), pipeline.campaign.next_step()
    if as_json:
        show_json(vars(pulled) | {"set_aside": Counter(record.reason for record in pulled.set_aside)})
    say_pulled(pulled)
    say("People are still at work: see `build-dataset annotate status`." if step == "pull" else NEXT[step])


def say_pulled(pulled: "Pulled") -> None:
    say_set_aside(pulled.set_aside)
    others = [plural(count, noun) for count, noun in ((pulled.decisions, "decision"), (pulled.skips, "skip")) if count]
    say(f"Pulled {', '.join([plural(pulled.annotations, 'new annotation'), *others])}.")
    for names, result in ((pulled.passed, "Passed the test"), (pulled.failed, "Did not pass")):
        if names:
            say(f"{result}: {', '.join(names)}.")


def tasks(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    folder: WorkspaceOption = HERE,
    limit: LimitOption = None,
    best_first: BestFirstOption = False,
) -> None:
    """Write tasks, a screen and guidelines, to import into a Label Studio project by hand."""
    with open_pipeline(folder) as pipeline:
        count = pipeline.campaign.write_tasks(out, limit, best_first=best_first)
    say(f"Wrote {plural(count, 'task')} to {out / 'tasks.json'}.")
    say("In a new project, paste screen.xml under Labeling Interface and guidelines.html under Annotation settings,")
    say("and import the tasks. On a server run by `annotate serve`, give the project the description `team`.")
    say("Next, when people are done: export as JSON, and run `build-dataset import FILE`.")


def export(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The marks file to write, such as marks.jsonl.")],
    folder: WorkspaceOption = HERE,
    everything: Annotated[
        bool, typer.Option("--all", help="Add gold and retired items, and the work of excluded people.")
    ] = False,
) -> None:
    """Write the annotations as marks, under pseudonyms."""
    with open_pipeline(folder) as pipeline:
        count = pipeline.campaign.export(out, everything=everything)
    say(f"Wrote {plural(count, 'item')} to {out}. `build-dataset agreement` and `import` read it.")
