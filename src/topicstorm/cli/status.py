"""`topicstorm status` and `topicstorm metrics`."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from topicstorm.cli.kafka import late_advice
from topicstorm.cli.options import ClusterOptions
from topicstorm.cli.terminal import printable
from topicstorm.core.errors import ServiceError

if TYPE_CHECKING:
    from topicstorm.results import Condition
    from topicstorm.sources.kafka import Offsets
    from topicstorm.stream.ledger import Ledger


def status(cluster: ClusterOptions) -> None:
    """Show the servers, and each task's state, lag and errors. The exit status is 1 at any fault."""
    from topicstorm.core.failures import explain
    from topicstorm.sources.kafka import Broker, Offsets
    from topicstorm.store.redis import memory_use
    from topicstorm.store.tasks import Tasks
    from topicstorm.storm import nimbus
    from topicstorm.stream.condition import diagnose, require_same_topic
    from topicstorm.stream.ledger import Ledger

    deployment, ends, healthy = cluster.deployment(), Offsets({}), True

    def storm() -> Iterator[str]:
        if (state := nimbus.describe(deployment)) is None:
            raise ServiceError("no topology is running. Run `topicstorm submit`.")
        yield f"Storm: {state.status.lower()} on {state.workers} workers, up {state.uptime_seconds:,} s"

    def kafka() -> Iterator[str]:
        nonlocal ends
        with Broker(deployment) as broker:
            ends = broker.offsets()
        yield f"Kafka: topic {deployment.topic}, {len(ends)} partitions"

    def redis() -> Iterator[str]:
        nonlocal healthy
        client = deployment.open_redis()
        names, (used, most) = Tasks(client).names(), memory_use(client) or (None, 0)
        limit = f" of {most / 1e6:,.0f}" if most else ""
        yield "Redis: up" if used is None else f"Redis: {used / 1e6:,.0f}{limit} MB used"
        try:
            require_same_topic(client, deployment, ends)
        except ServiceError as error:
            healthy = False
            yield str(error)
        for ledger in (Ledger(client, name) for name in names):
            condition, is_ours = diagnose(ledger), ledger.view().record.topology == deployment.topology_name
            healthy &= not (is_ours and condition.is_fault)
            yield from _describe(ledger, condition, ends if is_ours else None)

    for service in (storm, kafka, redis):
        try:
            for line in service():
                typer.echo(line)
        except Exception as error:
            if (explained := explain(error)) is None:
                raise
            healthy = False
            typer.echo(f"{service.__name__.title()}: {explained}")
    raise typer.Exit(not healthy)


def _describe(ledger: "Ledger", condition: "Condition", ends: "Offsets | None") -> Iterator[str]:
    from topicstorm.cli.summary import describe_receipt
    from topicstorm.stream.health import lag

    def moment(at: datetime | None) -> str:
        return f"{at.astimezone(summary.task.zone):%F %T %Z}" if at else "none yet"

    summary, last, errors = ledger.results.summary(), ledger.last_window(), ledger.results.errors()
    yield f"\nTask {ledger.name}: {condition.state}, windows of {summary.task.window_length}"
    if condition.advice:
        yield printable(f"  {condition.advice}")
    yield f"  {describe_receipt(summary)}"
    if ends and summary.state in ("running", "not started"):
        yield f"  Lag: {sum(lag(ledger, ends).values()):,} records"
    yield f"  Watermark: {moment(summary.watermark)}"
    yield f"  Last window: {moment(None if last is None else datetime.fromtimestamp(last, UTC))}"
    yield f"  Windows without topics yet: {len(summary.open_windows):,}"
    if advice := late_advice(summary):
        yield f"  {advice}"
    yield from (f"  {note}" for note in summary.notes)
    yield f"  Errors: {len(errors)}"
    for error in errors[-3:]:
        yield printable(f"    {moment(error.at)} {error.component}: {error.message}")


def metrics(
    cluster: ClusterOptions,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 9464,
) -> None:
    """Serve Prometheus metrics for every task and worker."""
    from prometheus_client import CollectorRegistry, start_http_server

    from topicstorm.stream.metrics import StreamCollector

    registry = CollectorRegistry()
    registry.register(StreamCollector(cluster.deployment()))
    server, _ = start_http_server(port, host, registry)
    typer.echo(f"Metrics are at http://{host}:{server.server_port}/metrics")
    threading.Event().wait()
