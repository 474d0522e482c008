"""`topicstorm export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from topicstorm.cli.kafka import late_advice
from topicstorm.cli.options import ClusterOptions, RedisOptions
from topicstorm.cli.run import ReplaceOption
from topicstorm.core.errors import UsageError

if TYPE_CHECKING:
    from topicstorm.store.base import Results
    from topicstorm.stream.ledger import Ledger


def export(
    source: RedisOptions,
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")],
    wait: Annotated[
        bool,
        Option("--wait", help="First let the topology finish what Kafka holds, and report every window."),
    ] = False,
    follow: Annotated[
        bool,
        Option("--follow", help="Keep adding to the folder, so that Redis's retention loses nothing."),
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
    if follow:
        if wait or csv or folder:
            raise UsageError(
                "--follow takes no --wait, --csv or --from. For tables, export --from its folder."
            )
        _follow(_ledger(source, name), out, replace)
        return
    results = (FolderResults(folder) if folder else task_in_redis(source, name, wait)).snapshot()
    if csv:
        notes = results.summary().notes
        write_tables(results, out)
        typer.echo("\n".join([*notes, f"The tables are in {out}"]))
        return
    with FolderWriter(out, replace=replace, steering=results.steering()) as writer:
        copy_results(results, writer)
    write_report(writer.results, out)
    if not folder and (advice := late_advice(results.summary())):
        typer.echo(advice, err=True)
    replaced = f"The earlier results in {out} were replaced.\n" * writer.replaced
    typer.echo(f"{summarize(writer.results)}\n\n{replaced}The results are in {out}")


def _follow(ledger: "Ledger", out: Path, replace: bool) -> None:
    from topicstorm.cli.archiving import keep_archive
    from topicstorm.cli.summary import summarize
    from topicstorm.web.report import write_report

    results = keep_archive(ledger, out, replace)
    write_report(results, out)
    typer.echo(f"{summarize(results)}\n\nThe archive is in {out}")


def task_in_redis(source: RedisOptions, name: str | None, wait: bool) -> "Results":
    ledger = _ledger(source, name)
    if ledger.view().record.origin == "kafka" and wait:
        _wait(source, ledger)
    return ledger.results


def _ledger(source: RedisOptions, name: str | None) -> "Ledger":
    from topicstorm.store.tasks import Tasks
    from topicstorm.stream.ledger import Ledger

    client = source.client()
    names = Tasks(client).names()
    return Ledger(client, name or (names[0] if len(names) == 1 else "default"))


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
