"""Choosing the answers that become items."""

from .steps import Steps


class Selecting(Steps):
    def _refresh_selection(self) -> None:
        from ..dataset.selection.fingerprint import is_current

        if not is_current(self.workspace):
            from ..dataset.selection.select import select

            with self._executor() as executor:
                select(self.workspace, executor, self.progress)
