"""Cleaning, comparing and cutting text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

Range = tuple[int, int]  # Start and end offsets in a text.

# Terminal colours; control, zero-width and direction marks. Joiners stay: emoji and Persian need them.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]{0,32}m|"
    "[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff]"
)
_FENCE = re.compile(r"\s*(?:```|~~~)[^`]*")
_OPENS_BLOCK = re.compile(r"(?:def|class|if|for|while|with|try|async|match)\b[ -~]*:|[ -~]*\{")
_NOT_WORD = re.compile(r"[\W_]+")
_SCRIPTS = {
    "zh": re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+"),
    "ja": re.compile("[\u3041-\u30fa]+"),
    "ko": re.compile("[\uac00-\ud7af]+"),
    "en": re.compile("[A-Za-z\xc0-\u024f]+"),
    "other": re.compile("[\u0370-\u1dff]+"),
}
_BEYOND_LATIN = re.compile("[\u0370-\u1dff\u3041-\U000323af]")
# To stay linear, a run of dots is tried only from its start or, after a digit or a space, from its second dot.
_SENTENCE_END = re.compile(
    r"""[。！？!?；]+[”’」』）)"']*|(?:(?<=[^\d\s.])|(?<![^\d\s]\.)(?<=\.))\.++[”’)"']*+(?=\s)|(?<=\d{3})\.(?=\s)|\n"""
)


def clean_text(text: str) -> str:
    """Text as a reader sees it: lines kept, spaces collapsed, nothing invisible. Code keeps its indentation.

    Call it once, before any offset is taken. Text that arrives with spans is never cleaned.
    """
    flat = text.replace("\n", " ")
    if not flat.isprintable():
        text = _INVISIBLE.sub("", text)
    elif "  " not in flat:  # Most text is clean already, and these two tests are far quicker than the rest.
        return unicodedata.normalize("NFC", text.strip())
    lines = [" ".join(line.split()) for line in text.splitlines()]
    if "\n " in text or "\n\t" in text:
        lines = _with_code_indented(text.splitlines(), lines)
    return unicodedata.normalize("NFC", "\n".join(filter(None, lines)))


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\xa0"))].replace("\xa0", " ")


def _with_code_indented(written: list[str], clean: list[str]) -> list[str]:
    """Restore the indentation of code: in Markdown fences, or below a line like `def main():` or `main() {`."""
    lines, is_fenced, is_block, margin = [], False, False, ""
    for raw, line in zip(written, clean, strict=True):
        indent = indentation(raw) if line else ""
        is_fence = bool(_FENCE.fullmatch(raw))
        kept = indent if is_fenced else indent.removeprefix(margin)  # A block moves left with its first line.
        lines.append(kept + line if (is_fenced or is_block) and not is_fence else line)
        is_fenced ^= is_fence
        if line and not (is_block and indent):
            is_block, margin = bool(_OPENS_BLOCK.fullmatch(line[:500])), indent
    return lines


def comparable(text: str) -> str:
    """The text without case, character width, spacing or punctuation: for comparing, never for storing."""
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text).casefold())


def language(text: str) -> str:
    """`zh`, `ja`, `ko`, `en` or `other`, judged by script alone, so `en` stands for all Latin letters.

    Alphabets are counted in words and other scripts in characters, so Chinese with a few brand names is still `zh`.
    """
    text = text[:500]
    if not _BEYOND_LATIN.search(text):
        return "en" if _SCRIPTS["en"].search(text) else "other"
    if 2 * sum(map(len, _SCRIPTS["zh"].findall(text))) > len(text) and not _SCRIPTS["ja"].search(text):
        return "zh"  # No other script can outnumber it, so skip the slower counts.
    runs = {name: script.findall(text) for name, script in _SCRIPTS.items()}
    counts = {name: len(found if name in ("en", "other") else "".join(found)) for name, found in runs.items()}
    if counts["ja"] * 5 > counts["zh"]:
        counts["ja"] += counts.pop("zh")
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "other"


def sentences(text: str) -> list[tuple[int, int]]:
    """The offsets of each sentence, in order. Together they cover all but white space."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    found = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        piece = text[start:end]
        if length := len(piece.strip()):
            first = end - len(piece.lstrip())
            found.append((first, first + length))
    return found


def main_language(texts: Sequence[str]) -> str:
    """The language of most texts, judged by an evenly spaced sample of up to a thousand."""
    return Counter(map(language, texts[:: len(texts) // 1000 + 1])).most_common(1)[0][0]
