"""Asks each server of the cluster in a folder what its own client would, and prints those that answer."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from redis import RedisError

from topicstorm.core.deployment import open_redis
from topicstorm.core.errors import ServiceError
from topicstorm.ops.cluster.home import LOOPBACK, Ports
from topicstorm.ops.environments import local_deployment
from topicstorm.storm import nimbus


def ask_zookeeper(port):
    """From an IPv6 socket where there is one, as Java's clients do."""
    host = f"::ffff:{LOOPBACK}" if socket.has_dualstack_ipv6() else LOOPBACK
    with socket.create_connection((host, port), timeout=30) as connection:
        connection.sendall(b"srvr")
        return connection.recv(100)


if __name__ == "__main__":
    ports = Ports.load(home := Path(sys.argv[1]))
    deployment = local_deployment(ports)
    patience = {"bootstrap_timeout_ms": int(sys.argv[2])}
    questions = {
        "redis": lambda: deployment.open_redis().ping(),
        "redis.sock": lambda: open_redis(f"unix://{home}/redis/redis.sock").ping(),
        "kafka": lambda: KafkaAdminClient(**deployment.kafka_options() | patience).describe_cluster(),
        "zookeeper": lambda: ask_zookeeper(ports.zookeeper),
        "nimbus": lambda: nimbus.survey(deployment),
    }
    for name, ask in questions.items():
        with suppress(OSError, RedisError, KafkaError, ServiceError):
            if ask():
                print(name)
