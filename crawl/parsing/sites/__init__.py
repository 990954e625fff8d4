"""A pure parser for each site: `parse(document)` gives a `Page`, or None if the markup is not that site's."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

from ....core.plug_ins import load_plug_ins
from ....core.recipe.sites import SiteSelectors
from ...page import Page
from .. import forums
from ..articles import parse_article
from ..document import Document
from . import declared, discourse, jingyan, own, schemaorg, stackexchange, wikihow, zhidao, zhihu

Parser = Callable[[Document], Page | None]

ENTRY_POINT_GROUP = "spanmill.parsers"
BUILT_IN: dict[str, Parser] = {
    "zhidao": zhidao.parse,
    "wikihow": wikihow.parse,
    "zhihu": zhihu.parse,
    "stackexchange": stackexchange.parse,
    "discourse": discourse.parse,
    "jingyan": jingyan.parse,
    "sogou": declared.SOGOU.parse,
    "360": declared.WENDA.parse,
}


def parsers(sites: Mapping[str, SiteSelectors], articles: bool) -> Iterator[tuple[str, Parser]]:
    """Each parser with its name, from the most particular to the most general. The first that fits reads the page."""
    yield from ((name, partial(own.parse, name, site)) for name, site in sites.items())
    yield from plug_ins().items()
    yield from BUILT_IN.items()
    yield "forum", forums.parse_engine
    yield "schema.org", partial(schemaorg.parse, articles=articles)
    yield "forum", forums.parse_declared
    if articles:
        yield "article", parse_article
    yield "forum", forums.parse_undeclared
    yield from ((name, partial(own.parse_listing, site)) for name, site in sites.items())


@cache
def plug_ins() -> dict[str, Parser]:
    """The parsers that installed packages offer."""
    return load_plug_ins(ENTRY_POINT_GROUP, "parser")
