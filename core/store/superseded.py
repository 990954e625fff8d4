"""Answers that a later parse of their page no longer gives. They stay, with all that was done on them."""

from ..workspace import Workspace


def superseded_count(workspace: Workspace) -> int:
    return workspace.count("SELECT count(*) FROM answers WHERE superseded")
