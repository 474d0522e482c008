"""How each service is configured and started: for a quick start, little CPU and quick recovery."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import yaml

from topicstorm.core.deployment import PREFIX
from topicstorm.ops.cluster.home import LOOPBACK, Ports
from topicstorm.ops.cluster.programs import KAFKA, STORM, agent_jar, jar_folder, jdk_tool
from topicstorm.ops.environments import local_options
from topicstorm.storm.nimbus import ADDRESSES

_REDIS_SOCKET = "redis.sock"
_LONGEST_SOCKET_PATH = 100


@dataclass(frozen=True)
class Service:
    """A server that runs in the folder `home / name`, where `files` are written first."""

    name: str
    ports: tuple[int, ...]
    files: dict[str, str]
    command: list[str]
    first_command: list[str] | None = None  # Creates `data` in that folder.


def define_services(home: Path, ports: Ports) -> dict[str, Service]:
    services = [
        _redis(home, ports),
        _kafka(home, ports),
        _zookeeper(home, ports),
        _storm_daemon(home, ports, "nimbus", (ports.nimbus,)),
        _storm_daemon(home, ports, "supervisor", (ports.supervisor, *ports.workers)),
    ]
    return {service.name: service for service in services}


def log_file(home: Path, name: str) -> Path:
    return home / "logs" / f"{name}.log"


def accounts_file(home: Path) -> Path:
    """The user ids that may connect, one a line. It is read at each connection."""
    return home / "accounts"


def jvm_options(home: Path) -> str:
    """For JAVA_TOOL_OPTIONS, which reaches every worker whatever options its topology sets."""
    closed = f'"-javaagent:{agent_jar()}={accounts_file(home)}" -Djava.net.preferIPv4Stack=true'
    return (
        f"{closed} -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xms32m -Dlog4j2.disableJmx=true"
    )


def _java(home: Path, name: str, artifacts: tuple[str, ...], heap: str) -> list[str]:
    return [
        jdk_tool("java"),
        f"-Xmx{heap}",
        "-XX:+ExitOnOutOfMemoryError",
        "-Dlog4j.configurationFile=log4j2.xml",
        f"-Dlogfile={log_file(home, name)}",
        *("-cp", f"{jar_folder(artifacts)}/*:conf"),
    ]


def _log4j(file: str = "${sys:logfile}") -> str:
    return f"""<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="{file}" filePattern="{file}.%i">
      <PatternLayout pattern="%d %p %c{{1}} %m%n"/>
      <SizeBasedTriggeringPolicy size="20 MB"/>
      <DefaultRolloverStrategy max="2"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Logger name="org.apache.storm.logging.ThriftAccessLogger" level="warn"/>
    <Root level="info"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
