"""What the subcommands that talk to the server share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...annotate.studio.client import Studio
    from ...core.workspace import Workspace


def connect(workspace: "Workspace") -> "Studio":
    from ...annotate.studio.client import Studio
    from ...annotate.studio.server.credentials import find_credentials

    return Studio(find_credentials(workspace.root))
