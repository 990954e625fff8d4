"""Starting, watching and stopping the workspace's Label Studio, and both ends of the pipes to it."""

import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from ...core.errors import SpanmillError, require_extra
from ...core.progress import SILENT, Progress
from .access import Credentials, served_here, store_credentials, stored_credentials, studio_folder

ActionHandler = Callable[[str, dict[str, Any]], Any]
"""Does what the manager's page asks: it takes an action's name and arguments, and returns something for JSON."""

LAUNCH = (sys.executable, "-P", "-m", f"{__package__}.server.launch")
_STARTING = "Starting Label Studio"


class Server:
    """A running Label Studio. `credentials` hold the manager's login. If its process dies, another is started."""

    def __init__(
        self,
        folder: Path,
        credentials: Credentials,
        start: dict[str, Any],
        answer: ActionHandler,
        command: Sequence[str],
    ) -> None:
        self.credentials, self.log = credentials, folder / "server.log"
        self.last_write = 0.0
        """When someone's work last arrived, by `time.monotonic`."""
        self._start, self._answer, self._command = start | {"credentials": asdict(credentials)}, answer, command
        self._stage, self._is_stopping, self._lock = "loading its code", False, threading.Lock()
        self._started = threading.Event()
        self._fault = ""
        self.process = self._spawn()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def url(self) -> str:
        """The address that people open."""
        return self.credentials.links

    @property
    def manager_url(self) -> str:
        return f"{self.url}/manage/"

    def wait(self) -> NoReturn:
        """Block while the server runs. It raises if the server has died and cannot be started again."""
        while self._watcher.is_alive():
            self._watcher.join(1)  # In short waits, which Ctrl+C interrupts on Windows too.
        lines = self.log.read_text("utf-8", "replace").strip().splitlines() or ["it left no message"]
        raise SpanmillError(
            self._fault or f"Label Studio stopped: {lines[-1]:.200}. See {self.log}, then run this again."
        )

    def await_start(self, progress: Progress) -> None:
        began = time.monotonic()
        while not self._started.wait(0.1):
            if not self._watcher.is_alive():
                self.wait()
            progress.update(_STARTING, 0, 1, f"{self._stage} ({time.monotonic() - began:.0f} s)")
        progress.update(_STARTING, 1, 1)

    def stop(self) -> None:
        with self._lock:
            self._is_stopping = True
            self.process.terminate()
        self._watcher.join()

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            # In a session of its own, Ctrl+C reaches only us, so its end is never mistaken for a crash.
            return subprocess.Popen(
                self._command,
                cwd=self.log.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )

    def _watch(self) -> None:
        while self._listen(self.process):
            with self._lock:
                if self._is_stopping:
                    return
                logging.getLogger("spanmill").warning("Label Studio died, and is starting again. See %s.", self.log)
                self.process = self._spawn()

    def _listen(self, child: Any) -> bool:
        """Read the process's messages until it ends. Returns whether it had begun to serve."""
        was_ready = False
        with suppress(OSError), child:
            self._send(child, self._start)  # Not on the command line, which every user of the machine can read.
            for line in child.stdout:
                match json.loads(line) if line.endswith(b"\n") else None:
                    case {"stage": stage}:
                        self._stage = stage
                    case {"error": error}:
                        self._fault = error
                    case {"is_ready": True}:
                        was_ready = True
                        self._started.set()
                    case {"has_written": True}:
                        self.last_write = time.monotonic()
                    case {"action": _} as question:
                        threading.Thread(target=self._reply, args=(child,), kwargs=question, daemon=True).start()
        return was_ready

    def _reply(self, child: Any, number: int, action: str, arguments: dict[str, Any]) -> None:
        try:
            reply = {"result": self._answer(action, arguments)}
        except SpanmillError as error:
            reply = {"error": str(error)}
        except Exception as error:  # The page must get an answer, or one of the server's threads would wait for ever.
            with self.log.open("a", encoding="utf-8") as log:
                traceback.print_exc(file=log)
            reply = {"error": f"This failed unexpectedly ({error!r:.200}). See {self.log}."}
        self._send(child, reply | {"number": number})

    def _send(self, child: Any, message: dict[str, Any]) -> None:
        with suppress(OSError, ValueError):  # It has ended.
            child.stdin.write(json.dumps(message, default=str).encode() + b"\n")
            child.stdin.flush()


