"""Checking a card's figures against the files. Words are free to change: only numbers are compared."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.records import Example
from ..card import CROISSANT_FILE, README_FILE, card_warnings, read_readme, render_sections
from ..card.blocks import CARD_FORMAT, find_blocks, newest_format
from ..card.facts import CardFacts, read_scores
from ..card.metadata import distribution, file_keys, prose
from .report import VerifyReport

_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)*")
_TYPE_ROW = re.compile(r"^\| *(?:Description|Entity|Numeric) answers *\|.*\n", re.MULTILINE)


class Recount:
    """The main rows of the card's statistics, counted again by other code than wrote them."""

    def __init__(self) -> None:
        self._examples = defaultdict[str, array](lambda: array("q"))
        self._span_lengths = defaultdict[str, array](lambda: array("q"))

    def add(self, split: str, example: Example) -> None:
        question, context = example.question, example.context
        self._examples[split].extend((hash(question), hash(context), len(example.spans), len(question), len(context)))
        self._span_lengths[split].extend([span.end - span.start for span in example.spans])

    def table(self) -> str:
        """The rows as Markdown, with a column for each split and one for all."""
        if not (splits := list(self._examples)):
            return ""
        columns = [*(self._column([split]) for split in splits), self._column(splits)]
        return "\n".join(f"| {name} | {' | '.join(column[name] for column in columns)} |" for name in columns[0])

    def _column(self, splits: list[str]) -> dict[str, str]:
        examples = np.concatenate([self._examples[split] for split in splits]).reshape(-1, 5)
        questions, contexts, spans, question_lengths, context_lengths = examples.T
        return {
            "Examples": f"{len(spans):,}",
            "Distinct questions": f"{len(np.unique(questions)):,}",
            "Distinct contexts": f"{len(np.unique(contexts)):,}",
            "Multi-span examples": f"{np.sum(spans > 1):,} ({np.mean(spans > 1):.1%})",
            "Single-span examples": f"{np.sum(spans == 1):,} ({np.mean(spans == 1):.1%})",
            "Spans per example": _spread(spans, 2),
            "Question length": _spread(question_lengths),
            "Context length": _spread(context_lengths),
            "Span length": _spread(np.concatenate([self._span_lengths[split] for split in splits])),
        }


def _spread(values: np.ndarray, places: int = 1) -> str:
    if not len(values):
        return "–"
    return f"{values.mean():,.{places}f} / {np.quantile(values, 0.5, method='lower'):,} / {values.max():,}"


def check_card(folder: Path, facts: CardFacts, recount: Recount, report: VerifyReport) -> None:
    try:
        values, text = read_readme(folder)
        if newest_format(text) > CARD_FORMAT:
            raise BadFile(f"{README_FILE} was written by a newer spanmill. Upgrade spanmill to check it.")
        report.warnings += card_warnings(folder, facts.manifest)
        facts.scores = read_scores(folder)
        sections = {name: _comparable(section, facts) for name, section in render_sections(facts).items()}
        if text:
            _check_readme(values, text, facts, sections, report)
            if not any(fault.check == "card" for fault in report.faults):
                for message in _wrong_figures(find_blocks(text)["statistics"], recount.table(), is_whole=False):
                    report.add("card", "wrong_figure", f"{README_FILE}, statistics", message)
        else:
            report.add("card", "missing_file", README_FILE, "it is missing or empty; copy the release again")
        _check_croissant(InputFile(folder / CROISSANT_FILE).document, facts, sections, report)
    except BadFile as error:
        report.add("card", "unreadable_file", "", str(error))


def _check_readme(
    values: dict[str, Any], text: str, facts: CardFacts, sections: dict[str, str], report: VerifyReport
) -> None:
    blocks = find_blocks(text)
    for name, section in sections.items():
        place = f"{README_FILE}, {name}"
        if section and name not in blocks:
            report.add("card", "missing_section", place, "this section or a comment around it is gone; restore it")
            continue
        for message in _wrong_figures(_comparable(blocks.get(name, ""), facts), section):
            report.add("card", "wrong_figure", place, message)
    for key, value in file_keys(facts, with_bytes=facts.manifest["format"] > 1).items():
        if not _holds(values.get(key), value):
            report.add("card", "wrong_metadata", README_FILE, f"'{key}' in its YAML does not fit the files; restore it")


def _check_croissant(metadata: Any, facts: CardFacts, sections: dict[str, str], report: VerifyReport) -> None:
    metadata = metadata if isinstance(metadata, dict) else {}
    checksums = [{"sha256": file["sha256"], "contentSize": file["contentSize"]} for file in distribution(facts)]
    if not _holds(metadata.get("distribution"), checksums):
        report.add("card", "wrong_metadata", CROISSANT_FILE, "its files and checksums are not the manifest's")
    for key, text in prose(sections).items():
        for message in _wrong_figures(_comparable(str(metadata.get(key, "")), facts), text):
            report.add("card", "wrong_figure", f"{CROISSANT_FILE}, {key}", message)


def _comparable(text: str, facts: CardFacts) -> str:
    """Drop the rows of answer types from a card before format 3, which counted them by a rule that may have changed."""
    return text if facts.manifest["format"] > 2 else _TYPE_ROW.sub("", text)


def _wrong_figures(found: str, wanted: str, is_whole: bool = True) -> Iterator[str]:
    """Report wanted lines whose numbers are not found in order. Prose may come between, but no other table row."""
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
    for line, numbers in strays + lines if sound and is_whole else ():
        if numbers and line.startswith("|"):
            yield f"the files do not bear out this row; if it is yours, move it out of the section: {line:.200}"


def _holds(found: Any, wanted: Any) -> bool:
    """Whether `found` has all that is wanted. Users may add keys and list members."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(_holds(found.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and all(any(_holds(member, value) for member in found) for value in wanted)
    return found == wanted
