"""`topicstorm run` and `topicstorm demo`: the whole job in one process."""

import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from topicstorm.cli.options import NameOption, TaskOptions
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.terminal import show_progress
from topicstorm.errors import UsageError

if TYPE_CHECKING:
    from topicstorm.sources.records import Batch

FilesArgument = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Files of posts, - for standard input, or a live stream's URL."),
]
OutOption = Annotated[Path | None, Option(help="Write the results to this folder.", metavar="DIR")]
FollowOption = Annotated[bool, Option("--follow", help="Standard input is a live stream.")]

DEMO_WINDOWS, DEMO_POSTS_PER_WINDOW = 16, 1500


def run(
    files: FilesArgument,
    task: TaskOptions,
    reading: ReadingOptions,
    out: OutOption = None,
    redis: Annotated[str | None, Option(help="Write the results to this Redis.", metavar="URL")] = None,
    follow: FollowOption = False,
    name: NameOption = "default",
) -> None:
    """Find the topics of some posts, and what changed. Needs no server."""
    settings = task.settings() | {"name": name}
    batches, live = open_input(files, reading, follow)
    _work(batches, settings, out, redis, live)


def demo(task: TaskOptions, out: OutOption = None) -> None:
    """Run on a generated stream whose stories are born, merge, split and die."""
    from topicstorm.settings import STREAM_WINDOW_SECONDS
    from topicstorm.sources.generated import generate_posts
    from topicstorm.sources.records import parse_records

    settings = {"name": "demo", "window_seconds": STREAM_WINDOW_SECONDS, **task.settings()}
    length = settings["window_seconds"]
    records = generate_posts(
        DEMO_POSTS_PER_WINDOW, length, (int(time.time()) // length - DEMO_WINDOWS) * length
    )
    typer.echo("These posts are generated: an imaginary town's news.", err=True)
    _work([parse_records(list(islice(records, DEMO_WINDOWS * DEMO_POSTS_PER_WINDOW)), str)], settings, out)


def open_input(files: list[str], reading: ReadingOptions, follow: bool) -> tuple[Iterable["Batch"], bool]:
    """Its batches, and whether it is a live stream."""
    from topicstorm.sources import live
    from topicstorm.sources.files import read_files

    if not follow and not any(name != "-" and live.is_stream(name) for name in files):
        return read_files(files, reading.read_options()), False
    if len(files) > 1 or not live.is_stream(files[0]):
        raise UsageError("One live stream can be followed at a time. Give just - or its URL.")
    return live.follow(files[0]), True


@contextmanager
def catch_interruption() -> Iterator[Callable[[], bool]]:
    """Let a live stream end cleanly at the first Ctrl-C or SIGTERM. A second one acts as usual."""
    caught = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def catch(*_: object) -> None:
        caught.set()
        restore()

    for number in usual:
        signal.signal(number, catch)
    try:
        yield caught.is_set
    finally:
        restore()


def _work(
    batches: Iterable["Batch"],
    settings: dict[str, Any],
    out: Path | None,
    redis: str | None = None,
    live: bool = False,
) -> None:
    from topicstorm.cli.summary import summarize
    from topicstorm.embedded import Run
    from topicstorm.settings import Task
    from topicstorm.store.base import Writer
    from topicstorm.store.folder import FolderWriter

    task = Task(**settings)
    with tempfile.TemporaryDirectory(prefix="topicstorm-") as scratch:
        with ExitStack() as stack:
            writers: list[Writer] = []
            if redis:
                from topicstorm.deployment import open_redis
                from topicstorm.store.redis import RedisWriter

                writers.append(stack.enter_context(RedisWriter(open_redis(redis), task.name)))
            if out or not redis:
                writers.append(stack.enter_context(FolderWriter(out or scratch, live=live)))
            job = Run(task, writers, stack.enter_context(show_progress()))
            if live:
                job.follow(batches, stack.enter_context(catch_interruption()))
            else:
                job.work_through(batches, pick_window="window_seconds" not in settings)
        typer.echo(summarize(writers[-1].results))
    if out:
        typer.echo(f"\nThe results are in {out}")
