"""Many requests at once, within a budget, and none that was answered before."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...core.errors import BadRecord, SpanmillError, require_extra
from ...core.progress import SILENT, Progress
from ...core.recipe.llm import LlmSettings
from .replies import REPLIES_FILE, Reply, ReplyStore, Request
from .tokens import estimate_input, estimate_tokens, most_input

Subject = TypeVar("Subject")

_FAILURES_IN_A_ROW = 5
_QUEUED_PER_THREAD = 4
_QUOTED_SHARE = 0.2
"""How much of a passage a reply is expected to repeat."""


class BudgetSpent(SpanmillError):
    """The next request could go over the budget."""


@dataclass
class Usage:
    """What a run paid for, or is expected to."""

    requests: int = 0
    stored_replies: int = 0
    """Requests that needed no sending, since their replies were stored."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class Client:
    """The recipe's model, with the replies that are stored in `folder`. The budget covers the client's whole life."""

    def __init__(self, settings: LlmSettings, folder: Path, progress: Progress = SILENT) -> None:
        if not (settings.url and settings.model.strip()):
            raise SpanmillError(
                f"No language model is named. Under [llm] in {folder / 'spanmill.toml'}, set url, such as "
                '"http://127.0.0.1:8000/v1", and model.'
            )
        require_extra("llm", "openai")
        self.settings, self.usage = settings, Usage()
        self._path, self._progress = folder / REPLIES_FILE, progress

    def estimate(self, requests: Iterable[Request]) -> Usage:
        """What these requests would use. Nothing is sent."""
        usage = Usage()
        with closing(ReplyStore(self._path)) as store:
            for request in requests:
                if store.find(request, self.settings.max_reply_tokens):
                    usage.stored_replies += 1
                else:
                    quoted = 10 + round(_QUOTED_SHARE * estimate_tokens(request.question["content"]))
                    self._count(usage, estimate_input(request.messages), min(quoted, self.settings.max_reply_tokens))
        return usage

    def ask(self, requests: Iterable[tuple[Subject, Request]]) -> Iterator[tuple[Subject, Reply | BadRecord]]:
        """Each request's subject with its reply, or with the reason that it has none, in order."""
        from .endpoint import FAILED

        failures = 0
        with closing(self._outcomes(requests)) as outcomes:
            for subject, outcome in outcomes:
                failures = failures + 1 if isinstance(outcome, BadRecord) and outcome.reason == FAILED else 0
                yield subject, outcome
                if failures == _FAILURES_IN_A_ROW:
                    raise SpanmillError(f"{failures} requests in a row failed. For the last, {outcome}.")

    def _outcomes(
        self, requests: Iterable[tuple[Subject, Request]]
    ) -> Generator[tuple[Subject, Reply | BadRecord], None, None]:
        from .endpoint import Endpoint

        settings, stop = self.settings, threading.Event()
        queue: deque[tuple[Subject, Request, Reply | Future[Reply | BadRecord]]] = deque()
        sending: dict[str, Future[Reply | BadRecord]] = {}
        reserved: dict[str, float] = {}

        def send(request: Request) -> Reply | BadRecord:
            try:
                reply = endpoint.send(request, stop)
            except BadRecord as fault:
                return fault
            store.add(request, reply)  # By this thread and at once, whatever becomes of the run.
            return reply

        def oldest() -> tuple[Subject, Reply | BadRecord]:
            subject, request, awaited = queue.popleft()
            outcome = awaited.result() if isinstance(awaited, Future) else awaited
            if sending.get(request.id) is awaited:
                del sending[request.id], reserved[request.id]
                if isinstance(outcome, Reply):
                    self._count(self.usage, outcome.input_tokens, outcome.output_tokens)
            elif isinstance(outcome, Reply):
                self.usage.stored_replies += 1
            return subject, outcome

        with (
            closing(ReplyStore(self._path)) as store,
            closing(Endpoint(settings, self._progress)) as endpoint,
            ThreadPoolExecutor(settings.concurrency) as threads,
        ):
            try:
                for subject, request in requests:
                    awaited = sending.get(request.id) or store.find(request, settings.max_reply_tokens)
                    if awaited is None:
                        # The most that a request can cost is held back until its real cost is known.
                        most = settings.cost(most_input(request.messages), settings.max_reply_tokens)
                        while not self._affords(most + sum(reserved.values())):
                            if not queue:
                                raise self._budget_spent(most)
                            yield oldest()
                        awaited = sending[request.id] = threads.submit(send, request)
                        reserved[request.id] = most
                    queue.append((subject, request, awaited))
                    if len(queue) >= _QUEUED_PER_THREAD * settings.concurrency:
                        yield oldest()
                while queue:
                    yield oldest()
            except KeyboardInterrupt:
                self._progress.warn("Waiting for the open requests, so that their replies are kept.")
                raise
            finally:
                stop.set()

    def _affords(self, cost: float) -> bool:
        return self.settings.budget is None or self.usage.cost + cost <= self.settings.budget

    def _budget_spent(self, most: float) -> BudgetSpent:
        return BudgetSpent(
            f"The budget of {self.settings.budget:g} stops the run: {self.usage.cost:.4g} is spent, and the next "
            f"request could cost {most:.2g}. The replies are kept. To go on, run this again or raise the budget."
        )

    def _count(self, usage: Usage, input_tokens: int, output_tokens: int) -> None:
        usage.requests += 1
        usage.input_tokens += input_tokens
        usage.output_tokens += output_tokens
        usage.cost = self.settings.cost(usage.input_tokens, usage.output_tokens)
