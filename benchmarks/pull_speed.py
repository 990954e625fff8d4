"""Pulling one shared project, against the SDK's own task list.

    python benchmarks/pull_speed.py [--tasks 10000]

It starts a Label Studio of its own, unless LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name a running one. There it
adds three users and a project, and deletes the project afterwards. The annotations are generated.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from spanmill import Item, Span
from spanmill.annotate.campaign.team import members
from spanmill.annotate.studio.client import Studio
from spanmill.annotate.studio.invitations import invite
from spanmill.annotate.studio.projects import projects
from spanmill.annotate.studio.pull import pull
from spanmill.annotate.studio.server.credentials import find_credentials
from spanmill.annotate.studio.server.process import serving
from spanmill.annotate.studio.tasks import digest, make_task, prediction, task_uid
from spanmill.core.recipe import Recipe
from spanmill.core.store.items import add_item
from spanmill.core.workspace import Workspace

PEOPLE = [f"benchmark-{number}@example.org" for number in (1, 2, 3)]
CHARACTERS = [chr(code) for code in range(0x4E00, 0x5A00)]
Value = TypeVar("Value")


def three_spans(context: str, generator: random.Random) -> list[dict[str, Any]]:
    starts = [base + generator.randrange(100) for base in (0, 150, 300)]
    return prediction(context, [Span.cut(context, start, start + 12) for start in starts])[0]["result"]


def fill(workspace: Workspace, studio: Studio, count: int) -> int:
    """A project in the state that a push and three diligent people would leave. Returns its id."""
    for name in set(PEOPLE) - set(studio.accounts().present.values()):
        studio.sdk.users.create(email=name, username=name)
    invite(workspace, studio, PEOPLE)
    accounts = [member.account for member in members(workspace)]
    [project], generator = projects(workspace), random.Random(0)
    for start in range(0, count, 1000):
        tasks = []
        with workspace.transaction() as db:
            for number in range(start, min(start + 1000, count)):
                item = Item(str(number), f"第{number}题有哪些答案？", "".join(generator.choices(CHARACTERS, k=500)))
                add_item(workspace, item)
                task = make_task(workspace, "spans", item, task_uid(item.id))
                row = (project.number, item.id, task["data"]["uid"], digest(task["data"]))
                db.execute("INSERT INTO studio_tasks (project, item, uid, shown) VALUES (?, ?, ?, ?)", row)
                work = [
                    {"completed_by": user, "ground_truth": False, "result": three_spans(item.context, generator)}
                    for user in accounts
                ]
                tasks.append(task | {"annotations": work})
        studio.import_tasks(project.remote, tasks)
    return project.remote


def timed(name: str, job: Callable[[], Value]) -> tuple[float, Value]:
    began = time.perf_counter()
    value = job()
    seconds = time.perf_counter() - began
    print(f"{name:<44}{seconds:8.2f} s", flush=True)
    return seconds, value


def measure(workspace: Workspace, studio: Studio, project: int, count: int, changes: int) -> bool:
    def sdk_list() -> list[Any]:
        return list(studio.sdk.tasks.list(project=project, fields="all", page_size=1000))

    theirs, tasks = timed('SDK tasks.list(fields="all", page_size=1000)', sdk_list)
    full, pulled = timed("full pull, checked and stored", lambda: pull(workspace, studio))
    assert len(tasks) == count and pulled.annotations == 3 * count and not pulled.set_aside

    # Only its author may change an annotation, so the changes are new ones, by the token's owner.
    owner = studio.sdk.users.whoami().email
    invite(workspace, studio, [owner])
    generator = random.Random(1)
    for task in generator.sample(tasks, changes):
        studio.sdk.annotations.create(task.id, result=three_spans(task.data["context"], generator))
    del tasks
    again, pulled = timed(f"pull after {changes} changes", lambda: pull(workspace, studio))
    assert pulled.annotations == changes

    print(f"\nfull pull: {theirs / full:.2f} times as fast as the SDK (target: at least 2)")
    print(f"pull after {changes} changes: {again / full:.3f} of a full one (target: under 0.1)")
    return theirs / full >= 2 and again / full < 0.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=10_000, help="each has three annotations of three spans")
    parser.add_argument("--changes", type=int, default=100)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workspace = stack.enter_context(Workspace.create(root, Recipe.preset(annotate={"projects": "shared"})))
        if not os.environ.get("LABEL_STUDIO_URL"):
            stack.enter_context(serving(root, port=0))
        studio = stack.enter_context(Studio(find_credentials(root), timeout=900))
        _, project = timed(f"(setting up {arguments.tasks:,} tasks)", lambda: fill(workspace, studio, arguments.tasks))
        if os.environ.get("LABEL_STUDIO_URL"):
            stack.callback(studio.sdk.projects.delete, project)
        return 0 if measure(workspace, studio, project, arguments.tasks, arguments.changes) else 1


if __name__ == "__main__":
    sys.exit(main())
