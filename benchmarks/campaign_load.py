"""Simulated annotators who never pause, on `annotate serve` and on Django's development server.

    python benchmarks/campaign_load.py [--annotators 30] [--tasks 30] [--push 600] [--database ADDRESS]
    python benchmarks/campaign_load.py --annotators 60 --tasks 10 --kills 3

Each annotator signs up, then takes a task and submits it, again and again, with the requests that the screen sends.
Meanwhile `--push` items are pushed, each to three people. The peer is Label Studio as `label-studio start` runs it,
with the same guard and screen, and with SQLite in WAL mode and a longer queue of connections, without which it fails.
`--tuned-peer` also gives it all that `launch.tune` does, so that only the server differs.

With `--kills`, there is no peer: the server is killed that many times at work, and a request that fails is sent again.
Exits 1 if a request is refused, or if any acknowledged submit is not stored exactly once.
"""

import argparse
import random
import re
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import httpx

from spanmill import Item, Pipeline, Span
from spanmill.annotate.studio.process import LAUNCH, Server, serving
from spanmill.core.progress import SILENT
from spanmill.core.records import item_id
from spanmill.core.store.annotations import annotated_items
from spanmill.core.store.items import add_item

TEXT = "我们 每天 早上 可以 多吃 水果 蔬菜 ， 坚持 运动 有助于 睡眠 。 首先 注意 休息 、 减少 压力 的 方法 ； 饮食"
SECONDS_TO_COME_BACK = 120


@dataclass
class Annotator:
    address: str
    pseudonym: str
    link: str
    retries: bool
    submitted: dict[str, tuple[Span, ...]] = field(default_factory=dict)
    submit_seconds: list[float] = field(default_factory=list)
    resent: int = 0

    def sign_up(self) -> None:
        self.http = httpx.Client(base_url=self.link.partition("/user/")[0], trust_env=False, timeout=300)
        self.http.get(self.link)
        form = {"email": self.address, "password": "load-test", "csrfmiddlewaretoken": self.http.cookies["csrftoken"]}
        self.http.post(self.link, data=form)
        self.project = re.findall(r"projects/(\d+)", self.http.get("/work/").headers["location"])[0]
        self.call("GET", f"/api/projects/{self.project}/next/")  # The first one loads the dictionary of words.

    def call(self, method: str, path: str, **options: Any) -> Any:
        deadline = time.monotonic() + SECONDS_TO_COME_BACK
        while True:
            try:
                return self.http.request(method, path, **options).raise_for_status().json()
            except httpx.TransportError as error:
                if not self.retries or time.monotonic() > deadline:
                    raise
                self.resent += method == "POST" and not isinstance(error, httpx.ConnectError)
                time.sleep(1)

    def work(self, tasks: int) -> None:
        generator = random.Random(self.pseudonym)
        for _ in range(tasks):
            task = self.call("GET", f"/api/projects/{self.project}/next/")
            starts = sorted(generator.sample(range(0, 480, 10), 3))
            spans = tuple(Span.cut(task["data"]["context"], start, start + 9) for start in starts)
            body, began = {"result": list(map(region, spans)), "lead_time": 20}, time.perf_counter()
            self.call("POST", f"/api/tasks/{task['id']}/annotations/", json=body)
            self.submit_seconds.append(time.perf_counter() - began)
            self.submitted[task["data"]["uid"]] = spans


def region(span: Span) -> dict[str, Any]:
    value = {"start": span.start, "end": span.end, "text": span.text, "labels": ["Answer"]}
    return {"id": f"r{span.start}", "from_name": "answer", "to_name": "context", "type": "labels", "value": value}


def add_items(pipeline: Pipeline, count: int) -> None:
    generator = random.Random(0)
    with pipeline.workspace.writing(), pipeline.workspace.transaction():
        for number in range(count):
            question, context = f"第{number}题有哪些答案？", "".join(generator.choices(TEXT.split(), k=500))[:500]
            add_item(pipeline.workspace, Item(item_id(question, context), question, context))


def kill_at_work(server: Server, team: list[Annotator], submits: int, kills: int) -> None:
    """At even steps through the work, and without warning. `serve` starts another process each time."""
    for kill in range(1, kills + 1):
        deadline = time.monotonic() + 2 * SECONDS_TO_COME_BACK
        while sum(len(one.submitted) for one in team) < submits * kill / (kills + 1) and time.monotonic() < deadline:
            time.sleep(0.01)
        server.process.kill()


