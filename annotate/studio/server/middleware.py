"""Django middleware for the two things that Label Studio has no setting for."""

# pyright: reportMissingImports=false

from collections.abc import Callable
from typing import Any

from django.http import JsonResponse

Respond = Callable[[Any], Any]

# The editor switches the label off after each span, and then ignores drags. This acts on our screens alone.
_KEEP_LABEL_ON = b"""<script>
new MutationObserver(() => document.querySelector(".spanmill-label .lsf-label:not(.lsf-label_selected)")?.click())
  .observe(document.body, { subtree: true, childList: true, attributeFilter: ["class"] });
</script>"""


def keep_label_on(respond: Respond) -> Respond:
    def with_script(request: Any) -> Any:
        response = respond(request)
        if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
            page, end, rest = response.content.rpartition(b"</body>")
            if end:
                response.content = page + _KEEP_LABEL_ON + end + rest
                response["Content-Length"] = len(response.content)
        return response

    return with_script


def without_tips(respond: Respond) -> Respond:
    """The server would fetch its tips from GitHub."""

    def answer(request: Any) -> Any:
        wants_tips = request.path_info.startswith("/heidi-tips")
        return JsonResponse({"detail": "Tips are switched off."}, status=404) if wants_tips else respond(request)

    return answer
