"""A release's data card: a README for the Hugging Face Hub, from `card.md.jinja`, and Croissant metadata."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.output import plural, to_json, writing
from ...answer_types import ANSWER_TYPES
from ...manifest import read_manifest
from ..licences import licence_warnings
from ..markdown import Markdown, code_block, escape
from ..notes import CAUSES, PUBLISHED_FAULTS
from ..statistics import Histogram, Statistics, count_splits
from .blocks import with_blocks
from .facts import AGREEMENT_FIGURES, AUDITED_PARTS, SCORES_FILE, CardFacts, Scores, findings, read_scores
from .metadata import croissant, front_matter

README_FILE = "README.md"
CROISSANT_FILE = "croissant.json"

_INVITATION = (
    "<!-- Write anywhere in this file: your text is carried into the next version.\n"
    "     Between the begin and end comments, spanmill writes its own text afresh. -->"
)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_NOTHING = "–"


def write_card(folder: Path, previous: Path | None = None, splits: dict[str, Statistics] | None = None) -> None:
    """Write a release's README and Croissant metadata, with the prose of the previous release's README."""
    manifest = read_manifest(folder)
    facts = CardFacts(manifest, splits or count_splits(folder, manifest), read_scores(folder))
    values, text = read_readme(previous) if previous else ({}, "")
    sections = render_sections(facts)
    header = yaml.safe_dump(front_matter(facts, values), allow_unicode=True, sort_keys=False, width=10_000)
    with writing(folder / README_FILE) as file:
        file.write(f"---\n{header}---\n\n{with_blocks(text or _INVITATION, sections)}")
    with writing(folder / CROISSANT_FILE) as file:
        file.write(to_json(croissant(facts, sections), 2) + "\n")


def add_scores(folder: Path, benchmark: Mapping[str, Any]) -> None:
    """Put a benchmark's table into a release's card, in place of any earlier one."""
    scores = Scores.model_validate(benchmark)
    with writing(folder / SCORES_FILE) as file:
        file.write(to_json(scores.model_dump(), 2) + "\n")
    write_card(folder, previous=folder)


def read_readme(folder: Path) -> tuple[dict[str, Any], str]:
    """The README's YAML and its text; both are empty if there is no README."""
    path = folder / README_FILE
    if not path.is_file() or not path.read_bytes().strip():
        return {}, ""
    with InputFile(path).open_text() as stream:
        text = "".join(line.rstrip("\r\n") + "\n" for line in stream)
    match = _FRONT_MATTER.match(text)
    try:
        values = (yaml.safe_load(match[1]) if match else None) or {}
    except (yaml.YAMLError, RecursionError, ValueError):
        values = None
    if not isinstance(values, dict):
        raise BadFile(f"{path}: the YAML between the first two lines of --- is not valid. Mend it and try again.")
    return values, text[match.end() :] if match else text


def card_warnings(folder: Path, manifest: Mapping[str, Any]) -> list[str]:
    """The warnings to settle before publishing: about the licence, and about the layout."""
    layout = [str(finding) for finding in findings(manifest, None) if finding.found]
    return [*licence_warnings(shown_licence(folder, manifest), manifest["sources"]), *layout]


def shown_licence(folder: Path, manifest: Mapping[str, Any]) -> str:
    """The licence in the README's YAML, which the Hub shows, or else the one in the manifest."""
    shown = read_readme(folder)[0].get("license")
    return shown if isinstance(shown, str) and shown not in ("other", "unknown") else manifest["card"]["licence"]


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


def limitations(manifest: Mapping[str, Any], scores: Scores | None) -> Markdown:
    """The card's section on limitations. It is empty if no check has run."""
    lines = [
        f"- **{escape(finding.headline)}** {_prose(finding.evidence)} {_prose(finding.remedy)}".rstrip()
        for finding in findings(manifest, scores)
    ]
    if not lines:
        return Markdown()
    opening = "These checks ask whether a score on this dataset means what it seems to. Brackets hold 95% intervals."
    return Markdown("\n".join(["## Limitations", "", opening, "", *lines]))


def _prose(text: str) -> str:
    """Escape the text for Markdown, but keep the backticks around command-line flags."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0 or not all(piece.startswith("--") and piece.isprintable() for piece in pieces[1::2]):
        return escape(text)
    return escape(text).replace("\\`", "`")
