"""The workspace's own server, which pulls and pushes automatically and does what the manager's page asks.

Each automatic run and each action opens a `Pipeline` of its own, as a command beside the server would.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PositiveInt, ValidationError, validate_call

from ..annotate.campaign.order import WorkStep
from ..annotate.campaign.team import Role, days_ago
from ..annotate.studio.projects import store_own_roster
from ..core.errors import SpanmillError, WorkspaceBusy
from ..core.progress import SILENT, CollectedWarnings, Progress
from .session import Session

if TYPE_CHECKING:
    from ..annotate.studio.process import Server
    from ..annotate.studio.push import Pushed
    from . import Pipeline

_REST = 4
"""The pause after an automatic run or a status, as a multiple of its duration. It leaves the CPU to annotators."""
_LEAST_REST_SECONDS = 3
_IDLE_RESTS = 20
"""With no new work, a run starts only after this many pauses. It finds stalled people, and commands' changes."""
_EVENTS_KEPT = 10


@contextmanager
def serve(
    session: Session,
    host: str = "127.0.0.1",
    port: int = 8080,
    public_url: str = "",
    *,
    database: str = "",
    advance: bool = True,
) -> "Iterator[Server]":
    """The workspace's own Label Studio, which runs for the length of a `with` block.

    Port 0 takes any free one. `public_url` is the address that annotators use, if a proxy stands in front.
    `database` is a PostgreSQL address, in place of SQLite. With `advance`, it calls `advance` as work comes in.
    """
    from ..annotate.studio.process import serving

    with session.reading(through=None) as workspace:
        store_own_roster(workspace)
    root = workspace.root.absolute()
    served = ServedCampaign(root)
    with (
        serving(root, host, port, public_url, session.progress, database=database, answer=served.answer) as server,
        served.advancing(server) if advance else nullcontext(),
    ):
        yield server


@contextmanager
def _opened(root: Path, progress: Progress = SILENT, *, to_write: bool) -> "Iterator[Pipeline]":
    """Open the pipeline. While this writes, a command waits for the end of the block, however long that takes."""
    from . import Pipeline

    with (
        Pipeline.open(root, progress=progress) as pipeline,
        pipeline.workspace.writing(background=True) if to_write else nullcontext(),
    ):
        yield pipeline


def _outcome(pushed: "Pushed | None") -> dict[str, Any]:
    """What a push did, for the page. Zero counts and empty lists are left out."""
    if pushed is None:
        return {}
    done = {name: getattr(pushed.pulled, name) for name in ("annotations", "decisions", "paused", "passed", "failed")}
    done |= {"tasks": pushed.tasks, "withdrawn": pushed.withdrawn, "stalled": pushed.stalled}
    return {name: value for name, value in done.items() if value}


