"""A pure parser for each site: `parse(document)` gives a `Page`, or None if the markup is not that site's."""

from collections.abc import Callable

from ..document import Document
from ..page import Page
from . import zhidao

Parser = Callable[[Document], Page | None]

# The first that fits reads the page, so a site's own parser goes before the general ones.
BUILT_IN: dict[str, Parser] = {
    "zhidao": zhidao.parse,
}
