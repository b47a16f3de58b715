import pytest

from tests.support.server import Server


@pytest.fixture
def server(project, tmp_path):
    """Under a base URL, as on JupyterHub."""
    with Server(project, tmp_path, "--ServerApp.base_url=/user/ada/") as running:
        yield running
