"""Running a task in one process, on a finite input or a live one."""

import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from topicstorm.engine.admission import trust_times
from topicstorm.engine.closing import windows_due
from topicstorm.local.pipeline import Pipeline
from topicstorm.results import Origin, Summary, TaskState, Window
from topicstorm.settings import MAX_WINDOW_SECONDS, Task, format_duration
from topicstorm.sources.ordering import SortedPosts, in_batches
from topicstorm.sources.records import Batch
from topicstorm.store.base import Writer
from topicstorm.windows.clock import PartitionClock, stream_time
from topicstorm.windows.sizing import choose_window

if TYPE_CHECKING:
    from topicstorm.alerts.webhook import MemoryOutbox

BATCH_BYTES = 3 << 20
SAVE_SECONDS = 0.5
SWEEP_SECONDS = 600

# Told the stage that a run is in, the posts that it has been through, and their total if that is known.
Progress = Callable[[str, int, int | None], None]


class Run:
    """Its summary is saved as it goes, so that a dashboard can watch the first of `writers`."""

    def __init__(
        self,
        task: Task,
        writers: Sequence[Writer],
        progress: Progress | None = None,
        outbox: "MemoryOutbox | None" = None,
    ) -> None:
        self._outbox = outbox
        self.summary = Summary(task=task, origin="files", state="not started", revision="")
        self._writers = writers
        self._progress = progress or (lambda *_: None)
        self._saved_at = 0.0

    def work_through(self, batches: Iterable[Batch], *, pick_window: bool = False) -> Summary:
        """Sort a finite input by time and id, then feed it to the stages."""
        with SortedPosts() as posts:
            for batch in batches:
                self._account_for(batch)
                posts.add(batch.posts)
                self._progress("Reading", posts.count, None)
            self._settle_window(posts, pick_window)
            pipeline = self._start("files")
            done = 0
            for part in in_batches(posts, BATCH_BYTES):
                pipeline.add(part, in_order=True)
                done += len(part)
                self._progress("Mining", done, posts.count)
                self._save_now_and_then(pipeline)
        return self._finish(pipeline, "completed")

    def follow(
        self,
        batches: Iterable[Batch],
        interrupted: Callable[[], bool] = lambda: False,
        origin: Origin = "live",
    ) -> Summary:
        """Take posts as they arrive, and close windows by their clock, until the stream ends."""
        pipeline, clock = self._start(origin), PartitionClock()
        sweep_at = time.monotonic() + SWEEP_SECONDS
        for batch in batches:
            now = time.time_ns() // 1_000_000
            self._account_for(batch)
            if len(batch.posts):
                posts = trust_times(batch.posts, now)
                pipeline.add(posts)
                clock = clock.advanced(posts["time"].to_list(), now)
            if (passed := stream_time({0: clock}, {0}, now)) is not None:
                self.summary.watermark = datetime.fromtimestamp(passed / 1000, UTC)
                pipeline.close(windows_due(pipeline.engine.task, pipeline.open_windows(), passed).final)
            self._progress("Following", self.summary.used, None)
            self._save_now_and_then(pipeline)
            if (started := time.monotonic()) > sweep_at:
                self._sweep()
                # A sweep rewrites everything, so it comes less often as the results grow.
                sweep_at = time.monotonic() + max(SWEEP_SECONDS, 50 * (time.monotonic() - started))
            if interrupted():
                return self._finish(pipeline, "stopped")
        return self._finish(pipeline, "completed")

    def _account_for(self, batch: Batch) -> None:
        summary = self.summary
        if read := len(batch.posts) + batch.skipped + len(batch.rejections):
            summary.read += read - len(batch.posts)
            summary.skipped += batch.skipped
            summary.rejected += len(batch.rejections)
            summary.updated = datetime.now(UTC)
            for writer in self._writers:
                writer.add_rejections(batch.rejections.values())
                writer.delete(batch.deletions)

    def _settle_window(self, posts: SortedPosts, pick_window: bool) -> None:
        summary = self.summary
        if posts.count and not posts.timed:
            summary.task = summary.task.replace(window_seconds=MAX_WINDOW_SECONDS)
            summary.notes.append("No post has a time, so they all share one window, dated 1970.")
        elif posts.count and pick_window:
            summary.task = summary.task.replace(window_seconds=choose_window(posts.posts_by_minute))
            length = format_duration(summary.task.window_seconds)
            summary.notes.append(f"Windows of {length} suit these posts. Choose another with --window.")

    def _start(self, origin: Origin) -> Pipeline:
        self.summary.origin, self.summary.state = origin, "running"
        pipeline = Pipeline(self.summary.task, self.summary, self._writers, self._announce)
        self._save(pipeline)
        return pipeline

    def _finish(self, pipeline: Pipeline, state: TaskState) -> Summary:
        pipeline.finish()
        if self._outbox and (shortfall := self._outbox.finish()):
            self.summary.notes.append(shortfall)
        self.summary.state = state
        self._save(pipeline)
        self._sweep()
        return self.summary

    def _announce(self, window: Window) -> None:
        if self._outbox:
            self._outbox.add(self.summary.task.name, window)

    def _sweep(self) -> None:
        for writer in self._writers:
            writer.sweep()

    def _save_now_and_then(self, pipeline: Pipeline) -> None:
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            if self._outbox:
                self._outbox.courier.nudge()
            pipeline.follow_steering(self._writers[0].results)
            self._save(pipeline)

    def _save(self, pipeline: Pipeline) -> None:
        self.summary.classes = pipeline.engine.classifier.figures()
        self.summary.open_windows = pipeline.describe_open_windows()
        for writer in self._writers:
            writer.save_summary(self.summary)
        self._saved_at = time.monotonic()
