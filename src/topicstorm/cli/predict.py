"""The `predict` command."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from topicstorm.cli.reading import ReadingOptions
from topicstorm.cli.terminal import printable

if TYPE_CHECKING:
    from topicstorm.sources.batches import Batch


def predict(
    folder: Annotated[Path, Argument(help="A result folder.", metavar="DIR")],
    files: Annotated[list[str], Argument(help="Files of posts, or - for stdin.", metavar="FILE...")],
    reading: ReadingOptions,
) -> None:
    """Give posts a topic, theme and class from a folder's results, as JSON Lines. They teach nothing."""
    import polars as pl

    from topicstorm.api import open_results
    from topicstorm.sources.files import read_files

    results, answered, others = open_results(folder), 0, {"skipped": 0, "rejected": 0}

    def accounted(batches: "Iterator[Batch]") -> "Iterator[Batch]":
        for batch in batches:
            others["skipped"] += batch.skipped
            others["rejected"] += len(batch.rejections)
            for rejection in batch.rejections.values():
                typer.echo(printable(f"{rejection.place}: {rejection.reason}"), err=True)
            if batch.reading:
                typer.echo(printable(batch.reading), err=True)
            yield batch

    for answers in results.answer(accounted(read_files(files, results.reading(reading.read_options())))):
        times = pl.col("created_at", "window").dt.to_string("%FT%T%.f%:z")
        sys.stdout.buffer.write(answers.drop("row").with_columns(times).write_ndjson().encode())
        answered += len(answers)
    typer.echo(
        f"{answered:,} answered, {others['skipped']:,} skipped, {others['rejected']:,} rejected.", err=True
    )
