"""Kills, Ctrl-C, a full disk, a torn archive and a dying worker lose no page and store none twice."""

import os
import random
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest
from loopback_site import CAPTCHA, Reply, Site, archived, hang, make_workspace, question, rows, tree

from spanmill.core.workspace import Workspace
from spanmill.crawl import account, archive

pytestmark = pytest.mark.slow  # Each starts a server.


def assert_whole(folder, *sites_and_pages):
    """The workspace holds these pages, each once, in its archive and as threads."""
    expected = sorted((site.root + path, body) for site, pages in sites_and_pages for path, body in pages.items())
    assert archived(folder) == expected
    assert rows(folder, "SELECT url FROM pages ORDER BY 1") == [(url,) for url, _ in expected]
    with Workspace(folder) as workspace:
        assert [(step.entered, step.kept) for step in account.funnel(workspace)] == [(len(expected),) * 2] * 2


@contextmanager
def running(*arguments, **options):
    # A test run in the background of a script ignores SIGINT, and so would its children.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(list(map(str, arguments)), start_new_session=True, preexec_fn=hear_ctrl_c, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.005)


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(handler.connection.detach())


def half_a_page(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + question(0)[:300])


def test_a_page_that_breaks_off_with_no_stated_length_is_fetched_again(cli, tmp_path):
    def unframed(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + question(1).partition("再坐".encode("gbk"))[0])

    folder = make_workspace(tmp_path)
    with Site({"/question/1.html": [unframed, tree(1)["/question/1.html"]]}) as site:
        cli("crawl", "-w", folder, site.first)
    assert_whole(folder, (site, tree(1)))


def test_a_hostile_site_and_kills_at_random_points_end_like_a_calm_run(cli, command, tmp_path):
    chance, pages = random.Random(3), tree(200)
    faults = [Reply(status=429), Reply(status=429, headers={"Retry-After": "0"}), Reply(status=500), reset, half_a_page]
    calm, rough = (make_workspace(tmp_path / name, timeout=1.5, retries=9) for name in ("calm", "rough"))
    with Site(dict(pages)) as site:
        cli("crawl", "-w", calm, site.first)
        troubled = chance.sample(sorted(pages), 60)
        site.pages |= {path: [*chance.choices(faults, k=chance.randint(1, 2)), pages[path]] for path in troubled}
        site.pages |= {path: [wall, pages[path]] for path, wall in zip(troubled, [CAPTCHA, hang] * 2, strict=False)}
        site.hits.clear()
        for hits in sorted(chance.sample(range(5, 230), 4)):
            with running(command, "crawl", "-w", rough, site.first, stderr=subprocess.DEVNULL) as process:
                wait_until(lambda hits=hits: len(site.hits) >= hits, process)
        cli("crawl", "-w", rough, site.first)
    assert all(len(site.pages[path]) == 1 for path in troubled), "every fault was met"
    assert_whole(rough, (site, pages))
    for query in ("SELECT id FROM pages", "SELECT id, question FROM threads", "SELECT id, superseded FROM answers"):
        assert sorted(rows(rough, query)) == sorted(rows(calm, query))


def test_ctrl_c_stops_at_once_with_a_plain_message(cli, command, tmp_path):
    folder, pages = make_workspace(tmp_path, timeout=500), tree(7)
    with Site(pages | {"/question/2.html": [hang, pages["/question/2.html"]]}) as site:
        with running(command, "crawl", "-w", folder, site.first, stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: "/question/7.html" in site.paths, process)
            os.killpg(process.pid, signal.SIGINT)
            message = process.communicate()[1]
        assert process.returncode == 130
        assert message.strip().endswith("run the same command to go on.") and "Traceback" not in message
        cli("crawl", "-w", folder, site.first)
    assert_whole(folder, (site, pages))


def test_a_full_disk_is_one_line_and_the_same_command_goes_on(cli, command, tmp_path):
    noise = random.Random(0).randbytes
    pages = {path: body + f"<!--{noise(100_000).hex()}-->".encode() for path, body in tree(30).items()}
    folder = make_workspace(tmp_path)
    with Site(pages) as site:
        with running(command, "crawl", "-w", folder, site.first, stderr=subprocess.PIPE, text=True) as process:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
            message = process.communicate()[1]
        assert message.splitlines()[-1].startswith("Error: The disk is full") and "Traceback" not in message
        assert 0 < len(archived(folder)) < 30
        cli("crawl", "-w", folder, site.first)
    assert_whole(folder, (site, pages))


@pytest.mark.parametrize("tear", [lambda data: data + data[300:400], lambda data: data[:-900], lambda data: data[:20]])
def test_a_torn_archive_is_mended(cli, tmp_path, tear):
    folder, pages = make_workspace(tmp_path), tree(20)
    with Site(pages) as site:
        cli("crawl", "-w", folder, site.first, "--max-pages", 10)
        [file] = folder.glob("pages/*")
        file.write_bytes(tear(file.read_bytes()))
        cli("crawl", "-w", folder, site.first)
    assert_whole(folder, (site, pages))
    assert rows(folder, "SELECT count(*), sum(superseded) FROM answers") == [(20, 0)]


def test_a_full_archive_file_is_followed_by_another(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FILE_BYTES", 3000)
    folder, pages = make_workspace(tmp_path, connections=1), tree(20)
    with Site(pages) as site:
        cli("crawl", "-w", folder, site.first)
    assert len(list(folder.glob("pages/*"))) > 3
    assert_whole(folder, (site, pages))


@pytest.fixture
def cluster(lacking, tmp_path):
    """A real scheduler's address, and its two workers' processes."""
    dask = Path(sys.executable).with_name("dask")
    if not dask.exists():
        lacking("the extra 'cluster' is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as processes:
        processes.enter_context(running(dask, "scheduler", "--port", port, *local, **quiet))
        worker = [dask, "worker", address, "--no-nanny", "--nthreads", 1, *local]
        workers = [processes.enter_context(running(*worker, **quiet)) for _ in range(2)]
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_cluster_keeps_each_host_with_one_worker_and_outlives_a_killed_one(cli, tmp_path, cluster):
    address, workers = cluster
    folder, pages = make_workspace(tmp_path / "w", delay=0.05), tree(12)
    looking = threading.Lock()

    def asker(handler):
        sockets = ((w, c) for w in workers if w.poll() is None for c in psutil.Process(w.pid).net_connections())
        return next(worker for worker, connection in sockets if connection.laddr == handler.client_address)

    def serve(handler):
        askers = handler.server.askers
        with looking:  # A worker must not die while its sockets are being listed.
            askers.append(asker(handler))
            if handler.server is first and len(askers) == 5:
                askers[-1].kill()
                askers[-1].wait()
        return pages[handler.path]

    with Site(dict.fromkeys(pages, serve)) as first, Site(dict.fromkeys(pages, serve)) as second:
        first.askers, second.askers = [], []
        cli("crawl", "-w", folder, first.first, second.first, "--cluster", address)
    assert_whole(folder, (first, pages), (second, pages))
    killed, survivor = sorted(workers, key=lambda worker: worker.poll() is None)
    assert (first.askers, second.askers) == ([killed] * 5 + [survivor] * 8, [survivor] * 12)
    assert min(first.gaps + second.gaps) >= 0.05

    for number in range(3):  # Large enough to make several batches.
        (tmp_path / f"{number}.html").write_bytes(question(100 + number) + b" " * (4 << 20))
    cli("import", "-w", folder, "--cluster", address, *tmp_path.glob("*.html"))
    assert cli("reparse", "-w", folder, "--all", "--cluster", address, "--json").json()["pages"] == 27
