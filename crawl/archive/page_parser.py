"""Parsing as a recipe asks for it, in a form that can be sent to any worker."""

from dataclasses import dataclass, replace

from ...core.output import to_json
from ...core.recipe import Recipe
from ...core.recipe.crawl import host_of
from ...core.recipe.sites import SiteSelectors
from ...core.records import stable_id
from ..page import Page
from ..parsing.parse import PARSER_VERSION, parse_page
from ..parsing.sites import plug_ins
from .capture import Capture
from .warc import page_record


@dataclass(frozen=True, slots=True)
class ParsedPage:
    """What the parsers made of a page, and the record that archives it."""

    id: str
    url: str | None
    captured_at: str
    page: Page
    parsed_with: str
    record: bytes


@dataclass(frozen=True)
class PageParser:
    sites: dict[str, SiteSelectors]
    articles: bool
    """Whether any list article is a thread. Where people mark the spans, only a real question and answer is."""
    encodings: dict[str, str]
    """By host."""
    fingerprint: str
    """Changes with anything that could make a page read differently."""

    @classmethod
    def of(cls, recipe: Recipe) -> "PageParser":
        articles = recipe.annotate.spans_from == "structure"
        named = (source for source in recipe.sources.values() if source.encoding)
        encodings = {host: source.encoding for source in named for host in source.all_hosts}
        sites = {name: selectors.model_dump(exclude_defaults=True) for name, selectors in recipe.sites.items()}
        settings = [PARSER_VERSION, sorted(plug_ins()), sites, articles, sorted(encodings.items())]
        return cls(recipe.sites, articles, encodings, stable_id(to_json(settings)))

    def parse(self, capture: Capture, encoding: str | None = None) -> Page:
        encoding = encoding or self.encodings.get(host_of(capture.url or "") or "") or capture.charset
        page = parse_page(capture.body, capture.url, encoding=encoding, sites=self.sites, articles=self.articles)
        if page.reason == "no_parser" and not self.articles:  # So that the funnel shows what was not even tried.
            return replace(page, reason="no_parser_articles_off")
        return page

    def read(self, capture: Capture, encoding: str | None = None) -> ParsedPage:
        page = self.parse(capture, encoding)
        url = capture.url or page.url
        return ParsedPage(capture.id, url, capture.captured_at, page, self.fingerprint, page_record(capture))
