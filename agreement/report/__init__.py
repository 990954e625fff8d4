"""The report: one HTML page that needs no network and no other file."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ... import __version__
from ...core.output import writing
from ...core.privacy import public
from ..quality.retraining import median_score
from ..result import Agreement
from . import wording
from .charts import annotator_matrix, score_histogram
from .disagreements import list_items
from .overview import Overview, what_is_left


def write_report(path: Path, title: str, result: Agreement, overview: Overview) -> None:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = wording.number
    script = (files(__name__) / "report.js").read_text("utf-8")
    page = environment.get_template("report.html").generate(
        title=public(title),
        version=__version__,
        result=result,
        summary=result.summary,
        wording=wording,
        overview=overview,
        left=what_is_left(overview),
        median=median_score(result.annotators),
        histogram=score_histogram(result.gate),
        matrix=annotator_matrix(result.annotators, result.pairs),
        listing=list_items(result.source, overview),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path) as file:
        file.writelines(page)
