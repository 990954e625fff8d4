"""`annotate serve`, `invite` and `remove`: the server and the people on it."""

import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import progress_bars, say, show, show_json
from ..options import HERE, JsonOption, WorkspaceOption
from .connection import connect


def serve(
    folder: WorkspaceOption = HERE,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8080,
    public_url: Annotated[str, typer.Option(metavar="URL", help="The address that annotators will use.")] = "",
) -> None:
    """Run a private Label Studio for this workspace, until Ctrl+C."""
    from ...annotate.studio.server.credentials import credentials_path
    from ...annotate.studio.server.process import serving
    from ...core.workspace import Workspace

    if public_url and not public_url.startswith(("http://", "https://")):
        raise SpanmillError(f"--public-url {public_url}: write it in full, like https://labels.example.org.")
    Workspace(folder).close()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say("Starting Label Studio, which can take a minute the first time.")
    with suppress(KeyboardInterrupt), ExitStack() as running:
        with progress_bars() as progress:
            server = running.enter_context(serving(folder, host, port, public_url, progress))
        say(f"Label Studio is at {server.credentials.public_url}; your own login is in {credentials_path(folder)}.")
        if host not in ("127.0.0.1", "localhost"):
            say("Other machines can reach it, over plain HTTP. Outside a trusted network, put an HTTPS proxy in front.")
        say("Leave this running. Next, in another terminal: `build-dataset annotate invite ADDRESS...`.")
        server.wait()
    say("Stopped Label Studio. Its data stays in the workspace.")


def invite(
    people: Annotated[
        list[str] | None, typer.Argument(metavar="[ADDRESS]...", help="E-mail addresses. None: show all links again.")
    ] = None,
    folder: WorkspaceOption = HERE,
    reviewer: Annotated[
        bool, typer.Option("--reviewer", help="They choose contexts, review pages or adjudicate, and mark no spans.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Put people on the team, and give each a link. No mail is sent."""
    from ...annotate.studio.invitations import invite as make_links
    from ...core.workspace import Workspace

    with Workspace(folder, write=True) as workspace, connect(workspace) as studio:
        links = make_links(workspace, studio, people or [], reviewer)
    if not links:
        raise SpanmillError(
            "Nobody is on the team yet. Give their addresses: `build-dataset annotate invite ADDRESS...`."
        )
    if as_json:
        show_json([{"name": one.name, "annotator": one.pseudonym, "link": link} for one, link in links.items()])
    else:
        for member, link in links.items():
            show(f"{member.name}  {link}")
    say("Send each their link; they must sign up with that very address. Next: `build-dataset annotate push`.")


def remove(
    people: Annotated[list[str], typer.Argument(metavar="PERSON...", help="Addresses or pseudonyms.")],
    folder: WorkspaceOption = HERE,
) -> None:
    """Take people off the team. Their finished work still counts."""
    from ...annotate.campaign.team import leave
    from ...core.workspace import Workspace

    with Workspace(folder, write=True) as workspace:
        leave(workspace, people)
    say("They get no more work, but keep their accounts. Next: `build-dataset annotate push` hands their tasks on.")
