"""`annotate serve`, and the people who use the server: `invite`, `pause`, `resume` and `remove`."""

import signal
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import Annotated

import typer

from ...core.errors import SpanmillError
from ..console import open_pipeline, say, show, show_json
from ..options import HERE, JsonOption, WorkspaceOption
from .work import NEXT

_DATABASE = "An empty PostgreSQL database, in place of SQLite. The work so far moves there, and the address is kept."

People = Annotated[list[str], typer.Argument(metavar="PERSON...", help="Addresses or pseudonyms.")]


def serve(
    folder: WorkspaceOption = HERE,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8080,
    public_url: Annotated[str, typer.Option(metavar="URL", help="The address that annotators will use.")] = "",
    database: Annotated[str, typer.Option(metavar="URL", envvar="SPANMILL_DATABASE", help=_DATABASE)] = "",
    advance: Annotated[bool, typer.Option(help="Pull work and hand it on, without being asked.")] = True,
) -> None:
    """Run this workspace's annotation server and its manager's page, until Ctrl+C."""
    from ...annotate.studio.access import credentials_path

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


def invite(
    people: Annotated[
        list[str] | None, typer.Argument(metavar="[ADDRESS]...", help="E-mail addresses. None: show all links again.")
    ] = None,
    folder: WorkspaceOption = HERE,
    reviewer: Annotated[
        bool, typer.Option("--reviewer", help="They review, adjudicate and audit, and mark no spans.")
    ] = False,
    also_review: Annotated[bool, typer.Option("--also-review", help="They mark spans, and review as well.")] = False,
    signed_up_as: Annotated[
        str | None, typer.Option(metavar="ACCOUNT", help="The mistyped address, or user-ID, that this person uses.")
    ] = None,
    reset_password: Annotated[bool, typer.Option("--reset-password", help="Their link sets a new one.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Put people on the team, and give each a link. No mail is sent."""
    if reviewer and also_review:
        raise SpanmillError("--reviewer marks no spans, and --also-review does. Give one of them.")
    if reset_password and (not people or reviewer or also_review or signed_up_as):
        raise SpanmillError("--reset-password takes addresses, and no other option.")
    role = "reviewer" if reviewer else "both" if also_review else "annotator"
    with open_pipeline(folder) as pipeline:
        if reset_password:
            invitations = list(map(pipeline.campaign.reset_password, people or []))
        else:
            invitations = pipeline.campaign.invite(*people or [], role=role, signed_up_as=signed_up_as)
        step = "pull" if signed_up_as else pipeline.campaign.next_step()
    if as_json:
        show_json(list(map(asdict, invitations)))
    else:
        for invitation in invitations:
            show(f"{invitation.name}  {invitation.link}")
    say(f"Send each their own link, which is for that address alone. {NEXT[step]}")


def pause(people: People, folder: WorkspaceOption = HERE) -> None:
    """Give people no work for now. They keep their accounts."""
    with open_pipeline(folder) as pipeline:
        pipeline.campaign.pause(*people)
        step = pipeline.campaign.next_step()
    say(f"They get no work until `annotate resume`. {NEXT[step]}")


def resume(people: People, folder: WorkspaceOption = HERE) -> None:
    """Let people work who were paused or stalled, or who have not passed the test."""
    with open_pipeline(folder) as pipeline:
        pipeline.campaign.resume(*people)
        step = pipeline.campaign.next_step()
    say(f"They may work. {NEXT[step]}")


def remove(people: People, folder: WorkspaceOption = HERE) -> None:
    """Take people off the team, and end their access. Their finished work still counts."""
    with open_pipeline(folder) as pipeline:
        locked_out, step = pipeline.campaign.remove(*people), pipeline.campaign.next_step()
    access = "Their links and their access have ended" if locked_out else "They can still log in to that server"
    say(f"They get no more work. {access}. {NEXT[step]}")
