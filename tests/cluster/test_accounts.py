"""The local cluster and the console, as a second account of this machine finds them."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.cluster.accounts import new_account
from tests.cluster.fixtures import require_programs
from tests.support import COMMAND, mined, records, topicstorm, write_lines
from tests.web.conftest import served
from topicstorm import open_results, run
from topicstorm.core.accounts import is_allowed
from topicstorm.ops.cluster import programs
from topicstorm.ops.cluster.home import LOOPBACK, cache_folder
from topicstorm.ops.cluster.local import LocalCluster

SERVERS = {"redis", "kafka", "zookeeper", "nimbus"}
GET = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"))
connection.request("GET", "/api/tasks", headers=dict(header.split("=") for header in sys.argv[2:]))
print(connection.getresponse().status)
"""


@pytest.fixture(scope="module")
def stranger():
    with new_account() as account:
        yield account


def answering(home, become=(), kafka_ms=10_000):
    command = [*become, sys.executable, Path(__file__).with_name("visitor.py"), home, str(kafka_ms)]
    return set(subprocess.check_output(command, text=True).split())


def test_the_cluster_refuses_another_account_until_it_is_named(cluster, stranger):
    name, become = stranger
    assert answering(cluster.home, become, kafka_ms=2000) == set()
    assert "Refused the user" in cluster.log("kafka").read_text()
    assert f"closed to other accounts but {name}" in topicstorm("cluster", "up", "--allow", name).stdout
    assert answering(cluster.home, become) == SERVERS
    topicstorm("cluster", "up")
    assert answering(cluster.home, become, kafka_ms=500) == set()
    assert answering(cluster.home) >= SERVERS
    ping = ["redis-cli", "-p", str(cluster.ports.redis), "PING"]
    assert subprocess.check_output(ping) == b"PONG\n"
    assert "--allow" in subprocess.run([*become, *ping], capture_output=True, text=True).stdout
    assert "no account" in topicstorm("cluster", "up", "--allow", f"{name}x", status=2).stderr


def test_a_console_with_no_token_refuses_another_account_until_it_is_named(stranger, tmp_path):
    def status(url, *headers, become=stranger[1]):
        return int(subprocess.check_output([*become, sys.executable, "-c", GET, url, *headers]))

    run(write_lines(tmp_path / "posts.jsonl", records(1, 30)), out=tmp_path / "out")
    with served("serve", tmp_path / "out") as url:
        assert (status(url), status(url, become=())) == (403, 200)
        assert status(url, "X-Forwarded-For=127.0.0.1") == 403  # Only the socket counts.
    with served("serve", tmp_path / "out", "--allow", stranger[0]) as url:
        assert status(url) == 200
    token = "0123456789abcdef"
    with served("serve", tmp_path / "out", env=os.environ | {"TOPICSTORM_TOKEN": token}) as url:
        assert status(url, f"Authorization=Bearer {token}") == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_a_connection_that_was_closed_is_nobody_s():
    with socket.create_server((LOOPBACK, 0)) as server:
        with socket.create_connection(own := server.getsockname()) as client:
            peer = client.getsockname()
            assert is_allowed(peer, own, {os.geteuid()})
            assert not is_allowed(peer, own, {os.geteuid() + 1})
        assert not is_allowed(peer, own, {0, os.geteuid()})


@pytest.mark.slow
def test_an_owner_who_is_not_root_works_as_usual_and_resumes_when_every_port_has_moved(stranger):
    require_programs()
    programs.fetch()
    with new_account() as (owner, become), tempfile.TemporaryDirectory() as scratch:
        shutil.chown(folder := Path(scratch), owner)
        home, posts = folder / "home", records(4, 1000)
        places = {"HOME": scratch, "TOPICSTORM_HOME": str(home), "XDG_CACHE_HOME": str(cache_folder().parent)}

        def command(*arguments):
            subprocess.run(
                [*become, COMMAND, *map(str, arguments)],
                cwd=folder,
                env=os.environ | places,
                check=True,
                stdout=subprocess.DEVNULL,
                timeout=240,
            )

        try:
            command("cluster", "up", "--free-ports")
            command("submit", "--workers", 2, "--window", "1h")
            command("produce", write_lines(folder / "first.jsonl", posts[:2500]))
            command("export", "--out", "first", "--wait")
            assert answering(home, become) == SERVERS | {"redis.sock"}
            assert answering(home, stranger[1], kafka_ms=2000) == set()
            command("cluster", "down")
            before = LocalCluster(home).ports
            with socket.create_server((LOOPBACK, before.workers[0])):
                command("cluster", "up", "--free-ports")
                assert LocalCluster(home).ports.kafka != before.kafka
                command("produce", write_lines(folder / "second.jsonl", posts[2500:]))
                command("export", "--out", "second", "--wait")
            command("doctor")
            command("status")
        finally:
            LocalCluster(home).down()
        expected = run([folder / "first.jsonl", folder / "second.jsonl"], window="1h")
        assert mined(open_results(folder / "second")) == mined(expected)
