"""One real Label Studio for the whole suite, started by `annotate serve`.

While developing, leave `build-dataset annotate serve -w DIR` running and set SPANMILL_TEST_STUDIO=DIR.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from campaign_items import ANSWERS, add_fruit_items, address
from scripted_team import Script, marking

from spanmill.annotate.studio.access import stored_credentials
from spanmill.core.recipe import Recipe
from spanmill.core.recipe.toml import render_recipe
from spanmill.core.store.annotations import annotated_items
from spanmill.core.workspace import RECIPE_FILE, Workspace


@pytest.fixture(scope="session")
def served(command, lacking, tmp_path_factory):
    """The workspace whose server is running."""
    if running := os.environ.get("SPANMILL_TEST_STUDIO"):
        yield Path(running)
        return
    if not find_spec("label_studio"):
        lacking("Label Studio is not installed: it is the extra 'studio'")
    root = tmp_path_factory.mktemp("served")
    Workspace.create(root, Recipe.preset(sources={})).close()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    # Published under a path, since every page and redirect can lose one.
    serve = [command, "annotate", "serve", "-w", root, "--port", port, "--public-url", f"http://127.0.0.1:{port}/team"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            said = []
            while not any("Leave this running" in line for line in said):
                said.append(server.stderr.readline())
                assert said[-1], said
            yield root
        finally:
            server.terminate()
        assert "Stopped Label Studio" in server.stderr.read()
    assert server.returncode == 0


@pytest.fixture(scope="session")
def credentials(served):
    return stored_credentials(served)


@pytest.fixture(scope="session")
def manager(served, credentials):
    script = Script(credentials.links, token=credentials.token, database=served / "studio/label_studio.sqlite3")
    with script.http:
        yield script


@pytest.fixture(scope="module")
def browser(lacking):
    chromium = shutil.which("chromium") or lacking("Chromium is not installed: apt-get install chromium")
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=zh"]):
        lacking("no Chinese font is installed: apt-get install fonts-noto-cjk")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("Playwright is not installed: it is in the extra 'dev'")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture(scope="session")
def sessions():
    """Accounts outlive a test, so each logs in once."""
    scripts = {}
    yield scripts
    for script in scripts.values():
        script.http.close()


class Campaign:
    """A workspace of its own on the shared server, driven through the command line."""

    def __init__(self, root, cli, url, sessions):
        self.root, self.cli, self.url, self.sessions = root, cli, url, sessions
        self.people = []
        Workspace.create(root, Recipe.preset(sources={})).close()

    def configure(self, recipe="clean", **sections):
        (self.root / RECIPE_FILE).write_text(render_recipe(Recipe.preset(recipe, sources={}, **sections)), "utf-8")

    def open(self):
        return Workspace(self.root, write=True)

    def query(self, sql, *parameters):
        with Workspace(self.root) as workspace:
            return workspace.db.execute(sql, parameters).fetchall()

    def annotate(self, *arguments, **options):
        return self.cli("annotate", *arguments, "-w", self.root, **options)

    def json(self, *arguments):
        return self.annotate(*arguments, "--json").json()

    def begin(self, items, people):
        with self.open() as workspace:
            self.items = add_fruit_items(workspace, items)
        return self.invite(*range(1, people + 1)) if people else []

    def newcomer(self):
        """A number for an address that is new even to a server that is reused."""
        return secrets.randbelow(10**9) + 1000

    def invite(self, *numbers, options=()):
        for invited in self.json("invite", *map(address, numbers), *options):
            name = invited["name"]
            if name not in self.sessions:
                self.sessions[name] = Script(self.url, name)
                assert self.sessions[name].enter(invited["link"]).is_redirect
        self.people += [self.sessions[address(number)] for number in numbers]
        return self.people[-len(numbers) :]

    def project(self, person=None, step="spans"):
        query = """SELECT remote FROM studio_projects LEFT JOIN annotators ON pseudonym = owner
            WHERE present AND NOT outdated AND step = ? AND name IS ?"""
        [(remote,)] = self.query(query, step, person and person.name)
        return remote

    def tasks(self, person):
        return person.tasks(self.project(person))

    def work(self, person, *texts, project=None):
        """Mark these texts, or else the right ones, in every task that the person is served."""
        for task in person.stream(project or self.project(person)):
            person.submit(task, marking(task["data"]["context"], *(texts or ANSWERS)))

    def annotated(self):
        with Workspace(self.root) as workspace:
            return list(annotated_items(workspace))

    def annotator_counts(self):
        return [len(one.annotations) for one in self.annotated()]

    def marked_texts(self):
        return [[span.text for span in one.spans] for item in self.annotated() for one in item.annotations]

    def explain(self, item_id):
        return self.cli("explain", item_id, "-w", self.root).out

    def released(self, version="1"):
        """Every example of a new release."""
        self.cli("release", version, "--valid", 0, "--test", 0, "-w", self.root)
        return json.loads((self.root / "releases" / version / "train.json").read_bytes())["data"]


@pytest.fixture
def campaign(tmp_path, cli, credentials, sessions, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", credentials.links)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", credentials.token)
    return Campaign(tmp_path / "campaign", cli, credentials.links, sessions)
