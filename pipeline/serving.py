"""The workspace's own server, which moves the campaign on by itself and does what the manager's page asks.

Each turn and each action opens a `Pipeline` of its own, as a command beside the server would.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PositiveInt, ValidationError, validate_call

from ..annotate.campaign.order import Step
from ..annotate.campaign.team import Role
from ..annotate.studio.invitations import tell_own_server
from ..annotate.studio.server.process import Server, serving
from ..core.errors import SpanmillError, WorkspaceBusy
from ..core.progress import SILENT
from .session import Session

if TYPE_CHECKING:
    from ..annotate.studio.push import Pushed
    from . import Pipeline

_REST = 4
"""After a turn or a status, this many times its duration passes before the next, so annotators keep the machine."""
_LEAST_REST_SECONDS = 3
_IDLE_RESTS = 20
"""With no new work, a turn comes only after this many rests. It finds who has stalled, and what commands changed."""
_TURNS_KEPT = 10


@contextmanager
def serve(session: Session, host: str, port: int, public_url: str, database: str, advance: bool) -> Iterator[Server]:
    with session.reading(through=None) as workspace:
        tell_own_server(workspace)
    root = workspace.root.absolute()
    turns = Turns(root)
    answer = ManagerActions(root, turns).answer
    with (
        serving(root, host, port, public_url, session.progress, database=database, answer=answer) as server,
        turns.running(server) if advance else nullcontext(),
    ):
        yield server


def _open(root: Path) -> "Pipeline":
    from . import Pipeline

    return Pipeline.open(root, progress=SILENT)


@contextmanager
def _writing(root: Path) -> "Iterator[Pipeline]":
    """A command that comes meanwhile waits for the block, however long it takes."""
    with _open(root) as pipeline, pipeline.workspace.writing(background=True):
        yield pipeline


def _outcome(pushed: "Pushed | None") -> dict[str, Any]:
    """What a push did, without all that it did not do."""
    if pushed is None:
        return {}
    names = ("tasks", "withdrawn", "stalled", "paused", "passed", "failed")
    done = {name: getattr(pushed, name) for name in names}
    done |= {"annotations": pushed.pulled.annotations, "decisions": pushed.pulled.decisions}
    return {name: value for name, value in done.items() if value}


def _report(pushed: "Pushed | None") -> dict[str, Any]:
    """For the manager who asked for a push: also what kept work from going out."""
    return _outcome(pushed) | {"problems": list(map(asdict, pushed.problems if pushed else []))}


class Turns:
    """Calls `campaign.advance` soon after work arrives, and now and then when none does."""

    def __init__(self, root: Path) -> None:
        self._root, self._is_wanted = root, False
        self.latest: deque[dict[str, Any]] = deque(maxlen=_TURNS_KEPT)
        """Those that did something, newest first."""
        self.fault: str | None = None
        """Why the last one failed."""

    def want_one(self) -> None:
        self._is_wanted = True

    @contextmanager
    def running(self, server: Server) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._run, args=(server, stopping), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _run(self, server: Server, stopping: threading.Event) -> None:
        while not stopping.is_set():
            began, self._is_wanted = time.monotonic(), False
            self._take_one()
            rest = max(_LEAST_REST_SECONDS, _REST * (time.monotonic() - began))
            stopping.wait(rest)
            idle_until = time.monotonic() + _IDLE_RESTS * rest
            while not (self._is_wanted or server.last_write > began or time.monotonic() > idle_until):
                if stopping.wait(0.5):
                    return

    def _take_one(self) -> None:
        try:
            with _writing(self._root) as pipeline:
                outcome = _outcome(pipeline.campaign.advance())
        except WorkspaceBusy:
            self.want_one()
        except Exception as error:  # People go on working whatever fails here, and the next turn may well succeed.
            is_expected = isinstance(error, SpanmillError)
            if (fault := str(error) if is_expected else repr(error)) != self.fault:
                warn = logging.getLogger("spanmill").warning
                warn(
                    "The server could not pull or hand on work, and will try again. %s", fault, exc_info=not is_expected
                )
            self.fault = fault
        else:
            self.fault = None
            if outcome:
                self.latest.appendleft(outcome | {"at": datetime.now(UTC).isoformat()})


class ManagerActions:
    """What the manager's page can ask: each method whose name begins with `on_`. All are calls of the Python API."""

    def __init__(self, root: Path, turns: Turns) -> None:
        self._root, self._turns = root, turns
        self._status: dict[str, Any] = {}
        self._status_until, self._status_lock = 0.0, threading.Lock()

    def answer(self, action: str, arguments: dict[str, Any]) -> Any:
        if not (method := getattr(self, f"on_{action}", None)):
            raise SpanmillError(f"No action is called {action!r}. Reload the page.")
        try:
            return method(**arguments)
        except ValidationError as error:
            fault = error.errors()[0]
            raise SpanmillError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error

    @contextmanager
    def _changing(self) -> "Iterator[Pipeline]":
        try:
            with _writing(self._root) as pipeline:
                yield pipeline
        finally:
            with self._status_lock:
                self._status_until = 0
            self._turns.want_one()

    @validate_call
    def on_overview(self) -> dict[str, Any]:
        with self._status_lock:
            if (began := time.monotonic()) > self._status_until:
                with _open(self._root) as pipeline:
                    self._status = asdict(pipeline.campaign.status())
                    self._status["pass_mark"] = 100 * pipeline.workspace.recipe.annotate.pass_mark
                self._status_until = time.monotonic() + _REST * (time.monotonic() - began)
        turns = {"turns": list(self._turns.latest), "fault": self._turns.fault}
        return self._status | turns | {"workspace": self._root.name}

    @validate_call
    def on_invite(self, addresses: list[str], role: Role) -> list[dict[str, Any]]:
        with self._changing() as pipeline:
            return list(map(asdict, pipeline.campaign.invite(*addresses, role=role)))

    @validate_call
    def on_reset_password(self, person: str) -> dict[str, Any]:
        with self._changing() as pipeline:
            return asdict(pipeline.campaign.reset_password(person))

    @validate_call
    def on_pause(self, person: str) -> None:
        with self._changing() as pipeline:
            pipeline.campaign.pause(person)

    @validate_call
    def on_resume(self, person: str) -> None:
        with self._changing() as pipeline:
            pipeline.campaign.resume(person)

    @validate_call
    def on_remove(self, person: str) -> None:
        with self._changing() as pipeline:
            pipeline.campaign.remove(person)

    @validate_call
    def on_push(self, limit: PositiveInt) -> dict[str, Any]:
        with self._changing() as pipeline:
            pushed = pipeline.campaign.push(limit)
        return _report(pushed) | {"held_back": pushed.held_back}

    @validate_call
    def on_adjudicate(self, limit: PositiveInt) -> dict[str, Any]:
        with self._changing() as pipeline:
            return _report(pipeline.campaign.adjudicate(limit))

    @validate_call
    def on_audit(self, size: PositiveInt) -> dict[str, Any]:
        with self._changing() as pipeline:
            pipeline.campaign.audit.draw(size)
            return _report(pipeline.campaign.advance())

    @validate_call
    def on_audit_result(self) -> dict[str, Any] | None:
        with self._changing() as pipeline:
            result = pipeline.campaign.audit.result()
        return result and result.as_json()

    @validate_call
    def on_guidelines(self, step: Step) -> str:
        with _open(self._root) as pipeline:
            return pipeline.campaign.guidelines(step)

    @validate_call
    def on_set_guidelines(self, step: Step, text: str, replaces: str) -> None:
        with self._changing() as pipeline:
            if pipeline.campaign.guidelines(step).splitlines() not in (replaces.splitlines(), text.splitlines()):
                raise SpanmillError("These guidelines were changed elsewhere. Copy your text, and reload the page.")
            pipeline.campaign.set_guidelines(text, step)
