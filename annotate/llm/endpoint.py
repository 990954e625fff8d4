"""Sending one request to an OpenAI-compatible server: retries, rate limits, errors and unsupported fields."""

import os
import random
import re
import threading
import time
from typing import Any

import httpx
import openai

from ...core.errors import BadRecord, SpanmillError
from ...core.http_rules import http_transport, retry_after
from ...core.progress import Progress
from ...core.recipe.llm import KEY_VARIABLE, LlmSettings
from .replies import FAILED, NoReply, Reply, Request, estimate_tokens

LONGEST_RATE_LIMIT = 900
"""Seconds that one request may wait for rate limits, in all."""
LONGEST_QUOTA_WAIT = 70
"""Seconds to wait on `insufficient_quota`. At DashScope it is a limit per minute, but at OpenAI an empty account."""
_ATTEMPTS = 4
_MOST_TOKENS = 10**9
_RESUME = "The replies so far are kept, so the same command goes on from here."

# Services give one status to many faults, so these are told apart by the services' own words.
_TOO_LONG = re.compile(
    "(?i)context.(length|size|window)|too (long|large)|maximum.{0,30}length|input length|model token limit"
)
_FILTERED = re.compile("(?i)content.(filter|policy|management|exists risk)|inappropriate|data.?inspection|敏感")
_NO_CREDIT = re.compile("(?i)exceeded_current_quota|insufficient.balance|arrearage|credit balance|余额不足")
_NO_SCHEMA = re.compile("(?i)response.format|json.(schema|mode)|structured output|grammar")


