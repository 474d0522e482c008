"""The `topicstorm` command. What is heavy is imported inside a command, so that help is instant."""

import io
import sys
from typing import Annotated

import typer

from topicstorm.cli import (
    bench,
    brief,
    cluster,
    doctor,
    evaluate,
    kafka,
    predict,
    results,
    run,
    serve,
    status,
    tasks,
    topology,
)
from topicstorm.cli.options import spread
from topicstorm.cli.terminal import printable
from topicstorm.core.process import collect_seldom, reuse_memory, use_one_thread

app = typer.Typer(
    help="Live topic intelligence for social streams: what people talk about, and what changed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    run.demo,
    brief.brief,
    predict.predict,
    evaluate.evaluate,
    serve.serve,
    topology.submit,
    kafka.produce,
    results.export,
    status.status,
    topology.kill,
    doctor.doctor,
    kafka.dead_letters,
    status.metrics,
    bench.bench,
):
    app.command()(spread(command))
app.add_typer(tasks.app, name="tasks")
app.add_typer(cluster.app, name="cluster")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("topicstorm"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None: ...


def main() -> None:
    use_one_thread()
    reuse_memory()
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A legacy code page has no emoji.
    try:
        sys.exit(app(standalone_mode=False))
    except typer.Abort:
        sys.exit(1)
    except typer.TyperException as error:  # A wrong option, or a bare command whose message is its help.
        message = error.format_message() if hasattr(error, "format_message") else str(error)
        typer.echo(message if message.startswith("Usage:") else f"error: {message} See --help.", err=True)
        sys.exit(2)
    except Exception as error:
        from topicstorm.core.failures import explain

        if (explained := explain(error)) is None:
            raise
        typer.echo(f"error: {printable(str(explained))}", err=True)
        sys.exit(explained.exit_status)
