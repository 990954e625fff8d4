"""Formulas as one line of text, so that ½ does not become 12 and none vanishes."""

import re

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

SUPERSCRIPTS = str.maketrans("0123456789+-−()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿ")
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
PLAIN_POWER = re.compile(r"\s*[0-9+−()n-]+\s*")

_SIGNS = (b"<math", b"eeimg", b"math/tex", b"latex")
_FORMULAS = "math, img[eeimg], img.latex, [data-eeimg][data-tex], script[type^='math/tex']"
# KaTeX, MathJax and MediaWiki draw a formula beside its MathML, in one wrapper.
_WRAPPERS = ".katex, mjx-container, .mwe-math-element, .MathJax, .MathJax_CHTML, .MathJax_SVG"
_DRAWN_FROM_SCRIPT = "[class*=MathJax]"
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "mprescripts", "-comment")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_ONE_TERM = re.compile(r"[\w.]+|.|\([^()]*\)")
_DEEPEST = 50


def write_out_formulas(tree: LexborHTMLParser, source: bytes) -> None:
    """Put text in the place of each formula: MathML as in `1/2` and `10⁴`, and TeX as it was written."""
    if not any(sign in source for sign in _SIGNS):
        return
    written: dict[int, tuple[Node, str]] = {}
    wrappers = {node.mem_id for node in tree.css(_WRAPPERS)}
    for formula in tree.css(_FORMULAS):
        place = above = formula
        for _ in range(4):
            if (above := above.parent) is None:
                break
            place = above if above.mem_id in wrappers else place
        if formula.tag == "script":
            before = formula.prev
            while before is not None and before.is_element_node and before.css_matches(_DRAWN_FROM_SCRIPT):
                written |= {inner.mem_id: (inner, "") for inner in before.css(_WRAPPERS)} | {
                    before.mem_id: (before, "")
                }
                before = before.prev
        written.setdefault(place.mem_id, (place, _text(formula)))
    for place, text in reversed(written.values()):
        if text[:1].isdigit() and place.prev is not None and place.prev.text()[-1:].isdigit():
            text = f" {text}"  # One and a half.
        place.insert_before(text)
        place.decompose(recursive=False)


def _text(formula: Node) -> str:
    if formula.tag == "math":
        return _linear(formula, _DEEPEST).translate(_INVISIBLE_OPERATORS)
    given = formula.attributes
    return (given.get("data-tex") or given.get("alt") or formula.text()).strip().removesuffix("\\\\")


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
