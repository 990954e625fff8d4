"""An example as it may leave the workspace."""

import re
from dataclasses import replace
from typing import Any

from ...core.privacy import mask
from ...core.recipe import Recipe
from ...core.recipe.crawl import source_of
from ...core.recipe.privacy import PrivacySettings
from ...core.records import Example, Span, stable_id
from ..soundness import join_lines
from .licences import terms

_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_TEXTS = ("question", "context", "description", "subject", "site", "author", "licence", "answer_type", "structure")
_URLS = ("url", "author_url")
# A hash or a serial number holds a telephone number's digits only by chance.
_HASH_OR_NUMBER = re.compile(r"[0-9a-f-]+", re.IGNORECASE)


def masked_text(text: str, privacy: PrivacySettings) -> str:
    return mask(text) if privacy.mask else text


def masked_values(value: Any, privacy: PrivacySettings) -> Any:
    """JSON data with every text in it masked."""
    if isinstance(value, dict):
        return {masked_values(key, privacy): masked_values(member, privacy) for key, member in value.items()}
    if isinstance(value, list):
        return [masked_values(member, privacy) for member in value]
    return masked_text(_LOGIN.sub("", value), privacy) if isinstance(value, str) else value


def public_url(url: str | None) -> str | None:
    """The URL without a user name and password. A local path is no source, and often names its owner."""
    return _LOGIN.sub("", url, 1) if url and url.lower().startswith(("http://", "https://")) else None


def public_id(id: str, privacy: PrivacySettings) -> str:
    """An id that holds a personal detail gives way to a hash, since stars would not tell examples apart."""
    return id if _HASH_OR_NUMBER.fullmatch(id) or masked_values(id, privacy) == id else stable_id("example", id)


def publishable(example: Example, privacy: PrivacySettings) -> Example:
    """The example with personal details masked in every field, and with every offset where it was.

    If it holds none, it is returned itself.
    """
    texts = {name: getattr(example, name) for name in _TEXTS}
    texts |= {name: public_url(getattr(example, name)) for name in _URLS}
    changes: dict[str, Any] = {name: text and masked_text(text, privacy) for name, text in texts.items()}
    changes["id"] = public_id(example.id, privacy)
    changes["parts"] = tuple(masked_text(part, privacy) for part in example.parts)
    if all(getattr(example, name) == value for name, value in changes.items()):
        return example
    spans = tuple(Span.cut(changes["context"], span.start, span.end) for span in example.spans)
    return replace(example, spans=spans, **changes)


def site_root(url: str | None) -> str | None:
    """The URL up to the end of its host, which is all that tells its source."""
    return url and "/".join(url.split("/", 3)[:3])


def credited(example: Example, recipe: Recipe) -> Example:
    """With its source's licence, if it states none itself, and with its author only where credit is due."""
    licence = example.licence
    if not licence and recipe.sources and (name := source_of(recipe.sources, site_root(example.url), example.site)):
        licence = recipe.sources[name].licence or None
    if (example.author or example.author_url) and not (recipe.release.credit_all or terms(licence or "").credit):
        return replace(example, licence=licence, author=None, author_url=None)
    return example if licence == example.licence else replace(example, licence=licence)


def as_released(example: Example, recipe: Recipe) -> Example:
    """The example as a release under this recipe holds it."""
    example = publishable(credited(example, recipe), recipe.privacy)
    # Joining can hide a detail's edge, and can put one together, so masking comes both before and after.
    return publishable(join_lines(example), recipe.privacy) if recipe.release.join_lines else example
