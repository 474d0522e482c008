"""`topicstorm export`, `status` and `metrics`: what Redis holds."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from topicstorm.cli.kafka import late_advice
from topicstorm.cli.options import ClusterOptions, RedisOptions
from topicstorm.cli.run import ReplaceOption
from topicstorm.cli.terminal import printable
from topicstorm.core.errors import ServiceError, UsageError

if TYPE_CHECKING:
    from topicstorm.store.base import Results
    from topicstorm.stream.ledger import Ledger

MANY_LATE = 0.01


def export(
    source: RedisOptions,
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")],
    wait: Annotated[
        bool,
        Option("--wait", help="First let the topology finish what Kafka holds, and close ended windows."),
    ] = False,
    name: Annotated[str | None, Option(help="The task.", show_default="the only one, or default")] = None,
    csv: Annotated[bool, Option("--csv", help="Write CSV tables instead of a result folder.")] = False,
    folder: Annotated[
        Path | None, Option("--from", help="Read this result folder instead of Redis.", metavar="DIR")
    ] = None,
    replace: ReplaceOption = False,
) -> None:
    """Copy a task's results from Redis to a folder, with report.html, or to CSV tables."""
    from topicstorm.cli.summary import summarize
    from topicstorm.store.base import copy_results
    from topicstorm.store.folder import FolderResults
    from topicstorm.store.folder_writer import FolderWriter
    from topicstorm.web.report import write_report
    from topicstorm.web.tables import write_tables

    if folder and (source.redis or wait or name):
        raise UsageError("--from reads a folder, so --redis, --wait and --name do not apply. Drop them.")
    if csv and replace:
        raise UsageError("--replace is for a result folder, and --csv writes tables. Drop one of them.")
    results = (FolderResults(folder) if folder else task_in_redis(source, name, wait)).snapshot()
    if csv:
        notes = results.summary().notes
        write_tables(results, out)
        typer.echo("\n".join([*notes, f"The tables are in {out}"]))
        return
    with FolderWriter(out, replace=replace, steering=results.steering()) as writer:
        copy_results(results, writer)
    write_report(writer.results, out)
    replaced = f"The earlier results in {out} were replaced.\n" * writer.replaced
    typer.echo(f"{summarize(writer.results)}\n\n{replaced}The results are in {out}")


def task_in_redis(source: RedisOptions, name: str | None, wait: bool) -> "Results":
    from topicstorm.store.tasks import Tasks
    from topicstorm.stream.ledger import Ledger

    client = source.client()
    names = Tasks(client).names()
    ledger = Ledger(client, name or (names[0] if len(names) == 1 else "default"))
    if ledger.view().record.origin == "kafka" and wait:
        _wait(source, ledger)
    return ledger.results


def _wait(cluster: ClusterOptions, ledger: "Ledger") -> None:
    from topicstorm.sources.kafka import Broker
    from topicstorm.storm import nimbus
    from topicstorm.stream.health import Waiter

    deployment = cluster.deployment()
    waiter = Waiter(ledger, lambda: nimbus.describe(deployment))
    with Broker(deployment) as broker:
        waiter.until_read(broker.offsets())
        waiter.until_reported(broker.offsets)
    waiter.until_scored()


def status(cluster: ClusterOptions) -> None:
    """Show the topology, and each task's lag, watermark, last window and errors."""
    from topicstorm.core.failures import explain
    from topicstorm.sources.kafka import Broker
    from topicstorm.store.redis import memory_use
    from topicstorm.store.tasks import Tasks
    from topicstorm.storm import nimbus
    from topicstorm.stream.ledger import Ledger

    deployment, ends = cluster.deployment(), {}

    def storm() -> str:
        if (state := nimbus.describe(deployment)) is None:
            raise ServiceError("no topology is running. Run `topicstorm submit`.")
        return f"{state.status.lower()} on {state.workers} workers, up {state.uptime_seconds:,} s"

    def kafka() -> str:
        with Broker(deployment) as broker:
            ends.update(broker.offsets())
        return f"topic {deployment.topic}, {len(ends)} partitions"

    def redis() -> str:
        client = deployment.open_redis()
        used, most = memory_use(client)
        limit = f" of {most / 1e6:,.0f}" if most else ""
        tasks = (line for name in Tasks(client).names() for line in _describe(Ledger(client, name), ends))
        return "\n".join([f"{used / 1e6:,.0f}{limit} MB used", *tasks])

    healthy = True
    for service in (storm, kafka, redis):
        try:
            answer = service()
        except Exception as error:
            if (explained := explain(error)) is None:
                raise
            answer, healthy = str(explained), False
        typer.echo(f"{service.__name__.title()}: {answer}")
    raise typer.Exit(not healthy)


def _describe(ledger: "Ledger", ends: dict[int, int]) -> Iterator[str]:
    from topicstorm.cli.summary import describe_receipt
    from topicstorm.stream.health import lag

    def moment(at: datetime | None) -> str:
        return f"{at.astimezone(summary.task.zone):%F %T %Z}" if at else "none yet"

    summary, last, errors = ledger.results.summary(), ledger.last_window(), ledger.results.errors()
    yield f"\nTask {ledger.name}: {summary.state}, windows of {summary.task.window_length}"
    yield f"  {describe_receipt(summary)}"
    if summary.origin == "kafka" and ends and summary.state in ("running", "not started"):
        yield f"  Lag: {sum(lag(ledger, ends).values()):,} records"
    yield f"  Watermark: {moment(summary.watermark)}"
    yield f"  Last window: {moment(None if last is None else datetime.fromtimestamp(last, UTC))}"
    yield f"  Windows without topics yet: {len(summary.open_windows):,}"
    if summary.late > MANY_LATE * summary.used:
        yield f"  {summary.late:,} posts were {late_advice(ledger.name)}"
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
