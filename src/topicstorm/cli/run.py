"""`topicstorm run` and `topicstorm demo`: the whole job in one process."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from topicstorm.cli.interruption import catch_interruption
from topicstorm.cli.options import NameOption, TaskOptions, WebhookOption
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.serve import ServerOptions
from topicstorm.cli.terminal import show_progress
from topicstorm.core.errors import UsageError

if TYPE_CHECKING:
    from topicstorm.sources.options import ReadOptions
    from topicstorm.sources.records import Batch

FilesArgument = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Files of posts, - for standard input, or a live stream's URL."),
]
OutOption = Annotated[Path | None, Option(help="Write the results to this folder.", metavar="DIR")]
FollowOption = Annotated[bool, Option("--follow", help="Standard input is a live stream.")]

SCRIPTED_DEMO_SECONDS, DEMO_SECONDS = 60, 3600


def run(
    files: FilesArgument,
    task: TaskOptions,
    reading: ReadingOptions,
    server: ServerOptions,
    out: OutOption = None,
    redis: Annotated[str | None, Option(help="Write the results to this Redis.", metavar="URL")] = None,
    follow: FollowOption = False,
    name: NameOption = "default",
    webhook: WebhookOption = None,
    serve: Annotated[
        bool, Option("--serve", help="Show the results in the console as they come, until Ctrl-C.")
    ] = False,
) -> None:
    """Find the topics of some posts, and what changed. Needs no server."""
    if not serve and server != ServerOptions():
        raise UsageError("--host and --port are for the console. Add --serve, or drop them.")
    settings = task.settings() | {"name": name}
    live = is_live(files, follow)
    batches = open_input(files, reading.read_options(), live)
    _work(
        batches,
        settings,
        out,
        redis,
        live=live,
        server=server if serve else None,
        linger=serve,
        webhook=webhook,
    )


def demo(
    task: TaskOptions,
    server: ServerOptions,
    out: OutOption = None,
    serve: Annotated[
        bool | None,
        Option(
            help="Play the stream in the console until Ctrl-C, or only print its summary.",
            show_default=f"serve; off a terminal, for {SCRIPTED_DEMO_SECONDS} s",
        ),
    ] = None,
) -> None:
    """Watch a generated stream whose stories are born, merge, split and die."""
    from topicstorm.settings import STREAM_WINDOW_SECONDS
    from topicstorm.sources.demo import ONTOLOGY, play

    settings: dict[str, Any] = {"name": "demo", "window_seconds": STREAM_WINDOW_SECONDS, "ontology": ONTOLOGY}
    settings |= task.settings()
    typer.echo("These posts are generated: an imaginary town's news.", err=True)
    if serve is False:
        return _work(play(settings["window_seconds"], 0), settings, out)
    if not (watched := serve or sys.stdout.isatty()):
        typer.echo(
            f"With no terminal, it ends in {SCRIPTED_DEMO_SECONDS} s. --serve keeps it going.", err=True
        )
    batches = play(settings["window_seconds"], DEMO_SECONDS if watched else SCRIPTED_DEMO_SECONDS)
    return _work(batches, settings, out, live=True, server=server, linger=watched, repeatable=True)


def is_live(files: list[str], follow: bool) -> bool:
    from topicstorm.sources.live import is_stream

    if not follow and not any(name != "-" and is_stream(name) for name in files):
        return False
    if len(files) > 1 or not is_stream(files[0]):
        raise UsageError("One live stream can be followed at a time. Give just - or its URL.")
    return True


def open_input(
    files: list[str],
    reading: "ReadOptions",
    live: bool,
    interrupted: Callable[[], bool] = lambda: False,
    cursor: int | None = None,
) -> Iterable["Batch"]:
    """Once `interrupted`, a live stream gives what it has already taken, and ends."""
    from topicstorm.sources.files import read_files
    from topicstorm.sources.live import follow

    return follow(files[0], reading, interrupted, cursor) if live else read_files(files, reading)


def _work(
    batches: Iterable["Batch"],
    settings: dict[str, Any],
    out: Path | None,
    redis: str | None = None,
    *,
    live: bool = False,
    server: ServerOptions | None = None,
    linger: bool = False,
    repeatable: bool = False,
    webhook: str | None = None,
) -> None:
    """`linger` keeps the server up after the input ends. A `repeatable` stream's folder can be replaced."""
    from topicstorm.cli.summary import summarize
    from topicstorm.local.run import Run
    from topicstorm.settings import Task
    from topicstorm.store.base import Writer
    from topicstorm.store.folder import FolderWriter
    from topicstorm.store.retention import describe_dropped
    from topicstorm.web.report import write_report

    task = Task(**settings)
    with tempfile.TemporaryDirectory(prefix="topicstorm-") as scratch, ExitStack() as serving:
        with ExitStack() as stack:
            writers: list[Writer] = []
            if redis:
                from topicstorm.core.deployment import open_redis
                from topicstorm.store.redis import RedisWriter

                writers.append(stack.enter_context(RedisWriter(open_redis(redis), task.name)))
            if out or not redis:
                writers.append(
                    stack.enter_context(FolderWriter(out or scratch, live=live and not repeatable))
                )
            if server:
                from topicstorm.web.sites import RunSite

                serving.enter_context(server.serving(RunSite(writers[0].results, starting=True), browse=True))
            outbox = None
            if webhook:
                from topicstorm.alerts.webhook import MemoryOutbox

                outbox = MemoryOutbox(webhook)
            job = Run(task, writers, stack.enter_context(show_progress()), outbox)
            if live:
                job.follow(
                    batches,
                    stack.enter_context(catch_interruption()),
                    origin="files" if repeatable else "live",
                )
            else:
                job.work_through(batches, pick_window="window_seconds" not in settings)
        typer.echo(summarize(writers[-1].results))
        if redis and out and (dropped := describe_dropped(writers[0].results.summary())):
            typer.echo("\n".join(["\nThe folder is whole. In Redis:", *dropped]))
        if out:
            write_report(writers[-1].results, out)
            typer.echo(f"\nThe results are in {out}. Open or pass on {out / 'report.html'}")
        if linger and job.summary.state == "completed":
            with catch_interruption() as interrupted:
                typer.echo("\nThe console is still up. Ctrl-C ends it.", err=True)
                while not interrupted():
                    time.sleep(0.1)
