"""An example as it may leave the workspace."""

import re
from dataclasses import replace

from ...core.privacy import mask
from ...core.recipe.privacy import PrivacySettings
from ...core.records import Example, Span

_LOGIN = re.compile(r"(?<=://)[^/?#]*@")


def masked_text(text: str, privacy: PrivacySettings) -> str:
    return mask(text) if privacy.mask else text


def public_url(url: str | None) -> str | None:
    """The URL without a user name and password. A local path is no source, and often names its owner."""
    return _LOGIN.sub("", url, 1) if url and url.lower().startswith(("http://", "https://")) else None


def publishable(example: Example, privacy: PrivacySettings) -> Example:
    """The example with personal details masked, in its spans too, and with every offset where it was.

    If it holds none, it is returned itself.
    """
    context, url = masked_text(example.context, privacy), public_url(example.url)
    changes = {
        "question": masked_text(example.question, privacy),
        "context": context,
        "url": url and masked_text(url, privacy),
        "subject": example.subject and masked_text(example.subject, privacy),
    }
    if all(getattr(example, name) == value for name, value in changes.items()):
        return example
    return replace(example, spans=tuple(Span.cut(context, span.start, span.end) for span in example.spans), **changes)
