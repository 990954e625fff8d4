"""One request to an OpenAI-compatible server, with its rate limits, faults and dialect."""

import email.utils
import math
import os
import random
import re
import threading
import time
from contextlib import suppress
from typing import Any

import openai

from ...core.errors import BadRecord, SpanmillError
from ...core.progress import Progress
from ...core.prompt import REPLY_SCHEMA
from ...core.recipe.llm import KEY_VARIABLE, LlmSettings
from .replies import Reply, Request
from .tokens import estimate_input, estimate_tokens

_ATTEMPTS = 4
_LONGEST_RATE_LIMIT = 900
"""Seconds that one request may wait for rate limits, in all."""
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large)|maximum.{0,30}length", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy|management)|inappropriate", re.IGNORECASE)
_NO_SCHEMA = re.compile(r"response.format|json.schema|structured output|grammar", re.IGNORECASE)
_KEPT = "The replies so far are kept, so the same command goes on from here."

FAILED = "request_failed"


class Endpoint:
    """Threads may share it. When the server tells one of them to wait, all wait."""

    def __init__(self, settings: LlmSettings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SpanmillError(f"{KEY_VARIABLE} holds a character that no key has. Copy the key again.")
        # OpenAI's own variables are left alone, or a recipe could send that account's key to any address.
        self._client = openai.OpenAI(
            base_url=settings.url, api_key=self._key or "none", timeout=settings.timeout, max_retries=0
        )
        self._client.organization = self._client.project = None
        self._resume_at = 0.0
        self._fields: dict[str, Any] = {
            "temperature": 0,
            "max_tokens": settings.max_reply_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": REPLY_SCHEMA},
            },
        }

    def send(self, request: Request, stop: threading.Event) -> Reply:
        """Raises `BadRecord` if this request has no reply, and `SpanmillError` if no other would have one."""
        faults, waited = 0, 0.0
        while not stop.wait(max(self._resume_at - time.monotonic(), 0)):
            if time.monotonic() < self._resume_at:
                continue
            fields = self._fields
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=request.model,
                    messages=request.messages,  # pyright: ignore[reportArgumentType]
                    extra_body=fields | request.further_fields,
                )
                return self._reply(request, response.http_response)
            except openai.APITimeoutError as error:  # The server may still be at it, so asking again could pay twice.
                message = f"no reply came in {self._settings.timeout:g} s; raise timeout under [llm]"
                raise BadRecord(FAILED, message) from error
            except openai.RateLimitError as error:
                waited += self._pause(error, waited)
            except (openai.APIConnectionError, openai.InternalServerError) as error:
                if (faults := faults + 1) == _ATTEMPTS:
                    raise self._fault(error) from error
                stop.wait(min(_retry_after(error) or 0.25 * 2**faults, 60))
            except openai.APIStatusError as error:
                if (accepted := _without_rejected_field(fields, error.response.text)) == fields:
                    raise self._fault(error) from error
                self._fields = accepted
        raise BadRecord(FAILED, "the run was stopped")

    def close(self) -> None:
        self._client.close()

    def _pause(self, error: openai.RateLimitError, waited: float) -> float:
        seconds = _retry_after(error) or min(1 + waited, 60) * random.uniform(1, 1.25)
        if error.code == "insufficient_quota" or waited + seconds > _LONGEST_RATE_LIMIT:
            raise SpanmillError(
                f"The server's limit is used up: {self._said(error)}. Check the account, or try later. {_KEPT}"
            ) from error
        if seconds >= 10 and time.monotonic() >= self._resume_at:
            self._progress.warn(f"The server's rate limit is reached. Waiting {seconds:.0f} s.")
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
        return seconds

    def _fault(self, error: openai.APIError) -> SpanmillError:
        url = self._settings.url
        if not isinstance(error, openai.APIStatusError):
            return SpanmillError(
                f"{url} cannot be reached ({error.__cause__ or error}). Start the server, or correct url under [llm]. "
                f"{_KEPT}"
            )
        said = self._said(error)
        if error.status_code in (401, 402, 403):
            return SpanmillError(f"{url} refuses the key: {said}. Put a valid one in the variable {KEY_VARIABLE}.")
        if error.status_code in (404, 405):
            return SpanmillError(f"{url} says {said}. Check model and url under [llm]. Most addresses end in /v1.")
        if error.status_code == 413 or _TOO_LONG.search(said):
            remedy = "lower examples or max_reply_tokens under [llm], or give the server a longer context"
            return BadRecord("too_long", f"the server says {said}; {remedy}")
        if _FILTERED.search(said):
            return BadRecord("refused", f"the server says {said}; leave this item to people")
        return BadRecord(FAILED, f"the server says {said}; check [llm] and the server's log, then run this again")

    def _said(self, error: openai.APIStatusError) -> str:
        body: Any = error.body
        text = str(body.get("message") or body.get("detail") or body) if isinstance(body, dict) else str(body or "")
        text = text.replace(self._key, "***") if self._key else text
        return f"{error.status_code} {' '.join(text.split())[:300]}".rstrip(". ")

    def _reply(self, request: Request, response: Any) -> Reply:
        try:
            body = response.json()
            choice = body["choices"][0]
            refusal, content = choice["message"].get("refusal"), choice["message"].get("content") or ""
            text = refusal or (content if isinstance(content, str) else "".join(p.get("text", "") for p in content))
            usage = body.get("usage") or {}
            return Reply(
                text.encode(errors="replace").decode(),
                "refusal" if refusal else str(choice.get("finish_reason") or "stop"),
                int(usage.get("prompt_tokens") or estimate_input(request.messages)),
                int(usage.get("completion_tokens") or estimate_tokens(text)),
                self._settings.max_reply_tokens,
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = "what came back is not a chat completion; check url under [llm]: most addresses end in /v1"
            raise BadRecord(FAILED, message) from error


def _without_rejected_field(fields: dict[str, Any], complaint: str) -> dict[str, Any]:
    """Some servers reject structured output, and reasoning models reject a temperature and the older length limit."""
    fields = dict(fields)
    if "max_completion_tokens" in complaint and "max_tokens" in fields and not _TOO_LONG.search(complaint):
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    elif _NO_SCHEMA.search(complaint) and "response_format" in fields:
        del fields["response_format"]
    elif "temperature" in complaint:
        fields.pop("temperature", None)
    return fields


def _retry_after(error: openai.APIError) -> float | None:
    """The seconds that the server asks for, as a number or as a date."""
    header = error.response.headers.get("retry-after", "") if isinstance(error, openai.APIStatusError) else ""
    for read in (float, lambda date: email.utils.parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError):
            return seconds if 0 < (seconds := read(header)) < math.inf else None
    return None
