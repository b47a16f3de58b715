import pytest

from tests.support.lab import running_lab


@pytest.fixture
def lab(project, tmp_path):
    with running_lab(project, tmp_path) as running:
        yield running
