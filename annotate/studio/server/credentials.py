"""Where the workspace's Label Studio is, and the secrets that open it."""

import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ....core.errors import SpanmillError
from ....core.output import replacing

FORMAT = 1

served_here: set[Path] = set()
"""The studio folders whose server this process runs."""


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
    """Those of the server that `annotate serve` runs, if it ever has."""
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
    """The server that this process runs, or else the one that the environment names, or else the workspace's own."""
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
