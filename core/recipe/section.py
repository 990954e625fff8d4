"""What all sections of a recipe have in common."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table in `spanmill.toml`. The docstring of each field becomes its comment there."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """Where a named recipe differs from the fields' defaults."""
