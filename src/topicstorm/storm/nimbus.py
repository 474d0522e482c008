"""Submits, describes, rebalances and kills the topology, through Nimbus's Thrift interface."""

import copy
import io
import json
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from streamparse import Topology
from streamparse.thrift import storm_thrift
from thriftpy2.protocol import TBinaryProtocolFactory
from thriftpy2.thrift import TClient, TException, TPayload, TType
from thriftpy2.transport import TFramedTransportFactory, TSocket

from topicstorm.core.deployment import (
    LOCAL,
    SEED_SECONDS,
    TIMEOUT_SECONDS,
    Deployment,
    parse_addresses,
    redact,
)
from topicstorm.core.errors import ServiceError, UsageError

# With Storm's default settings, a worker tells Nimbus about its executors once a minute.
WAIT_SECONDS = 180
ASK_AGAIN_SECONDS = 15
MOVE_AGAIN_SECONDS = 3
# A setting of the local Nimbus, which it copies into each topology: those of its settings that hold a port.
ADDRESSES = "local.cluster.addresses"


@dataclass(frozen=True)
class ClusterState:
    version: str
    has_leader: bool
    slots: int
    free_slots: int


@dataclass(frozen=True)
class TopologyState:
    status: str  # ACTIVE, INACTIVE, REBALANCING or KILLED
    workers: int
    uptime_seconds: int


class _NewSettings(TPayload):
    """Storm's RebalanceOptions, with a field that streamparse's copy lacks."""

    thrift_spec = {1: (TType.I32, "wait_secs", False), 5: (TType.STRING, "topology_conf_overrides", False)}

    def __init__(self, overrides: str) -> None:
        self.wait_secs, self.topology_conf_overrides = 0, overrides


@contextmanager
def connect(deployment: Deployment) -> Iterator[Any]:
    """A Thrift client of the leading Nimbus, whose failures become ServiceError."""
    seeds = parse_addresses(deployment.nimbus, 6627, '"nimbus" in config.json')
    try:
        with closing(_find_leader(seeds)) as client:
            yield client
    except (TException, OSError) as error:
        if refusal := getattr(error, "msg", None):  # Only Storm's own exceptions have one.
            raise ServiceError(redact(f"Nimbus refused: {type(error).__name__}: {refusal}")) from None
        local = deployment.environment == LOCAL
        remedy = (
            "Run `topicstorm cluster up`" if local else 'Check "nimbus" in config.json, and that it is up'
        )
        cause = getattr(error, "message", None) or error
        raise ServiceError(f"Nimbus at {deployment.nimbus} did not answer: {cause}. {remedy}.") from None


def _find_leader(seeds: list[tuple[str, int]]) -> Any:
    """The first seed that answers names it. If it is out of reach, as behind a tunnel, the seed serves."""
    seed, *others = seeds
    try:
        client = _open(*seed)
        nimbuses = client.getClusterInfo().nimbuses
    except (TException, OSError):
        if not others:
            raise
        return _find_leader(others)
    for nimbus in nimbuses:
        if nimbus.isLeader and len(nimbuses) > 1:
            with suppress(TException, OSError):
                leader = _open(nimbus.host, nimbus.port)
                client.close()
                return leader
    return client


def _open(host: str, port: int) -> Any:
    socket = TSocket(host, port, socket_timeout=3000 * TIMEOUT_SECONDS, connect_timeout=1000 * SEED_SECONDS)
    transport = TFramedTransportFactory().get_transport(socket)
    transport.open()
    return TClient(storm_thrift.Nimbus, TBinaryProtocolFactory().get_protocol(transport))


def survey(deployment: Deployment) -> ClusterState:
    with connect(deployment) as client:
        cluster = client.getClusterInfo()
    slots = sum(supervisor.num_workers for supervisor in cluster.supervisors)
    return ClusterState(
        version=next((nimbus.version for nimbus in cluster.nimbuses), "unknown"),
        has_leader=any(nimbus.isLeader for nimbus in cluster.nimbuses),
        slots=slots,
        # A supervisor's own count includes, for some seconds, the workers of a topology that was killed.
        free_slots=slots - sum(topology.num_workers for topology in cluster.topologies),
    )


def describe(deployment: Deployment) -> TopologyState | None:
    with connect(deployment) as client:
        summary = _summary(client, deployment)
    return TopologyState(summary.status, summary.num_workers, summary.uptime_secs) if summary else None


def submit(deployment: Deployment, topology_class: type[Topology], workers: int) -> None:
    """Return once the topology is active and its workers have started."""
    if describe(deployment):
        raise UsageError(
            f'The topology "{deployment.topology_name}" is running. Run `topicstorm kill` first.'
        )
    require_slots(workers, survey(deployment).free_slots)
    conf = topology_class.config | deployment.storm_conf() | {"topology.workers": workers}
    with connect(deployment) as client:
        # Nimbus adds its own settings, and the local one knows a quicker way to its Redis.
        known = json.loads(client.getNimbusConf()).get(ADDRESSES, {})
        conf = {key: value for key, value in conf.items() if (key, value) not in known.items()}
        jar = client.beginFileUpload()
        client.uploadChunk(jar, _build_jar())
        client.finishFileUpload(jar)
        topology = _with_command(topology_class.thrift_topology, deployment.worker_command)
        client.submitTopology(deployment.topology_name, jar, json.dumps(conf), topology)
        _wait(lambda: _has_started(_refuse_errors(_info(client, deployment))), "start")


