"""Running a task in one process, on a finite input or a live one."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field, structs

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.core.errors import TopicstormError, UsageError
from topicstorm.engine.admission import select_posts, trust_times
from topicstorm.engine.closing import PAUSE_MS
from topicstorm.engine.edits import as_marks
from topicstorm.local.pace import Pace
from topicstorm.local.pipeline import Pipeline
from topicstorm.posts import Posts
from topicstorm.results import Origin, Receipt, Summary, TaskState, Window
from topicstorm.settings import MAX_WINDOW_SECONDS, Task
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.ordering import SortedPosts, Tail, in_batches
from topicstorm.sources.records import Batch
from topicstorm.sources.revisions import Handles
from topicstorm.spans import window_start
from topicstorm.store.base import Writer
from topicstorm.store.checkpoint import Checkpoint
from topicstorm.text.encoder import load_encoder
from topicstorm.windows.clock import CLOCK_POSTS, PartitionClock, stream_time
from topicstorm.windows.sizing import choose_window

if TYPE_CHECKING:
    from topicstorm.alerts.webhook import MemoryOutbox

BATCH_BYTES = 3 << 20
SAVE_SECONDS = 0.5

# Told the stage that a run is in, the posts that it has been through, and their total if that is known.
Progress = Callable[[str, int, int | None], None]


class _Position(Struct):
    """How far the input has been read, and how."""

    summary: Summary
    reading: ReadOptions = field(default_factory=ReadOptions)
    tail: Tail = field(default_factory=Tail)
    clock: PartitionClock = field(default_factory=PartitionClock)
    cursor: int | None = None


class Run:
    """`settings` are those of the task's fields that were given. A resumed run takes the rest, and how to
    read its input, from the last of `writers`. A dashboard can watch the first.
    """

    def __init__(
        self,
        settings: Mapping[str, Any],
        writers: Sequence[Writer],
        progress: Progress | None = None,
        outbox: "MemoryOutbox | None" = None,
        reading: ReadOptions | None = None,
    ) -> None:
        self._writers, self._outbox = writers, outbox
        self._progress = progress or (lambda *_: None)
        self._checkpoint = writers[-1].checkpoint or Checkpoint()
        self._resumed = writers[-1].resumed
        self._has_window = self._resumed or "window_seconds" in settings
        if self._resumed:
            self._position = unpack_state(self._checkpoint["position"], _Position)
            self.summary = self._position.summary
            self.summary.task = _continued(self.summary.task, settings)
            self.summary.continued = True
            if self.summary.task.encoder is not None:
                load_encoder(self.summary.task.encoder)
        else:
            self.summary = Summary(task=Task(**settings), origin="files", state="not started", revision="")
            self._position = _Position(self.summary)
        reading = structs.replace(reading or ReadOptions(), by=tuple(self.summary.task.by))
        self.reading = self._position.reading = self._position.reading.overridden(reading)
        self.summary.reading = self.reading.given()
        self.cursor = self._position.cursor
        self._handles = Handles()
        self._saving = Pace(SAVE_SECONDS, 10)
        self._committed: int | None = None  # How many records had been read at the last commit.

    def work_through(self, batches: Iterable[Batch]) -> Summary:
        """Sort a finite input by time and id, and feed it to the stages. It is committed once, at the end."""
        with SortedPosts(tail=self._position.tail) as posts:
            deletions = []
            for batch in batches:
                self._check_times(batch)
                self._account_for(batch)
                deletions += self._handles.deletions(batch)
                posts.add(batch.posts)
                posts.edits += batch.edits
                self._progress("Reading", posts.count, None)
            if not self._resumed:
                self._settle_window(posts)
            self._position.tail = posts.tail
            self._start(self.summary.origin)
            self._pipeline.delete(deletions + as_marks(posts.edits if self._resumed else ()))
            self._feed(posts)
            self.summary.add(Receipt(read=posts.replaced, skipped=posts.replaced))
        self.finish("completed")
        return self.summary

    def follow(
        self,
        batches: Iterable[Batch],
        interrupted: Callable[[], bool] = lambda: False,
        origin: Origin = "live",
    ) -> Summary:
        """Take posts as they arrive, until the stream ends. `interrupted` says whether it was told to."""
        self.start_following(origin)
        arriving = iter(batches)
        while True:
            try:
                batch = next(arriving, None)
            except TopicstormError:
                if self.summary.read:
                    self.finish("stopped")
                raise
            if batch is None:
                break
            self.take(batch)
            self._progress("Following", self.summary.used, None)
        self.finish("stopped" if interrupted() else "completed")
        return self.summary

    def start_following(self, origin: Origin = "live") -> None:
        self._position.clock = self._position.clock.resumed(_now())
        self._start(origin)
        self.save()

    def take(self, batch: Batch) -> list[Window]:
        """Take a live batch, and return the windows that have closed by the stream's clock."""
        now, position = _now(), self._position
        self._account_for(batch)
        self._pipeline.delete(self._handles.deletions(batch))
        if len(batch.posts):
            self._add(trust_times(batch.posts, now))
        position.cursor = batch.cursor or position.cursor
        if (passed := stream_time({0: position.clock}, () if batch.behind else {0}, now)) is not None:
            self.summary.watermark = datetime.fromtimestamp(passed / 1000, UTC)
        is_paused = not batch.behind and position.clock.is_quiet(now, PAUSE_MS)
        if closed := self._pipeline.close_due(passed, now if is_paused else None):
            self._committed = None
        if closed or self._saving.is_due():
            with self._saving.working():
                self.save()
        return closed

    def save(self) -> None:
        """Commit a live run. Earlier results give way to it only once it has read something."""
        self._keep_up()
        is_new = self._committed != self.summary.read or self._pipeline.has_chores()
        if is_new and not self._would_replace_with_nothing():
            self._commit()
        else:
            self._show_summary()

    def finish(self, state: TaskState) -> list[Window]:
        """Close the open windows provisionally, and return them."""
        if self._would_replace_with_nothing():
            raise UsageError("The stream gave no records, so the earlier results were left as they are.")
        self._keep_up()
        closed = self._pipeline.preview()
        self.summary.state = state
        self._commit(last=True)
        if self._outbox and (shortfall := self._outbox.finish()):
            self.summary.notes.append(shortfall)
        for writer in self._writers:
            writer.sweep()
        self._show_summary()
        return closed

    def _feed(self, posts: SortedPosts) -> None:
        """A second thread mines the windows that a batch completes, while this one takes in the next."""
        pipeline, miner, done = self._pipeline, ThreadPoolExecutor(1), 0
        mined: list[int] = []
        try:
            for part in in_batches(posts, BATCH_BYTES):
                if len(selected := self._add(part)):
                    latest = window_start(self.summary.task, selected["time"][-1])
                    complete = [start for start in pipeline.open_windows()[len(mined) :] if start < latest]
                    pipeline.mine_ahead(complete, miner)
                    pipeline.close(mined)
                    mined = complete
                done += len(part)
                self._progress("Mining", done, posts.count)
                if self._saving.is_due() and not self._resumed:
                    with self._saving.working():
                        self._keep_up()
                        self._show_summary()
            pipeline.close(mined)
        finally:
            miner.shutdown(cancel_futures=True)

    def _check_times(self, batch: Batch) -> None:
        """Posts with times and posts without cannot share results, in turn any more than in one run."""
        tail = self._position.tail
        if not len(batch.posts) or not (tail.count or self.summary.used):
            return
        were_timed = tail.time is not None or not tail.count  # A stream's posts have times and no tail.
        are_timed = batch.posts["time"].count() > 0
        if were_timed and not are_timed:
            raise UsageError(
                f"{batch.file} gives its posts no times, but those in these results have them. "
                "Name its --time-column, or run it alone with another --out."
            )
        if are_timed and not were_timed:
            raise UsageError(
                f"{batch.file} gives its posts times, but those in these results have none. "
                "Drop its times with --time-column none, or run it alone with another --out."
            )

    def _would_replace_with_nothing(self) -> bool:
        return self._writers[-1].replaced and not self.summary.read

    def _account_for(self, batch: Batch) -> None:
        """For all its records but the posts."""
        rejected = len(batch.rejections)
        self.summary.add(Receipt(read=batch.skipped + rejected, skipped=batch.skipped, rejected=rejected))
        if len(batch.posts) or batch.skipped or rejected:
            self.summary.updated = datetime.now(UTC)
        for writer in self._writers:
            writer.add_rejections(batch.rejections.values())

    def _add(self, posts: Posts) -> Posts:
        """Returns the task's own posts, which alone move its clock."""
        selected, now = select_posts(self.summary.task, posts), _now()
        self.summary.add(self._pipeline.add(selected, skipped=len(posts) - len(selected)))
        self._position.clock = self._position.clock.advanced(
            selected["time"].tail(CLOCK_POSTS).to_list(), now
        )
        return selected

    def _settle_window(self, posts: SortedPosts) -> None:
        summary = self.summary
        if posts.count and not posts.timed:
            summary.task = summary.task.replace(
                window_seconds=MAX_WINDOW_SECONDS, window_calendar=None, window_zone=None
            )
            summary.notes.append("No post has a time, so they all share one window, dated 1970.")
        elif posts.count and not self._has_window:
            summary.task = choose_window(summary.task, posts.posts_by_minute)
            length = summary.task.window_length
            summary.notes.append(
                f"Windows of {length} suit these posts. A new run can choose another with --window."
            )

    def _start(self, origin: Origin) -> None:
        self.summary.origin, self.summary.state = origin, "running"
        self._pipeline = Pipeline(self.summary.task, self._checkpoint, self._writers, self._announce)
        if not self._resumed:
            self._show_summary()
        self._keep_up()

    def _announce(self, window: Window) -> None:
        if self._outbox:
            self._outbox.add(self.summary.task, window)

    def _keep_up(self) -> None:
        if self._outbox:
            self._outbox.courier.nudge()
        self._pipeline.follow_steering()

    def _describe(self) -> Summary:
        self.summary.classes = self._pipeline.engine.classifier.figures()
        self.summary.open_windows = self._pipeline.describe_open_windows()
        return self.summary

    def _show_summary(self) -> None:
        summary = self._describe()
        for writer in self._writers:
            writer.save_summary(summary)

    def _commit(self, *, last: bool = False) -> None:
        summary = self._describe()
        self._checkpoint["position"] = pack_state(self._position)
        self._pipeline.commit(summary, last=last)
        self._committed = summary.read


def _continued(task: Task, settings: Mapping[str, Any]) -> Task:
    """Only the lateness may change."""
    for name, value in settings.items():
        if name != "lateness_seconds" and value != (held := getattr(task, name)):
            option = "--" + {"muted": "mute"}.get(name, name).removesuffix("_seconds").replace("_", "-")
            if name in ("window_seconds", "window_calendar"):
                option = "--window"
                made = f"{option} {task.window_length}, not {task.replace(**settings).window_length}"
            elif isinstance(value, list | dict) or name in ("start", "end") or held is None:
                made = f"another {option}" if held else f"no {option}"
            else:
                made = f"{option} {held}, not {value}"
            raise UsageError(
                f"These results were made with {made}. Drop {option} to add to them, "
                "or start afresh with --replace."
            )
    return task.replace(**settings)


def _now() -> int:
    return time.time_ns() // 1_000_000
