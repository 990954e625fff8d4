"""`build-dataset annotate`."""

import typer

from . import costs, gold, model, ratings, status, team, work

command = typer.Typer(
    help="Run an annotation campaign in Label Studio: serve, invite, push, pull, audit.", no_args_is_help=True
)
for verb in (
    *(team.serve, team.invite, work.push, work.pull, status.status, team.pause, team.resume, team.remove),
    *(gold.gold, costs.plan, costs.pay, gold.audit),
    *(work.tasks, work.export, model.model, ratings.rate, ratings.ratings),
):
    command.command()(verb)
