"""A client for a Label Studio server. Each failure becomes a one-line message. Only safe requests are retried."""

import json
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import httpx
from label_studio_sdk.core.api_error import ApiError

from ...core.errors import SpanmillError
from ...core.http_rules import http_transport
from ..campaign.team import Accounts
from .access import Credentials, Roster

if TYPE_CHECKING:
    from label_studio_sdk import LabelStudio

PAGE_SIZE = 500
_ANNOTATION_FIELDS = "id result completed_by updated_by was_cancelled ground_truth lead_time updated_at"
# Only `fields=all` gives annotations. `review` skips the server's computed columns, and `expand` a serializer for
# each task. Together they save three quarters of its time.
_FIELDS = {
    "resolve_uri": False,
    "fields": "all",
    "review": True,
    "expand": "annotations",
    "include": "id,data," + ",".join(f"annotations.{name}" for name in _ANNOTATION_FIELDS.split()),
}
# A repeat of a request that adds something could add it twice.
_ONCE: Any = {"max_retries": 0}
_RETRY_PAUSES = (0.5, 1)
_AGAIN = "then run this again; nothing is lost or doubled"


class Totals(NamedTuple):
    """What a project holds at one moment of the server's clock."""

    tasks: int
    annotations: int
    moment: datetime


class _TokenAuth(httpx.Auth):
    """A legacy token is sent as it is. A personal one, which is a JWT, is swapped for one that lasts five minutes."""

    requires_response_body = True

    def __init__(self, credentials: Credentials) -> None:
        self._credentials, self._access = credentials, ""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        token = self._credentials.token
        is_personal = token.count(".") == 2
        if self._access or not is_personal:
            request.headers["Authorization"] = f"Bearer {self._access}" if is_personal else f"Token {token}"
            if (yield request).status_code != 401 or not is_personal:
                return
        url = f"{self._credentials.url}/api/token/refresh/"
        swapped = yield httpx.Request("POST", url, json={"refresh": token}, extensions=request.extensions)
        if swapped.is_success:
            self._access = swapped.json()["access"]
            request.headers["Authorization"] = f"Bearer {self._access}"
            yield request