@contextmanager
def serving(
    root: Path,
    host: str = "127.0.0.1",
    port: int = 8080,
    public_url: str = "",
    progress: Progress = SILENT,
    *,
    database: str = "",
    answer: ActionHandler = lambda *_: None,
    command: Sequence[str] = LAUNCH,
) -> Iterator[Server]:
    """The server, running until the block ends. It takes no writer's lock on the workspace."""
    require_extra("studio", "label_studio", "waitress", "axes")
    if public_url and not re.fullmatch(r"https?://[^\s/?#@]+(/[\w.~/-]*)?", public_url, re.ASCII):
        raise SpanmillError(f"--public-url {public_url}: write it in full, like https://labels.example.org.")
    public_url = public_url.rstrip("/")
    folder = studio_folder(root)
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as running:
        try:
            running.enter_context(FileLock(folder / ".server.lock").acquire(timeout=0))
        except Timeout as busy:
            raise SpanmillError("This workspace's Label Studio is running already. Use it, or stop it first.") from busy
        served_here.add(folder)
        running.callback(served_here.remove, folder)
        with listen(host, port) as probe:  # What is wrong is reported at once, not after the slow start.
            port = probe.getsockname()[1]
        everywhere = host == "0.0.0.0"
        url = f"http://{'127.0.0.1' if everywhere else host}:{port}"
        links = public_url or (f"http://{socket.gethostname()}:{port}" if everywhere else url)
        credentials = replace(stored_credentials(root) or Credentials(url, is_own=True), url=url, public_url=links)
        if database := database or credentials.database:
            _check_database(database)
        store_credentials(root, credentials)
        (folder / "server.log").unlink(missing_ok=True)
        start = {"root": folder.parent, "host": host, "port": port, "public_url": public_url}
        server = Server(folder, replace(credentials, database=database), start, answer, command)
        running.callback(server.stop)
        server.await_start(progress)
        yield server


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except (OSError, TypeError, OverflowError) as error:
        code = getattr(error, "errno", None) or 0
        cause = os.strerror(code) if code > 0 else "no such address"
        raise SpanmillError(f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host.") from error


def _check_database(address: str) -> None:
    """Check that PostgreSQL can be reached. No message repeats the address, which may hold a password."""
    from psycopg import OperationalError, ProgrammingError, connect
    from psycopg.conninfo import conninfo_to_dict

    try:
        if not conninfo_to_dict(address).get("dbname"):
            raise ProgrammingError
        connect(address, connect_timeout=10).close()
    except ProgrammingError:
        raise SpanmillError("--database: write it like postgresql://USER:PASSWORD@HOST:5432/NAME.") from None
    except OperationalError as error:
        cause = " ".join(str(error).split())
        raise SpanmillError(f"PostgreSQL cannot be used ({cause:.300}). Start it, or correct --database.") from error


class Parent:
    """The server's end of the pipes, which carry one JSON object a line.

    The server never opens the workspace. It sends actions to the `serve` process, and ends when that process does.
    """

    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), count()
        self._waiting: dict[int, Future[Any]] = {}

    def connect(self) -> dict[str, Any]:
        """Take over the pipes, and return the first message, which says how to start.

        They are moved off standard input and output, where libraries print. On Windows, one that looks at standard
        input as it loads, as NumPy does, would wait for our read to end.
        """
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        start = json.loads(self._input.readline())
        threading.Thread(target=self._read_answers, daemon=True).start()
        return start

    def tell(self, **message: Any) -> None:
        with self._lock:
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()

    def ask(self, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Send an action to `serve`, and wait for its `result`, or its `error` as a sentence."""
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        self.tell(number=number, action=action, arguments=arguments)
        return answer.result()

    def _read_answers(self) -> None:
        try:
            for line in self._input:
                answer = json.loads(line, parse_constant=lambda _: None)  # A browser cannot read NaN.
                self._waiting.pop(answer.pop("number")).set_result(answer)
        finally:
            os._exit(0)  # The pipe closes however the parent dies.


parent = Parent()
