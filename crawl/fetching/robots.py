"""What a host's robots.txt allows (RFC 9309), and its signals on the use of its content."""

import re
import time

from protego import Protego

from ... import __version__
from ...core.files import decode

AGENT = "spanmill"
_LIFETIME = 24 * 3600
_MOST_BYTES = 512 << 10  # RFC 9309 lets a crawler ignore the rest.
_VERSIONED_AGENT = re.compile(rf"^(\s*user[- ]?agent\s*:\s*{AGENT})/.*", re.IGNORECASE | re.MULTILINE)
_TRAINING = re.compile(r"ai-train\s*=\s*(yes|no)\b", re.IGNORECASE)


def user_agent(contact: str) -> str:
    return f"{AGENT}/{__version__} (collects question-answering data{f'; +{contact}' if contact else ''})"


def forbids_training(content_signal: str) -> bool:
    return bool(found := _TRAINING.search(content_signal)) and found[1].lower() == "no"


class Robots:
    def __init__(self, robots_txt: bytes) -> None:
        lines = decode(robots_txt[:_MOST_BYTES])[0].splitlines()
        text = _VERSIONED_AGENT.sub(r"\1", "\n".join(lines))
        self._rules = Protego.parse(text)
        # A signal above every group is for everyone.
        self._signals = Protego.parse("\n".join(["User-agent: *", "Allow:", *map(_as_rule, text.split("\n"))]))
        self.crawl_delay = max(0, self._rules.crawl_delay(AGENT) or 0)
        self.expires_at = time.time() + _LIFETIME

    def objection(self, url: str) -> str | None:
        """Why the URL may not be fetched."""
        if not self._rules.can_fetch(url, AGENT):
            return "robots_txt"
        return None if self._signals.can_fetch(url, AGENT) else "content_signal"


def _as_rule(line: str) -> str:
    """The line in a robots.txt with the same groups, whose only rules are the signals on training."""
    name, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
    if name.lower() == "content-signal" and _TRAINING.search(value):
        path = value.split()[0] if value.startswith("/") else "/"
        return f"{'Disallow' if forbids_training(value) else 'Allow'}: {path}"
    return line if not name or name.lower() == "user-agent" else "Allow:"
