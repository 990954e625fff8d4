"""An example as it may leave the workspace."""

import re
from dataclasses import replace
from typing import Any

from ...core.privacy import mask, mask_record, masked_ranges
from ...core.recipe import Recipe
from ...core.recipe.crawl import source_of
from ...core.recipe.privacy import PrivacySettings
from ...core.records import Example, Span, stable_id
from ..soundness import join_lines
from .licences import terms

UNNAMED_SOURCE = "imported"

_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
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
    """The example with personal details masked in every field, and with every offset where it was."""
    public = {"id": public_id(example.id, privacy), "url": public_url(example.url)}
    public["author_url"] = public_url(example.author_url)
    changes: dict[str, Any] = {name: value for name, value in public.items() if value != getattr(example, name)}
    example = replace(example, **changes) if changes else example
    return mask_record(example) if privacy.mask else example


def site_root(url: str | None) -> str | None:
    """The URL up to the end of its host, which is all that tells its source."""
    return url and "/".join(url.split("/", 3)[:3])


def source_name(recipe: Recipe, root: str | None, site: str | None) -> str | None:
    """The recipe's source that covers a record. A record that names none can be covered under the name `imported`."""
    return source_of(recipe.sources, root, site or UNNAMED_SOURCE)


def credited(example: Example, recipe: Recipe) -> Example:
    """With its source's licence, if it states none itself, and with its author only where credit is due."""
    licence = example.licence
    if not licence and recipe.sources and (name := source_name(recipe, site_root(example.url), example.site)):
        licence = recipe.sources[name].licence or None
    if (example.author or example.author_url) and not (recipe.release.credit_all or terms(licence or "").credit):
        return replace(example, licence=licence, author=None, author_url=None)
    return example if licence == example.licence else replace(example, licence=licence)


def as_released(example: Example, recipe: Recipe) -> Example:
    """The example as a release under this recipe holds it."""
    example = credited(example, recipe)
    return _on_one_line(example, recipe.privacy) if recipe.release.join_lines else publishable(example, recipe.privacy)


def _on_one_line(example: Example, privacy: PrivacySettings) -> Example:
    """Joining can put a detail together, and can make one look like a price, so what either form shows is masked."""
    joined = publishable(join_lines(example), privacy)
    if not (privacy.mask and (ranges := masked_ranges(example.context))):
        return joined
    context, details = joined.context, tuple(Span.cut(example.context, *detail) for detail in ranges)
    for detail in join_lines(Example("", "", example.context, details)).spans:
        context = context[: detail.start] + "*" * len(detail.text) + context[detail.end :]
    spans = tuple(span.moved(context, span.start, span.end) for span in joined.spans)
    return publishable(replace(joined, context=context, spans=spans), privacy)
