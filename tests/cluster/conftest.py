import pytest

from tests.cluster.secured import secured_servers


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    with secured_servers(tmp_path_factory.mktemp("secured")) as secured:
        yield secured
