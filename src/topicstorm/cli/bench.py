"""`topicstorm bench`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from topicstorm.cli.options import ClusterOptions
from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.terminal import table
from topicstorm.core.errors import UsageError

if TYPE_CHECKING:
    from topicstorm.ops.bench.figures import Benchmark, Latency

STAGES = ("spout", "clean", "hashtags", "classify", "share", "window", "mine", "assign", "evolve", "redis")


def bench(
    reading: ReadingOptions,
    cluster: ClusterOptions,
    file: Annotated[Path | None, Argument(help="Your posts.", show_default="a generated stream")] = None,
    workers: Annotated[str, Option(help="The worker counts to try.", metavar="N,N...")] = "1,2,4,8",
    posts: Annotated[int, Option(min=1000, max=5_000_000, help="The most posts in the backlog.")] = 360_000,
    rate: Annotated[float, Option(min=1, help="Posts a second while latency is measured.")] = 6000,
    seconds: Annotated[int, Option(min=0, help="How long latency is measured.")] = 70,
    topics: Annotated[int | None, Option(help="Topics in a window.", show_default="found")] = None,
    ontology: Annotated[Path | None, Option(help="Classes and their seeds.")] = None,
    out: Annotated[Path, Option(help="The folder for bench.json and the plot.", metavar="DIR")] = Path(
        "bench"
    ),
) -> None:
    """Measure the cluster at several worker counts. Your topic and tasks are not touched."""
    from msgspec import json

    from topicstorm.ops.bench.figures import Benchmark
    from topicstorm.ops.bench.plot import plot_benchmark
    from topicstorm.ops.bench.trials import run_trials
    from topicstorm.ops.bench.workload import deal_backlog, generated_batches
    from topicstorm.settings import Task
    from topicstorm.sources.files import read_files
    from topicstorm.sources.task_options import parse_settings

    counts = [part.strip() for part in workers.split(",")]
    if not all(count.isdecimal() and int(count) for count in counts):
        raise UsageError(f"--workers is {workers!r}. Write whole numbers from 1, such as 1,2,4,8.")
    task, deployment = Task(**parse_settings({"topics": topics, "ontology": ontology})), cluster.deployment()
    backlog = deal_backlog(read_files([file], reading.read_options()) if file else generated_batches(), posts)
    out.mkdir(parents=True, exist_ok=True)
    found = Benchmark(source=file.name if file else "a generated stream")
    try:
        run_trials(
            found,
            deployment,
            backlog,
            task,
            sorted(set(map(int, counts))),
            rate=rate,
            seconds=seconds,
            say=lambda line: typer.echo(line, err=True),
        )
    finally:
        if found.trials:  # What was measured before a failure is worth having.
            (out / "bench.json").write_bytes(json.format(json.encode(found)) + b"\n")
            plot_benchmark(found, out / "bench.html")
            typer.echo("\n".join([*_describe(found), f"\nThe figures and their plot are in {out}"]))


def _describe(found: "Benchmark") -> Iterator[str]:
    trials = found.trials
    yield "Throughput on a backlog, from a task's creation to its last window's topics"
    rows: list[tuple[object, ...]] = [("workers", "posts", "posts/s", "µs/post", "gain", "accuracy")]
    for trial in trials:
        drain = trial.drain
        speed, accuracy = drain.posts_per_second, "" if drain.accuracy is None else f"{drain.accuracy:.1%}"
        rows.append(
            (trial.workers, drain.posts, round(speed), f"{1e6 / speed:.1f}", f"{trial.gain:.2f}", accuracy)
        )
    yield table(rows)
    if trials[0].achieved_rate:
        yield "\nLatency on a steady stream: upper bounds of the 50th, 95th and 99th percentiles, in seconds"
        rows = [
            (t.workers, round(t.achieved_rate or 0), _bounds(t.post_latency), _bounds(t.window_latency))
            for t in trials
        ]
        yield table([("workers", "posts/s", "a post's class", "a window's topics"), *rows])
    yield "\nCPU time by stage, in µs a post, without the JVMs"
    rows = [
        (t.workers, *(f"{t.drain.cpu_microseconds_per_post.get(s, 0):.2f}" for s in STAGES)) for t in trials
    ]
    yield table([("workers", *STAGES), *rows])
    if found.ceilings:
        yield "\nCeilings: not measured, but derived from the costliest stage that more workers cannot split"
        rows = [
            (
                c.window_posts,
                round(c.posts_per_second),
                c.stage,
                f"{c.drain.unsplittable_seconds_per_window:.2f}",
            )
            for c in found.ceilings
        ]
        yield table([("posts a window", "posts/s", "set by", "training and evolution, s a window"), *rows])


def _bounds(latency: "Latency | None") -> str:
    return f"{latency.p50:g} / {latency.p95:g} / {latency.p99:g}" if latency else "no window closed"
