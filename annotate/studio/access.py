"""Who may use the server: the manager's credentials and the team's roster. Both are files in the folder `studio`."""

import json
import os
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ...core.errors import SpanmillError
from ...core.output import replacing

FORMAT = 1

served_here: set[Path] = set()
"""The studio folders whose server this process runs."""

_DESCRIPTION = re.compile(r"spanmill ([0-9a-f]+) (\S+) (\S+)")


def studio_folder(root: Path) -> Path:
    return root.absolute() / "studio"


def credentials_path(root: Path) -> Path:
    return studio_folder(root) / "credentials.json"


@dataclass(frozen=True)
class Credentials:
    url: str
    token: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)
    public_url: str = ""
    """The address in annotators' links, where it is not `url`."""
    email: str = "lead@localhost"
    password: str = field(default_factory=lambda: secrets.token_urlsafe(15), repr=False)
    is_own: bool = False
    """Whether `annotate serve` runs it for this workspace, on this machine."""
    database: str = field(default="", repr=False)
    """The address of its PostgreSQL database. Without one it uses SQLite."""

    @property
    def links(self) -> str:
        return self.public_url or self.url


def stored_credentials(root: Path) -> Credentials | None:
    """The credentials of the server that `annotate serve` runs. None if it has never run."""
    path = credentials_path(root)
    if not path.exists():
        return None
    with suppress(ValueError, TypeError):
        match json.loads(path.read_bytes()):
            case {"format": 1, **stored} if {"token", "password"} <= stored.keys():
                return Credentials(**{name: str(value) for name, value in stored.items()}, is_own=True)
    raise SpanmillError(f"{path} is damaged or from a newer spanmill. Restore it, or upgrade spanmill.")


def store_credentials(root: Path, credentials: Credentials) -> None:
    stored = {name: value for name, value in asdict(credentials).items() if name != "is_own" and value}
    with replacing(credentials_path(root)) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(json.dumps({"format": FORMAT, **stored}, indent=2) + "\n", "utf-8")


def find_credentials(root: Path) -> Credentials:
    """The credentials of the server that this process runs, or else the environment's, or else the workspace's own."""
    if studio_folder(root) in served_here and (stored := stored_credentials(root)):
        return stored
    url, token = (os.environ.get(name, "").strip() for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"))
    if url and token:
        own = stored_credentials(root)
        return replace(own, token=token) if own and own.url == url.rstrip("/") else Credentials(url.rstrip("/"), token)
    if not url and (stored := stored_credentials(root)):
        return stored
    if url or token:
        raise SpanmillError("Only one of LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY is set. Set both, or neither.")
    raise SpanmillError(
        "This workspace has no Label Studio yet. Run `build-dataset annotate serve` in another terminal, "
        "or set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY for a server of your own."
    )


class ProjectPurpose(NamedTuple):
    """What a project is for. It is written as the project's description, since titles are not unique."""

    campaign: str
    step: str
    owner: str | None

    def __str__(self) -> str:
        return f"spanmill {self.campaign} {self.step} {self.owner or 'shared'}"

    @classmethod
    def of(cls, description: str | None) -> "ProjectPurpose | None":
        """Parse a project's description. None for a project that was made by hand."""
        match = _DESCRIPTION.fullmatch(description or "")
        return cls(match[1], match[2], None if match[3] == "shared" else match[3]) if match else None


class RosterEntry(BaseModel):
    address: str
    """The address that they log in with."""
    pseudonym: str
    steps: list[str]
    """The steps whose shared project is open to them."""
    invitation: str | None
    """The secret in their own link."""
    shared_link: bool
    """Whether they were sent Label Studio's link for everyone, which then still lets this address sign up."""
    invited_at: datetime | None
    reset_at: datetime | None = None
    """When the manager reset their password. From then until they next log in, their link sets a new one."""
    standing: Literal["working", "newcomer", "paused", "failed"] = "working"
    """A newcomer has yet to finish the test. Those who are paused, or failed it, may log in but not work."""


class Roster(BaseModel):
    """A campaign's present team. The server refuses everyone who is on no roster, except the manager."""

    format: Literal[1] = 1
    campaign: str = Field(pattern="^[0-9a-f]{1,64}$")
    people: list[RosterEntry]

    def admits(self, address: str, purpose: ProjectPurpose) -> bool:
        return purpose.campaign == self.campaign and any(
            purpose.owner == person.pseudonym if purpose.owner else purpose.step in person.steps
            for person in self.people
            if person.address == address
        )


def store_roster(studio_folder: Path, roster: Roster) -> None:
    with replacing(studio_folder / "rosters" / f"{roster.campaign}.json") as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(roster.model_dump_json(indent=2) + "\n", "utf-8")


def stored_rosters(studio_folder: Path) -> list[Roster]:
    """The roster of each workspace that uses the server. They are read each time, so a removal holds at once."""
    return [_parsed(path.read_bytes()) for path in sorted(studio_folder.glob("rosters/[0-9a-f]*.json"))]


_parsed = lru_cache(maxsize=256)(Roster.model_validate_json)
