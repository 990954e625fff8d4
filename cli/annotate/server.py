"""`annotate serve`."""

import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from ..console import open_pipeline, say
from ..options import HERE, WorkspaceOption

_DATABASE = "An empty PostgreSQL database, in place of SQLite. The work so far moves there, and the address is kept."


def serve(
    folder: WorkspaceOption = HERE,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8080,
    public_url: Annotated[str, typer.Option(metavar="URL", help="The address that annotators will use.")] = "",
    database: Annotated[str, typer.Option(metavar="URL", envvar="SPANMILL_DATABASE", help=_DATABASE)] = "",
    advance: Annotated[bool, typer.Option(help="Pull work and hand it on, without being asked.")] = True,
) -> None:
    """Run this workspace's annotation server and its manager's page, until Ctrl+C."""
    from ...annotate.studio.server.credentials import credentials_path

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say("Starting Label Studio, which can take a minute the first time.")
    with suppress(KeyboardInterrupt), ExitStack() as running:
        with open_pipeline(folder) as pipeline:
            serving = pipeline.campaign.serve(host, port, public_url, database=database, advance=advance)
            server = running.enter_context(serving)
        say(f"Label Studio is at {server.url}; your own login is in {credentials_path(folder)}.")
        if host not in ("127.0.0.1", "localhost"):
            say("Other machines can reach it, over plain HTTP. Outside a trusted network, put an HTTPS proxy in front.")
        say(f"Leave this running. Next: open {server.manager_url}, or run `build-dataset annotate invite ADDRESS...`.")
        server.wait()
    say("Stopped Label Studio. Its data stays in the workspace.")
