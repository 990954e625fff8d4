"""Writing a report: one HTML page that needs no network and no other file."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from ... import __version__
from ..output import writing


def write_page(
    path: Path, package: str, kind: str, values: Mapping[str, Any], filters: Mapping[str, Callable[..., str]]
) -> None:
    """Put `package`'s `report.html`, `report.css` and `report.js` into the frame that all reports share.

    `values` and `filters` go to the template. The frame needs a `title` among the values.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader(__name__, ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    script = (files(package) / "report.js").read_text("utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    frame = environment.get_template("frame.html")
    with writing(path) as file:
        file.writelines(frame.generate(values, kind=kind, version=__version__, script=script, script_hash=script_hash))
