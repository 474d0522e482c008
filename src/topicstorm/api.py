"""The Python interface."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from topicstorm.local.run import Run
from topicstorm.settings import Task
from topicstorm.sources.files import ReadOptions, read_files, read_iterable
from topicstorm.sources.task_options import parse_settings
from topicstorm.store.folder import FolderResults, FolderWriter

__all__ = ["ReadOptions", "open_results", "run"]


def run(
    posts: Iterable[Any] | str | Path,
    *,
    window: str | timedelta | None = None,
    ontology: Mapping[str, Any] | str | Path | None = None,
    out: str | Path | None = None,
    reading: ReadOptions | None = None,
    **settings: Any,
) -> FolderResults:
    """Find the topics of `posts`: a file's path, a data frame, or any iterable of mappings or texts.

    `settings` are the task options, such as `topics=20`. With no `window`, one that suits is chosen.
    With no `out` folder, the results last as long as the returned object.
    """
    ontology = Path(ontology) if isinstance(ontology, str) else ontology
    settings = parse_settings({"window": window, "ontology": ontology, **settings})
    task, reading = Task(**settings), reading or ReadOptions()
    batches = read_files([posts], reading) if isinstance(posts, str | Path) else read_iterable(posts, reading)
    folder = Path(tempfile.mkdtemp(prefix="topicstorm-") if out is None else out)
    with FolderWriter(folder) as writer:
        if out is None:
            weakref.finalize(writer.results, shutil.rmtree, folder, ignore_errors=True)
        Run(task, [writer]).work_through(batches, pick_window="window_seconds" not in settings)
    return writer.results


def open_results(folder: str | Path) -> FolderResults:
    """The results that an earlier run or export wrote."""
    results = FolderResults(folder)
    results.summary()
    return results
