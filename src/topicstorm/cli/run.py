"""`topicstorm run` and `topicstorm demo`: the whole job in one process."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from topicstorm.cli.interruption import catch_interruption
from topicstorm.cli.options import NameOption, TaskOptions, WebhookOption
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.serve import ServerOptions
from topicstorm.cli.terminal import printable
from topicstorm.core.errors import UsageError
from topicstorm.core.progress import show_progress

if TYPE_CHECKING:
    from topicstorm.local.run import Run
    from topicstorm.sources.options import ReadOptions
    from topicstorm.sources.records import Batch
    from topicstorm.store.base import Writer

FilesArgument = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Files of posts, - for standard input, or a live stream's URL."),
]
OutOption = Annotated[Path | None, Option(help="Write the results to this folder.", metavar="DIR")]
FollowOption = Annotated[bool, Option("--follow", help="Standard input is a live stream.")]
ReplaceOption = Annotated[
    bool, Option("--replace", help="Start afresh in --out, even if it holds what cannot be made again.")
]

SCRIPTED_DEMO_SECONDS, DEMO_SECONDS = 60, 3600


def run(
    files: FilesArgument,
    task: TaskOptions,
    reading: ReadingOptions,
    server: ServerOptions,
    out: OutOption = None,
    redis: Annotated[str | None, Option(help="Write the results to this Redis.", metavar="URL")] = None,
    follow: FollowOption = False,
    resume: Annotated[
        bool, Option("--continue", help="Add to the results in --out, with their settings and topic ids.")
    ] = False,
    replace: ReplaceOption = False,
    name: NameOption = "default",
    webhook: WebhookOption = None,
    serve: Annotated[
        bool, Option("--serve", help="Show the results in the console as they come, until Ctrl-C.")
    ] = False,
) -> None:
    """Find the topics of some posts, and what changed. Needs no server."""
    if not serve and server != ServerOptions():
        raise UsageError("--host and --port are for the console. Add --serve, or drop them.")
    if resume and not out:
        raise UsageError("--continue adds to a folder's results. Name the folder with --out.")
    settings, live = task.settings() | ({} if name == "default" else {"name": name}), is_live(files, follow)

    def feed(job: "Run") -> None:
        if live:
            with catch_interruption() as interrupted:
                job.follow(open_input(files, job.reading, live, interrupted, job.cursor), interrupted)
        else:
            job.work_through(open_input(files, job.reading, live))

    _work(
        feed,
        settings,
        _Destination(out, redis, live=live, resume=resume, replace=replace),
        reading=reading.read_options(),
        server=server if serve else None,
        linger=serve,
        webhook=webhook,
    )


def demo(
    task: TaskOptions,
    server: ServerOptions,
    out: OutOption = None,
    replace: ReplaceOption = False,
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
    destination = _Destination(out, replace=replace)
    if serve is False:
        return _work(lambda job: job.work_through(play(settings["window_seconds"], 0)), settings, destination)
    if not (watched := serve or sys.stdout.isatty()):
        typer.echo(
            f"With no terminal, it ends in {SCRIPTED_DEMO_SECONDS} s. --serve keeps it going.", err=True
        )
    batches = play(settings["window_seconds"], DEMO_SECONDS if watched else SCRIPTED_DEMO_SECONDS)

    def feed(job: "Run") -> None:
        with catch_interruption() as interrupted:  # It can be played again, so its folder is no live one.
            job.follow(takewhile(lambda _: not interrupted(), batches), interrupted, origin="files")

    return _work(feed, settings, destination, server=server, linger=watched)


def is_live(files: list[str], follow: bool) -> bool:
    from topicstorm.sources.remote import is_stream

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

    return follow(files[0], reading, interrupted, cursor) if live else _told(read_files(files, reading))


def _told(batches: Iterable["Batch"]) -> Iterator["Batch"]:
    """Say how each file was read, once all have been."""
    readings = []
    for batch in batches:
        readings += [batch.reading] if batch.reading else []
        yield batch
    for reading in readings:
        typer.echo("\r\x1b[K" * sys.stderr.isatty() + printable(reading), err=True)  # Over the progress line.


@dataclass(frozen=True)
class _Destination:
    out: Path | None
    redis: str | None = None
    live: bool = False
    resume: bool = False
    replace: bool = False

    def open(self, stack: ExitStack, name: str, scratch: str) -> list["Writer"]:
        from topicstorm.store.folder_writer import FolderWriter

        writers: list[Writer] = []
        if self.out or not self.redis:
            folder = FolderWriter(
                self.out or scratch, live=self.live, resume=self.resume, replace=self.replace
            )
            writers.append(stack.enter_context(folder))
        if self.redis:
            from topicstorm.core.deployment import open_redis
            from topicstorm.store.redis import RedisWriter

            if any(writer.resumed for writer in writers):
                raise UsageError(
                    f"This run adds to {self.out}, and Redis would get only the new part. "
                    "Drop --redis, or start afresh with --replace."
                )
            writers.insert(
                0, stack.enter_context(RedisWriter(open_redis(self.redis), name, replace=self.replace))
            )
        return writers


def _work(
    feed: Callable[["Run"], object],
    settings: dict[str, Any],
    destination: _Destination,
    *,
    reading: "ReadOptions | None" = None,
    server: ServerOptions | None = None,
    linger: bool = False,
    webhook: str | None = None,
) -> None:
    """`linger` keeps the server up after the input ends."""
    from topicstorm.cli.summary import summarize
    from topicstorm.local.run import Run
    from topicstorm.settings import Task
    from topicstorm.store.retention import describe_dropped
    from topicstorm.web.report import write_report

    name, out = Task(**settings).name, destination.out
    with tempfile.TemporaryDirectory(prefix="topicstorm-") as scratch, ExitStack() as serving:
        with ExitStack() as stack:
            writers = destination.open(stack, name, scratch)
            outbox = None
            if webhook:
                from topicstorm.alerts.webhook import MemoryOutbox

                outbox = MemoryOutbox(webhook)
            job = Run(settings, writers, stack.enter_context(show_progress()), outbox, reading)
            if server:
                from topicstorm.web.sites import RunSite

                serving.enter_context(server.serving(RunSite(writers[0].results, starting=True), browse=True))
            if writers[-1].resumed:
                typer.echo(f"Adding to the {job.summary.used:,} posts in {out}.", err=True)
            feed(job)
            if out:
                write_report(writers[-1].results, out)
        typer.echo(summarize(writers[-1].results))
        if destination.redis and out and (dropped := describe_dropped(writers[0].results.summary())):
            typer.echo("\n".join(["\nThe folder is whole. In Redis:", *dropped]))
        if out:
            replaced = f"The earlier results in {out} were replaced.\n" * writers[-1].replaced
            typer.echo(f"\n{replaced}The results are in {out}. Open or pass on {out / 'report.html'}")
        if linger and job.summary.state == "completed":
            with catch_interruption() as interrupted:
                typer.echo("\nThe console is still up. Ctrl-C ends it.", err=True)
                while not interrupted():
                    time.sleep(0.1)
