"""Machines made of network namespaces, on a network that nothing else reaches, and the servers on them."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from tests.cluster.fixtures import require_programs
from topicstorm.core.deployment import PREFIX, open_redis
from topicstorm.ops.cluster import processes, programs
from topicstorm.ops.cluster.home import Ports
from topicstorm.ops.cluster.services import define_services
from topicstorm.storm.nimbus import ADDRESSES

SUPERVISORS, BROKERS, REDISES = ("storm1", "storm2"), ("kafka1", "kafka2", "kafka3"), ("redis1", "redis2")
NIMBUSES = ("master", "storm2")
HOSTS = ("desk", "master", *SUPERVISORS, *BROKERS, *REDISES)
ADDRESS = {host: f"198.18.0.{number}" for number, host in enumerate(HOSTS, 1)}  # RFC 2544's, for tests.
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xms32m"
PORTS = Ports(workers=(6700, 6701))


def addresses(hosts, port):
    return ",".join(f"{ADDRESS[host]}:{port}" for host in hosts)


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Hosts:
    def __init__(self, folder):
        self.folder, self._prefix, self._services = folder, f"ts{secrets.token_hex(3)}-", []

    def wire(self, undo):
        for host in ("switch", *HOSTS):
            ip(f"netns add {self._prefix}{host}")
            undo.callback(ip, f"netns delete {self._prefix}{host}")
        switch = f"-n {self._prefix}switch"
        ip(f"{switch} link add name hub up type bridge")
        for host in HOSTS:
            own = self._prefix + host
            ip(f"{switch} link add name {host} master hub up type veth peer name wire netns {own}")
            ip(f"-n {own} address add {ADDRESS[host]}/24 dev wire")
            ip(f"-n {own} link set wire up")
            ip(f"-n {own} link set lo up")
            undo.callback(self._end, host)

    def on(self, host, *command):
        return ["ip", "netns", "exec", self._prefix + host, *map(str, command)]

    def cut_off(self, host):
        """Its programs run on, and no connection is told."""
        ip(f"-n {self._prefix}switch link set {host} nomaster")

    def bring_back(self, host):
        ip(f"-n {self._prefix}switch link set {host} master hub")

    def lose(self, host):
        self.cut_off(host)
        self._end(host)

    def workers(self, host):
        commands = map(processes.arguments, processes.family(self.folder / host / "supervisor"))
        return sum("org.apache.storm.LogWriter" in command for command in commands)

    def redis(self, host, name="redis"):
        """A client for the test itself, which is on no host."""
        return open_redis(f"unix://{self.folder / host / name}/socket")

    def start_redis(self, host, *lines):
        self._start_redis(host, "redis", ["appendonly yes", 'save ""', "repl-diskless-sync-delay 0", *lines])

    def start_sentinel(self, host):
        settings = [f"monitor main {ADDRESS[REDISES[0]]} 6379 2", "down-after-milliseconds main 5000"]
        self._start_redis(host, "sentinel", [f"sentinel {line}" for line in settings], "--sentinel")

    def start_kafka(self, host):
        kafka, own = define_services(self.folder / host, PORTS)["kafka"], ADDRESS[host]
        voters = (f"{node}@{ADDRESS[broker]}:9093" for node, broker in enumerate(BROKERS))
        lines = [
            f"node.id={BROKERS.index(host)}",
            f"controller.quorum.voters={','.join(voters)}",
            f"listeners=PLAINTEXT://{own}:9092,CONTROLLER://{own}:9093",
            "broker.session.timeout.ms=9000",
            "default.replication.factor=3",
            "offsets.topic.replication.factor=3",
            "min.insync.replicas=2",
        ]
        files = kafka.files | {"kafka.properties": kafka.files["kafka.properties"] + "\n".join(lines)}
        assert self._start(host, "kafka", files, kafka.first_command).wait() == 0
        self._start(host, "kafka", {}, kafka.command)

    def start_zookeeper(self, host):
        zookeeper = define_services(self.folder / host, PORTS)["zookeeper"]
        settings = zookeeper.files["zoo.cfg"] + f"clientPortAddress={ADDRESS[host]}\n"
        self._start(host, "zookeeper", zookeeper.files | {"zoo.cfg": settings}, zookeeper.command)

    def start_storm(self, host, name):
        """It is told nothing of topicstorm: not its servers, nor where it is installed."""
        daemon = define_services(self.folder / host, PORTS)[name]
        local = yaml.safe_load(daemon.files["conf/storm.yaml"])
        settings = {key: value for key, value in local.items() if not key.startswith((PREFIX, ADDRESSES))} | {
            "storm.local.hostname": ADDRESS[host],
            "storm.zookeeper.servers": [ADDRESS["master"]],
            "storm.zookeeper.session.timeout": 10_000,
            "nimbus.seeds": [ADDRESS[seed] for seed in NIMBUSES],
            "nimbus.task.timeout.secs": 20,
            "nimbus.task.launch.secs": 60,
        }
        files = {path: text for path, text in daemon.files.items() if not path.startswith("bin/")}
        (folder := self.folder / host / name).mkdir(parents=True)
        (folder / "lib-worker").symlink_to(programs.jar_folder(programs.STORM))
        self._start(host, name, files | {"conf/storm.yaml": yaml.safe_dump(settings)}, daemon.command)

    def _start_redis(self, host, name, lines, *flags):
        lines = ["protected-mode no", "set-proc-title no", "unixsocket socket", *lines]
        self._start(host, name, {"conf": "\n".join(lines)}, ["redis-server", "conf", *flags])

    def _start(self, host, name, files, command):
        folder, log = self.folder / host / name, self.folder / host / "logs" / f"{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        self._services.append(folder)
        return processes.spawn(self.on(host, *command), folder, log, {"JAVA_TOOL_OPTIONS": QUICK_JVM})

    def _end(self, host):
        folders = [folder for folder in set(self._services) if folder.parent.name == host]
        while running := [process for folder in folders for process in processes.family(folder)]:
            processes.end(running, signal.SIGKILL)


@contextmanager
def wired_hosts(folder):
    require_programs()
    if not shutil.which("ip") or os.geteuid():
        pytest.skip("install iproute2, and run as root, to make network namespaces")
    programs.fetch()
    with ExitStack() as undo:
        (hosts := Hosts(folder)).wire(undo)
        yield hosts
