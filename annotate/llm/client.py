"""A client that sends many requests at once, keeps to a budget, and reuses stored replies."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ...core.errors import BadRecord, SpanmillError, require_extra
from ...core.progress import SILENT, Progress
from ...core.recipe.llm import LlmSettings
from .replies import FAILED, REPLIES_FILE, NoReply, Reply, ReplyStore, Request, estimate_tokens

if TYPE_CHECKING:
    from .endpoint import Endpoint

Subject = TypeVar("Subject")
ReplyOrFault = Reply | BadRecord

_FAILURES_IN_A_ROW = 5
_QUEUED_PER_THREAD = 4
_SHORTEST_REPLY = 16  # In tokens. Some services reject a lower limit.
_QUOTED_SHARE = 0.2
"""How much of a passage a reply is expected to repeat."""


class BudgetSpent(SpanmillError):
    """The next request could go over the budget."""


@dataclass
class Usage:
    """The requests, tokens and cost of a run, measured or estimated."""

    requests: int = 0
    stored_replies: int = 0
    """Requests that needed no sending, since their replies were stored."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class Client:
    """Asks the recipe's model, and stores its replies in `folder`. The budget covers all calls of one client."""

    def __init__(self, settings: LlmSettings, folder: Path, progress: Progress = SILENT) -> None:
        if not (settings.url and settings.model.strip()):
            raise SpanmillError(
                f"No language model is named. Under [llm] in {folder / 'spanmill.toml'}, set url, such as "
                '"http://127.0.0.1:8000/v1", and model.'
            )
        require_extra("llm", "openai")
        self.settings, self.usage = settings, Usage()
        self._path, self._progress = folder / REPLIES_FILE, progress
        self._lock = threading.Lock()
        self._longest_reply = 0
        self._unknown_cost = 0.0
        """The highest possible cost of the requests that got no reply."""

    def estimate(self, requests: Iterable[Request]) -> Usage:
        """The tokens and cost that these requests would need. Nothing is sent."""
        usage = Usage()
        with closing(ReplyStore(self._path)) as store:
            for request in requests:
                if store.find(request):
                    usage.stored_replies += 1
                else:
                    quoted = 10 + round(_QUOTED_SHARE * estimate_tokens(request.question["content"]))
                    self._count(usage, request.estimated_tokens, min(quoted, self.settings.max_reply_tokens))
        return usage

    def ask(self, requests: Iterable[tuple[Subject, Request]]) -> Iterator[tuple[Subject, ReplyOrFault]]:
        """Each request's reply or fault, in order. The caller's subject, such as an example, comes back with it."""
        failures = 0
        with closing(self._results(requests)) as results:
            for subject, result in results:
                failures = failures + 1 if isinstance(result, BadRecord) and result.reason == FAILED else 0
                yield subject, result
                if failures == _FAILURES_IN_A_ROW:
                    raise SpanmillError(f"{failures} requests in a row failed. For the last, {result}.")

    def _results(
        self, requests: Iterable[tuple[Subject, Request]]
    ) -> Generator[tuple[Subject, ReplyOrFault], None, None]:
        from .endpoint import Endpoint

        settings, stop = self.settings, threading.Event()
        queue: deque[tuple[Subject, Request, Reply | Future[ReplyOrFault]]] = deque()
        sending: dict[str, tuple[Request, Future[ReplyOrFault]]] = {}

        def oldest() -> tuple[Subject, ReplyOrFault]:
            subject, request, awaited = queue.popleft()
            result = awaited.result() if isinstance(awaited, Future) else awaited
            if request.id in sending and sending[request.id][1] is awaited:
                del sending[request.id]
            elif isinstance(result, Reply):
                self.usage.stored_replies += 1
            return subject, result

        with (
            closing(ReplyStore(self._path)) as store,
            closing(Endpoint(settings, self._progress)) as endpoint,
            ThreadPoolExecutor(settings.concurrency) as threads,
        ):
            try:
                for subject, request in requests:
                    sent = sending.get(request.id)
                    awaited = sent[1] if sent else store.find(request)
                    if awaited is None:
                        while not self._affords(request, (each for each, _ in sending.values())):
                            if not queue:
                                raise self._budget_spent(request)
                            yield oldest()
                        awaited = threads.submit(self._send, endpoint, store, request, stop)
                        sending[request.id] = request, awaited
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

    def _send(self, endpoint: "Endpoint", store: ReplyStore, request: Request, stop: threading.Event) -> ReplyOrFault:
        """Runs in a worker thread. It stores a usable reply at once, so the reply is kept even if the run stops."""

        def counted(request: Request, max_tokens: int) -> tuple[Reply, str]:
            reply, served = endpoint.send(request, stop, max_tokens)
            with self._lock:
                self._count(self.usage, reply.input_tokens, reply.output_tokens)
            return reply, served

        try:
            reply, served = counted(request, self.settings.max_reply_tokens)
            if request.may_be_truncated(reply.input_tokens) and not request.was_truncated(reply.input_tokens):
                # With a word added, the count is no higher if the server's context window is full. The budget has room
                # for this: it allowed a token for each byte, and the server counted under half as many.
                longer = request.question | {"content": request.question["content"] + "\nEnd."}
                again, _ = counted(replace(request, question=longer), _SHORTEST_REPLY)
                reply = replace(reply, input_tokens=max(reply.input_tokens, again.input_tokens))
        except BadRecord as fault:
            with self._lock:
                self._unknown_cost += self._max_cost(request) if isinstance(fault, NoReply) else 0
            return fault
        with self._lock:
            if self._longest_reply <= 1.1 * reply.max_tokens < reply.output_tokens:
                self._progress.warn(
                    f"The server ignores max_reply_tokens: a reply had {reply.output_tokens:,} tokens. Under a "
                    "budget, requests go one at a time, and each counts as twice the longest reply so far."
                )
            self._longest_reply = max(self._longest_reply, reply.output_tokens, 1)
        name = self.settings.kept_under
        if served and self.settings.check_weights and (first := store.first_served(name, served)) != served:
            raise SpanmillError(
                f"The replies kept under {name} came from {first}, but the server answers as {served}. "
                'To keep them apart, set name = "ANOTHER-NAME" under [llm]. If both are the same weights, set '
                "check_weights = false."
            )
        if reply.outcome == "broken":
            return BadRecord(FAILED, f"the server broke off its reply ({reply.ending}); run this again")
        if request.may_be_truncated(reply.input_tokens):
            read = f"{reply.input_tokens:,} of the prompt's {request.estimated_tokens:,} or so tokens"
            return BadRecord("too_long", f"the server read only {read}; give it a longer context, and run this again")
        store.add(request, reply)
        return reply

    @property
    def _limit_is_ignored(self) -> bool:
        return self._longest_reply > 1.1 * self.settings.max_reply_tokens

    def _max_cost(self, request: Request) -> float:
        longest = 2 * self._longest_reply if self._limit_is_ignored else self.settings.max_reply_tokens
        return self.settings.cost(request.most_tokens, longest)

    def _affords(self, request: Request, open_requests: Iterable[Request]) -> bool:
        """Whether the budget covers the worst case. Requests go one by one until a reply has kept to the limit."""
        if self.settings.budget is None:
            return True
        requests = [request, *open_requests]
        if len(requests) > 1 and (not self._longest_reply or self._limit_is_ignored):
            return False
        return self.usage.cost + self._unknown_cost + sum(map(self._max_cost, requests)) <= self.settings.budget

    def _budget_spent(self, request: Request) -> BudgetSpent:
        unknown = f", up to {self._unknown_cost:.2g} more went on requests with no reply" if self._unknown_cost else ""
        return BudgetSpent(
            f"The budget of {self.settings.budget:g} stops the run: {self.usage.cost:.4g} is spent{unknown}, and the "
            f"next request could cost {self._max_cost(request):.2g}. The replies are kept. To go on, run this again "
            "or raise the budget."
        )

    def _count(self, usage: Usage, input_tokens: int, output_tokens: int) -> None:
        usage.requests += 1
        usage.input_tokens += input_tokens
        usage.output_tokens += output_tokens
        usage.cost = self.settings.cost(usage.input_tokens, usage.output_tokens)
