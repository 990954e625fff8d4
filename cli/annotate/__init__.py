"""`build-dataset annotate`."""

import typer

from . import files, ratings, server, status, work
from .work import sync_campaign

__all__ = ["command", "sync_campaign"]

command = typer.Typer(
    help="Run an annotation campaign in Label Studio: serve, invite, push, pull.", no_args_is_help=True
)
for verb in (
    *(server.serve, server.invite, server.remove, work.push, work.pull, status.status),
    *(files.tasks, files.export, ratings.rate, ratings.ratings),
):
    command.command()(verb)
