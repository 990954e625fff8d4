"""The report: one HTML page that needs no network and no other file."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ... import __version__
from ...core.funnel import Step
from ...core.output import writing
from ..cost import gate_cost
from ..funnel import gate_step
from ..quality.annotator_pairs import annotator_pairs
from ..quality.annotators import assess
from ..sources import AnnotationSource
from . import wording
from .charts import annotator_matrix, kappa_histogram
from .disagreements import disputed, packed_disagreements


def write_report(
    path: Path,
    title: str,
    source: AnnotationSource,
    summary: dict[str, Any],
    funnel: Sequence[Step] = (),
    masked: bool = True,
) -> None:
    """Without a funnel, the page shows the gate's step alone."""
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = wording.number
    study, records = source.study, assess(source)
    script = (files(__name__) / "report.js").read_text("utf-8")
    fates = [(verdict, None, False, count) for verdict, count in summary["verdicts"].items() if count]
    page = environment.get_template("report.html").generate(
        title=title,
        version=__version__,
        summary=summary,
        wording=wording,
        funnel=funnel or [gate_step(summary["items"], fates)],
        histogram=kappa_histogram(study.gate),
        cost=gate_cost(study.gate),
        records=records,
        matrix=annotator_matrix(records, annotator_pairs(study)),
        disputed=len(disputed(study)),
        chunks=packed_disagreements(source, masked),
        masked=masked,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path) as file:
        file.writelines(page)
