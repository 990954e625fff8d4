"""The generated parts of the README, from `card.md.jinja`."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from pydantic import ValidationError

from ....core.errors import BadFile
from ....core.output import plural
from ...answer_types import ANSWER_TYPES
from ...soundness import Finding
from ..notes import CAUSES, PUBLISHED_FAULTS
from ..statistics import Histogram
from .facts import AGREEMENT_FIGURES, AUDITED_PARTS, CardFacts
from .markdown import Markdown, code_block, escape
from .scores import Scores

_NOTHING = "–"


def render_sections(facts: CardFacts) -> dict[str, str]:
    """Each section's Markdown by its name, in order. One that has nothing to say is empty."""
    template = _template()
    context = template.new_context(
        {
            "manifest": facts.manifest,
            "settings": facts.manifest["settings"],
            "card": facts.card,
            "splits": facts.splits,
            "whole": facts.whole,
            "scores": facts.scores,
            "limitations": limitations(facts.manifest, facts.scores),
            "selected": any(step["unit"] == "answers" and step["in"] for step in facts.manifest["funnel"]),
        }
    )
    return {name: re.sub(r"\n{3,}", "\n\n", "".join(block(context))).strip() for name, block in template.blocks.items()}


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined, finalize=_as_markdown)
    environment.filters |= {
        "as_code": Markdown,  # For the template's own names, which stand between backticks.
        "code_block": code_block,
        "count": plural,
        "estimate": lambda figure: _with_interval(figure["value"], [figure["low"], figure["high"]], 1),
        "ranked": _ranked,
        "reasons": _reasons,
        "share": _share,
        "spread": _spread,
        "with_interval": _with_interval,
        "with_share": _with_share,
    }
    environment.globals |= {
        "agreement_figures": AGREEMENT_FIGURES,
        "answer_types": ANSWER_TYPES,
        "audited_parts": AUDITED_PARTS,
        "causes": CAUSES,
        "published_faults": PUBLISHED_FAULTS,
    }
    environment.tests["in_folder"] = lambda path, folder: path.startswith(f"{folder}/")
    return environment.from_string(Path(__file__).with_name("card.md.jinja").read_text("utf-8"))


def _as_markdown(value: Any) -> str:
    if isinstance(value, Markdown):
        return value
    return _NOTHING if value is None else f"{value:,}" if type(value) is int else escape(str(value))


def _ranked(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))


def _reasons(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in _ranked(counts) if count) or _NOTHING


def _share(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.1%}"


def _with_share(part: int, whole: int) -> str:
    return f"{part:,} ({_share(part, whole)})"


def _spread(values: Histogram, places: int = 1) -> str:
    return f"{values.mean:,.{places}f} / {values.median:,} / {values.most:,}" if values else _NOTHING


def _with_interval(value: float | None, interval: list[float] | None, places: int) -> str:
    if value is None:
        return _NOTHING
    return f"{value:.{places}f}" + (f" ({interval[0]:.{places}f} to {interval[1]:.{places}f})" if interval else "")


def findings(manifest: Mapping[str, Any], scores: Scores | None) -> list[Finding]:
    """The limitations first, and the checks that were passed last. The release's own finding on layout stands."""
    found = {finding.name: finding for finding in scores.findings} if scores else {}
    if layout := manifest.get("layout"):
        try:
            found["layout"] = Finding.model_validate(layout)
        except ValidationError as error:
            raise BadFile("The manifest's finding on layout is damaged. Copy the release again.") from error
    return sorted(found.values(), key=lambda finding: (True, None, False).index(finding.found))


def limitations(manifest: Mapping[str, Any], scores: Scores | None) -> Markdown:
    """The whole section, or nothing if no check has run."""
    lines = [
        f"- **{escape(finding.headline)}** {_prose(finding.evidence)} {_prose(finding.remedy)}".rstrip()
        for finding in findings(manifest, scores)
    ]
    if not lines:
        return Markdown()
    opening = "These checks ask whether a score on this dataset means what it seems to. Brackets hold 95% intervals."
    return Markdown("\n".join(["## Limitations", "", opening, "", *lines]))


def _prose(text: str) -> str:
    """Flags stay code, and all else stays text."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0 or not all(piece.startswith("--") and piece.isprintable() for piece in pieces[1::2]):
        return escape(text)
    return escape(text).replace("\\`", "`")
