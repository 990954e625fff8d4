"""Scripts that use a real Label Studio as annotators do: sign up, take the next task, submit."""

import sqlite3
from contextlib import closing
from functools import cached_property

import httpx

PASSWORD = "scripted-annotator-password"


def region(context, start, end):
    value = {"start": start, "end": end, "text": context[start:end].replace("\n", "\\n"), "labels": ["Answer"]}
    return {"id": f"r{start}-{end}", "from_name": "answer", "to_name": "context", "type": "labels", "value": value}


def marking(context, *texts):
    return [region(context, context.index(text), context.index(text) + len(text)) for text in texts]


def choosing(control, target, *choices):
    return [{"id": control, "from_name": control, "to_name": target, "type": "choices", "value": {"choices": choices}}]


def flagging(flag):
    return choosing("flag", "context", flag)


class Script:
    """One account's session."""

    def __init__(self, url, name=None, token=None, database=None):
        self.name, self.database = name, database
        headers = {"Authorization": f"Token {token}"} if token else {}
        self.http = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)

    def enter(self, link, password=PASSWORD):
        """Sign up through an invitation, or log in if the link is not one."""
        page = link if "signup" in link else "/user/login/"
        self.http.get("/user/login/")
        form = {"email": self.name, "password": password, "csrfmiddlewaretoken": self.http.cookies["csrftoken"]}
        return self.http.post(page, data=form)

    @cached_property
    def account(self):
        return self.call("GET", "/api/current-user/whoami")["id"]

    def status(self, method, path, **options):
        return self.http.request(method, path, **options).status_code

    def call(self, method, path, **options):
        response = self.http.request(method, path, **options).raise_for_status()
        return response.json() if response.content else None

    def tasks(self, project):
        return self.call("GET", "/api/tasks/", params={"project": project, "fields": "all", "page_size": 1000})["tasks"]

    def submit(self, task, result, **more):
        body = {"result": result, "lead_time": 20, **more}
        return self.call("POST", f"/api/tasks/{task['id']}/annotations/", json=body)

    def submit_as(self, author, task, result, editor=None, **more):
        """The manager plants what only a server without access control would take from these people."""
        annotation = self.submit(task, result, **more)
        with closing(sqlite3.connect(self.database, timeout=60)) as db, db:
            signed = (author.account, (editor or author).account, annotation["id"])
            db.execute("UPDATE task_completion SET completed_by_id = ?, updated_by_id = ? WHERE id = ?", signed)

    def skip(self, task, result=()):
        return self.submit(task, list(result), was_cancelled=True)

    def edit(self, annotation, result):
        return self.call("PATCH", f"/api/annotations/{annotation['id']}/", json={"result": result})

    def stream(self, project):
        """The tasks that the labelling page would serve, each once the last was dealt with."""
        while (response := self.http.get(f"/api/projects/{project}/next/")).status_code != 404:
            yield response.raise_for_status().json()
