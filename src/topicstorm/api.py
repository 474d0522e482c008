"""The Python interface."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace as replace_fields
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, Self

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.core.progress import show_progress
from topicstorm.engine.admission import trust_times
from topicstorm.local import run as local
from topicstorm.notebook.analysis import Analysis
from topicstorm.notebook.rows import as_paths
from topicstorm.posts import READ
from topicstorm.results import Window
from topicstorm.settings import DAY
from topicstorm.sources.batches import Batch
from topicstorm.sources.files import ReadOptions, read_arrivals, read_files, read_iterable
from topicstorm.sources.generated import SCHEDULE, generate_posts
from topicstorm.sources.ordering import SortedPosts, in_batches
from topicstorm.sources.task_options import parse_settings
from topicstorm.store.folder_writer import FolderWriter
from topicstorm.text.encoder import Encoder, OwnEncoder, using

__all__ = ["Monitor", "ReadOptions", "demo_posts", "open_results", "run"]

QUIET_SECONDS = 3
_DEMO_START = 1_704_067_200

Ontology = Mapping[str, Any] | str | Path


def run(
    posts: Iterable[Any] | str | Path,
    *,
    window: str | timedelta | None = None,
    ontology: Ontology | None = None,
    encoder: Encoder | str | Path | None = None,
    out: str | Path | None = None,
    reading: ReadOptions | None = None,
    resume: bool = False,
    replace: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Analysis:
    """Find the topics of `posts`: a path or a list of paths, a frame, or any iterable of mappings or texts.

    `settings` are the task options, such as `topics=20`. With no `window`, one that suits is chosen.
    With no `out` folder, the results last as long as the returned object. `resume` adds to the results in
    `out`, like --continue, and `replace` starts afresh there. `encoder` is as --encoder, or any object with
    `encode(texts)`. A long run shows its `progress` on standard error.

    >>> posts = topicstorm.demo_posts(100).head(300)
    >>> results = topicstorm.run(posts[:200], window="1d", out="town")
    >>> [f"{window.window:%d %B}" for window in results.windows()]
    ['01 January', '02 January']
    >>> topicstorm.run(posts[200:], out="town", resume=True).summary().used
    300
    """
    if resume and out is None:
        raise UsageError("resume adds to a folder's results. Name the folder with out.")
    settings, own = _settings(window, ontology, encoder, settings)
    paths, posts = as_paths(posts)
    with (
        using(own),
        _writer(out, resume=resume, replace=replace) as writer,
        show_progress(QUIET_SECONDS) as show,
    ):
        job = local.Run(settings, [writer], show if progress else None, reading=reading)
        job.work_through(read_files(paths, job.reading) if paths else read_iterable(posts, job.reading))
    return Analysis(writer.results.path, writer.results)


class Monitor:
    """A live run that your own loop feeds. It takes the settings of `run`, and windows of 15m by default.

    With an `out` folder, each `add` is stored there before it returns, and a later Monitor carries on.

    >>> posts = topicstorm.demo_posts(100)
    >>> with topicstorm.Monitor(window="1d") as monitor:
    ...     for day in posts.head(300).iter_slices(100):
    ...         print([f"{window.window:%d %B}" for window in monitor.add(day)])
    []
    ['01 January']
    ['02 January']
    >>> len(monitor.results.windows())  # Leaving the block closed the third.
    3
    """

    def __init__(
        self,
        *,
        window: str | timedelta | None = None,
        ontology: Ontology | None = None,
        encoder: Encoder | str | Path | None = None,
        out: str | Path | None = None,
        reading: ReadOptions | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> None:
        settings, self._encoder = _settings(window, ontology, encoder, settings)
        with using(self._encoder), ExitStack() as stack:
            self._writer = stack.enter_context(_writer(out, resume=not replace, replace=replace))
            self._run = local.Run(settings, [self._writer], reading=reading)
            self._run.start_following()
            stack.pop_all()
        self._results = Analysis(self._writer.results.path, self._writer.results)
        self._is_kept = out is not None
        self._release = weakref.finalize(self, self._writer.close, False)

    @property
    def results(self) -> Analysis:
        """The results so far."""
        if self._release.alive:
            with using(self._encoder):
                self._run.save()
        self._results.path = self._writer.results.path  # It moves at the first commit.
        return self._results

    def add(self, posts: Iterable[Any]) -> list[Window]:
        """Take a frame, or any iterable of mappings or texts, in any order. Returns the closed windows."""
        if not self._release.alive:
            raise UsageError("This Monitor is closed. Make another, with the same out folder to carry on.")
        now, closed = time.time_ns() // 1_000_000, []
        with using(self._encoder), SortedPosts() as ordered:
            others = []
            for batch in read_arrivals(posts, self._run.reading, self._run.summary.read):
                ordered.add(trust_times(batch.posts, now))
                others.append(replace_fields(batch, posts=batch.posts.clear(), behind=True))
            try:
                for batch in others:
                    closed += self._run.take(batch)
                left = ordered.count
                for part in in_batches(ordered, local.BATCH_BYTES) if left else [READ.to_frame()]:
                    left -= len(part)
                    closed += self._run.take(Batch(part, behind=left > 0))
                if self._is_kept:
                    self._run.save()
            except BaseException:
                self._release()  # It stopped in mid-step, so only its last commit can be trusted.
                raise
        return closed

    def close(self) -> list[Window]:
        """Close the open windows provisionally, and return them."""
        try:
            with using(self._encoder):
                return self._run.finish("stopped") if self._release.alive else []
        finally:
            self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_results(folder: str | Path) -> Analysis:
    """The results that an earlier run or export wrote.

    >>> _ = topicstorm.run(["The river is rising", "Sandbags at the bridge"], out="river")
    >>> topicstorm.open_results("river").posts()["text"].to_list()
    ['The river is rising', 'Sandbags at the bridge']
    """
    results = Analysis(folder)
    results.summary()
    return results


def demo_posts(posts_a_day: int = 400) -> pl.DataFrame:
    """Generated posts to try things on: an imaginary town's news, on the first 16 days of 2024.

    >>> posts = topicstorm.demo_posts(posts_a_day=10)
    >>> len(posts), posts.columns
    (160, ['id', 'created_at', 'author', 'text', 'label'])
    """
    records = islice(generate_posts(posts_a_day, DAY, _DEMO_START), len(SCHEDULE) * posts_a_day)
    posts = pl.read_ndjson(b"\n".join(records), infer_schema_length=None)
    return posts.select("id", pl.col("created_at").str.to_datetime("%+"), "author", "text", "label")


def _settings(
    window: str | timedelta | None, ontology: Ontology | None, encoder: object, others: dict[str, Any]
) -> tuple[dict[str, Any], OwnEncoder | None]:
    ontology = Path(ontology) if isinstance(ontology, str) else ontology
    own = None if isinstance(encoder, str | Path | None) else OwnEncoder(encoder)
    given = {"window": window, "ontology": ontology, "encoder": own.name if own else encoder, **others}
    with using(own):
        return parse_settings(given), own


def _writer(out: str | Path | None, *, resume: bool, replace: bool) -> FolderWriter:
    folder = Path(tempfile.mkdtemp(prefix="topicstorm-") if out is None else out)
    writer = FolderWriter(folder, resume=resume, replace=replace)
    if out is None:
        weakref.finalize(writer.results, shutil.rmtree, folder, ignore_errors=True)
    return writer
