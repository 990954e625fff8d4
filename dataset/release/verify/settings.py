"""Checking that each example obeys the settings that the release's card gives."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .... import __version__
from ....core.recipe.privacy import PrivacySettings
from ....core.records import Example
from ....core.wording import plural
from ...manifest import MANIFEST_FORMAT, TRAIN_ONLY
from ..licences import terms
from ..masking import publishable
from .report import Fault, Report

_LEAST_SPANS = {"multi": 2, "answerable": 1, "expand": 0}
_AGAIN = "release again"


class SettingsCheck:
    def __init__(self, manifest: dict[str, Any], report: Report) -> None:
        self._manifest, self._report = manifest, report
        self._release, self._agreement = manifest["settings"]["release"], manifest["settings"]["agreement"]
        self._privacy = PrivacySettings(mask=manifest["settings"]["privacy"]["mask"])
        self._ungated = defaultdict[str, list[Fault]](list)
        self._unmasked: list[str] = []

    def add(self, split: str, example: Example) -> None:
        place = f"{split}, id {example.id}"
        for kind, message in self._faults(split, example):
            self._report.add("settings", kind, place, f"{message}; {_AGAIN}")
        if message := self._against_the_gate(example):
            self._ungated[example.origin].append(Fault("settings", "below_threshold", place, f"{message}; {_AGAIN}"))
        if publishable(example, self._privacy) != example:
            self._unmasked.append(place)

    def finish(self) -> None:
        """An imported example keeps its origin and kappa but passes no gate here, so each excuses one."""
        for origin, faults in self._ungated.items():
            if len(faults) > self._imported(origin):
                self._report.faults += faults
        if (self._manifest["format"], self._manifest["spanmill"]) == (MANIFEST_FORMAT, __version__):
            for place in self._unmasked:
                self._report.add("settings", "unmasked_detail", place, f"it holds a personal detail; {_AGAIN}")
        elif self._unmasked:
            self._report.warnings.append(
                f"This spanmill would mask more than the one that made the release, in "
                f"{plural(len(self._unmasked), 'example')}, such as {self._unmasked[0]}. Release again to mask it."
            )

    def _faults(self, split: str, example: Example) -> Iterator[tuple[str, str]]:
        variant = self._release["variant"]
        if len(example.spans) < _LEAST_SPANS[variant]:
            yield "too_few_spans", f"it has {plural(len(example.spans), 'span')}, but the variant is {variant}"
        if example.origin in TRAIN_ONLY and split != "train":
            yield "only_for_train", f"its origin is {example.origin}, which may enter train only"
        credit_due = self._release.get("credit_all") or terms(example.licence or "").credit
        if (example.author or example.author_url) and not credit_due:
            yield "needless_author", "it names its author, though its licence does not ask for that"
        if self._release.get("join_lines") and "\n" in example.context:
            yield "line_break", "its context has a line break, though lines were to be joined"

    def _against_the_gate(self, example: Example) -> str | None:
        if example.origin == "rescued":
            bar = (self._manifest["agreement"] or {}).get("rescue_bar") if self._release.get("rescue") else None
            if bar is None:
                return "it is rescued, though the release was made without rescue"
            return f"its trust, {example.trust}, is below the bar of {bar}" if (example.trust or 0) < bar else None
        gate, threshold = self._agreement.get("gate", "kappa"), self._agreement["threshold"]
        figure = example.trust if gate == "trust" else example.kappa
        if example.origin == "annotators" and example.spans and (figure is None or figure <= threshold):
            return f"its {gate}, {figure}, is not above the threshold of {threshold}"
        return None

    def _imported(self, origin: str) -> int:
        if "imported" in self._manifest:
            return self._manifest["imported"].get(origin, 0)
        # The first format has no such count, but its funnel shows how many reached the release past the gate.
        steps = {step["step"]: step for step in self._manifest["funnel"]}
        return max(steps.get("release", {}).get("in", 0) - steps.get("gate", {}).get("kept", 0), 0)
