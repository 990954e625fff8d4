"""`build-dataset annotate`."""

import typer

from . import files, model, ratings, server, status, work

command = typer.Typer(
    help="Run an annotation campaign in Label Studio: serve, invite, push, pull.", no_args_is_help=True
)
for verb in (
    *(server.serve, server.invite, server.remove, work.push, work.pull, status.status),
    *(files.tasks, files.export, model.model, ratings.rate, ratings.ratings),
):
    command.command()(verb)
