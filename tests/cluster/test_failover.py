"""A primary and its replica, which change places."""

import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest
from redis import ReadOnlyError, Redis, RedisError

from tests.cluster.fixtures import eventually, require_programs
from topicstorm.core import failover
from topicstorm.core.deployment import PREFIX, Deployment, open_redis
from topicstorm.core.errors import UsageError
from topicstorm.ops.cluster import checks
from topicstorm.ops.cluster.home import LOOPBACK, Ports, is_free


@pytest.fixture
def start(tmp_path):
    """Starts a redis-server with these lines of configuration, and gives its port."""
    require_programs(java=False)

    def start(*lines, flags=()):
        (folder := tmp_path / str(port := Ports.free().redis)).mkdir()
        (folder / "conf").write_text("\n".join([f"bind {LOOPBACK}", f"port {port}", *lines]))
        command = ["redis-server", "conf", *flags]
        server = servers.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        servers.callback(server.kill)
        eventually(lambda: not is_free(port))
        return port

    with ExitStack() as servers:
        yield start


@pytest.fixture
def pair(start):
    primary = start("repl-diskless-sync-delay 0")
    replica = start(f"replicaof {LOOPBACK} {primary}")
    eventually(lambda: Redis(LOOPBACK, replica).info()["master_link_status"] == "up")
    return primary, replica


@pytest.fixture
def named(pair, monkeypatch):
    """A client of a name that leads to the primary, with two open connections, and what moves that name."""
    ports, resolve = list(pair), socket.getaddrinfo

    def look_up(host, port, *rest):
        return resolve(*((LOOPBACK, ports[0]) if host == "primary.test" else (host, port)), *rest)

    def move():
        ports.reverse()
        Redis(LOOPBACK, ports[0]).replicaof("NO", "ONE")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    client = open_redis("redis://primary.test/0")
    assert reached(client) == {pair[0]}
    return client, move


def reached(client):
    """The ports behind a transaction's connection, and behind the one that reads meanwhile."""
    with client.pipeline() as pipe:
        pipe.watch("key")
        return {pipe.info()["tcp_port"], client.info()["tcp_port"]}


@pytest.mark.parametrize("in_transaction", [False, True])
def test_after_readonly_every_connection_moves_to_the_new_primary(pair, named, in_transaction):
    client, move = named

    def write():
        return client.pipeline(transaction=in_transaction).incr("count").execute()

    move()
    Redis(LOOPBACK, pair[0]).replicaof(LOOPBACK, pair[1])
    with pytest.raises(ReadOnlyError):
        write()
    assert write() == [1]
    assert reached(client) == {pair[1]}


def test_a_former_primary_that_refuses_nothing_is_left_in_time(pair, named, monkeypatch):
    client, move = named
    connection = client.client_id()
    monkeypatch.setattr(failover, "LOOK_SECONDS", 0)
    assert client.client_id() == connection
    move()
    assert reached(client) == {pair[1]}


def test_a_unix_socket_has_no_place_to_look_up(start, tmp_path_factory, monkeypatch):
    start(f"unixsocket {(path := tmp_path_factory.mktemp('unix') / 'socket')}")
    eventually(path.exists)
    monkeypatch.setattr(failover, "LOOK_SECONDS", 0)
    client = open_redis(f"unix://{path}")
    assert client.client_id() == client.client_id()


def sentinel_deployment(**options):
    options = {"kafka_servers": "", "redis_url": "redis://Main/2"} | options
    return Deployment.from_storm_conf({PREFIX + name: value for name, value in options.items()})


def test_sentinels_name_the_primary_before_and_after_it_dies(start, pair, monkeypatch):
    watch = [f"sentinel monitor Main {LOOPBACK} {pair[0]} 1", "sentinel down-after-milliseconds Main 500"]
    sentinel = start(*watch, "requirepass sentinel-secret", flags=["--sentinel"])
    monkeypatch.setenv("SECRET", "sentinel-secret")
    with socket.socket() as dead:
        dead.bind((LOOPBACK, 0))
        addresses = f"{LOOPBACK}:{dead.getsockname()[1]}, {LOOPBACK}:{sentinel}"
        deployment = sentinel_deployment(redis_sentinels=addresses, redis_sentinel_password="env:SECRET")
        client = deployment.open_redis()
        assert client.pipeline(transaction=False).incr("count").wait(1, 5000).execute() == [1, 1]
        asked = Redis(LOOPBACK, sentinel, password="sentinel-secret")
        eventually(lambda: [one for one in asked.sentinel_slaves("Main") if one["runid"]])
        Redis(LOOPBACK, pair[0], retry=None).shutdown(nosave=True)

        def write():
            with suppress(RedisError):
                return client.incr("count")

        assert eventually(write) == 2
        assert Redis(LOOPBACK, pair[1], db=2).get("count") == b"2"

        [finding] = checks.check(sentinel_deployment(redis_sentinels=addresses), "redis")
        assert finding.level == "failed"
        assert "redis_sentinel_password" in finding.text


@pytest.mark.parametrize("addresses", ["a:b", "a,,b", "a:70000"])
def test_a_wrong_list_of_sentinels_is_named(addresses):
    with pytest.raises(UsageError, match=r"redis_sentinels is .*commas"):
        sentinel_deployment(redis_sentinels=addresses).open_redis()


def test_a_unix_socket_has_no_address_to_look_up(start, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(failover, "LOOK_SECONDS", 0)
    start(f"unixsocket {(path := tmp_path_factory.mktemp('unix') / 'socket')}")
    eventually(path.exists)
    client = open_redis(f"unix://{path}")
    assert client.ping() and client.ping()
