"""An example in its published form: credited, masked and, if the recipe asks for it, on one line."""

import re
from bisect import bisect_right
from dataclasses import replace

from ...core.privacy import masked_ranges, public
from ...core.recipe import Recipe
from ...core.recipe.crawl import source_of
from ...core.records import Example, Span
from .licences import terms

UNNAMED_SOURCE = "imported"
"""The name under which the recipe can cover records that name no source."""

_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]")
_SPACE = re.compile(r"(?!(?<=[!-~]) [!-~])\s+")  # One space between two Latin words stays as it is.


def as_released(example: Example, recipe: Recipe) -> Example:
    """The example as a release under this recipe holds it: the same object, if nothing changes."""
    example, masked = _credited(example, recipe), recipe.privacy.mask
    if recipe.release.join_lines is not True:
        return public(example, masked)
    joined = public(join_lines(example), masked)
    if not (masked and (ranges := masked_ranges(example.context))):
        return joined
    # Joining lines can form a detail, or make one look like a price. So the details of both forms are masked.
    context, details = joined.context, tuple(Span.cut(example.context, *detail) for detail in ranges)
    for detail in join_lines(Example("", "", example.context, details)).spans:
        context = context[: detail.start] + "*" * len(detail.text) + context[detail.end :]
    return public(replace(joined, context=context))


def _credited(example: Example, recipe: Recipe) -> Example:
    """The example with its source's licence, if it has none itself, and with its author only where credit is due."""
    licence, sources = example.licence, recipe.sources
    if not licence and sources and (name := source_of(sources, site_root(example.url), example.site or UNNAMED_SOURCE)):
        licence = sources[name].licence or None
    if (example.author or example.author_url) and not (recipe.release.credit_all or terms(licence or "").credit):
        return replace(example, licence=licence, author=None, author_url=None)
    return example if licence == example.licence else replace(example, licence=licence)


def site_root(url: str | None) -> str | None:
    """The URL up to the end of its host, which is enough to find its source."""
    return url and "/".join(url.split("/", 3)[:3])


def join_lines(example: Example) -> Example:
    """The example on one line, with its spans on the same words. The new context depends on the old one alone.

    Each run of white space becomes one space. Beside a Chinese or Japanese character it is dropped, since a space
    stands out there as much as a line break does. A span of nothing but white space goes too.
    """
    old = example.context
    pieces, cuts, shifts, done = [], [0], [0], 0
    for run in _SPACE.finditer(old):
        start, end = run.span()
        is_needed = start > 0 and end < len(old) and not _UNSPACED.search(old[start - 1] + old[end])
        pieces += [old[done:start], " " * is_needed]
        cuts.append(end)
        shifts.append(shifts[-1] + end - start - is_needed)
        done = end
    context = "".join([*pieces, old[done:]])

    def moved(span: Span) -> Span:
        first, last = span.end - len(span.text.lstrip()), span.start + len(span.text.rstrip()) - 1
        first, last = (place - shifts[bisect_right(cuts, place) - 1] for place in (first, last))
        return span.moved(context, first, last + 1)

    spans = tuple(moved(span) for span in example.spans if span.text.strip())
    start = example.document_start if context == old else None  # The document no longer has this text there.
    return replace(example, context=context, spans=spans, document_start=start)
