"""Checking that each example fits the settings that the release's manifest and card state.

The tests here are written apart from those that made the release. They are fewer and plainer, and catch only what is
certain.
"""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .... import __version__
from ....core.errors import BadFile
from ....core.files import InputFile
from ....core.output import plural
from ....core.privacy import public
from ....core.records import Example
from ...manifest import MANIFEST_FILE, MANIFEST_FORMAT
from ..licences import terms
from .report import Fault, VerifyReport

_LEAST_SPANS = {"multi": 2, "answerable": 1, "expand": 0}
_AGAIN = "release again"
_UNMASKED = f"it holds a personal detail; {_AGAIN}"
_LINES_GIVE_AWAY = 0.7
_ENOUGH_LINES, _ENOUGH_EXAMPLES = 100, 50

_ADDRESS = re.compile(
    r"(?<=[a-z\dà-ö])(?<!git)(?<!hg)@[a-zà-öø-ÿ][a-z\dà-öø-ÿ-]{0,30}\.(?:com|org|net|edu|gov|cn|example)(?![\w:-]|\.\w)",
    re.ASCII,
)
_PASSWORD = re.compile(r"://\w{1,40}:[a-z]\S{0,40}@", re.ASCII)
_MOBILE = re.compile(
    r"1(?<![^\s：\u4e00-\u9fff]1)[3589]\d(?P<a>[ -]?)\d{4}(?P=a)\d{4}(?=[，。；！\n]|[,.] |$)", re.ASCII
)
_CARD = re.compile(r"[45](?<![^\s][45])(?<!单号.[45])\d{3} \d{4} \d{4} \d{4}(?=[，。\n]|[,.] | [a-z]{2} |$)", re.ASCII)


