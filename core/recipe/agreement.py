"""The gate and the merge."""

from pydantic import Field

from .section import Section


class AgreementSettings(Section):
    """The gate and the merge."""

    threshold: float = Field(0.5, ge=-1, le=1)
    """An item passes if its Fleiss' kappa is strictly above this."""
