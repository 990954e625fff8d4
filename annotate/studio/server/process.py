"""Starting, watching and stopping the workspace's Label Studio."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import httpx
from filelock import FileLock, Timeout

from ....core.errors import SpanmillError, require_extra
from ....core.files import decode
from ....core.progress import SILENT, Progress
from .credentials import Credentials, store_credentials, stored_credentials, studio_folder

_STARTING = "Starting Label Studio"
_STAGES = ("loading its code", "preparing its database", "opening its port")
_SECONDS_TO_START = 900
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "DEBUG": "false",
    "LOG_LEVEL": "WARNING",
    "DJANGO_DB": "sqlite",
    "TASK_LOCK_TTL": "3600",  # A task left open holds a slot in a shared project; by default for a day.
}


@dataclass(frozen=True)
class Server:
    """A running Label Studio. `credentials` hold the manager's login."""

    credentials: Credentials
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def url(self) -> str:
        """The address that people open."""
        return self.credentials.links

    def wait(self) -> NoReturn:
        """Block while it runs. It ends by itself only through a fault."""
        self.process.wait()
        lines = self._logged().strip().splitlines() or ["it left no message"]
        raise SpanmillError(f"Label Studio stopped: {lines[-1]:.200}. See {self.log}, then run this again.")

    def _logged(self) -> str:
        return decode(self.log.read_bytes())[0]

    def await_start(self, progress: Progress) -> None:
        began = time.monotonic()
        with httpx.Client(base_url=self.credentials.url, trust_env=False, timeout=5) as client:
            while not _is_up(client):
                if self.process.poll() is not None:
                    self.wait()
                if (seconds := time.monotonic() - began) > _SECONDS_TO_START:
                    raise SpanmillError(f"Label Studio did not start in {seconds:.0f} seconds. See {self.log}.")
                stage = self._logged().count("spanmill: ")
                progress.update(_STARTING, stage, len(_STAGES), f"{_STAGES[stage]} ({seconds:.0f} s)")
                time.sleep(0.5)
        progress.update(_STARTING, len(_STAGES), len(_STAGES))


def _is_up(client: httpx.Client) -> bool:
    try:
        return client.get("/health/").is_success
    except httpx.TransportError:
        return False


@contextmanager
def serving(
    root: Path, host: str = "127.0.0.1", port: int = 8080, public_url: str = "", progress: Progress = SILENT
) -> Iterator[Server]:
    """The server, running until the block ends. It keeps its data in the workspace, and takes no writer's lock."""
    require_extra("studio", "label_studio")
    if public_url and not re.fullmatch(r"https?://[^\s/?#@]+(/[\w.~/-]*)?", public_url, re.ASCII):
        raise SpanmillError(f"--public-url {public_url}: write it in full, like https://labels.example.org.")
    public_url = public_url.rstrip("/")
    folder = studio_folder(root)
    folder.mkdir(mode=0o700, exist_ok=True)
    with _only_server(folder), (folder / "server.log").open("wb") as log:
        port = _free_port(host, port)
        everywhere = host == "0.0.0.0"
        url = f"http://{'127.0.0.1' if everywhere else host}:{port}"
        links = public_url or (f"http://{socket.gethostname()}:{port}" if everywhere else url)
        credentials = replace(stored_credentials(root) or Credentials(url, is_own=True), url=url, public_url=links)
        store_credentials(root, credentials)
        command = [sys.executable, "-P", "-m", f"{__package__}.launch", host, str(port)]
        environment = _environment(folder, credentials, public_url)
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as child:
            try:
                server = Server(credentials, child, Path(log.name))
                server.await_start(progress)
                yield server
            finally:
                child.terminate()


@contextmanager
def _only_server(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / ".server.lock").acquire(timeout=0)
    except Timeout as error:
        raise SpanmillError("This workspace's Label Studio is running already. Use it, or stop it first.") from error
    with held:
        yield


def _free_port(host: str, port: int) -> int:
    """Label Studio would move to the next port without a word, and every link would be wrong."""
    try:
        with socket.create_server((host, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else "no such address"
        raise SpanmillError(f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host.") from error


def _environment(folder: Path, credentials: Credentials, public_url: str) -> dict[str, str]:
    """Secrets go here, not on the command line, which every user of the machine can read."""
    settings = _SETTINGS | {
        "BASE_DATA_DIR": str(folder),
        "DATABASE_NAME": str(folder / "label_studio.sqlite3"),
        "USERNAME": credentials.email,
        "PASSWORD": credentials.password,
        "USER_TOKEN": credentials.token,
        "HOST": public_url,
        "CSRF_TRUSTED_ORIGINS": "/".join(public_url.split("/")[:3]),
    }
    return {**os.environ, **{f"LABEL_STUDIO_{name}": value for name, value in settings.items()}}
