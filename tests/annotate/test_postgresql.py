"""The server as it runs in production: on a real PostgreSQL, behind HTTPS, and through a crash."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest
from campaign_items import ANSWERS
from scripted_team import Script, marking

from spanmill import Pipeline
from spanmill.annotate.studio.access import stored_credentials
from spanmill.core.progress import SILENT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("studio")]


@pytest.fixture
def postgresql(lacking):
    """The address of an empty database."""
    places = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    initdb = shutil.which("initdb", path=places) or lacking("PostgreSQL is not installed: apt-get install postgresql")
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [Path(initdb).with_name(program), "-D", "data", *arguments], cwd=folder, user=user, check=True
            )

        run("initdb", "--username=labels", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -F")
        try:
            yield f"postgresql://labels@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def submit_until_answered(person, task):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            return person.submit(task, marking(task["data"]["context"], *ANSWERS))
        time.sleep(0.5)
    pytest.fail("The server did not come back.")


def test_a_campaign_moves_to_postgresql_and_loses_nothing_in_a_crash(campaign, served, postgresql):
    campaign.configure(annotate={"annotators_per_item": 2})
    team = campaign.begin(items=6, people=2)
    campaign.annotate("push")
    first, *others = campaign.tasks(team[0])
    submit_until_answered(team[0], first)

    # The shared server's data becomes this workspace's own.
    studio = campaign.root / "studio"
    shutil.copytree(served / "studio", studio, ignore=shutil.ignore_patterns("*.sqlite3*", "*.lock"))
    with (
        closing(sqlite3.connect(served / "studio/label_studio.sqlite3")) as source,
        closing(sqlite3.connect(studio / "label_studio.sqlite3")) as copy,
    ):
        source.backup(copy)

    with (
        Pipeline.open(campaign.root, progress=SILENT) as pipeline,
        socket.create_server(("127.0.0.1", 0)) as neighbour,  # The same port on another address is no obstacle.
        pipeline.campaign.serve(
            "127.0.0.2", neighbour.getsockname()[1], "https://labels.test", database=postgresql, advance=False
        ) as server,
    ):
        assert stored_credentials(campaign.root).database == postgresql
        people = [Script(server.credentials.url, person.name) for person in team]
        for person in people:
            # As the proxy does, hand on the cookies that a browser sends over HTTPS alone.
            def hand_on(request, jar=person.http.cookies.jar):
                request.headers["Cookie"] = "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar)

            person.http.event_hooks["request"] = [hand_on]
            assert person.enter("").is_redirect
            assert [cookie.secure for cookie in person.http.cookies.jar] == [True] * 3

        work = [(people[0], task) for task in others] + [(people[1], task) for task in campaign.tasks(people[1])]
        with ThreadPoolExecutor(6) as tabs:
            sent = [tabs.submit(submit_until_answered, *one) for one in work for _ in "ab"]  # Each from two tabs.
            sent[3].result()
            killed = server.process
            killed.kill()
        assert len({answer.result()["id"] for answer in sent}) == len(work)
        assert server.process is not killed
        assert [len(task["annotations"]) for person in people for task in campaign.tasks(person)] == [1] * 12
        pulled = pipeline.campaign.pull()
        assert (pulled.annotations, pulled.set_aside) == (12, [])
        assert pipeline.campaign.invite("later@example.org")  # Its project needs an id after those that were moved.
