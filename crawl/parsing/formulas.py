"""Writing a formula as one line of text, so that ½ does not become 12 and no formula is lost."""

import re

from selectolax.lexbor import LexborNode as Node

SUPERSCRIPTS = str.maketrans("0123456789+-−()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿ")
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
PLAIN_POWER = re.compile(r"\s*[0-9+−()n-]+\s*")

TAGS = frozenset({"math", "mjx-container", "span", "img", "script"})
"""The tags of the elements that may be a formula."""

# KaTeX, MathJax and MediaWiki draw a formula beside its MathML, in one wrapper.
_WRAPPER = re.compile(r"\b(?:katex|mwe-math-element|ztext-math)(?![\w-])|MathJax")
_PICTURE = re.compile("latex$|mwe-math-fallback")  # WordPress's, and MediaWiki's in a block of its own.
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "mprescripts", "-comment")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_ONE_TERM = re.compile(r"[\w.]+|.|\([^()]*\)")
_DEEPEST = 50


def formula_text(node: Node, tag: str) -> str | None:
    """MathML as in `1/2` and `10⁴`, and TeX as it was written. None if the element is no formula."""
    given = node.attributes
    if tag == "img":
        is_formula = "eeimg" in given or _PICTURE.match(given.get("class") or "")  # The first is Zhihu's mark.
        return (given.get("alt") or "").strip().removesuffix("\\\\") if is_formula else None
    if tag == "script":
        return node.text().strip() if _is_tex(node) else None
    if tag == "span" and not ((names := given.get("class")) and _WRAPPER.search(names)):
        return None
    if tex := given.get("data-tex"):
        return tex
    if "MathJax" in (given.get("class") or "") and _has_script(node):
        return ""
    math = node if tag == "math" else node.css_first("math")
    if math and math is not node and math.first_child is None:  # wikiHow puts a <b> in it, which closes it early.
        math = math.parent
    return None if math is None else _linear(math, _DEEPEST).translate(_INVISIBLE_OPERATORS)


def _is_tex(node: Node | None) -> bool:
    return bool(node and node.tag == "script" and (node.attributes.get("type") or "").startswith("math/tex"))


def _has_script(drawn: Node) -> bool:
    """Whether a script with the TeX follows. MathJax 2 puts a preview and a drawing, maybe in a block, before it."""
    after = drawn.next or (drawn.parent.next if drawn.parent else None)
    return _is_tex(after) or bool(after and _is_tex(after.next))


def _linear(node: Node, depth: int) -> str:
    tag = node.tag or ""
    children = [child for child in node.iter() if child.is_element_node and child.tag not in _UNSEEN]
    if not children or not depth:
        return " " if tag == "mspace" else node.text() if tag == "mtext" else node.text().strip()
    parts = [_linear(child, depth - 1) for child in children]
    match tag, parts:
        case "mfrac", [above, below]:
            return f"{_term(above)}/{_term(below)}"
        case "msup" | "mover", [base, power]:
            return _term(base) + _raised(power)
        case "msub" | "munder", [base, index]:
            return base + _lowered(index)
        case "msubsup" | "munderover", [base, index, power]:
            return base + _lowered(index) + _raised(power)
        case "mroot", [radicand, degree]:
            return f"{_term(radicand)}^(1/{_term(degree)})"
        case "msqrt", _:
            return f"√{_term(''.join(parts))}"
        case "mfenced", _:
            return (node.attributes.get("open") or "(") + ", ".join(parts) + (node.attributes.get("close") or ")")
        case "mtable" | "mtr" | "mmultiscripts", _:
            return ("; " if tag == "mtable" else " ").join(parts)
    text = parts[0]
    for before, child, part in zip(children, children[1:], parts[1:], strict=False):
        # Without the space, 1 and 1/2 would read 11/2, and 1/2 times x as 1/2x.
        touches = "mfrac" in (before.tag, child.tag) and text[-1:].isalnum() and part[:1].isalnum()
        text += f" {part}" if touches else part
    return text


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _raised(power: str) -> str:
    if PLAIN_POWER.fullmatch(power):
        return power.translate(SUPERSCRIPTS)
    return power if power in ("′", "″", "°") else f"^{power}" if len(power) == 1 else f"^({power})"


def _lowered(index: str) -> str:
    return index.translate(SUBSCRIPTS) if index.isdecimal() else f"_{index}" if len(index) == 1 else f"_({index})"
