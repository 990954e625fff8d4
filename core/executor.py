"""Where heavy work runs: a pool of local processes, or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

from .errors import SpanmillError, require_extra

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_executor(cluster: str | None = None, workers: int | None = None) -> Iterator[Executor]:
    """The Dask scheduler at `cluster`, or else local processes, which start only when given work."""
    if cluster is None:
        pool = ProcessPoolExecutor(workers or cores(), multiprocessing.get_context("spawn"), _follow_parent)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(cluster, timeout="10s", set_as_default=False)
    except (OSError, ValueError) as error:
        raise SpanmillError(f"No Dask scheduler answers at {cluster}. Start one with `dask scheduler`.") from error
    with client:
        yield client.get_executor(pure=False)


def ordered_map(
    executor: Executor | None, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 0
) -> Iterator[Result]:
    """`map` on the executor, with few jobs in flight so that memory stays flat.

    A single job is done here: starting a process would cost more.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if executor is None or len(first) < 2:
        yield from map(work, chain(first, jobs))
        return
    running: deque[Future[Result]] = deque()
    for job in chain(first, jobs):
        running.append(executor.submit(work, job))
        if len(running) > (ahead or 4 * cores()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def batched(values: Iterable[Job], size: int) -> Iterator[list[Job]]:
    values = iter(values)
    while batch := list(islice(values, size)):
        yield batch


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it, even if it is killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