def annotations_on(server: Server, team: list[Annotator]) -> int:
    """Counted on the server itself, since a pull would set a second copy aside."""
    headers = {"Authorization": f"Token {server.credentials.token}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http:
        pages = (http.get("/api/tasks/", params={"project": one.project, "page_size": 1}).json() for one in team)
        return sum(page["total_annotations"] for page in pages)


def measure(name: str, command: Sequence[str], options: argparse.Namespace, database: str = "") -> tuple[float, float]:
    """Submits a second, and the 95th percentile of a submit's seconds."""
    submits = options.annotators * options.tasks
    first = -(-submits // 3)
    with (
        tempfile.TemporaryDirectory() as folder,
        Pipeline.create(folder, progress=SILENT) as pipeline,
        serving(pipeline.workspace.root, port=0, database=database, command=command) as server,
        ThreadPoolExecutor(options.annotators) as browsers,
    ):
        campaign = pipeline.campaign
        add_items(pipeline, first + options.push)
        invited = campaign.invite(*(f"load-{number}@example.org" for number in range(options.annotators)))
        team = [Annotator(one.name, one.annotator, one.link, bool(options.kills)) for one in invited]
        campaign.push(first)
        list(browsers.map(Annotator.sign_up, team))

        def work(annotator: Annotator) -> float:
            annotator.work(options.tasks)
            return time.perf_counter()

        began = time.perf_counter()
        working = browsers.map(work, team)
        if options.kills:
            kill_at_work(server, team, submits, options.kills)
        else:
            campaign.push()
        push_seconds, rate = time.perf_counter() - began, submits / (max(working) - began)

        campaign.pull()
        items = annotated_items(pipeline.workspace)
        stored = {(mark.annotator, one.item.id): mark.spans for one in items for mark in one.annotations}
        sent = {(one.pseudonym, item): spans for one in team for item, spans in one.submitted.items()}
        lost, doubled = (
            sum(stored.get(key) != spans for key, spans in sent.items()),
            annotations_on(server, team) - len(sent),
        )

    seconds = sorted(second for one in team for second in one.submit_seconds)
    p95 = seconds[int(0.95 * len(seconds))]
    print(f"{name}: {len(sent):,} submits by {len(team)} annotators, {lost} lost, {doubled} stored twice.")
    if options.kills:
        print(f"  Killed {options.kills} times; {sum(one.resent for one in team)} submits were cut off and sent again.")
    else:
        times = f"{statistics.median(seconds):.2f} s at the median, {p95:.2f} s at p95, {seconds[-1]:.2f} s at most"
        print(f"  {rate:.1f} submits a second; {times}. The push took {push_seconds:.0f} s.")
    if lost or doubled or len(sent) != submits:
        sys.exit(1)
    return rate, p95


def run_development_server(application: Any, listener: socket.socket) -> None:
    from django.core.servers import basehttp

    host, port = listener.getsockname()
    listener.close()
    basehttp.WSGIServer.request_queue_size = 256
    basehttp.run(host, port, application, threading=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--annotators", type=int, default=30)
    parser.add_argument("--tasks", type=int, default=30, help="that each annotator does")
    parser.add_argument("--push", type=int, default=600, help="items pushed meanwhile")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--database", default="", help="an empty PostgreSQL database for our server")
    parser.add_argument("--tuned-peer", action="store_true")
    parser.add_argument("--be-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be_peer:
        from spanmill.annotate.studio.server import launch

        launch.main(run_development_server, launch.tune if options.tuned_peer else lambda: None)
    elif options.kills:
        measure("spanmill", LAUNCH, options, options.database)
    else:
        peer = [sys.executable, "-P", __file__, "--be-peer", *["--tuned-peer"] * options.tuned_peer]
        peer_rate, peer_p95 = measure("Development server", peer, options)
        rate, p95 = measure("spanmill", LAUNCH, options, options.database)
        print(f"{rate / peer_rate:.2f} times the submits a second, and {p95 / peer_p95:.2f} of the p95.")


if __name__ == "__main__":
    main()
