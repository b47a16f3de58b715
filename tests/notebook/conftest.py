import pytest

from tests.support.kernel import Kernel, jupyter_environment


@pytest.fixture
def kernel(project, tmp_path):
    with Kernel(project, jupyter_environment(tmp_path)) as running:
        yield running