def rebalance(deployment: Deployment, workers: int) -> None:
    """Spread the same tasks over `workers` workers, and return once they have started."""
    state = describe(deployment)
    if state is None:
        raise UsageError(
            f'The topology "{deployment.topology_name}" is not running. Run `topicstorm submit`.'
        )
    require_slots(workers, survey(deployment).free_slots + state.workers)
    with connect(deployment) as client:
        options = storm_thrift.RebalanceOptions(wait_secs=0, num_workers=workers)
        ask_at = 0.0

        def has_spread() -> bool:
            nonlocal ask_at
            info = _info(client, deployment)
            used = len({(executor.host, executor.port) for executor in info.executors})
            if used == min(workers, len(info.executors)):
                return _has_started(info)  # Errors say nothing: the old workers report their own end as one.
            # A Nimbus that has just restarted accepts the request, and then drops it.
            if info.status == "ACTIVE" and time.monotonic() > ask_at:
                client.rebalance(deployment.topology_name, options)
                ask_at = time.monotonic() + ASK_AGAIN_SECONDS
            return False

        _wait(has_spread, "rebalance")


def follow_addresses(deployment: Deployment) -> None:
    """Move the local cluster's topologies to the ports that it has now, where they took its earlier ones."""
    with connect(deployment) as client:
        settings, ask_at = json.loads(client.getNimbusConf()), dict[str, float]()
        now, slots = settings[ADDRESSES], settings["supervisor.slots.ports"]

        def has_moved(topology: Any) -> bool:
            if topology.status == "KILLED":
                return True
            conf = json.loads(client.getTopologyConf(topology.id))
            earlier, executors = conf.get(ADDRESSES, now), client.getTopologyInfo(topology.id).executors
            if earlier == now and all(executor.port in slots for executor in executors):
                return True
            # A Nimbus that has just started takes the settings, and may then leave the workers in place.
            if topology.status != "REBALANCING" and time.monotonic() > ask_at.get(topology.id, 0):
                moved = {key: now[key] for key in now if conf.get(key) == earlier.get(key)} | {ADDRESSES: now}
                client.rebalance(topology.name, _NewSettings(json.dumps(moved)))
                ask_at[topology.id] = time.monotonic() + MOVE_AGAIN_SECONDS
            return False

        _wait(lambda: all(map(has_moved, client.getClusterInfo().topologies)), "take the new ports")


def kill(deployment: Deployment) -> bool:
    """Return once Nimbus has dropped the topology; False if there was none.

    Tuples in flight get no time to finish, since the next run resumes from the offsets in Redis.
    """
    with connect(deployment) as client:
        if _summary(client, deployment) is None:
            return False
        client.killTopologyWithOpts(deployment.topology_name, storm_thrift.KillOptions(wait_secs=0))
        _wait(lambda: _summary(client, deployment) is None, "stop")
    return True


def _summary(client: Any, deployment: Deployment) -> Any:
    topologies = client.getClusterInfo().topologies
    return next((summary for summary in topologies if summary.name == deployment.topology_name), None)


def require_slots(workers: int, available: int) -> None:
    if not 1 <= workers <= available:
        raise UsageError(
            f"{workers} workers were asked for, and Storm has {available} slots for them. "
            "Change --workers, or add a supervisor."
        )


def _build_jar() -> bytes:
    """Workers import the installed package. Storm only needs `resources`, in which it starts each process."""
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("resources/VERSION", version("topicstorm"))
    return jar.getvalue()


def _with_command(topology: Any, command: str) -> Any:
    topology = copy.deepcopy(topology)
    spouts = [spout.spout_object for spout in topology.spouts.values()]
    for component in spouts + [bolt.bolt_object for bolt in topology.bolts.values()]:
        if component.shell and component.shell.execution_command == "streamparse_run":
            component.shell.execution_command = command
    return topology


def _info(client: Any, deployment: Deployment) -> Any:
    summary = _summary(client, deployment)
    if summary is None:
        raise ServiceError(f'The topology "{deployment.topology_name}" was killed while it started.')
    return client.getTopologyInfo(summary.id)


def _refuse_errors(info: Any) -> Any:
    for component, errors in info.errors.items():
        for error in errors:
            cause = " ".join(line for line in error.error.splitlines() if not line.startswith("\t"))
            raise ServiceError(
                f'"{component}" failed on {error.host}: {redact(cause)[:1000]} '
                "Storm keeps restarting it: mend the cause, or run `topicstorm kill`."
            )
    return info


def _has_started(info: Any) -> bool:
    uptimes = [executor.uptime_secs for executor in info.executors]
    return bool(info.status == "ACTIVE" and min(uptimes, default=0) > 0)


def _wait(is_done: Callable[[], bool], verb: str) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise ServiceError(
                f"The topology did not {verb} in {WAIT_SECONDS} s. Read the supervisors' logs."
            )
        time.sleep(0.25)
