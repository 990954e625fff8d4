"""Taking files into the workspace."""

from .steps import Steps


class Importing(Steps):
    pass
