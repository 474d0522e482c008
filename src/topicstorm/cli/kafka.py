"""`topicstorm produce` and `topicstorm dead-letters`."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from topicstorm.cli.interruption import catch_interruption
from topicstorm.cli.options import ClusterOptions
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.run import FilesArgument, FollowOption, is_live, open_input
from topicstorm.cli.terminal import printable
from topicstorm.core.errors import UsageError
from topicstorm.core.progress import show_progress

if TYPE_CHECKING:
    from topicstorm.posts import Posts
    from topicstorm.results import Summary
    from topicstorm.sources.records import Batch

MANY_LATE = 0.01


def produce(
    files: FilesArgument,
    reading: ReadingOptions,
    cluster: ClusterOptions,
    rate: Annotated[float | None, Option(help="Posts a second.", show_default="as fast as it can")] = None,
    tag: Annotated[str | None, Option(help="Give this tag to the posts that have none.")] = None,
    by: Annotated[
        list[str] | None,
        Option(help="Send this column too. Repeatable.", show_default="the tasks' --by", metavar="COLUMN"),
    ] = None,
    follow: FollowOption = False,
) -> None:
    """Send posts to Kafka, oldest first."""
    import polars as pl
    from msgspec.structs import replace

    from topicstorm.engine.edits import as_marks
    from topicstorm.sources.kafka import Broker, encode_deletions
    from topicstorm.sources.ordering import SortedPosts
    from topicstorm.sources.revisions import Handles
    from topicstorm.stream.producing import LateCounter, columns_wanted, send_posts, without_places

    if rate is not None and not rate > 0:
        raise UsageError(f"--rate is {rate}. Give a number of posts a second above 0.")
    live = is_live(files, follow)
    deployment, counts = cluster.deployment(), {"sent": 0, "skipped": 0, "rejected": 0}
    with ExitStack() as stack:
        interrupted = stack.enter_context(catch_interruption()) if live else lambda: False
        columns = tuple(dict.fromkeys(by or columns_wanted(deployment)))
        options = replace(reading.read_options(), by=columns, by_is_optional=not by)
        batches = open_input(files, options, live, interrupted)
        broker, progress = stack.enter_context(Broker(deployment)), stack.enter_context(show_progress())
        broker.create_topics()
        total, deletions, handles = None, [], Handles()

        def accounted(batches: Iterable["Batch"]) -> Iterator["Posts"]:
            for batch in batches:
                for rejection in batch.rejections.values():
                    typer.echo(printable(f"rejected {rejection.place}: {rejection.reason}"), err=True)
                counts["skipped"] += batch.skipped
                counts["rejected"] += len(batch.rejections)
                deletions.extend(handles.deletions(batch))
                if not live:
                    ordered.edits += batch.edits
                yield batch.posts
                if live:
                    send_deletions()

        def send_deletions() -> None:
            if deletions:
                broker.send(encode_deletions(deletions))
                deletions.clear()

        if live:
            parts: Iterable[Posts] = accounted(batches)
        else:
            ordered = stack.enter_context(SortedPosts())
            for posts in accounted(batches):
                ordered.add(posts)
                progress("Reading", ordered.count, None)
            total = ordered.count
            deletions += as_marks(ordered.edits)
            parts = ordered if ordered.timed else (posts.with_columns(time=None) for posts in ordered)
            if total and not ordered.timed:
                typer.echo("The posts have no times, so each takes the time at which it is sent.", err=True)
        late = LateCounter(deployment, lambda name: typer.echo(f"Some posts are {_too_old(name)}", err=True))
        # A file's places name the same posts whenever it is sent. A pipe's start again with each run.
        is_pipe = live or (files == ["-"] and not ordered.timed)
        identified = (without_places(posts, files[0]) for posts in parts) if is_pipe else parts
        tagged = (posts.with_columns(pl.col("tag").fill_null(pl.lit(tag))) for posts in identified)
        for posts in send_posts(broker, tagged, rate, columns, late):
            counts["sent"] += len(posts)
            progress("Sending", counts["sent"], total)
        send_deletions()
        counts["skipped"] += 0 if live else ordered.replaced
    typer.echo(
        "Sent {sent:,} posts to {0}; {skipped:,} records skipped, {rejected:,} rejected.".format(
            broker.topic, **counts
        )
    )
    for name, (ours, in_all) in late.totals().items():
        if ours:
            typer.echo(f"{ours:,} of them are {_too_old(name)}", err=True)
        if in_all > ours:
            typer.echo(f"Meanwhile {in_all:,} posts, of all producers, were {_too_old(name)}", err=True)


def late_advice(summary: "Summary") -> str | None:
    if summary.origin != "kafka" or summary.late <= MANY_LATE * summary.used:
        return None
    return f"{summary.late:,} posts were {_too_old(summary.task.name)}"


def _too_old(name: str) -> str:
    return (
        f"older than the windows that the task {name} has closed, so they are late and make no new topic. "
        "To mine them, create a new task with a --tag, and produce them with that --tag. "
        "Where producers run at different times, raise `submit --lateness`."
    )


def dead_letters(
    cluster: ClusterOptions,
    records: Annotated[
        bool, Option("--records", help="Print only the records, to mend and produce.")
    ] = False,
    replay: Annotated[
        bool, Option("--replay", help="Send those not yet replayed to the posts topic.")
    ] = False,
) -> None:
    """Print the records that the topology rejected, with their reasons, as JSON Lines."""
    from topicstorm.sources.kafka import Broker
    from topicstorm.stream.dead_letters import read_dead_letters, replay_dead_letters

    deployment = cluster.deployment()
    with Broker(deployment) as broker:
        if replay:
            typer.echo(f"Replayed {replay_dead_letters(broker):,} records.")
            return
        for headers, record in read_dead_letters(
            broker, {}, broker.offsets(topic=deployment.dead_letter_topic)
        ):
            if records:
                sys.stdout.buffer.write(
                    b" ".join((b"null" if record is None else record).splitlines()) + b"\n"
                )
            else:
                text = None if record is None else record.decode(errors="replace")
                typer.echo(json.dumps(headers | {"record": text}))
