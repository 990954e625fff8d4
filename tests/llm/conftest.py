import pytest
from scripted_model import ScriptedModel


@pytest.fixture
def server(workspace):
    """A scripted model, which the workspace's recipe names."""
    with ScriptedModel() as model:
        model.serve(workspace.root)
        workspace.reload()
        yield model
