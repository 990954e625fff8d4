"""Simulated annotators at work all at once, beside a push. No request may fail, and no submit may be lost.

    python benchmarks/campaign_load.py [--annotators 30] [--tasks 20] [--push 2000]

It starts a Label Studio of its own, unless LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name a running one, where it
leaves its accounts and projects. Each annotator signs up, and then without a pause takes a task, saves a draft
twice and submits, as the editor does. Exits 1 on any error or loss.
"""

import argparse
import os
import random
import re
import secrets
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import httpx

from spanmill import Item, Pipeline, Span
from spanmill.annotate.studio.invitations import Invitation
from spanmill.annotate.studio.tasks import prediction
from spanmill.core.progress import SILENT
from spanmill.core.records import item_id
from spanmill.core.store.annotations import annotated_items
from spanmill.core.store.items import add_item

CHARACTERS = [chr(code) for code in range(0x4E00, 0x5A00)]


@dataclass
class Annotator:
    invitation: Invitation
    submitted: dict[str, tuple[Span, ...]] = field(default_factory=dict)
    submit_seconds: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    requests: int = 0

    def __post_init__(self) -> None:
        base = self.invitation.link.partition("/user/signup/")[0]
        self.project = re.findall(r"projects%2F(\d+)", self.invitation.link)[0]
        self.http = httpx.Client(base_url=base, trust_env=False, timeout=600, follow_redirects=True)

    def call(self, method: str, path: str, **options: Any) -> httpx.Response | None:
        self.requests += 1
        try:
            return self.http.request(method, path, **options).raise_for_status()
        except httpx.HTTPError as error:
            fault = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
            self.errors[f"{method} {re.sub('[0-9]+', 'N', httpx.URL(path).path)}: {fault}"] += 1
            return None

    def arrive(self) -> None:
        self.call("GET", self.invitation.link)
        form = {"email": self.invitation.name, "password": secrets.token_urlsafe(12)}
        self.call("POST", self.invitation.link, data=form | {"csrfmiddlewaretoken": self.http.cookies.get("csrftoken")})
        for path in ("current-user/whoami", "dm/project", "dm/columns", "dm/views", "users"):
            self.call("GET", f"/api/{path}", params={"project": self.project})

    def work(self, tasks: int) -> None:
        generator = random.Random(self.invitation.annotator)
        for _ in range(tasks):
            if served := self.call("POST", "/api/dm/actions", params={"id": "next_task", "project": self.project}):
                self.annotate(served.json(), generator)

    def annotate(self, task: dict[str, Any], generator: random.Random) -> None:
        context, path = task["data"]["context"], f"/api/tasks/{task['id']}"
        spans = tuple(Span.cut(context, start, start + 9) for start in sorted(generator.sample(range(0, 480, 10), 3)))
        result = prediction(context, spans)[0]["result"]
        saved = self.call("POST", f"{path}/drafts", json={"result": result[:1], "lead_time": 5})
        if draft := saved and saved.json()["id"]:
            self.call("PATCH", f"/api/drafts/{draft}", json={"result": result[:2], "lead_time": 10})
        began = time.perf_counter()
        body = {"result": result, "lead_time": 20, "draft_id": draft, "unique_id": task["unique_lock_id"]}
        if self.call("POST", f"{path}/annotations", json=body):
            self.submitted[task["data"]["uid"]] = spans
            self.submit_seconds.append(time.perf_counter() - began)


def add_items(pipeline: Pipeline, count: int) -> None:
    generator = random.Random(0)
    with pipeline.workspace.writing(), pipeline.workspace.transaction():
        for number in range(count):
            question, context = f"第{number}题有哪些答案？", "".join(generator.choices(CHARACTERS, k=500))
            add_item(pipeline.workspace, Item(item_id(question, context), question, context))


def measure(pipeline: Pipeline, people: int, tasks: int, pushed_beside: int) -> bool:
    campaign, first = pipeline.campaign, -(-people * tasks // 3)
    add_items(pipeline, first + pushed_beside)
    run = secrets.token_hex(3)
    team = list(map(Annotator, campaign.invite(*(f"load-{run}-{number}@example.org" for number in range(people)))))
    campaign.push(first)
    with ThreadPoolExecutor(people) as browsers:
        list(browsers.map(Annotator.arrive, team))
        began = time.perf_counter()
        working = [browsers.submit(annotator.work, tasks) for annotator in team]
        pushed = campaign.push()
        print(f"The push beside them sent {pushed.tasks:,} tasks in {time.perf_counter() - began:.0f} s.")
        for annotator in working:
            annotator.result()
    campaign.pull()

    items = annotated_items(pipeline.workspace)
    stored = {(mark.annotator, one.item.id): mark.spans for one in items for mark in one.annotations}
    sent = {(one.invitation.annotator, item): spans for one in team for item, spans in one.submitted.items()}
    lost = sum(stored.get(key) != spans for key, spans in sent.items())
    errors = sum((one.errors for one in team), Counter())
    seconds = [second for one in team for second in one.submit_seconds] or [0]
    print(
        f"{people} annotators: {sum(one.requests for one in team):,} requests, {errors.total()} errors {dict(errors)}"
    )
    print(f"{len(sent):,} submits of {people * tasks:,}: {lost} lost, {len(stored.keys() - sent)} saved though refused")
    print(f"A submit took {statistics.median(seconds):.1f} s at the median, and {max(seconds):.1f} s at most.")
    return not errors and stored == sent and pushed.tasks == 3 * pushed_beside


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--annotators", type=int, default=30)
    parser.add_argument("--tasks", type=int, default=20, help="that each annotator does")
    parser.add_argument("--push", type=int, default=2000, help="items pushed meanwhile, each to three people")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        pipeline = stack.enter_context(
            Pipeline.create(stack.enter_context(tempfile.TemporaryDirectory()), progress=SILENT)
        )
        if not os.environ.get("LABEL_STUDIO_URL"):
            stack.enter_context(pipeline.campaign.serve(port=0))
        return 0 if measure(pipeline, arguments.annotators, arguments.tasks, arguments.push) else 1


if __name__ == "__main__":
    sys.exit(main())
