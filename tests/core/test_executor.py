import math
import operator
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import count
from types import SimpleNamespace

import pytest

from spanmill.core import executor
from spanmill.core.errors import SpanmillError
from spanmill.core.executor import open_executor, ordered_map, weighed_batches


def test_processes_give_results_in_order_and_a_dead_one_is_named():
    with pytest.raises(SpanmillError, match="worker process died"), open_executor(workers=2) as pool:
        assert list(ordered_map(pool, math.factorial, range(30))) == [math.factorial(n) for n in range(30)]
        list(ordered_map(pool, os._exit, [1, 1]))


def test_jobs_are_drawn_only_a_few_ahead_of_the_results():
    jobs = count()
    with ThreadPoolExecutor(2) as pool:
        assert next(ordered_map(pool, str, jobs, ahead=3)) == "0"
    assert next(jobs) <= 3


def test_the_caller_takes_jobs_while_its_worker_is_busy_and_errors_come_in_their_turn():
    with open_executor(workers=1) as pool:
        pool.submit(time.sleep, 0.5)
        results = ordered_map(pool, operator.call, [os.getpid] * 5 + [partial(int, "x")])
        workers = [next(results) != os.getpid() for _ in range(5)]
        assert workers == [True, True, True, False, False]
        with pytest.raises(ValueError, match="invalid literal"):
            next(results)


def test_a_single_job_starts_no_process():
    with open_executor() as pool:
        assert list(ordered_map(pool, lambda _: os.getpid(), [0])) == [os.getpid()]


def test_batches_close_on_reaching_their_weight():
    assert list(weighed_batches(["a", "bcd", "efghi", "j"], len, 4)) == [["a", "bcd"], ["efghi"], ["j"]]


def test_an_absent_scheduler_is_named(lacking, monkeypatch):
    if not find_spec("distributed"):
        lacking("the extra 'cluster' is not installed")
    monkeypatch.setattr(executor, "CLUSTER_PATIENCE", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(SpanmillError, match="No Dask scheduler answers"), open_executor(address):
            pass


@pytest.mark.slow
def test_a_cluster_that_loses_its_last_worker_ends_the_job(lacking, monkeypatch):
    if not find_spec("distributed"):
        lacking("the extra 'cluster' is not installed")
    from distributed import LocalCluster

    monkeypatch.setattr(executor, "CLUSTER_PATIENCE", 0.5)
    with (
        LocalCluster(n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None) as cluster,
        pytest.raises(SpanmillError, match="lost its scheduler or its workers"),
        open_executor(cluster.scheduler_address) as pool,
    ):
        cluster.scale(0)
        while cluster.scheduler_info["workers"]:
            time.sleep(0.05)
        list(ordered_map(pool, abs, [1, 2]))


def test_windows_gets_no_more_processes_than_it_can_wait_on(monkeypatch):
    asked = []
    monkeypatch.setattr(executor, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    monkeypatch.setattr(executor, "cores", lambda: 128)
    monkeypatch.setattr(executor, "ProcessPoolExecutor", lambda size, *_: asked.append(size) or ThreadPoolExecutor())
    with open_executor():
        assert asked == [61]


def test_workers_do_not_run_the_users_script_again(tmp_path):
    (tmp_path / "script.py").write_text(
        "from spanmill.core.executor import open_executor, ordered_map\n"
        "with open_executor(workers=1) as pool:\n"
        "    print(list(ordered_map(pool, abs, [-1, -2])))\n"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "[1, 2]\n"
