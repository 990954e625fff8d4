"""HTML help pages: the main content, without menus, banners and footers."""

import re
import warnings
from dataclasses import dataclass, field

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag

from ...core.errors import BadRecord
from ...core.text import clean_text
from .blocks import BlockKind, ParsedDocument, Piece, superscript, table_row
from .patterns import BREAK_IN_CHINESE

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_NEVER_TEXT = {"script", "style", "noscript", "template", "svg", "iframe", "head"}
_STRUCK_OUT = {"del", "s", "strike"}  # Without its line, such text would read as valid.
_MENU_TAGS = {"select", "textarea", "nav", "dialog"}
_PAGE_PARTS = {"header", "footer", "aside"}
"""These elements are left out, unless they are inside the page's main content."""
_MENU_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "complementary", "dialog"}
_MENU_NAME = re.compile(
    r"(?i)(?:[a-z]+[-_]+){0,2}(?:(?:top|side|main|sub)?nav(?:bar|igation|header|footer|links)?|breadcrumbs?|sidebar|toc"
    r"|footer|cookies?|pagination|pager|headerlink|hash-link|feedback|copyright|skip-link|sr-only|sphinxsidebar"
    r"|toctree|list-of-tables)(?:[-_]+[a-z]+){0,2}"
)
_HIDDEN = re.compile(r"(?i)display\s*:\s*none")
_PAGE_TURNS = {"next", "prev", "previous", "up"}
_LABEL_LETTERS = 8
_LINKED_SHARE = 0.8
_TITLE_LEVEL = 1


def read_help_page(html: str) -> ParsedDocument:
    with warnings.catch_warnings(action="ignore"):  # It would advise another parser for XHTML.
        soup = BeautifulSoup(html, "lxml")
    title = clean_text(soup.title.get_text()) if soup.title else ""
    articles = soup.find_all("article")
    main = soup.find("main") or soup.find(role="main") or (articles[0] if len(articles) == 1 else None)
    root = main or soup.body or soup
    walk = _PageWalker(len(root.get_text()), is_main=bool(main))
    try:
        walk.visit_children(root)
    except RecursionError as error:
        raise BadRecord("too_deep", "its HTML is nested beyond any real page; import its text instead") from error
    walk.end_line()
    first = next((piece for piece in walk.pieces if piece.kind == "heading"), None)
    has_title = first and (first.level == _TITLE_LEVEL or first.text in title)
    return ParsedDocument.of([*([] if has_title else [Piece("heading", title, _TITLE_LEVEL)]), *walk.pieces])


@dataclass
class _PageWalker:
    """Gathers the text of inline elements into lines, and ends a line at each block element."""

    page_size: int
    is_main: bool
    pieces: list[Piece] = field(default_factory=list)
    _words: list[str] = field(default_factory=list)
    _lists: int = 0
    """How many lists enclose the current element."""
    _marker: str = ""
    _level: int = 0

    def end_line(self) -> None:
        text, self._words = clean_text("".join(self._words)), []
        if text:
            kind: BlockKind = "list" if self._lists else "heading" if self._level else "paragraph"
            self.pieces.append(Piece(kind, self._marker + text, self._level))
            self._marker = ""

    def visit_children(self, parent: Tag) -> None:
        start = str(parent.get("start", "1"))
        number = int(start) if start.isdecimal() and len(start) < 6 else 1
        for node in parent.children:
            if type(node) is NavigableString:
                self._words.append(BREAK_IN_CHINESE.sub("", node).replace("\n", " ").replace("\r", " "))
            elif isinstance(node, Tag) and not self._is_left_out(node):
                if node.name == "li":
                    self.end_line()
                    self._marker = "  " * (self._lists - 1) + (f"{number}. " if parent.name == "ol" else "- ")
                    number += 1
                self._visit(node)

    def _visit(self, tag: Tag) -> None:
        if tag.name not in _BLOCKS:
            self._words.append("\n" if tag.name == "br" else "")
            first = len(self._words)
            self.visit_children(tag)
            if tag.name == "sup":
                self._words[first:] = [superscript("".join(self._words[first:]))]
            return
        self.end_line()
        if tag.name == "pre":
            self.pieces.append(Piece("code", tag.get_text().strip("\r\n").rstrip()))
        elif tag.name == "table" and not tag.find(["table", *_HEADINGS]):  # A table with these lays out the page.
            self._visit_table(tag)
        else:
            is_list, level = tag.name in ("ul", "ol", "dl"), self._level
            self._lists += is_list
            self._level = _HEADINGS.get(tag.name, level)
            self.visit_children(tag)
            self.end_line()
            self._lists -= is_list
            self._level, self._marker = level, "" if tag.name == "li" else self._marker

    def _visit_table(self, table: Tag) -> None:
        for row in table.find_all(["caption", "tr"]):
            cells = []
            for cell in row.find_all(["td", "th"]) or [row]:
                inner = _PageWalker(self.page_size, self.is_main)
                inner.visit_children(cell)
                inner.end_line()
                cells.append(" ".join(" ".join(piece.text for piece in inner.pieces).split()))
            self.pieces.append(table_row(cells))

    def _is_left_out(self, tag: Tag) -> bool:
        if tag.name in _NEVER_TEXT or tag.name in _MENU_TAGS or tag.get("role") in _MENU_ROLES:
            return True
        if tag.name in _STRUCK_OUT or "line-through" in str(tag.get("style", "")):
            return True
        if tag.name == "button" or (tag.name == "a" and tag.get_text().strip() in ("¶", "#", "§")):
            return tag.name == "a" or not (self._level or tag.has_attr("aria-expanded"))
        names = [*tag.get_attribute_list("class"), *([] if tag.name in ("section", *_HEADINGS) else [tag.get("id")])]
        is_section = "section" in names or "chapter" in names  # Its id is made from its heading, so may be any word.
        if not is_section and any(_MENU_NAME.fullmatch(str(name)) for name in names if name):
            return len(tag.get_text()) < self.page_size / 2 or _is_all_links(tag)  # As in <div class="has-sidebar">.
        if tag.name in _PAGE_PARTS and not (tag.find("h1") or (self.is_main and tag.name != "footer")):
            return True
        if tag.has_attr("hidden") or _HIDDEN.search(str(tag.get("style", ""))):
            return not tag.find(["p", "li", "td"])  # A folded answer or another tab is content.
        return tag.name in ("ul", "ol", "dl", "table", "p", "div") and not self._level and self._is_menu(tag)

    def _is_menu(self, tag: Tag) -> bool:
        """Whether the element is a menu: only links, with no lead-in before them, and outside any kept list."""
        if self._lists or (tag.name == "div" and tag.find(_BLOCKS)):
            return False
        before = "".join(self._words).strip() or (self.pieces[-1].text if self.pieces else "")
        return _is_all_links(tag) and not before.endswith((":", "："))


def _is_all_links(tag: Tag) -> bool:
    """Whether nearly all its text is links. Labels as in "Next: Setup, Up: Contents" count as part of the links."""

    def letters(element: Tag) -> int:
        return sum(map(str.isalpha, element.get_text()))

    if not (links := tag.find_all("a", href=True)):
        return False
    labels = sum(_LABEL_LETTERS for link in links if _PAGE_TURNS.intersection(link.get_attribute_list("rel")))
    linked = sum(map(letters, links))
    return linked > 0 and linked + labels >= _LINKED_SHARE * letters(tag)