"""


def _lines(settings: dict[str, object], separator: str = "=") -> str:
    return "".join(f"{key}{separator}{value}\n" for key, value in settings.items())


def _redis(home: Path, ports: Ports) -> Service:
    settings = {
        "port": 0,
        "unixsocket": _REDIS_SOCKET,
        "unixsocketperm": 700,
        "appendonly": "yes",
        "save": '""',
        "maxmemory-policy": "noeviction",
        "set-proc-title": "no",  # A title would overwrite the environment, by which we know our processes.
    }
    gate = [sys.executable, "-P", "-m", "topicstorm.ops.cluster.gate", str(ports.redis)]
    command = [*gate, str(accounts_file(home)), _REDIS_SOCKET, "redis-server", "redis.conf"]
    return Service("redis", (ports.redis,), {"redis.conf": _lines(settings, " ")}, command)


def _kafka(home: Path, ports: Ports) -> Service:
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{LOOPBACK}:{ports.kafka_controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{ports.kafka},CONTROLLER://{LOOPBACK}:{ports.kafka_controller}",
        "log.dirs": "data",
        "num.partitions": 4,  # For a topic that a producer creates by writing to it.
        "message.max.bytes": 20_000_000,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        # A killed broker may register again only when its old session has ended.
        "broker.session.timeout.ms": 4000,
        "broker.heartbeat.interval.ms": 500,
    }
    java = _java(home, "kafka", KAFKA, "512m")
    cluster_id = "dG9waWNzdG9ybS1sb2NhbA"  # Any 16 bytes, in base64.
    return Service(
        "kafka",
        (ports.kafka, ports.kafka_controller),
        {"kafka.properties": _lines(settings), "log4j2.xml": _log4j()},
        [*java, "kafka.Kafka", "kafka.properties"],
        [*java, "kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", "kafka.properties"],
    )


def _zookeeper(home: Path, ports: Ports) -> Service:
    settings = {
        "clientPortAddress": LOOPBACK,
        "clientPort": ports.zookeeper,
        "dataDir": "./data",
        "tickTime": 500,
        "admin.enableServer": "false",
        "autopurge.purgeInterval": 1,
        "preAllocSize": 1024,
    }
    # Storm's jars hold all of ZooKeeper. Unlike the plain server, this entry point purges old snapshots.
    main = "org.apache.storm.shade.org.apache.zookeeper.server.quorum.QuorumPeerMain"
    return Service(
        "zookeeper",
        (ports.zookeeper,),
        {"zoo.cfg": _lines(settings), "log4j2.xml": _log4j()},
        [*_java(home, "zookeeper", STORM, "128m"), main, "./zoo.cfg"],
    )


def _storm_daemon(home: Path, ports: Ports, name: str, own_ports: tuple[int, ...]) -> Service:
    addresses = {
        "storm.zookeeper.port": ports.zookeeper,
        "nimbus.thrift.port": ports.nimbus,
        "supervisor.thrift.port": ports.supervisor,
        **local_options(ports),  # So that `sparse submit` needs none.
    }
    settings = {
        **addresses,
        ADDRESSES: addresses,
        "storm.local.hostname": LOOPBACK,
        "storm.local.dir": str(home / name / "data"),
        "storm.zookeeper.servers": [LOOPBACK],
        "nimbus.seeds": [LOOPBACK],
        "supervisor.slots.ports": list(ports.workers),
        "worker.childopts": "-Xmx768m -XX:+ExitOnOutOfMemoryError",
        # Recovery. A killed Nimbus may lead again only when its old session has ended.
        "storm.zookeeper.session.timeout": 6000,
        "storm.zookeeper.connection.timeout": 6000,
        "storm.zookeeper.retry.times": 29,
        "storm.zookeeper.retry.intervalceiling.millis": 2000,
        "storm.nimbus.retry.interval.millis": 500,
        "storm.nimbus.retry.intervalceiling.millis": 1000,
        "nimbus.monitor.freq.secs": 1,
        "supervisor.monitor.frequency.secs": 1,
        "supervisor.heartbeat.frequency.secs": 2,
        "supervisor.worker.shutdown.sleep.secs": 1,
        "task.refresh.poll.secs": 2,
        "executor.metrics.frequency.secs": 1,
        "blacklist.scheduler.tolerance.count": 1_000_000,  # There is no other supervisor to turn to.
        # Idle threads sleep instead of spinning.
        **{
            f"topology.{waiter}.wait.progressive.{setting}": value
            for waiter in ("spout", "bolt", "backpressure")
            for setting, value in (("level2.count", 0), ("level3.sleep.millis", 5))
        },
        "storm.daemon.metrics.reporter.plugins": [],
        "worker.metrics": {},
    }
    if len(bytes(path := home / "redis" / _REDIS_SOCKET)) <= _LONGEST_SOCKET_PATH:
        settings[f"{PREFIX}redis_url"] = f"unix://{quote(bytes(path))}"  # Workers need not pass the gate.
    files = {"conf/storm.yaml": yaml.safe_dump(settings), "log4j2.xml": _log4j()}
    if name == "supervisor":
        worker_log = "${sys:workers.artifacts}/${sys:storm.id}/${sys:worker.port}/${sys:logfile.name}"
        files["log4j2/worker.xml"] = _log4j(worker_log)
        files["bin/streamparse_run"] = (
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m streamparse.run "$@"\n'
        )
    command = [
        *_java(home, name, STORM, "384m"),
        f"-Dstorm.home={home / name}",
        f"-Dstorm.log.dir={home / 'logs'}",
        f"org.apache.storm.daemon.{name}.{name.title()}",
    ]
    return Service(name, own_ports, files, command)
