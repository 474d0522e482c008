"""Real servers for tests. Load this module as a pytest plugin."""

import time

import pytest

from topicstorm.ops.cluster.home import Ports
from topicstorm.ops.cluster.local import LocalCluster
from topicstorm.ops.cluster.programs import what_to_install


def require_programs(java=True):
    if advice := what_to_install(java):
        pytest.skip(advice)


def eventually(condition, seconds=90):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.1)
    return value


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A running LocalCluster on free ports, which subprocesses find through TOPICSTORM_HOME."""
    require_programs()
    local = LocalCluster(tmp_path_factory.mktemp("cluster"), Ports.free())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOPICSTORM_HOME", str(local.home))
        try:
            local.up()
            yield local
        finally:
            local.down()


@pytest.fixture
def redis_url(tmp_path_factory):
    """The URL of an empty Redis of this test's own."""
    require_programs(java=False)
    local = LocalCluster(tmp_path_factory.mktemp("redis"), Ports.free())
    try:
        local.start("redis")
        yield local.deployment.redis_url
    finally:
        local.kill("redis")
