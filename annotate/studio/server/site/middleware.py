"""Django middleware for what Label Studio has no setting for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings

Respond = Callable[[Any], Any]

_STATIC = Path(__file__).parent / "static"
_SCRIPTS = ("connection.js", "editor.js", "touch.js")
_APPLICATION = b'<div class="app-wrapper">'


def under_public_path(respond: Respond) -> Respond:
    """With a path in `--public-url`, a proxy may pass it on or strip it. Both work."""
    prefix = settings.FORCE_SCRIPT_NAME or ""

    def answer(request: Any) -> Any:
        if prefix and f"{request.path_info}/".startswith(f"{prefix}/"):
            request.path_info = request.path_info.removeprefix(prefix) or "/"
            request.path = prefix + request.path_info
        return respond(request)

    return answer


def with_editor_script(respond: Respond) -> Respond:
    style = (_STATIC / "editor.css").read_text("utf-8")
    scripts = "".join((_STATIC / name).read_text("utf-8") for name in _SCRIPTS)

    def answer(request: Any) -> Any:
        response, visitor = respond(request), getattr(request, "visitor", None)
        is_page = not response.streaming and response.get("Content-Type", "").startswith("text/html")
        if visitor and is_page and b'id="spanmill"' not in response.content:
            role = "manager" if visitor.is_manager else "member"
            ours = f'<style id="spanmill" data-role="{role}">{style}</style><script>(() => {{{scripts}}})()</script>'
            response.content = response.content.replace(_APPLICATION, ours.encode() + _APPLICATION, 1)
            response["Content-Length"] = len(response.content)
        return response

    return answer