class Studio:
    def __init__(self, credentials: Credentials, timeout: float = 120) -> None:
        self.public_url = credentials.links
        self._credentials, self._timeout, self._auth = credentials, timeout, _TokenAuth(credentials)
        try:
            url = httpx.URL(credentials.url)
        except httpx.InvalidURL:
            url = httpx.URL()
        self.url = str(url.copy_with(userinfo=b""))
        if url.scheme not in ("http", "https") or not url.host:
            raise SpanmillError("LABEL_STUDIO_URL is not an address. Write it like http://localhost:8080.")
        if not (credentials.token.isascii() and credentials.token.isprintable()) or " " in credentials.token:
            raise SpanmillError("LABEL_STUDIO_API_KEY is not a token. Copy it again from Account & Settings.")
        transport = httpx.HTTPTransport() if credentials.is_own else http_transport(str(url))
        self._http = httpx.Client(timeout=timeout, transport=transport, follow_redirects=True)

    @cached_property
    def sdk(self) -> "LabelStudio":
        """Label Studio's SDK, made on first use. It takes seconds to load, and a pull does not need it."""
        from label_studio_sdk import LabelStudio

        url, token = f"{self._credentials.url}/", self._credentials.token
        return LabelStudio(base_url=url, api_key=token, httpx_client=self._http, timeout=self._timeout)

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
            raise SpanmillError(f"{where} took over {self._timeout:g} seconds. Let it calm down, {_AGAIN}.") from error
        except httpx.HTTPError as error:
            raise SpanmillError(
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
                raise SpanmillError(f"{where} is failing ({detail:.200}). See its log, {_AGAIN}.") from error
            raise SpanmillError(f"{where} refused a request ({detail:.200}). Check its address, {_AGAIN}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise SpanmillError(f"{self.url} does not answer as Label Studio does. Check LABEL_STUDIO_URL.") from error

    def _get(self, path: str, **parameters: Any) -> httpx.Response:
        return self._request("GET", path, params=parameters)

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Send a request that is safe to retry. It avoids the SDK, whose typed records are slower than the server."""
        send = partial(self._http.request, method, f"{self._credentials.url}/{path}", auth=self._auth, **options)
        for pause in _RETRY_PAUSES:
            with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                if not (response := send()).is_server_error and response.status_code != 429:
                    break
            time.sleep(pause)
        else:
            response = send()
        if response.is_error:
            is_json = "json" in response.headers.get("content-type", "")
            raise ApiError(status_code=response.status_code, body=response.json() if is_json else None)
        return response

    @cached_property
    def is_guarded(self) -> bool:
        """Whether `annotate serve` runs it, with access control."""
        with self._explained():
            try:
                return "json" in self._get("api/spanmill/removed/").headers.get("content-type", "")
            except ApiError as error:
                if error.status_code == 404:
                    return False
                raise

    def accounts(self) -> Accounts:
        with self._explained():
            users = {user["id"]: user["email"].lower() for user in self._get("api/users/").json()}
            manager = self._get("api/current-user/whoami").json()["id"]
            known = self._get("api/spanmill/removed/").json()["removed"] if self.is_guarded else {}
        present = {account: name for account, name in users.items() if "@" in name}  # The rest say "Deleted".
        removed = {account: known.get(str(account), f"user-{account}") for account in users.keys() - present.keys()}
        return Accounts(manager, present, removed)

    def send_roster(self, roster: Roster) -> None:
        with self._explained():
            self._request("PUT", "api/spanmill/roster/", json=roster.model_dump(mode="json"))

    def signup_token(self) -> str:
        """Label Studio's sign-up token, which is the same for all invitations."""
        with self._explained():
            return self._get("api/invite").json()["token"]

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

    def set_slots(self, task: int, slots: int) -> None:
        """Set how many people do this task, whatever its project says."""
        with self._explained():
            self._request("PATCH", f"api/tasks/{task}/", json={"overlap": slots})

    def delete_blank_tasks(self, project: int, tasks: Sequence[int]) -> None:
        """Delete these tasks if they have no annotations. The server checks that, so work just submitted is kept."""
        with self._explained():
            blank = _filters(("total_annotations", "equal", "Number", 0))
            chosen: Any = {"all": False, "included": list(tasks)}
            self.sdk.actions.create(id="delete_tasks", project=project, filters=blank, selected_items=chosen)

    def totals(self, project: int) -> Totals:
        with self._explained():
            response = self._get("api/tasks/", project=project, page_size=1, include="id", resolve_uri=False)
            page, date = response.json(), response.headers.get("date")
            moment = parsedate_to_datetime(date) if date else datetime.now(UTC)
            return Totals(page["total"], page["total_annotations"], moment)

    def task_pages(self, project: int, since: str | None = None) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """Pages of the tasks changed since then, with their annotations. Each comes with the number of tasks to come.

        A page starts after the last one's id, since page numbers shift while people work.
        """
        changed = [("updated_at", "greater_or_equal", "Datetime", since)] if since else []
        last, remaining = 0, 1
        while remaining:
            filters = _filters(("id", "greater", "Number", last), *changed)
            query = json.dumps({"filters": filters, "ordering": ["tasks:id"]})
            with self._explained():
                page = self._get("api/tasks/", project=project, query=query, page_size=PAGE_SIZE, **_FIELDS).json()
                tasks = page["tasks"]
                last, remaining = (tasks[-1]["id"], page["total"] - len(tasks)) if tasks else (last, 0)
            yield tasks, remaining


def _filters(*conditions: tuple[str, str, str, Any]) -> Any:
    """A filter for the tasks that meet all conditions. Each is a field, an operator, the field's type and a value."""
    items = [
        {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}
        for field, operator, kind, value in conditions
    ]
    return {"conjunction": "and", "items": items}
