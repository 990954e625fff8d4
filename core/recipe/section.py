"""What all sections of a recipe have in common."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import SpanmillError


class Section(BaseModel):
    """A table in `spanmill.toml`. The docstring of each field becomes its comment there."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """For each named recipe, the settings in which it differs from the fields' defaults."""

    def changed(self, **changes: Any) -> Self:
        """A validated copy with these settings, as a command's options give them. None leaves a setting as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            fault = error.errors()[0]
            option = f"--{str(fault['loc'][0]).replace('_', '-')} {fault['input']}: " if fault["loc"] else ""
            raise SpanmillError(f"{option}{fault['msg'].removeprefix('Value error, ')}.") from error
