"""The text of a field that may hold HTML, entities or a model's reasoning, and may be plain text about any of them."""

import re
from html import unescape
from html.entities import name2codepoint

from ...core.file_import import Html
from ...core.text import clean_text

_CODE = re.compile(r"(```.*?```|`[^`]++`)", re.DOTALL)  # Markdown quotes tags as code.
_BREAKS = re.compile(r"<(?:br|p|div|li|pre|table|h[1-6])\b", re.IGNORECASE)
_SHOWS_MARKUP = re.compile(r"<(?:code|pre)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?([A-Za-z][A-Za-z\d]{1,30}|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});")
_ENTITY_NAMES = {*name2codepoint, "apos"}
"""Those of HTML 4. Later ones, such as `&map;`, are more often code."""
_ESCAPED_HTML = re.compile(r"\s*&lt;(?:p|div|!--)\b.*&gt;\s*", re.DOTALL)
_TAG = re.compile(
    r"""<(?:[!?]|/?(?P<name>[a-z][\w:-]*+)(?P<attributes>(?:\s*+[^\s<>=/"']++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?)*+)"""
    r"\s*+/?>)?",
    re.IGNORECASE,
)
_LONE_TAGS = {"br", "hr", "p", "li", "ul", "ol", "div", "tr", "td", "th", "dd", "dt", "img", "wbr", "span", "mspace"}
_REASONING = re.compile(
    r"\s*[<\[◁](?:\|begin_of_)?(think|thinking|thought|reasoning)\|?[>\]▷].*?(?:[<\[◁](?:/|\|end_of_)\1\|?[>\]▷])"
    r"|\s*<(think|thinking|thought|reasoning)>.*|.*?</think>",
    re.DOTALL | re.IGNORECASE,
)
_WRAPPED = re.compile(r"<answer>(.*)</answer>|<\|begin_of_solution\|>(.*)<\|end_of_solution\|>", re.DOTALL)


def without_reasoning(text: str) -> str | None:
    """What follows a model's `<think>` block. None if it has none. A server may leave out the opening tag."""
    found = _REASONING.match(text)
    if not found or (not found.lastindex and ("<think>" in found[0] or "`" in found[0][-9:])):
        return None
    answer = text[found.end() :].strip()
    return inner[inner.lastindex or 0] if (inner := _WRAPPED.fullmatch(answer)) else answer


def without_markup(text: str, html: Html) -> str | None:
    """The clean text that a reader would see. None if the text holds neither tags nor entities."""
    if _ESCAPED_HTML.fullmatch(text):  # Reddit's `body_html`
        text = unescape(text)
    pieces = _CODE.split(text) if "`" in text else [text]
    prose = "".join(pieces[::2])
    if not html.is_in(prose):
        return clean_text(_decoded(text)) if any(map(_is_entity, _ENTITY.finditer(prose))) else None
    closed = set(re.findall(r"</([\w:-]+)", prose.lower()))
    pieces[::2] = [_TAG.sub(lambda tag: _escaped_if_text(tag, closed), piece) for piece in pieces[::2]]
    pieces[1::2] = [piece.replace("<", "&lt;") for piece in pieces[1::2]]
    # Without any tag that breaks a line, its own lines are real.
    seen = html.text(("" if _BREAKS.search(prose) else "<pre><code>" if "```" in text else "<pre>") + "".join(pieces))
    return clean_text(_decoded(seen)) if "&" in seen and not _SHOWS_MARKUP.search(prose) else seen


def _decoded(text: str) -> str:
    """Also entities that were escaped twice, such as `&amp;#x200B;`."""
    return _ENTITY.sub(lambda found: unescape(f"&{found[1]};") if _is_entity(found) else found[0], text)


def _is_entity(found: re.Match[str]) -> bool:
    return found[1] in _ENTITY_NAMES or found[1].startswith("#")


def _escaped_if_text(tag: re.Match[str], closed: set[str]) -> str:
    """A browser would drop all from the `<` of `ALT<AST` to the next `>`, and the `<int>` of `List<int>`."""
    name, attributes = (tag["name"] or "").lower(), tag["attributes"] or ""
    is_known = name in closed or (name in _LONE_TAGS and not attributes)
    is_quoted, is_all_set = re.search("=\\s*[\"']", attributes), all("=" in word for word in attributes.split())
    has_attributes = "=" in attributes and (is_quoted or is_all_set or name in _LONE_TAGS)  # Not `x<y, z=3 and w>2`.
    is_tag = is_known or has_attributes or tag[0].endswith("/>") or tag[0] in ("<!", "<?")
    return tag[0] if is_tag else f"&lt;{tag[0][1:]}"
