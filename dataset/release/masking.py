"""An example as it may leave the workspace."""

from dataclasses import replace

from ...core.privacy import masked_ranges, public
from ...core.recipe import Recipe
from ...core.recipe.crawl import source_of
from ...core.records import Example, Span
from ..soundness import join_lines
from .licences import terms

UNNAMED_SOURCE = "imported"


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
    example, masked = credited(example, recipe), recipe.privacy.mask
    return _on_one_line(example, masked) if recipe.release.join_lines is True else public(example, masked)


def _on_one_line(example: Example, masked: bool) -> Example:
    """Joining can put a detail together, and can make one look like a price, so what either form shows is masked."""
    joined = public(join_lines(example), masked)
    if not (masked and (ranges := masked_ranges(example.context))):
        return joined
    context, details = joined.context, tuple(Span.cut(example.context, *detail) for detail in ranges)
    for detail in join_lines(Example("", "", example.context, details)).spans:
        context = context[: detail.start] + "*" * len(detail.text) + context[detail.end :]
    return public(replace(joined, context=context))


def is_masked_out(span: Span, context: str) -> bool:
    """Whether masking, here or at its source, left no letter of it. A lone `*` can be a real answer."""
    around = context[max(span.start - 4, 0) : span.end + 4]
    return "*" in span.text and "*****" in around and not any(map(str.isalnum, span.text))
