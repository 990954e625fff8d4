"""The card's files in a release."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....core.files import InputFile
from ....core.output import to_json, writing
from ....core.records import Example
from ...formats import read_examples
from ...manifest import SPLITS, read_manifest
from ..licences import licence_warnings
from ..statistics import Statistics, count
from .blocks import with_blocks
from .croissant import croissant
from .facts import CardFacts
from .front_matter import front_matter, join_front_matter, split_front_matter
from .scores import SCORES_FILE, Scores, read_scores
from .sections import findings, render_sections

README_FILE = "README.md"
CROISSANT_FILE = "croissant.json"

_INVITATION = (
    "<!-- Write anywhere in this file: your text is carried into the next version.\n"
    "     Between the begin and end comments, spanmill writes its own text afresh. -->"
)


def write_card(folder: Path, previous: Path | None = None, splits: dict[str, Statistics] | None = None) -> None:
    """Write a release's README and Croissant metadata, with the prose of the previous release's README."""
    manifest = read_manifest(folder)
    facts = CardFacts(manifest, splits or count_splits(folder, manifest), read_scores(folder))
    values, text = read_readme(previous) if previous else ({}, "")
    sections = render_sections(facts)
    with writing(folder / README_FILE) as file:
        file.write(join_front_matter(front_matter(facts, values), with_blocks(text or _INVITATION, sections)))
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
        return split_front_matter("".join(line.rstrip("\r\n") + "\n" for line in stream), str(path))


def card_warnings(folder: Path, manifest: Mapping[str, Any]) -> list[str]:
    """What to settle before publishing."""
    layout = [str(finding) for finding in findings(manifest, None) if finding.found]
    return [*licence_warnings(shown_licence(folder, manifest), manifest["sources"]), *layout]


def shown_licence(folder: Path, manifest: Mapping[str, Any]) -> str:
    """The licence in the README's YAML counts, since the Hub shows that one."""
    shown = read_readme(folder)[0].get("license")
    return shown if isinstance(shown, str) and shown not in ("other", "unknown") else manifest["card"]["licence"]


def count_splits(folder: Path, manifest: Mapping[str, Any]) -> dict[str, Statistics]:
    files = {split: InputFile(folder / f"{split}.json") for split in SPLITS if split in manifest["splits"]}
    return {split: count(e for e in read_examples(file) if isinstance(e, Example)) for split, file in files.items()}
