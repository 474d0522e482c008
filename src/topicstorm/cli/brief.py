"""`topicstorm brief`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from topicstorm.cli.options import RedisOptions
from topicstorm.cli.results import task_in_redis
from topicstorm.core.errors import UsageError
from topicstorm.core.process import without_collection


@without_collection()
def brief(
    source: RedisOptions,
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="A result folder. With none, a task in Redis.")
    ] = None,
    first: Annotated[
        str | None, Option("--from", help="Start with the window that holds this time.", metavar="TIME")
    ] = None,
    last: Annotated[
        str | None, Option("--to", help="End with the window of this time, day or month.", metavar="TIME")
    ] = None,
    name: Annotated[str | None, Option(help="The task.", show_default="the only one, or default")] = None,
) -> None:
    """Print one page of Markdown on a period: its main stories, and what is new, grew and ended."""
    from topicstorm.brief.compose import compose_brief, read_period
    from topicstorm.brief.markdown import as_markdown
    from topicstorm.store.folder import FolderResults

    if folder and (source.redis or name):
        raise UsageError(f"{folder} is a folder, so --redis and --name do not apply. Drop them.")
    results = FolderResults(folder) if folder else task_in_redis(source, name, wait=False)
    period = read_period(results.summary().task, first, last)
    sys.stdout.buffer.write(as_markdown(compose_brief(results, *period)).encode())  # UTF-8 on any system.
