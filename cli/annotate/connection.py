"""What the subcommands that talk to the server share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...annotate.studio import Studio
    from ...core.workspace import Workspace


def connect(workspace: "Workspace") -> "Studio":
    from ...annotate.server.credentials import find_credentials
    from ...annotate.studio import Studio

    return Studio(find_credentials(workspace.root))
