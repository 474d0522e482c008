"""`topicstorm export --follow`."""

import time
from pathlib import Path

import typer
from redis import RedisError

from topicstorm.cli.interruption import catch_interruption
from topicstorm.core.failures import explain
from topicstorm.local.pace import Pace
from topicstorm.store.base import Results
from topicstorm.store.folder_writer import FolderWriter
from topicstorm.stream.archive import Archive
from topicstorm.stream.ledger import Ledger

COPY_SECONDS = 2
SWEEP_SECONDS = 60  # A sweep reads the whole archive. Until then a deleted post is only hidden.


def keep_archive(ledger: Ledger, out: Path, replace: bool) -> Results:
    """Until the task has ended, or a signal asks for a last copy."""
    copying, sweeping, is_away = Pace(COPY_SECONDS, rest=1), Pace(SWEEP_SECONDS, rest=20), False
    with catch_interruption() as is_interrupted, FolderWriter(out, archive=True, replace=replace) as writer:
        archive = Archive(ledger, writer)
        archive.copy(sweep=False)
        if writer.replaced:
            typer.echo(f"The earlier results in {out} were replaced.", err=True)
        verb = "Resuming" if writer.resumed else "Keeping"
        typer.echo(f"{verb} the archive of {ledger.name} in {out}. Ctrl-C stops it.", err=True)
        while not (is_interrupted() or archive.is_finished):
            if not copying.is_due():
                time.sleep(0.1)
                continue
            try:
                if sweeping.is_due():
                    with sweeping.working():
                        archive.copy()
                with copying.working():
                    archive.copy(sweep=False)
                is_away = False
            except RedisError as error:
                if not is_away:
                    typer.echo(f"{explain(error)} The archive waits for it.", err=True)
                    is_away = True
                time.sleep(1)
        archive.copy(last=True)
    return writer.results
