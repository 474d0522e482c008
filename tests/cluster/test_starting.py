"""What a user is told when the cluster cannot start, or is not there."""

import socket

import pytest
import typer
from typer.testing import CliRunner

from tests.cluster.fixtures import require_programs
from topicstorm.cli.doctor import doctor
from topicstorm.core.deployment import PREFIX, Deployment
from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.ops.cluster import checks
from topicstorm.ops.cluster.home import LOOPBACK, Ports
from topicstorm.ops.cluster.local import LocalCluster


@pytest.fixture
def stopped(tmp_path):
    cluster = LocalCluster(tmp_path, Ports.free())
    yield cluster
    cluster.down()


def test_every_missing_program_is_named_at_once(stopped, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(ServiceError, match=r"install redis-server.*install openjdk-17.*install maven"):
        stopped.up()


def test_a_taken_port_is_named_and_nothing_starts(stopped):
    require_programs()
    with (
        socket.create_server((LOOPBACK, stopped.ports.nimbus)),
        pytest.raises(ServiceError, match=f"Port {stopped.ports.nimbus}, which nimbus needs.*--free-ports"),
    ):
        stopped.up()
    assert stopped.processes() == []


def test_a_service_that_dies_is_reported_with_its_log(stopped):
    require_programs(java=False)
    stopped.services["redis"].files["redis.conf"] += "no-such-setting 1\n"
    with pytest.raises(ServiceError, match=r"redis stopped while starting: .*redis\.log"):
        stopped.start("redis")


def test_down_ends_only_its_own_cluster(stopped, redis_url):
    stopped.start("redis")
    stopped.down()
    assert stopped.processes() == []
    assert Deployment(kafka_servers="", redis_url=redis_url).open_redis().ping()


def test_doctor_says_how_to_start_a_stopped_cluster(stopped, monkeypatch):
    stopped.ports.save(stopped.home)
    monkeypatch.setenv("TOPICSTORM_HOME", str(stopped.home))
    monkeypatch.chdir(stopped.home)
    monkeypatch.setattr(checks, "KAFKA_SECONDS", 1)
    app = typer.Typer()
    app.command()(doctor)
    result = CliRunner().invoke(app)
    assert (result.exit_code, result.output.count("Run `topicstorm cluster up`")) == (1, 3)


@pytest.mark.parametrize(
    ("setting", "value", "level"),
    [
        ("maxmemory-policy", "allkeys-lru", "failed"),
        ("appendonly", "no", "warning"),
        ("maxmemory", 1, "warning"),
    ],
)
def test_doctor_names_a_redis_setting_that_loses_data(redis_url, setting, value, level):
    deployment = Deployment.from_storm_conf({f"{PREFIX}kafka_servers": "", f"{PREFIX}redis_url": redis_url})
    assert [finding.level for finding in checks.check(deployment, "redis")] == ["ok"]
    deployment.open_redis().config_set(setting, value)
    _, finding = checks.check(deployment, "redis")
    assert finding.level == level
    assert setting in finding.text


def test_free_ports_stay_until_one_is_taken():
    ports = Ports().kept_or_free()
    assert ports != Ports()
    assert ports.kept_or_free() == ports
    with socket.create_server((LOOPBACK, ports.workers[3])):
        assert ports.workers[3] not in ports.kept_or_free().workers


def test_up_does_not_call_a_cluster_closed_that_an_earlier_release_left_open(stopped):
    require_programs(java=False)
    stopped.start("redis")
    (stopped.home / "accounts").unlink()
    with pytest.raises(UsageError, match=r"open to every account.*cluster down"):
        stopped.start("redis")
    stopped.down()
    assert stopped.start("redis") == ["redis"]
