"""Who may use the server, and for what. The workspace writes this down, and the server's guard reads it."""

import re
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from ....core.output import replacing

_DESCRIPTION = re.compile(r"spanmill ([0-9a-f]+) (\S+) (\S+)")


class Purpose(NamedTuple):
    """What a project is for. It is written as the project's description, since titles are not unique."""

    campaign: str
    step: str
    owner: str | None

    def __str__(self) -> str:
        return f"spanmill {self.campaign} {self.step} {self.owner or 'shared'}"

    @classmethod
    def of(cls, description: str | None) -> "Purpose | None":
        """None for a project that was made by hand."""
        match = _DESCRIPTION.fullmatch(description or "")
        return cls(match[1], match[2], None if match[3] == "shared" else match[3]) if match else None


class Person(BaseModel):
    address: str
    """The one that they log in with."""
    pseudonym: str
    steps: list[str]
    """Those whose shared project is open to them."""
    invitation: str | None
    """The secret in their own link."""
    shared_link: bool
    """Whether they were sent Label Studio's link for everyone, which then still lets this address sign up."""
    invited_at: datetime | None
    reset_at: datetime | None = None
    """From then until they next log in, their link sets a new password."""
    standing: Literal["working", "newcomer", "paused", "failed"] = "working"
    """A newcomer has yet to finish the test. Those who are paused, or failed it, may log in but not work."""


class Roster(BaseModel):
    """A campaign's present team. Whoever is on no roster reaches nothing."""

    format: Literal[1] = 1
    campaign: str = Field(pattern="^[0-9a-f]{1,64}$")
    people: list[Person]

    def admits(self, address: str, purpose: Purpose) -> bool:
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
    """One for each workspace that uses the server. They are read afresh, so a removal holds from the next request."""
    return [_parsed(path.read_bytes()) for path in sorted(studio_folder.glob("rosters/[0-9a-f]*.json"))]


_parsed = lru_cache(maxsize=256)(Roster.model_validate_json)
