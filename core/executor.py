"""Where heavy work runs: a pool of local processes, or a Dask cluster."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar, cast

from .. import __version__
from .errors import SpanmillError, require_extra

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Result = TypeVar("Result")

CLUSTER_PATIENCE = 10
"""Seconds to wait for a scheduler to answer, and for it to have a worker."""
_MAX_WINDOWS_WORKERS = 61  # Windows cannot wait on more processes at once.
_JOBS_FOR_A_WORKER = 3
_JOBS_FOR_THE_CALLER = 12  # Enough to keep it busy while the workers start.


class _Worker(SpawnProcess):
    """A process that does not import the user's script again, so the script needs no `__main__` guard."""

    def start(self) -> None:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _WorkerContext(SpawnContext):
    Process = _Worker  # pyright: ignore[reportAssignmentType]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_executor(cluster: str | None = None, workers: int | None = None) -> Iterator[Executor]:
    """An executor on the Dask scheduler at `cluster`, or else on local processes, which start on demand."""
    if cluster is None:
        workers = workers or max(cores() - 1, 1)  # The calling process takes jobs too.
        workers = min(workers, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else workers
        pool = ProcessPoolExecutor(workers, _WorkerContext(), _set_up_worker)
        vars(pool).update(slots=workers, is_local=True)
        interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0002)  # A worker is blocked until we get the GIL to read each 64 kB of its result.
        try:
            yield pool
        except BrokenExecutor as error:
            raise SpanmillError(
                "A worker process died, perhaps for lack of memory. What was stored is whole; run the command again."
            ) from error
        finally:
            sys.setswitchinterval(interval)
            pool.shutdown(cancel_futures=True)
        return
    with open_cluster(cluster) as client:
        executor = client.get_executor(pure=False)
        vars(executor)["slots"] = sum(cast("dict[str, int]", client.nthreads()).values())
        vars(executor)["check_workers"] = partial(_wait_for_a_worker, client, cluster_lost(cluster))
        yield executor


@contextmanager
def open_cluster(address: str) -> Iterator["Client"]:
    """A client of the Dask scheduler, once it has a worker and all its workers run this version of spanmill."""
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    try:
        client = Client(address, timeout=CLUSTER_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SpanmillError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        _check_workers(client, address)
        try:
            yield client
        except (KilledWorker, FutureCancelledError, CancelledError) as error:
            raise cluster_lost(address) from error


def cluster_lost(address: str) -> SpanmillError:
    return SpanmillError(
        f"The cluster at {address} lost its scheduler or its workers. Start them, then run this again to go on."
    )


def _wait_for_a_worker(client: "Client", failure: SpanmillError) -> None:
    try:
        client.wait_for_workers(1, timeout=CLUSTER_PATIENCE)
    except OSError as error:  # A timeout, or a scheduler that is gone.
        raise failure from error


def _check_workers(client: "Client", address: str) -> None:
    def version_there() -> str:  # Nested, so that it is pickled by value for a worker without spanmill.
        from importlib import import_module
        from importlib.util import find_spec

        return import_module("spanmill").__version__ if find_spec("spanmill") else "none"

    _wait_for_a_worker(client, SpanmillError(f"The scheduler has no workers. Start some with `dask worker {address}`."))
    for worker, version in client.run(version_there).items():  # pyright: ignore[reportAttributeAccessIssue, reportOptionalMemberAccess]
        if version != __version__:
            raise SpanmillError(f"The worker {worker} has spanmill {version}. Install spanmill {__version__} there.")


def ordered_map(
    executor: Executor | None, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 0
) -> Iterator[Result]:
    """Like `map`, but on the executor. At most `ahead` jobs are submitted at a time, to bound the memory.

    While the local workers are busy, the calling process runs jobs itself. It also runs the job if there is only one,
    since starting a process would take longer.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if executor is None or len(first) < 2:
        yield from map(work, chain(first, jobs))
        return
    most = min(ahead or sys.maxsize, _JOBS_FOR_A_WORKER * getattr(executor, "slots", cores()))
    most_pending = most + _JOBS_FOR_THE_CALLER * getattr(executor, "is_local", False)
    pending: deque[Future[Result]] = deque()
    for job in chain(first, jobs):
        are_busy = sum(not future.done() for future in pending) >= most
        pending.append(_run_in_caller(work, job) if are_busy else executor.submit(work, job))
        while pending and (len(pending) >= most_pending or pending[0].done()):
            yield _result(executor, pending.popleft())
    while pending:
        yield _result(executor, pending.popleft())


def _run_in_caller(work: Callable[[Job], Result], job: Job) -> Future[Result]:
    """Run the job now. An error is kept in the future, so that the results before it are still delivered."""
    future: Future[Result] = Future()
    try:
        future.set_result(work(job))
    except Exception as error:
        future.set_exception(error)
    return future


def _result(executor: Executor, future: Future[Result]) -> Result:
    """Wait for the result, and check on a cluster meanwhile: without workers, Dask would keep the job for ever."""
    if check_workers := getattr(executor, "check_workers", None):
        while not wait([future], timeout=1).done:
            check_workers()
    return future.result()


def batched(values: Iterable[Job], size: int) -> Iterator[list[Job]]:
    values = iter(values)
    while batch := list(islice(values, size)):
        yield batch


def weighed_batches(values: Iterable[Job], weigh: Callable[[Job], int], weight: int) -> Iterator[list[Job]]:
    """Group values of very different sizes. A batch ends when its total weight reaches `weight`."""
    batch: list[Job] = []
    total = 0
    for value in values:
        batch.append(value)
        total += weigh(value)
        if total >= weight:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _set_up_worker() -> None:
    """Make a worker ignore Ctrl-C, which its parent handles, and exit when the parent does, even if killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The other cores have workers of their own.
    atexit.register(gc.freeze)  # Skip the last garbage collection, which the parent would have to wait for.
    gc.set_threshold(200_000)  # Collect garbage rarely: records are many, and hold no reference cycles.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
