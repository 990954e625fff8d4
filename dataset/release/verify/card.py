"""Checking a card's figures against the files. Words are free to change: only numbers are compared."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....core.errors import BadFile
from ....core.files import InputFile
from ..card.blocks import CARD_FORMAT, find_blocks, newest_format
from ..card.croissant import distribution, prose
from ..card.facts import Facts
from ..card.files import CROISSANT_FILE, README_FILE, card_warnings, read_readme
from ..card.front_matter import file_keys
from ..card.scores import read_scores
from ..card.sections import render_sections
from .report import Report

_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)*")


def check_card(folder: Path, facts: Facts, report: Report) -> None:
    try:
        values, text = read_readme(folder)
        if newest_format(text) > CARD_FORMAT:
            raise BadFile(f"{README_FILE} was written by a newer spanmill. Upgrade spanmill to check it.")
        report.warnings += card_warnings(folder, facts.manifest)
        facts.scores = read_scores(folder)
        sections = render_sections(facts)
        if text:
            _check_readme(values, text, facts, sections, report)
        else:
            report.add("card", "missing_file", README_FILE, "it is missing or empty; copy the release again")
        _check_croissant(InputFile(folder / CROISSANT_FILE).document, facts, sections, report)
    except BadFile as error:
        report.add("card", "unreadable_file", "", str(error))


def _check_readme(values: dict[str, Any], text: str, facts: Facts, sections: dict[str, str], report: Report) -> None:
    blocks = find_blocks(text)
    for name, section in sections.items():
        place = f"{README_FILE}, {name}"
        if section and name not in blocks:
            report.add("card", "missing_section", place, "this section or a comment around it is gone; restore it")
            continue
        for message in _wrong_figures(blocks.get(name, ""), section):
            report.add("card", "wrong_figure", place, message)
    for key, value in file_keys(facts, with_bytes=facts.manifest["format"] > 1).items():
        if not _holds(values.get(key), value):
            report.add("card", "wrong_metadata", README_FILE, f"'{key}' in its YAML does not fit the files; restore it")


def _check_croissant(metadata: Any, facts: Facts, sections: dict[str, str], report: Report) -> None:
    metadata = metadata if isinstance(metadata, dict) else {}
    checksums = [{"sha256": file["sha256"], "contentSize": file["contentSize"]} for file in distribution(facts)]
    if not _holds(metadata.get("distribution"), checksums):
        report.add("card", "wrong_metadata", CROISSANT_FILE, "its files and checksums are not the manifest's")
    for key, text in prose(sections).items():
        for message in _wrong_figures(str(metadata.get(key, "")), text):
            report.add("card", "wrong_figure", f"{CROISSANT_FILE}, {key}", message)


def _wrong_figures(found: str, wanted: str) -> Iterator[str]:
    """Each wanted line's numbers must come, in order. Other prose may stand between them, but no other table row."""
    lines, strays = [(line, _NUMBER.findall(line)) for line in found.splitlines()], []
    sound = True
    for line in wanted.splitlines():
        if numbers := _NUMBER.findall(line):
            place = next((place for place, (_, theirs) in enumerate(lines) if theirs == numbers), None)
            if place is None:
                sound = False
                yield f"by the files, a line should read: {line:.200}"
            else:
                strays += lines[:place]
                del lines[: place + 1]
    for line, numbers in strays + lines if sound else ():
        if numbers and line.startswith("|"):
            yield f"the files do not bear out this row; if it is yours, move it out of the section: {line:.200}"


def _holds(found: Any, wanted: Any) -> bool:
    """Whether `found` has all that is wanted. Users may add keys and list members."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(_holds(found.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and all(any(_holds(member, value) for member in found) for value in wanted)
    return found == wanted
