"""The card's Limitations section: what `release` and `benchmark` found."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from ....core.errors import BadFile
from ...soundness import Finding
from .markdown import Markdown, escape
from .scores import Scores

_ORDER = {True: 0, None: 1, False: 2}


def findings(manifest: Mapping[str, Any], scores: Scores | None) -> list[Finding]:
    """The limitations first, and the checks that were passed last. The release's own finding on layout stands."""
    found = {finding.name: finding for finding in scores.findings} if scores else {}
    if layout := manifest.get("layout"):
        try:
            found["layout"] = Finding.model_validate(layout)
        except ValidationError as error:
            raise BadFile("The manifest's finding on layout is damaged. Copy the release again.") from error
    return sorted(found.values(), key=lambda finding: _ORDER[finding.found])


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
