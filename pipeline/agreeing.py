"""Measuring agreement, and gating items."""

from .steps import Steps


class Agreeing(Steps):
    def _refresh_gate(self) -> None:
        from ..agreement.verdicts import update_verdicts

        update_verdicts(self.workspace, self.progress)
