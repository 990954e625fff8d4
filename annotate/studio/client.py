"""A Label Studio server, through its SDK. Every failure becomes one line, and only what is safe is retried."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, cast
from urllib.parse import urlencode

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from ...core.errors import SpanmillError
from .server.credentials import Credentials

PAGE_SIZE = 500
_ANNOTATION_FIELDS = "id result completed_by updated_by was_cancelled ground_truth lead_time updated_at"
# Only `fields=all` gives annotations. `review` spares the server its computed columns, and `expand` a serializer for
# each task: together, three quarters of its time.
_WITH_ANNOTATIONS = {
    "fields": "all",
    "review": True,
    "expand": "annotations",
    "include": "id,data," + ",".join(f"annotations.{name}" for name in _ANNOTATION_FIELDS.split()),
}
# A repeat of a request that adds something could add it twice.
_ONCE: Any = {"max_retries": 0}
_AGAIN = "then run this again; nothing is lost or doubled"


class Unreachable(SpanmillError):
    """The server is down or too slow."""


@dataclass(frozen=True)
class Totals:
    """What a project holds at one moment of the server's clock."""

    tasks: int
    annotations: int
    moment: datetime


class Studio:
    def __init__(self, credentials: Credentials, timeout: float = 120) -> None:
        self.public_url = credentials.public_url or credentials.url
        self._timeout = timeout
        try:
            url = httpx.URL(credentials.url)
        except httpx.InvalidURL:
            url = httpx.URL()
        self.url = str(url.copy_with(userinfo=b""))
        if url.scheme not in ("http", "https") or not url.host:
            raise SpanmillError("LABEL_STUDIO_URL is not an address. Write it like http://localhost:8080.")
        if not (credentials.token.isascii() and credentials.token.isprintable()) or " " in credentials.token:
            raise SpanmillError("LABEL_STUDIO_API_KEY is not a token. Copy it again from Account & Settings.")
        through_proxy = url.host not in ("localhost", "127.0.0.1", "::1")
        self._http = httpx.Client(timeout=timeout, trust_env=through_proxy, follow_redirects=True)
        with self._explained():
            self.sdk = LabelStudio(
                base_url=f"{credentials.url}/", api_key=credentials.token, httpx_client=self._http, timeout=timeout
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where = f"Label Studio at {self.url}"
        try:
            yield
        except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
            raise Unreachable(f"{where} took over {self._timeout:g} seconds. Let it calm down, {_AGAIN}.") from error
        except httpx.HTTPError as error:
            raise Unreachable(
                f"{where} does not answer ({error}). Start it (`build-dataset annotate serve`), {_AGAIN}."
            ) from error
        except ApiError as error:
            status = error.status_code or 0
            detail = f"{status}: {error.body.get('detail') if isinstance(error.body, dict) else 'no reason given'}"
            if status in (401, 403):
                raise SpanmillError(
                    f"{where} refuses the token ({detail:.200}). "
                    "Copy a personal access token from its Account & Settings into LABEL_STUDIO_API_KEY."
                ) from error
            if status >= 500 or status == 429:
                raise Unreachable(f"{where} is failing ({detail:.200}). See its log, {_AGAIN}.") from error
            raise SpanmillError(f"{where} refused a request ({detail:.200}). Check its address, {_AGAIN}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise SpanmillError(f"{self.url} does not answer as Label Studio does. Check LABEL_STUDIO_URL.") from error

    def _get(self, path: str, **parameters: Any) -> httpx.Response:
        """A read through the SDK's transport, without its typed records, which cost more than the server does."""
        response = self.sdk._client_wrapper.httpx_client.request(path, method="GET", params=parameters)
        if response.is_error:
            is_json = "json" in response.headers.get("content-type", "")
            raise ApiError(status_code=response.status_code, body=response.json() if is_json else None)
        return response

    def accounts(self) -> dict[str, int]:
        """Each user's address with their id."""
        with self._explained():
            return {user["email"].lower(): user["id"] for user in self._get("api/users/").json()}

    def projects(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        with self._explained():
            for number in range(1, 10_000):
                fields = "id,description,created_at,maximum_annotations"
                page = self._get("api/projects/", include=fields, page=number, page_size=100).json()
                found += page["results"]
                if not page["next"]:
                    break
        return found

    def create_project(self, **settings: Any) -> None:
        with self._explained():
            self.sdk.projects.create(**settings, request_options=_ONCE)

    def update_project(self, project: int, **settings: Any) -> None:
        with self._explained():
            self.sdk.projects.update(project, **settings)

    def import_tasks(self, project: int, tasks: Sequence[dict[str, Any]]) -> None:
        with self._explained():
            self.sdk.projects.import_tasks(project, request=cast(Any, tasks), request_options=_ONCE)

    def delete_blank_tasks(self, project: int, tasks: Sequence[int]) -> None:
        """The server itself checks that they are blank, so work submitted a moment ago is spared."""
        with self._explained():
            self.sdk.actions.create(
                id="delete_tasks",
                project=project,
                filters=cast(Any, _all_of(_condition("total_annotations", "equal", "Number", 0))),
                selected_items=cast(Any, {"all": False, "included": list(tasks)}),
            )

    def totals(self, project: int) -> Totals:
        with self._explained():
            response = self._get("api/tasks/", project=project, page_size=1, include="id", resolve_uri=False)
            page, date = response.json(), response.headers.get("date")
            moment = parsedate_to_datetime(date) if date else datetime.now(UTC)
            return Totals(page["total"], page["total_annotations"], moment)

    def task_pages(self, project: int, since: str | None = None) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """The tasks changed since then, with their annotations; and with each page, how many are still to come.

        A page starts after the last one's id, since page numbers shift while people work.
        """
        changed = [_condition("updated_at", "greater_or_equal", "Datetime", since)] if since else []
        last, remaining = 0, 1
        while remaining:
            query = {
                "filters": _all_of(_condition("id", "greater", "Number", last), *changed),
                "ordering": ["tasks:id"],
            }
            with self._explained():
                page = self._get(
                    "api/tasks/",
                    project=project,
                    query=json.dumps(query),
                    page_size=PAGE_SIZE,
                    resolve_uri=False,
                    **_WITH_ANNOTATIONS,
                ).json()
                tasks = page["tasks"]
                last, remaining = (tasks[-1]["id"], page["total"] - len(tasks)) if tasks else (last, 0)
            yield tasks, remaining

    def work_link(self, project: int | None) -> str:
        """Straight to the next task. A project's front page is a table, where a click opens someone's work."""
        return self.public_url + _work_path(project)

    def invitation(self, project: int | None) -> str:
        """A link to sign up by, which then leads to the work."""
        with self._explained():
            token = self._get("api/invite").json()["token"]
        return f"{self.public_url}/user/signup/?{urlencode({'token': token, 'next': _work_path(project)})}"


def _work_path(project: int | None) -> str:
    return "/projects" if project is None else f"/projects/{project}/data?labeling=1"


def _condition(field: str, operator: str, kind: str, value: Any) -> dict[str, Any]:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _all_of(*conditions: dict[str, Any]) -> dict[str, Any]:
    return {"conjunction": "and", "items": conditions}
