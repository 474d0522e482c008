"""The local cluster as a whole."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from redis import RedisError

from topicstorm.core.accounts import allowed_ids
from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.ops.cluster import processes, programs
from topicstorm.ops.cluster.home import LOOPBACK, Ports, default_home, is_free
from topicstorm.ops.cluster.services import Service, accounts_file, define_services, jvm_options, log_file
from topicstorm.ops.environments import local_deployment
from topicstorm.storm import nimbus

START_SECONDS = 180
_FAILURE = re.compile(
    r"^(?!\s+at ).*(?:exception|error|fatal|failed|could not).*", re.IGNORECASE | re.MULTILINE
)


class LocalCluster:
    """The services `redis`, `kafka`, `zookeeper`, `nimbus` and `supervisor`, with their data under `home`."""

    def __init__(
        self, home: Path | None = None, ports: Ports | None = None, allow: Iterable[str] = ()
    ) -> None:
        """Starting anything closes every service to all other accounts but those in `allow`."""
        self._allowed = allowed_ids(allow)
        self.home = home.resolve() if home else default_home()
        self.ports = ports or Ports.load(self.home)
        self.services = define_services(self.home, self.ports)
        self.deployment = local_deployment(self.ports)

    def up(self) -> list[str]:
        """Start the services that are not running, and return their names once all are ready."""
        return self.start(*self.services)

    def start(self, *names: str) -> list[str]:
        """Like `up`, for some of the services."""
        needs_java = names != ("redis",)
        if advice := programs.what_to_install(needs_java):
            raise ServiceError(f"To run the local cluster, {advice}.")
        if needs_java:
            programs.fetch()
        with programs.locked(self.home):
            if self.ports != Ports.load(self.home) and self.processes():
                raise UsageError(
                    "The cluster is running on other ports. Run `topicstorm cluster down` first."
                )
            if not accounts_file(self.home).exists() and self.processes():
                raise UsageError(
                    "The cluster is running open to every account, as release 0.1.0 started it. "
                    "Run `topicstorm cluster down` first."
                )
            stopped = [name for name in names if self.pid(name) is None]
            for name in stopped:
                self._check_ports(self.services[name])
            self.ports.save(self.home)
            _write(accounts_file(self.home), "".join(f"{user}\n" for user in self._allowed))
            for name in names:
                self._write_files(self.services[name])
            with ThreadPoolExecutor(len(names)) as pool:
                list(pool.map(self._launch, stopped))
            self._wait_until_ready(names)
            if "supervisor" in names:
                nimbus.follow_addresses(self.deployment)
        return stopped

    def down(self) -> None:
        """End every process, workers included. The data stays."""
        if not self.home.exists():
            return
        with programs.locked(self.home):
            # Storm is built to be killed, and a Supervisor that is given time starts new workers.
            while storm := self.processes("supervisor"):
                processes.end(storm, signal.SIGKILL)
            processes.end(self.processes("nimbus", "kafka", "redis"), signal.SIGTERM)
            processes.end(self.processes(), signal.SIGTERM)

    def stop(self, name: str, first_signal: signal.Signals = signal.SIGTERM) -> None:
        """End one service. Workers outlive their Supervisor, as on any Storm cluster."""
        if process := processes.leader(self.home / name):
            processes.end([process] if name == "supervisor" else self.processes(name), first_signal)

    def kill(self, name: str) -> None:
        self.stop(name, signal.SIGKILL)

    def pid(self, name: str) -> int | None:
        process = processes.leader(self.home / self.services[name].name)
        return process.pid if process else None

    def processes(self, *names: str) -> list[psutil.Process]:
        """The processes of these services (default: all), with their descendants."""
        return [process for name in names or self.services for process in processes.family(self.home / name)]

    def worker_pids(self) -> list[int]:
        """The worker JVMs, without the small JVM that launches each and copies its output."""
        commands = {process.pid: processes.arguments(process) for process in self.processes("supervisor")}
        return [
            pid
            for pid, command in commands.items()
            if "org.apache.storm.daemon.worker.Worker" in command
            and "org.apache.storm.LogWriter" not in command
        ]

    def component_pids(self) -> dict[str, list[int]]:
        """The Python processes of each spout and bolt, by the name of its class."""
        pids = defaultdict(list)
        for process in self.processes("supervisor"):
            if "streamparse.run" in (command := processes.arguments(process)):
                pids[command[-1].rpartition(".")[2]].append(process.pid)
        return dict(pids)

    def log(self, name: str) -> Path:
        return log_file(self.home, name)

    def _check_ports(self, service: Service) -> None:
        # Workers that outlived their Supervisor still hold their ports.
        for port in service.ports[:1] if self.processes(service.name) else service.ports:
            if not is_free(port):
                raise ServiceError(
                    f"Port {port}, which {service.name} needs, is taken. Stop the program that has it, "
                    "or run `topicstorm cluster up --free-ports`."
                )

    def _write_files(self, service: Service) -> None:
        for folder in (self.log(service.name).parent, self.home / service.name):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o700)  # The home may be a folder that others can read.
        for name, text in service.files.items():
            _write(self.home / service.name / name, text)

    def _launch(self, name: str) -> None:
        service, folder = self.services[name], self.home / name
        if self.log(name).exists():
            self.log(name).replace(self.log(name).with_suffix(".previous.log"))
        if name == "supervisor":
            (folder / "lib-worker").unlink(missing_ok=True)
            (folder / "lib-worker").symlink_to(programs.jar_folder(programs.STORM))
            if not self.processes(name):  # Or it would wait for workers that are gone to time out.
                shutil.rmtree(folder / "data" / "workers", ignore_errors=True)
        first = service.first_command
        if first and not any(folder.glob("data/*")) and self._spawn(name, first).wait():
            raise self._failure(name, "could not create its data")
        self._spawn(name, service.command)

    def _spawn(self, name: str, command: list[str]) -> subprocess.Popen[bytes]:
        folder = self.home / name
        environment = {
            "JAVA_TOOL_OPTIONS": jvm_options(self.home),
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
        }
        return processes.spawn(command, folder, self.log(name), environment)

    def _wait_until_ready(self, names: tuple[str, ...]) -> None:
        deadline = time.monotonic() + START_SECONDS
        waiting = list(names)
        while waiting := [name for name in waiting if not self._is_ready(name)]:
            time.sleep(0.25)
            for name in waiting:
                if self.pid(name) is None:
                    raise self._failure(name, "stopped while starting")
            if time.monotonic() > deadline:
                raise self._failure(waiting[0], f"was not ready after {START_SECONDS} s")

    def _is_ready(self, name: str) -> bool:
        try:
            socket.create_connection((LOOPBACK, self.services[name].ports[0]), timeout=1).close()
            match name:
                case "redis":
                    with self.deployment.open_redis() as client:
                        client.ping()
                case "kafka":
                    with closing(KafkaAdminClient(**self.deployment.kafka_options())) as admin:
                        return bool(admin.describe_cluster()["brokers"])
                case "nimbus":
                    return nimbus.survey(self.deployment).has_leader
                case "supervisor":
                    return nimbus.survey(self.deployment).slots > 0
        except (OSError, RedisError, KafkaError, ServiceError):
            return False
        return True

    def _failure(self, name: str, what: str) -> ServiceError:
        log = self.log(name).read_text("utf-8", "replace").strip()[-50_000:]
        cause = (_FAILURE.findall(log) or [log.rpartition("\n")[2]])[-1]
        return ServiceError(f"{name} {what}: {cause.strip()[:300]} (the log is {self.log(name)})")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")  # A service may be reading the file.
    draft.write_text(text, "utf-8")
    draft.chmod(0o700 if text.startswith("#!") else 0o600)
    draft.replace(path)
