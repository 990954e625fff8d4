"""What a licence requires, and whether a dataset's licence is compatible with its sources'. It is no legal advice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

_HUB_LIST = """
    afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bigcode-openrail-m bigscience-bloom-rail-1.0 bigscience-openrail-m bsd
    bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
    cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0
    cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0
    creativeml-openrail-m deepfloyd-if-license ecl-2.0 epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 gemma gfdl gpl gpl-2.0
    gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr llama2 lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openrail
    openrail++ osl-3.0 other pddl postgresql unknown unlicense wtfpl zlib"""
HUB_LICENCES = frozenset(_HUB_LIST.split())
"""The ids that the Hugging Face Hub accepts, from the page "Licenses" of its documentation."""

_IN_OTHER_WORDS = {
    r"creative-?commons(-org)?(-licenses)?|知识共享": "cc",
    r"attribution|署名": "by",
    r"non-?commercial|非商业性使用": "nc",
    r"share-?alike|相同方式共享": "sa",
    r"no-?deriv\w*|禁止演绎": "nd",
    r"cc-publicdomain-zero|cc-zero|cc-0(?!\d)": "cc0",
    r"-(licen[cs]e|version)\b": "",
    r"(?<=[a-z])-?v?(?=[1-9]\.\d)": "-",
}
_CREATIVE_COMMONS = re.compile(r"\bcc-?(by(?:-(?:nc|sa|nd))*)\b(?:-(\d\.\d))?")
_PUBLIC_DOMAIN = re.compile(r"\b(cc0|pddl|unlicense|wtfpl|public-domain)\b")
_SHARE_ALIKE = re.compile(r"\b(odbl|gfdl|cdla-sharing|[al]?gpl)(?:\b|v\d)")
_CREDIT = re.compile(r"\b(odc-by|odbl|gfdl|cdla-\w+-1\.0|etalab)\b|attribution|署名")
_NOTICE = re.compile(r"\b(mit|apache|bsd|isc)\b")
_CLOSED = re.compile(r"proprietary|all-rights-reserved|版权所有")
_SHOWN_SOURCES = 3
_SET_IT = "Set licence under [card] in the recipe"


@dataclass(frozen=True)
class LicenceTerms:
    """The terms that follow from a licence's name. An unknown name has none."""

    id: str
    """The licence's id, as the Hugging Face Hub writes it."""
    credit: bool = False
    notice: bool = False
    non_commercial: bool = False
    no_derivatives: bool = False
    share_alike: str = ""
    """The family of licences that derived works must use, if there is one."""
    version: str = ""
    public_domain: bool = False
    closed: bool = False


@cache
def terms(licence: str) -> LicenceTerms:
    """The terms of a licence that is given by its id, its full name or its URL."""
    written = name = re.sub(r"(?:[^\w.+]|_|\.(?!\d))+", "-", licence.casefold()).strip("-")
    for words, short in _IN_OTHER_WORDS.items():
        name = re.sub(words, short, name)
    closed = bool(_CLOSED.search(written))
    if found := _CREATIVE_COMMONS.search(name):
        parts = [part for part in ("by", "nc", "nd", "sa") if part in found[1].split("-")]
        family, version = "-".join(["cc", *parts]), found[2] or ""
        return LicenceTerms(
            f"{family}-{version}".rstrip("-"),
            credit=True,
            non_commercial="nc" in parts,
            no_derivatives="nd" in parts,
            share_alike=family if "sa" in parts else "",
            version=version,
            closed=closed,
        )
    family = _SHARE_ALIKE.search(name)
    return LicenceTerms(
        "cc0-1.0" if re.search(r"\bcc0\b", name) else written if written in HUB_LICENCES else name,
        credit=bool(_CREDIT.search(written)),
        notice=bool(_NOTICE.search(name)),
        non_commercial="nc" in name.split("-"),
        share_alike=family[1] if family else "",
        public_domain=bool(_PUBLIC_DOMAIN.search(name)),
        closed=closed,
    )


def conflict(dataset: str, source: str) -> str | None:
    """What the source's licence asks for and the dataset's does not give, if anything."""
    ours, theirs = terms(dataset), terms(source)
    if theirs.closed:
        return "gives no right to publish the texts"
    if theirs.no_derivatives:
        return "allows no changed versions, and a dataset of passages may count as one"
    same_or_later = ours.share_alike == theirs.share_alike and (ours.version or "9") >= theirs.version
    if theirs.share_alike and not same_or_later:
        return "asks that works made from it have the same licence, or a later version"
    if theirs.non_commercial and not ours.non_commercial:
        return "forbids commercial use"
    if ours.public_domain and (theirs.credit or theirs.notice):
        return "sets conditions that a public-domain dedication drops"
    return None


def licence_warnings(licence: str, sources: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Warnings about publishing these sources, as the manifest lists them, under this licence."""
    if not licence.strip():
        yield f"The release has no licence, so others may not reuse it. {_SET_IT}."
    elif terms(licence).id not in HUB_LICENCES and "://" not in licence:
        near = get_close_matches(terms(licence).id, sorted(HUB_LICENCES), 1)
        yield (
            f"The Hugging Face Hub has no licence called {licence!r}, so the card's YAML says 'other'. "
            f"{_SET_IT} to one of the Hub's ids{f', such as {near[0]},' if near else ''} or to the licence's URL."
        )
    yield from conflicts(licence, sources)
    if named := _named_by_licence(sources).get(""):
        yield (
            f"No licence or permission is recorded for the texts from: {named}. "
            "Find out whether you may publish them, and record it in the recipe, "
            "under [sources.NAME] with the site's hosts or name."
        )


def conflicts(licence: str, sources: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A message for each source's licence that forbids publishing under this one."""
    for theirs, named in _named_by_licence(sources).items():
        if theirs and (why := conflict(licence, theirs)):
            blocked = terms(theirs).closed or terms(theirs).no_derivatives
            ask = (
                "Ask for permission and record it under [sources.NAME]"
                if terms(theirs).closed
                else "Ask for other terms"
            )
            remedy = ask if blocked else f"{_SET_IT} to one that fits, such as {_fitting(theirs)}"
            yield (
                f"The release's licence ({licence.strip() or 'none'}) conflicts with that of {named} ({theirs}), "
                f"which {why}. {remedy}, or leave that source out."
            )


def _named_by_licence(sources: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    by_licence: dict[str, dict[str, None]] = {}
    for source in sources:
        # A permission stands in for a licence that is missing or closed, but does not lift an open one's terms.
        if not (source["permission"] and (not source["licence"] or terms(source["licence"]).closed)):
            by_licence.setdefault(source["licence"], {})[source["name"]] = None
    return {
        licence: ", ".join(list(names)[:_SHOWN_SOURCES])
        + (f" and {len(names) - _SHOWN_SOURCES:,} more" if len(names) > _SHOWN_SOURCES else "")
        for licence, names in by_licence.items()
    }


def _fitting(source: str) -> str:
    """A licence that fits the source's. For CC BY it is version 4.0, which is compatible with the older ones."""
    name = terms(source).id
    return name.rstrip("-.012345") + "-4.0" if name.startswith("cc-by") else name
