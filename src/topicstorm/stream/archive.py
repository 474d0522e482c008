"""A result folder that follows a task on the cluster, and keeps what Redis's retention lets go."""

import secrets
from collections.abc import Set

import polars as pl
from msgspec import Struct, field, structs

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.posts import Posts
from topicstorm.results import Summary
from topicstorm.store.base import without_texts
from topicstorm.store.folder_writer import ARCHIVE, FolderWriter
from topicstorm.store.holds import NO_WINDOW
from topicstorm.store.snapshot import Moment
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.ledger.copies import hold, read_late

_SAME_POST = ["id", "time", "text"]


class _Copied(Struct):
    """It is committed with the folder."""

    token: str  # The task's.
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    window: int = NO_WINDOW  # The last that was closed for good.
    windows: int = 0
    posts: int = 0
    late_batches: int = 0
    late: int = 0  # The most late posts that Redis has had stored. It has fewer if it lost writes.
    rejected: int = 0


class Archive:
    def __init__(self, ledger: Ledger, writer: FolderWriter) -> None:
        self._ledger, self._writer, record = ledger, writer, ledger.view().record
        if record.origin != "kafka":
            raise UsageError(
                f"The task {ledger.name!r} belongs to a `topicstorm run`. Give that run an --out instead."
            )
        stored = writer.checkpoint.get(ARCHIVE)
        self._copied = unpack_state(stored, _Copied) if stored else _Copied(record.token)
        self._era: object = None
        self._late_batches = self._late = 0  # As Redis numbers and counts them in this era.
        self._deleted: Set[str] = set()
        self._actions: list[Action] = []
        self._shown: object = None
        self.is_finished = False  # The task has ended, and all of it is here.

    def copy(self, *, sweep: bool = True, last: bool = False) -> None:
        """Commit what is new. If Redis fails, nothing is half written, and it can be called again.

        The posts of open windows are safe from retention, and can be many, so only the `last` copy has them.
        """
        ledger, copied, view = self._ledger, self._copied, self._ledger.view()
        if view.record.token != copied.token:
            raise UsageError(
                f"That folder is the archive of another task, or of an earlier one named {ledger.name!r}. "
                "Name another folder, or start afresh with --replace."
            )
        if view.era != self._era:  # Redis may have lost its latest writes, and then uses their numbers again.
            hold(ledger, view, copied.name, copied.window, copied.late_batches)
            self._era, self._late_batches, self._late = view.era, -1, 0
        moment = ledger.results.moment(copied.window, open_posts=last)
        late = read_late(ledger, moment, self._late_batches)
        snapshot, summary = moment.snapshot, moment.snapshot.summary()
        # An idle stream's watermark runs on, and is not worth a commit.
        shown = (structs.replace(summary, watermark=None), snapshot.actions, moment.late_batches)
        has_marks = snapshot.deleted() - self._deleted or (sweep and self._writer.results.deleted())
        has_windows = snapshot.documents.keys() - moment.provisional
        if last or late or has_marks or has_windows or shown != self._shown:
            self._write(moment, late, sweep=sweep or last, last=last)
        self._shown, self._late_batches = shown, moment.late_batches
        self.is_finished = summary.state in ("stopped", "completed") and not (moment.pending or moment.queued)
        hold(ledger, view, copied.name, copied.window, copied.late_batches)

    def _write(self, moment: Moment, late: list[tuple[int, Posts]], *, sweep: bool, last: bool) -> None:
        writer, copied, snapshot = self._writer, self._copied, moment.snapshot
        summary, deleted = snapshot.summary(), snapshot.deleted()
        late = [(start, self._not_yet_here(start, without_texts(posts, deleted))) for start, posts in late]
        writer.delete(sorted(deleted - self._deleted))
        writer.withdraw()
        for start, posts in sorted(late, key=lambda part: part[0]):
            if len(posts) and start <= copied.window:
                writer.add_late(start, posts)
            elif len(posts):
                writer.add_unmined(posts)
            copied.posts += len(posts)
        unsettled = moment.queued + sum(window.posts for window in summary.open_windows)
        for window in snapshot.windows():
            posts = snapshot.posts(window.start)
            if window.start in moment.provisional:
                writer.add_provisional(window, [posts])
                unsettled += len(posts)
            else:
                writer.add_window(window, [posts])
                copied.window = window.start
                copied.windows += 1
                copied.posts += len(posts)
        if last:
            writer.add_waiting(snapshot.unmined_posts(), first=True)
        if (rejected := summary.rejected - copied.rejected) > 0:
            writer.add_rejections(snapshot.held_rejections[-rejected:])
            copied.rejected = summary.rejected
        if snapshot.actions != self._actions:
            writer.adopt_steering(snapshot.actions)
        if sweep:
            writer.sweep()
        self._deleted, self._actions, self._late = deleted, snapshot.actions, summary.late - moment.queued
        copied.late, copied.late_batches = max(copied.late, self._late), moment.late_batches
        writer.checkpoint[ARCHIVE] = pack_state(copied)
        windows = summary.dropped_windows + moment.windows - len(moment.provisional) - copied.windows
        writer.commit(_with_gaps(summary, summary.used - copied.posts - unsettled, windows))

    def _not_yet_here(self, start: int, posts: Posts) -> Posts:
        """After a stop, or a loss of writes, the numbers of late batches do not tell."""
        if self._late >= self._copied.late:
            return posts
        results = self._writer.results
        here = pl.concat([results.posts(start), *results.windowless_posts(start)])
        return posts.join(here, _SAME_POST, "anti", nulls_equal=True, maintain_order="left")


def _with_gaps(summary: Summary, posts: int, windows: int) -> Summary:
    """What the archive lacks takes the place of what Redis has dropped."""
    posts, windows, notes = max(posts, 0), max(windows, 0), [*summary.notes]
    if posts or windows:
        notes.append(
            f"{posts:,} of the {summary.used:,} posts are missing, and {windows:,} whole "
            f"window{'s' * (windows != 1)}: Redis's retention removed them before they were archived."
        )
    return structs.replace(summary, dropped_posts=posts, dropped_windows=windows, notes=notes, continued=True)