class Endpoint:
    """The connection to the server. Threads may share it: when the server tells one of them to wait, all wait."""

    def __init__(self, settings: LlmSettings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SpanmillError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        # OpenAI's own variables are left alone, or a recipe could send that account's key to any address.
        self._client = openai.OpenAI(
            base_url=settings.url,
            api_key=self._key or "none",
            timeout=settings.timeout,
            max_retries=0,
            http_client=httpx.Client(transport=http_transport(settings.url), follow_redirects=True),
        )
        self._client.organization = self._client.project = None
        self._resume_at = 0.0
        self._rejected: frozenset[str] = frozenset()

    def send(self, request: Request, stop: threading.Event, max_tokens: int) -> tuple[Reply, str]:
        """The reply, and the model that the server says it came from.

        Raises `BadRecord` if only this request failed, and `SpanmillError` if every other request would fail too.
        """
        # Both limits go out: some servers know only the first, and at others only the second limits reasoning.
        wanted: dict[str, Any] = {"temperature": 0, "max_tokens": max_tokens, "max_completion_tokens": max_tokens}
        schema = {"name": "answer", "strict": True, "schema": request.schema}
        wanted["response_format"] = {"type": "json_schema", "json_schema": schema}
        faults, waited = 0, 0.0
        while not stop.wait(max(self._resume_at - time.monotonic(), 0)):
            if time.monotonic() < self._resume_at:
                continue
            fields = {name: value for name, value in wanted.items() if name not in self._rejected}
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=self._settings.model.strip(),
                    messages=request.messages,  # pyright: ignore[reportArgumentType]
                    extra_body=fields | self._settings.request,
                )
                return self._reply(request, response.http_response)
            except openai.APITimeoutError as error:  # The server may still be working, so a retry could cost twice.
                message = f"no reply came in {self._settings.timeout:g} s; raise timeout under [llm]"
                raise NoReply(FAILED, message) from error
            except openai.RateLimitError as error:
                waited += self._pause(error, waited)
            except (openai.APIConnectionError, openai.InternalServerError) as error:
                if (faults := faults + 1) == _ATTEMPTS:
                    raise self._fault(error) from error
                stop.wait(min(_retry_after(error) or 0.25 * 2**faults, 60))
            except openai.APIStatusError as error:
                if not (field := _rejected_field(fields, error.response.text)):
                    raise self._fault(error) from error
                self._rejected |= {field}
        raise BadRecord(FAILED, "the run was stopped")

    def close(self) -> None:
        self._client.close()

    def _pause(self, error: openai.RateLimitError, waited: float) -> float:
        if _NO_CREDIT.search(error.response.text) or "request too large" in error.response.text.lower():
            raise self._fault(error) from error
        seconds = _retry_after(error) or min(1 + waited, 60) * random.uniform(1, 1.25)
        is_quota_gone = error.code == "insufficient_quota" and waited > LONGEST_QUOTA_WAIT
        if is_quota_gone or waited + seconds > LONGEST_RATE_LIMIT:
            raise SpanmillError(
                f"The server's limit is used up: {self._message(error)}. Check the account, or try later. {_RESUME}"
            ) from error
        if (seconds >= 10 or not self._resume_at) and time.monotonic() >= self._resume_at:
            self._progress.warn(f"The server says {self._message(error)}. Waiting {seconds:.0f} s.")
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
        return seconds

    def _fault(self, error: openai.APIError) -> SpanmillError:
        url = self._settings.url
        if not isinstance(error, openai.APIStatusError):
            return SpanmillError(
                f"{url} cannot be reached ({error.__cause__ or error}). Start the server, or correct url under [llm]. "
                f"{_RESUME}"
            )
        said, status, body = self._message(error), error.status_code, error.response.text
        if status == 402 or _NO_CREDIT.search(body):
            return SpanmillError(f"The account at {url} has no credit left: {said}. Top it up. {_RESUME}")
        if _FILTERED.search(body):
            return BadRecord("refused", f"the server says {said}; leave this item to people")
        if status in (401, 403):
            return SpanmillError(f"{url} refuses the key: {said}. Put a valid one in the variable {KEY_VARIABLE}.")
        if status in (404, 405):
            return SpanmillError(f"{url} says {said}. Check model and url under [llm]. Most addresses end in /v1.")
        if status == 413 or _TOO_LONG.search(said):
            remedy = "lower examples or max_reply_tokens under [llm], or raise the server's limit"
            return BadRecord("too_long", f"the server says {said}; {remedy}")
        return BadRecord(FAILED, f"the server says {said}; check [llm] and the server's log, then run this again")

    def _message(self, error: openai.APIStatusError) -> str:
        body: Any = error.body
        text = str(body.get("message") or body.get("detail") or body) if isinstance(body, dict) else str(body or "")
        text = text.replace(self._key, "***") if self._key else text
        return _storable(f"{error.status_code} {' '.join(text.split())[:300]}".rstrip(". "))

    def _reply(self, request: Request, response: httpx.Response) -> tuple[Reply, str]:
        try:
            body = response.json()
            choice = body["choices"][0]
            refusal, content = choice["message"].get("refusal"), choice["message"].get("content") or ""
            text = refusal or (content if isinstance(content, str) else "".join(p.get("text", "") for p in content))
            usage = body.get("usage") or {}
            read, written, total = (_token_count(usage, part) for part in ("prompt", "completion", "total"))
            reply = Reply(
                _storable(text),
                "refusal" if refusal else _storable(str(choice.get("finish_reason") or "stop")[:100]),
                read or request.estimated_tokens,
                max(written, read and total - read) or estimate_tokens(text),  # Some count reasoning in the total only.
                self._settings.max_reply_tokens,
            )
            return reply, _storable(str(body.get("model") or "")[:300])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            message = "what came back is not a chat completion; check url under [llm]: most addresses end in /v1"
            raise NoReply(FAILED, message) from error


def _storable(text: str) -> str:
    """The text without lone surrogates, which JSON allows and SQLite does not."""
    return text.encode(errors="replace").decode()


def _token_count(usage: dict[str, Any], part: str) -> int:
    """The server's count of tokens, or 0 if it is missing or absurd."""
    tokens = usage.get(f"{part}_tokens")
    return int(tokens) if isinstance(tokens, int | float) and 0 < tokens < _MOST_TOKENS else 0


def _rejected_field(fields: dict[str, Any], complaint: str) -> str | None:
    """The field that the server's error names, if it can be left out: a token limit, the schema or the temperature."""
    if {"max_tokens", "max_completion_tokens"} <= fields.keys() and not _TOO_LONG.search(complaint):
        for limit in ("max_tokens", "max_completion_tokens"):  # If the complaint names both, drop the older.
            if limit in complaint:
                return limit
    if "response_format" in fields and _NO_SCHEMA.search(complaint):
        return "response_format"
    return "temperature" if "temperature" in fields and "temperature" in complaint else None


def _retry_after(error: openai.APIError) -> float:
    return retry_after(error.response.headers.get("retry-after", "")) if isinstance(error, openai.APIStatusError) else 0
