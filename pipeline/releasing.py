"""Making releases."""

from .steps import Steps


class Releasing(Steps):
    pass
