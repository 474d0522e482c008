"""`topicstorm submit` and `topicstorm kill`."""

from contextlib import suppress
from typing import Annotated

import typer
from typer import Option

from topicstorm.cli.options import ClusterOptions, NameOption, TaskOptions, WebhookOption
from topicstorm.core.errors import UsageError

WORKERS = 2


def submit(
    task: TaskOptions,
    cluster: ClusterOptions,
    workers: Annotated[int | None, Option(min=1, help="Worker JVMs.", show_default=str(WORKERS))] = None,
    name: NameOption = "default",
    webhook: WebhookOption = None,
    no_task: Annotated[
        bool, Option("--no-task", help="Start the topology for the tasks that exist.")
    ] = False,
) -> None:
    """Start the topology with a task, and return once its workers report. A task that exists resumes."""
    from topicstorm.sources.kafka import Broker
    from topicstorm.store.tasks import Tasks
    from topicstorm.storm import nimbus
    from topicstorm.storm.topology import build_topology
    from topicstorm.stream.condition import require_same_topic, wait_for_workers
    from topicstorm.stream.ledger.outbox import RedisOutbox

    settings, deployment = task.settings(), cluster.deployment()
    if no_task and (settings or webhook):
        raise UsageError("--no-task leaves no task for these options. Remove one or the other.")
    running = nimbus.describe(deployment)
    if running and workers not in (None, running.workers):
        raise UsageError(
            f"The topology runs on {running.workers} workers. Run `topicstorm kill`, then submit."
        )
    with Broker(deployment) as broker:
        broker.create_topics()
        ends = broker.offsets()
    client = deployment.open_redis()
    if not no_task:
        record = Tasks(client).create_or_update(name, settings, deployment.topology_name)
        if webhook is not None:
            RedisOutbox(client, name).address(webhook)
        typer.echo(f"The task {name} has windows of {record.task.window_length}.")
    workers = (
        running.workers
        if running
        else workers or int(deployment.storm_options.get("topology.workers", WORKERS))
    )
    if not running:
        nimbus.submit(deployment, build_topology(workers), workers)
    wait_for_workers(client, deployment.topology_name)
    require_same_topic(client, deployment, ends)
    typer.echo(
        f"The topology is active on {workers} worker{'s' * (workers > 1)}, reading {deployment.topic}."
    )


def kill(cluster: ClusterOptions) -> None:
    """Stop the topology. Nothing is lost: `submit` resumes every task."""
    from redis import RedisError

    from topicstorm.storm import nimbus
    from topicstorm.stream.ledger.heartbeats import Heartbeats

    if not nimbus.kill(deployment := cluster.deployment()):
        typer.echo("No topology was running.")
        return
    with suppress(RedisError, UsageError):  # Its silence will tell.
        Heartbeats(deployment.open_redis(), deployment.topology_name).mark_killed()
    typer.echo("The topology is stopped.")