class ServedCampaign:
    """Calls `campaign.advance` soon after work arrives, and now and then when none does. It also answers the manager's
    page: the status from a short-lived copy, and all else by one of the `Actions`."""

    def __init__(self, root: Path) -> None:
        self._root, self._run_is_wanted = root, False
        self._events: deque[dict[str, Any]] = deque(maxlen=_EVENTS_KEPT)
        """The runs that did something, newest first."""
        self._fault: str | None = None
        """Why the last run failed."""
        self._status: dict[str, Any] = {}
        self._status_until, self._status_lock = 0.0, threading.Lock()

    @contextmanager
    def advancing(self, server: "Server") -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._loop, args=(server, stopping), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _loop(self, server: "Server", stopping: threading.Event) -> None:
        while not stopping.is_set():
            began, self._run_is_wanted = time.monotonic(), False
            self._advance()
            rest = max(_LEAST_REST_SECONDS, _REST * (time.monotonic() - began))
            stopping.wait(rest)
            idle_until = time.monotonic() + _IDLE_RESTS * rest
            while not (self._run_is_wanted or server.last_write > began or time.monotonic() > idle_until):
                if stopping.wait(0.5):
                    return

    def _advance(self) -> None:
        try:
            with _opened(self._root, to_write=True) as pipeline:
                outcome = _outcome(pipeline.campaign.advance())
        except WorkspaceBusy:
            self._run_is_wanted = True
        except Exception as error:  # People go on working whatever fails here, and the next run may well succeed.
            is_expected = isinstance(error, SpanmillError)
            if (fault := str(error) if is_expected else repr(error)) != self._fault:
                message = "The server could not pull or hand on work, and will try again. %s"
                logging.getLogger("spanmill").warning(message, fault, exc_info=not is_expected)
            self._fault = fault
        else:
            self._fault = None
            if outcome:
                self._events.appendleft(outcome | {"at": days_ago()})

    def answer(self, action: str, arguments: dict[str, Any]) -> Any:
        if action == "overview":
            return self._overview()
        if action.startswith("_") or action not in vars(Actions):
            raise SpanmillError(f"No action is called {action!r}. Reload the page.")
        warnings = CollectedWarnings()
        try:
            with _opened(self._root, warnings, to_write=action != "guidelines") as pipeline:
                return validate_call(getattr(Actions(pipeline, warnings.texts), action))(**arguments)
        except ValidationError as error:
            fault = error.errors()[0]
            raise SpanmillError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error
        finally:
            with self._status_lock:
                self._status_until, self._run_is_wanted = 0, True

    def _overview(self) -> dict[str, Any]:
        with self._status_lock:
            if (began := time.monotonic()) > self._status_until:
                with _opened(self._root, to_write=False) as pipeline:
                    self._status = asdict(pipeline.campaign.status())
                    self._status["pass_mark"] = 100 * pipeline.workspace.recipe.annotate.pass_mark
                del self._status["gold"]
                self._status_until = time.monotonic() + _REST * (time.monotonic() - began)
        own = {"workspace": self._root.name, "events": list(self._events), "fault": self._fault}
        return self._status | own


class Actions:
    """What the manager's page can ask. Each is a call of the Python API, with its arguments checked by their types."""

    def __init__(self, pipeline: "Pipeline", warnings: list[str]) -> None:
        self._campaign, self._warnings = pipeline.campaign, warnings

    def _report(self, pushed: "Pushed | None") -> dict[str, Any]:
        """A push's outcome, with the problems that held work back and the warnings that a terminal would show."""
        problems = [*map(asdict, pushed.problems if pushed else []), *({"text": text} for text in self._warnings)]
        return _outcome(pushed) | {"problems": problems}

    def invite(self, addresses: list[str], role: Role) -> list[dict[str, Any]]:
        return list(map(asdict, self._campaign.invite(*addresses, role=role)))

    def reset_password(self, person: str) -> dict[str, Any]:
        return asdict(self._campaign.reset_password(person))

    def pause(self, person: str) -> None:
        self._campaign.pause(person)

    def resume(self, person: str) -> None:
        self._campaign.resume(person)

    def remove(self, person: str) -> None:
        self._campaign.remove(person)

    def push(self, limit: PositiveInt) -> dict[str, Any]:
        pushed = self._campaign.push(limit)
        return self._report(pushed) | {"held_back": pushed.held_back}

    def adjudicate(self, limit: PositiveInt) -> dict[str, Any]:
        return self._report(self._campaign.adjudicate(limit))

    def audit(self, size: PositiveInt) -> dict[str, Any]:
        self._campaign.audit.draw(size)
        return self._report(self._campaign.advance())

    def audit_result(self) -> dict[str, Any] | None:
        result = self._campaign.audit.result()
        return result and result.as_json()

    def guidelines(self, step: WorkStep) -> str:
        return self._campaign.guidelines(step)

    def set_guidelines(self, step: WorkStep, text: str, replaces: str) -> None:
        if self._campaign.guidelines(step).splitlines() not in (replaces.splitlines(), text.splitlines()):
            raise SpanmillError("These guidelines were changed elsewhere. Copy your text, and reload the page.")
        self._campaign.set_guidelines(text, step)