class SettingsCheck:
    def __init__(self, manifest: dict[str, Any], report: VerifyReport) -> None:
        self._manifest, self._report = manifest, report
        self._release, self._agreement = manifest["settings"]["release"], manifest["settings"]["agreement"]
        self._masked, self._taken_down = manifest["settings"]["privacy"]["mask"], set(manifest.get("taken_down", ()))
        self._below_threshold = defaultdict[str, list[Fault]](list)
        self._unmasked: list[str] = []
        self._lines = Counter[str]()
        self.in_published_split: set[str] = set()

    def add(self, split: str, example: Example) -> None:
        place = f"{split}, id {example.id}"
        for kind, message in self._faults(split, example):
            self._report.add("settings", kind, place, f"{message}; {_AGAIN}")
        if message := self._gate_fault(example):
            self._below_threshold[example.origin].append(
                Fault("settings", "below_threshold", place, f"{message}; {_AGAIN}")
            )
        if self._masked and _has_plain_detail(_texts_of(example)):
            self._report.add("settings", "unmasked_detail", place, _UNMASKED)
        elif public(example, self._masked) is not example:
            self._unmasked.append(place)
        if example.split:
            self.in_published_split.add(example.id)
        if "\n" in example.context:
            lines = {line.strip() for line in example.context.split("\n")} - {""}
            self._lines["lines"] += len(lines)
            self._lines["answers"] += len(lines & {span.text for span in example.spans})
        self._lines["spans"] += len(example.spans)

    def finish(self) -> None:
        """Report what needs all the examples. Imported ones skip the gate, so that many may be below its threshold."""
        manifest, report, lines = self._manifest, self._report, self._lines
        for origin, faults in self._below_threshold.items():
            if len(faults) > self._imported(origin):
                report.faults += faults
        if (manifest["format"], manifest["spanmill"]) == (MANIFEST_FORMAT, __version__):
            for place in self._unmasked:
                report.add("settings", "unmasked_detail", place, _UNMASKED)
        elif self._unmasked:
            report.unmasked_warning = (
                f"This spanmill would mask more than the one that made the release, in "
                f"{plural(len(self._unmasked), 'example')}, such as {self._unmasked[0]}. Release again to mask it."
            )
            report.warnings.append(report.unmasked_warning)
        claimed, found = (manifest.get("published") or {}).get("examples", 0), len(self.in_published_split)
        if claimed != found:
            message = f"{claimed} examples should keep their publisher's split, but {found} name it"
            report.add("manifest", "wrong_count", MANIFEST_FILE, message)
        line_f1 = 2 * lines["answers"] / (lines["lines"] + lines["spans"] or 1)
        card_says_so = manifest["format"] == 1 or (manifest["layout"] or {}).get("found")
        is_measurable = lines["lines"] >= _ENOUGH_LINES and manifest["examples"] >= _ENOUGH_EXAMPLES
        if is_measurable and line_f1 >= _LINES_GIVE_AWAY and not card_says_so:
            message = f"taking every line for an answer scores an F1 of {100 * line_f1:.0f}, and the card is silent"
            report.add("settings", "layout_gives_away", MANIFEST_FILE, f"{message}; release with --join-lines")

    def _faults(self, split: str, example: Example) -> Iterator[tuple[str, str]]:
        variant = self._release["variant"]
        if len(example.spans) < _LEAST_SPANS[variant]:
            yield "too_few_spans", f"it has {plural(len(example.spans), 'span')}, but the variant is {variant}"
        if example.origin in ("rescued", "model") and split != "train":
            yield "only_for_train", f"its origin is {example.origin}, which may enter train only"
        if example.split not in (None, split):
            yield "moved", f"its publisher put it in {example.split}"
        if any("*****" in span.text and not span.text.strip("* ") for span in example.spans):
            yield "masked_answer", "one of its spans is nothing but stars"
        if self._taken_down and hashlib.sha256(example.context.encode()).hexdigest()[:16] in self._taken_down:
            yield "taken_down", "its context was taken down"
        is_credited = example.author or example.author_url
        if is_credited and not (self._release.get("credit_all") or terms(example.licence or "").credit):
            yield "needless_author", "it names its author, though its licence does not ask for that"
        if self._release.get("join_lines") and "\n" in example.context:
            yield "line_break", "its context has a line break, though lines were to be joined"

    def _gate_fault(self, example: Example) -> str | None:
        summary = self._manifest["agreement"] or {}
        if example.origin == "rescued":
            if (bar := summary.get("rescue_bar") if self._release.get("rescue") else None) is None:
                return "it is rescued, though the release was made without rescue"
            return f"its trust, {example.trust}, is below the bar of {bar}" if (example.trust or 0) < bar else None
        if example.origin != "annotators" or not example.spans:
            return None
        gate = self._agreement.get("gate", "kappa")
        name, figure = ("kappa", example.kappa) if gate == "kappa" else ("trust", example.trust)
        bar = summary.get("trust_bar") if gate == "quality" else self._agreement["threshold"]
        if figure is None or bar is None or figure <= bar:
            return f"its {name}, {figure}, is not above the threshold of {bar}"
        return None

    def _imported(self, origin: str) -> int:
        if "imported" in self._manifest:
            return self._manifest["imported"].get(origin, 0)
        # The first format has no such count, but its funnel shows how many reached the release past the gate.
        steps = {step["step"]: step for step in self._manifest["funnel"]}
        return max(steps.get("release", {}).get("in", 0) - steps.get("gate", {}).get("kept", 0), 0)


def check_further_files(folder: Path, files: dict[str, Any], report: VerifyReport) -> None:
    """Check the masking of the files that copy no split, such as the corrections and the documents' texts."""
    for name in (name for name, listed in files.items() if listed["split"] is None and name.endswith(".jsonl")):
        with suppress(BadFile):  # A damaged file is reported by its checksum.
            for place, record in (each for each in InputFile(folder / name).json_entries() if isinstance(each, tuple)):
                if _has_plain_detail(value for value in record.values() if isinstance(value, str)):
                    report.add("settings", "unmasked_detail", f"{name}, {place}", _UNMASKED)


def _texts_of(example: Example) -> Iterable[str | None]:
    texts = example.question, example.context, example.description, example.headings, example.url, example.author_url
    # With no space before it, a count is not taken for a telephone number.
    return (*texts, json.dumps(example.meta, ensure_ascii=False, separators=(",", ":")) if example.meta else None)


def _has_plain_detail(texts: Iterable[str | None]) -> bool:
    text = "\n".join(filter(None, texts))
    if "@" in text and (_PASSWORD.search(text) or (_ADDRESS.search(text) and not re.search("ssh|sftp|mosh", text))):
        return True
    return bool(_MOBILE.search(text)) or any(_has_check_digit(card[0]) for card in _CARD.finditer(text))


def _has_check_digit(card: str) -> bool:
    digits = card.replace(" ", "")
    return sum(map(int, digits[1::2] + "".join(str(2 * int(digit)) for digit in digits[::2]))) % 10 == 0
