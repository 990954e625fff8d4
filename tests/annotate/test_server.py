"""The workspace's own server, both kinds of token, and servers that fail."""

import secrets
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest
from campaign_items import address
from scripted_team import Script

from spanmill import SpanmillError
from spanmill.annotate.studio.access import Credentials, credentials_path
from spanmill.annotate.studio.client import Studio


def on_the_server(test):
    return pytest.mark.slow(pytest.mark.xdist_group("studio")(test))


@pytest.fixture(autouse=True)
def _no_server_named(monkeypatch):
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@on_the_server
def test_the_server_is_private_and_leaves_the_workspace_free(served, credentials, manager, cli):
    assert credentials.url.startswith("http://127.0.0.1:")
    assert credentials_path(served).stat().st_mode & 0o077 == 0
    assert Script(credentials.links, "uninvited@example.org").enter("/user/signup/").status_code == 403
    assert manager.http.get("/heidi-tips/").json() == {"detail": "Tips are switched off."}
    newcomer = address(secrets.randbelow(10**9))
    assert (
        f"{newcomer}  {credentials.links}/user/signup/?token=" in cli("annotate", "invite", newcomer, "-w", served).out
    )
    assert "running already" in cli("annotate", "serve", "-w", served, fails=True).err


@on_the_server
def test_wrong_passwords_are_limited_and_a_stranger_cannot_lock_the_owner_out(campaign):
    name = address(campaign.newcomer())
    [invited] = campaign.json("invite", name)
    owner, stranger = Script(campaign.url, name), Script(campaign.url, name)
    assert owner.enter(invited["link"]).is_redirect
    owner.http.get("/logout")
    assert [stranger.enter("", "a-wrong-guess").status_code for _ in range(5)] == [400] * 4 + [429]

    stranger.name = f" {name.upper()}"
    stranger.http.params = {"token": "made-up"}
    assert "Too many wrong passwords" in stranger.enter("").text  # Even the right one is not tried.
    assert owner.enter("").is_redirect
    assert Script(campaign.url, name).enter(invited["link"]).is_redirect


@on_the_server
def test_the_managers_page_is_closed_to_the_team_and_to_other_sites(campaign, credentials):
    [annotator] = campaign.invite(1)
    own = Script(campaign.url, credentials.email)
    own.enter("", credentials.password)

    def statuses(person, **headers):
        headers = {"X-CSRFToken": person.http.cookies.get("csrftoken", "")} | headers
        return person.status("GET", "/manage/"), person.status("POST", "/manage/overview/", json={}, headers=headers)

    assert statuses(own) == (200, 200)
    assert statuses(own, Origin="http://elsewhere.test") == (200, 403)
    assert statuses(annotator) == (403, 403)
    assert statuses(Script(campaign.url))[0] == 302 and statuses(Script(campaign.url))[1] in (401, 403)
    own.http.headers["X-CSRFToken"] = own.http.cookies["csrftoken"]
    for action, body in (("answer", {}), ("push", {"limit": -1}), ("guidelines", {"step": "../x"}), ("remove", [])):
        refused = own.http.post(f"/manage/{action}/", json=body)
        assert refused.status_code == 400 and "unexpectedly" not in refused.json()["error"]


@on_the_server
def test_a_personal_access_token_works_and_a_wrong_token_is_named(credentials, manager):
    token = manager.call("POST", "/api/token/")["token"]
    with Studio(replace(credentials, token=token)) as studio:
        assert credentials.email in studio.accounts().present.values()
    manager.call("POST", "/api/token/blacklist/", json={"refresh": token})
    with Studio(replace(credentials, token="wrong")) as studio, pytest.raises(SpanmillError, match="refuses the token"):
        studio.accounts()


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_the_token_of_our_own_server_goes_to_no_proxy(monkeypatch, variable):
    """`serve --host ADDRESS` names this machine by an address that need not look local."""
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    resolve, no_projects = socket.getaddrinfo, (200, b'{"results": [], "next": null}')
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more, **named: resolve("127.0.0.1", *more, **named))
    with faulty_server(no_projects) as (server, direct), faulty_server(no_projects) as (proxy, proxied):
        monkeypatch.setenv(variable, proxy.url)
        named = Credentials(server.url.replace("127.0.0.1", "labels.test"))
        with Studio(replace(named, is_own=True)) as studio:
            studio.projects()
        assert (len(direct), len(proxied)) == (1, 0)
        with Studio(named) as studio:
            studio.projects()
        assert (len(direct), len(proxied)) == (1, 1)


def test_a_socks_proxy_is_passed_by_or_named(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:9")
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Studio(Credentials("http://labels.test", is_own=True)), Studio(Credentials("http://127.0.0.2:8080")):
        pass
    with pytest.raises(SpanmillError, match=r"Add labels\.test to no_proxy"):
        Studio(Credentials("http://labels.test"))


def test_a_busy_port_is_refused_and_not_swapped(workspace, cli, lacking):
    if not find_spec("label_studio"):
        lacking("Label Studio is not installed: it is the extra 'studio'")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        said = cli("annotate", "serve", "-w", workspace.root, "--port", busy.getsockname()[1], fails=True).err
    assert "Choose another --port" in said


def test_a_database_that_cannot_be_used_is_named_at_once_without_its_password(workspace, cli, lacking):
    if not find_spec("label_studio"):
        lacking("Label Studio is not installed: it is the extra 'studio'")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        where = f"user:hidden@127.0.0.1:{deaf.getsockname()[1]}/labels"
        for scheme, remedy in (("mysql", "write it like"), ("postgresql", "Start it")):
            options = ("-w", workspace.root, "--port", 0, "--database", f"{scheme}://{where}")
            said = cli("annotate", "serve", *options, fails=True).err
            assert remedy in said and "hidden" not in said


def test_without_a_server_each_command_says_what_to_do(workspace, cli, monkeypatch):
    workspace.close()
    assert "annotate serve" in cli("annotate", "push", "-w", workspace.root, fails=True).err
    assert "annotate push" in cli("annotate", "pull", "-w", workspace.root, fails=True).err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "Set both" in cli("annotate", "push", "-w", workspace.root, fails=True).err
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "token")
        assert "does not answer" in cli("annotate", "invite", address(1), "-w", workspace.root, fails=True).err
    assert cli("annotate", "status", "-w", workspace.root, "--json").json()["people"] == []


@contextmanager
def faulty_server(*answers, timeout=60):
    """Gives these (status, body) answers in turn, and then none at all."""
    asked, finished = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            asked.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if len(asked) > len(answers):
                finished.wait()
                return
            self.send_response(answers[len(asked) - 1][0])
            self.end_headers()
            self.wfile.write(answers[len(asked) - 1][1])

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            with Studio(Credentials(f"http://127.0.0.1:{server.server_port}"), timeout) as studio:
                yield studio, asked
        finally:
            finished.set()
            server.shutdown()


def test_a_read_is_retried_and_an_import_never_is():
    with faulty_server((503, b""), (200, b'{"results": [], "next": null}'), (503, b"")) as (studio, asked):
        assert studio.projects() == []
        with pytest.raises(SpanmillError, match="is failing"):
            studio.import_tasks(1, [{"data": {}}])
    assert len(asked) == 3


def test_a_slow_server_and_some_other_site_are_told_apart():
    with faulty_server(timeout=0.2) as (studio, _), pytest.raises(SpanmillError, match=r"took over 0\.2 seconds"):
        studio.accounts()
    with faulty_server((200, b"<html>")) as (studio, _), pytest.raises(SpanmillError, match="as Label Studio does"):
        studio.projects()
