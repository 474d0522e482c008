"""The local cluster with a do-nothing topology on two workers."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys

import msgspec
import psutil
import pytest
from typer.testing import CliRunner

from tests.cluster.fixtures import eventually
from tests.cluster.relay import ROUTES, Relay
from topicstorm.cli.cluster import app
from topicstorm.core.errors import UsageError
from topicstorm.ops.cluster import checks
from topicstorm.ops.cluster.home import LOOPBACK, is_free
from topicstorm.storm import nimbus

RECOVERY_SECONDS = 60
KNOCK = """
import socket, sys
print(*(port for port in sys.argv[2:] if socket.socket().connect_ex((sys.argv[1], int(port))) == 0))
"""


@pytest.fixture(scope="module")
def relay(cluster):
    deployment = msgspec.structs.replace(cluster.deployment, topology_name="relay")
    nimbus.submit(deployment, Relay, workers=2)
    yield deployment
    assert nimbus.kill(deployment)
    assert nimbus.describe(deployment) is None
    assert not nimbus.kill(deployment)
    eventually(lambda: not cluster.worker_pids())


def wait_for_tuples(cluster, workers):
    """Until new tuples have reached each of the worker JVMs, of which there must be this many."""
    with cluster.deployment.open_redis() as redis:
        redis.delete(ROUTES)

        def all_reached():
            pids = set(cluster.worker_pids())
            return len(pids) == workers and pids <= {int(route.split()[1]) for route in redis.hkeys(ROUTES)}

        eventually(all_reached, RECOVERY_SECONDS)


def open_sockets(cluster):
    sockets = [each for process in cluster.processes() for each in process.net_connections("inet")]
    return [each for each in sockets if each.status == psutil.CONN_LISTEN or each.type == socket.SOCK_DGRAM]


def test_tuples_cross_between_two_workers(cluster, relay):
    wait_for_tuples(cluster, workers=2)
    state = nimbus.describe(relay)
    assert (state.status, state.workers) == ("ACTIVE", 2)
    assert {name: len(pids) for name, pids in cluster.component_pids().items()} == {
        "Sender": 1,
        "Receiver": 2,
    }


def test_a_second_submission_and_too_many_workers_are_refused(cluster, relay):
    with pytest.raises(UsageError, match="topicstorm kill"):
        nimbus.submit(relay, Relay, workers=1)
    slots = len(cluster.ports.workers)
    with pytest.raises(UsageError, match=f"has {slots} slots"):
        nimbus.rebalance(relay, workers=slots + 1)


def test_doctor_and_status_find_nothing_wrong(relay):
    findings = list(checks.examine(relay))
    assert "failed" not in {finding.level for finding in findings}
    report = "\n".join(finding.text for finding in findings)
    for expected in ("Kafka 4.", "Storm 2.", "Redis ", "relay is active on 2 workers"):
        assert expected in report
    status = CliRunner().invoke(app, ["status"])
    assert (status.exit_code, status.output.count("running")) == (0, 5)


def test_every_socket_of_every_process_is_on_loopback(cluster, relay):
    sockets = open_sockets(cluster)
    assert {each.laddr.ip for each in sockets} == {LOOPBACK}
    assert len({each.laddr.port for each in sockets} & set(cluster.ports.workers)) == 2


@pytest.fixture
def other_machine():
    """A network namespace, wired to this machine: its name, and this machine's address as it sees it."""
    if not shutil.which("ip") or os.geteuid():
        pytest.skip("install iproute2, and run as root, to make a network namespace")
    name = f"ts{os.getpid()}"
    network = f"198.18.{random.randrange(256)}"  # Reserved for tests by RFC 2544.
    subprocess.run(["ip", "netns", "add", name], check=True)
    try:
        for command in (
            f"link add {name} type veth peer name wire netns {name}",
            f"address add {network}.1/30 dev {name}",
            f"link set {name} up",
            f"-n {name} address add {network}.2/30 dev wire",
            f"-n {name} link set wire up",
        ):
            subprocess.run(["ip", *command.split()], check=True)
        yield name, f"{network}.1"
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)  # The wire goes with it.


def test_another_machine_reaches_nothing(cluster, relay, other_machine):
    namespace, address = other_machine
    ports = {each.laddr.port for each in open_sockets(cluster)}
    assert len(ports) >= 8
    with socket.create_server((address, 0)) as control:  # Shows that the wire works.
        reachable = control.getsockname()[1]
        command = ["ip", "netns", "exec", namespace, sys.executable, "-c", KNOCK, address]
        reached = subprocess.check_output([*command, *map(str, {reachable, *ports})], text=True, timeout=60)
    assert reached.split() == [str(reachable)]


def test_a_killed_worker_comes_back(cluster, relay):
    victim = cluster.worker_pids()[0]
    os.kill(victim, signal.SIGKILL)
    eventually(lambda: victim not in cluster.worker_pids())
    wait_for_tuples(cluster, workers=2)


def test_a_killed_nimbus_leads_again_and_rebalances(cluster, relay):
    before = cluster.pid("nimbus")
    cluster.kill("nimbus")
    assert cluster.pid("nimbus") is None
    assert cluster.up() == ["nimbus"]
    assert cluster.pid("nimbus") not in (None, before)
    for workers in (1, 2):
        nimbus.rebalance(relay, workers)
        wait_for_tuples(cluster, workers)


def test_down_leaves_no_process_and_up_resumes(cluster, relay):
    with cluster.deployment.open_redis() as redis:
        redis.set("kept", "yes")
    running = cluster.processes()
    ports = {each.laddr.port for each in open_sockets(cluster)}

    assert CliRunner().invoke(app, ["down"]).exit_code == 0
    try:
        alive = psutil.wait_procs(running, timeout=5)[1]
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
        assert all(map(is_free, ports))
        assert CliRunner().invoke(app, ["status"]).exit_code == 1
    finally:
        assert CliRunner().invoke(app, ["up"]).exit_code == 0
    wait_for_tuples(cluster, workers=2)
    with cluster.deployment.open_redis() as redis:
        assert redis.getdel("kept") == b"yes"
