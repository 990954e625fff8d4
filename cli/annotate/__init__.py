"""`build-dataset annotate`."""

import typer

from . import audit, costs, gold, model, ratings, server, status, team, work

command = typer.Typer(
    help="Run an annotation campaign in Label Studio: serve, invite, push, pull, audit.", no_args_is_help=True
)
for verb in (
    *(server.serve, team.invite, work.push, work.pull, status.status, team.pause, team.resume, team.remove),
    *(gold.gold, costs.plan, costs.pay, audit.audit),
    *(work.tasks, work.export, model.model, ratings.rate, ratings.ratings),
):
    command.command()(verb)
