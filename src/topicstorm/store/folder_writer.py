"""Writing a result folder. One writer holds it at a time, and each commit changes it whole or not at all.

Each file has a settled part, and after it an unsettled one: provisional windows, and the posts that wait for
a topic. That part is cut off and written again whenever the settled part grows.
"""

import secrets
import shutil
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import dropwhile
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import Struct, json, structs

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.core.errors import UsageError
from topicstorm.engine.edits import edits_in
from topicstorm.engine.late import add_volumes
from topicstorm.engine.steering import Action
from topicstorm.posts import Posts
from topicstorm.results import Rejection, Summary, Window
from topicstorm.store import folder
from topicstorm.store.base import Writer, require_known_format, without_texts
from topicstorm.store.checkpoint import Checkpoint
from topicstorm.store.draft import Changes, Draft, apply, drop_drafts
from topicstorm.store.erasing import erase, lines_with
from topicstorm.store.folder import (
    DELETED,
    INDEX,
    POSTS,
    REJECTED,
    SUMMARY,
    THEMES,
    TOPICS,
    WINDOWS,
    Extent,
    FolderResults,
    read_marker,
    write_document,
)

BLOCK_POSTS = 50_000
ARCHIVE = "archive"  # The part of the checkpoint that only an archive has.
_BY_WINDOW = (POSTS, WINDOWS, INDEX, *(f"{name}.jsonl" for name in folder.FLAT))
_LINES = (*_BY_WINDOW, REJECTED)
_CREATED_AT = pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%FT%T%.3fZ")


class _Commit(Struct):
    identity: str  # The start of the summary's revision, which ties the checkpoint to these results.
    changes: Changes
    lengths: dict[str, int]
    settled: dict[str, int] | None  # The lengths of the settled parts, unless that is everything.


class FolderWriter(Writer):
    """`resume` adds to the folder's results, as a `live` stream or an `archive` does to its own kind.

    Otherwise they stay until the first commit. Those that cannot be made again need `replace`, unless only
    for this same `steering`.
    """

    results: FolderResults
    checkpoint: Checkpoint

    def __init__(
        self,
        path: Path | str,
        *,
        live: bool = False,
        archive: bool = False,
        resume: bool = False,
        replace: bool = False,
        steering: Sequence[Action] = (),
    ) -> None:
        if resume and replace:
            raise UsageError("--continue adds to the results, and --replace starts afresh. Choose one.")
        self._target = Path(path)
        self._replace, self._steering = replace, steering
        self._created = not self._target.exists()
        self._revised: dict[int, Window] = {}
        self._late: list[Extent] = []
        self._unswept: set[str] = set()
        self._unlisted: list[str] = []
        self._must_edit = False  # The next commit ends the sweep.
        self._revision = secrets.token_hex(4)
        with ExitStack() as undo:
            try:
                self._target.mkdir(parents=True, exist_ok=True)
                self.checkpoint = Checkpoint(self._target / folder.CHECKPOINT)
                undo.callback(self.checkpoint.close)
                last = self._recover()
                marker = read_marker(self._target)
                is_used = marker and (marker.read or (self._target / folder.STEERING).exists())
                if marker and not replace and self.checkpoint.get(ARCHIVE):
                    if not archive:
                        raise UsageError(
                            f"{path} is a task's archive, which cannot be made again. Add to it with "
                            "`export --follow`, start afresh with --replace, or name another folder."
                        )
                    self._resume(marker, last)
                elif marker and is_used and not replace and (resume or (live and marker.origin == "live")):
                    self._resume(marker, last)
                else:
                    self._require_replaceable(marker)
                    self._start(marker)
            except OSError as error:
                raise UsageError(
                    f"Results cannot go to {path}: {error.strerror}. Name another folder."
                ) from None
            undo.pop_all()

    def _recover(self) -> _Commit | None:
        """Finish a commit that a kill cut short, and drop what was never committed."""
        stored = self.checkpoint.get("folder")
        if last := stored and unpack_state(stored, _Commit):
            apply(last.changes, self._target)
        drop_drafts(self._target)
        return last or None

    def _resume(self, marker: folder.Marker, last: _Commit | None) -> None:
        require_known_format(marker.format, str(self._target))
        remedy = "Name another folder, or start afresh with --replace."
        if not last or not marker.revision.startswith(last.identity):
            raise UsageError(
                f"{self._target} cannot be continued: an export or release 0.1.0 wrote it, "
                f"or its {folder.CHECKPOINT} is gone. {remedy}"
            )
        for name, length in last.lengths.items():
            if not (self._target / name).exists() or (self._target / name).stat().st_size != length:
                raise UsageError(f"{self._target / name} was changed after it was written. {remedy}")
        self.resumed = self._published = True
        self._identity, self._settled = last.identity, last.settled
        self._draft = Draft(self._target, last.lengths)
        self.results = FolderResults(self._target)
        self._unswept = set(self.results.deleted())

    def _require_replaceable(self, marker: folder.Marker | None) -> None:
        target = self._target
        if marker is None:
            if taken := [name for name in folder.FILES if (target / name).exists()]:
                raise UsageError(
                    f"{target} holds a {taken[0]} that is not a result of topicstorm's. "
                    "Name another folder, or empty that one."
                )
            return
        if self._replace:
            return
        if marker.origin == "live" and marker.read:
            held = "the results of a live stream"
        elif marker.continued:
            held = "the results of several runs"
        elif not all(_is_among(action, self._steering) for action in FolderResults(target).steering()):
            held = "steering"
        else:
            return
        raise UsageError(
            f"{target} holds {held}, which cannot be made again. "
            "Add to it with `run --continue`, start afresh with --replace, or name another folder."
        )

    def _start(self, marker: folder.Marker | None) -> None:
        self.checkpoint.clear()
        self.replaced, self._published = bool(marker and marker.read), False
        self._identity, self._settled = secrets.token_hex(8), None
        self._draft = Draft(self._target, {})
        for name in _LINES:
            self._draft.file(name)
        self.results = FolderResults(self._draft.path)

    def add_window(self, window: Window, posts: Iterable[Posts]) -> None:
        self.withdraw()
        self._revise()
        self._append_window(window, posts)

    def add_late(self, start: int, posts: Posts) -> None:
        """In each commit, late posts come before any window."""
        self.withdraw()
        if window := self._revised.get(start) or self.results.window(start):
            self._revised[start] = add_volumes(window, posts)
        self._late.append(
            Extent(None, (0, 0), self._append_posts([posts]), late_for=start if window else None)
        )

    def add_unmined(self, posts: Posts) -> None:
        self._revise()
        self._draft.append(INDEX, [Extent(None, (0, 0), self._append_posts([posts]))])

    def add_provisional(self, window: Window, posts: Iterable[Posts]) -> None:
        self._settle()
        self._append_window(window, posts)

    def add_waiting(self, posts: Iterable[Posts], *, first: bool) -> None:
        self._settle()
        start, _ = self._append_posts(posts)
        if first:
            self._draft.append(INDEX, [Extent(None, (0, 0), (start, folder.TO_THE_END))])

    def withdraw(self) -> None:
        if self._settled is not None:
            if self._settled[WINDOWS] < self._draft.length(WINDOWS):
                self._revision = secrets.token_hex(4)
            for name, length in self._settled.items():
                self._draft.cut(name, length)
            self._settled = None

    def add_rejections(self, rejections: Iterable[Rejection]) -> None:
        self._draft.append(REJECTED, rejections)

    def adopt_steering(self, actions: Sequence[Action]) -> None:
        """A task's actions come first, and then those that were taken in this folder alone."""

        def merge(held: list[Action]) -> None:
            held[:] = [*actions, *(action for action in held if not _is_among(action, actions))]

        self.results._edit_steering(merge)

    def delete(self, ids: Sequence[str]) -> None:
        if self._published or self._draft.length(POSTS):
            self._unswept.update(ids)
            self._unlisted += ids

    def sweep(self) -> None:
        if self._unswept:
            self._revise()
            if erase(self._draft.path, self._unswept) | (
                self._published and erase(self._target, self._unswept)
            ):
                self._revision = secrets.token_hex(4)
            self._must_edit = bool(edits_in(self._unswept))
            if not self._must_edit:
                self._forget_marks()

    def save_summary(self, summary: Summary) -> None:
        self._write_summary(self.results.path, summary)

    def commit(self, summary: Summary) -> None:
        self._revise()
        self._draft.path.mkdir(exist_ok=True)
        self._write_summary(self._draft.path, summary)
        if self._unlisted:
            with (self.results.path / DELETED).open("ab") as file:
                file.write(json.Encoder().encode_lines(self._unlisted))
            self._unlisted = []
        self._commit()
        if self._must_edit:
            self._apply_edits(summary)

    def close(self, succeeded: bool) -> None:
        """What was written with no commit is a copy, which no run can carry on from."""
        is_copy = False
        try:
            if succeeded and not self._published:
                self._commit()
                is_copy = True
        finally:
            self._draft.close()
            shutil.rmtree(self._draft.path, ignore_errors=True)
            self.checkpoint.close(keep=not is_copy)
            if self._created and not self._published:
                with suppress(OSError):
                    self._target.rmdir()

    def _commit(self) -> None:
        if not self._published:  # Someone may have steered the earlier results meanwhile.
            self._require_replaceable(read_marker(self._target))
        draft = self._draft
        lengths = {name: draft.length(name) for name in _LINES}
        draft.close(sync=self._published)
        stale = [folder.REPORT] if self._published else folder.FILES
        changes = Changes(draft.path.name, draft.starts, [n for n in stale if not (draft.path / n).exists()])
        self.checkpoint["folder"] = pack_state(_Commit(self._identity, changes, lengths, self._settled))
        self.checkpoint.commit()
        self._draft, self._published = Draft(self._target, lengths), True
        apply(changes, self._target)
        self.results.path = self._target

    def _apply_edits(self, summary: Summary) -> None:
        """Write the posts again from the first that was edited, since its line may grow. It is a commit."""
        draft, results, settled = self._draft, self.results, self._settled
        if first := next(lines_with(self._target / POSTS, "id", edits_in(self._unswept)), None):
            extents = results.extents(until=draft.length(INDEX))
            kept = bisect_right(extents, first[0], key=lambda extent: extent.posts[0]) - 1
            unsettled = len(results.extents(until=settled[INDEX])) if settled else len(extents)
            draft.cut(INDEX, len(json.Encoder().encode_lines(extents[:kept])))
            draft.cut(POSTS, extents[kept].posts[0])
            for place, extent in enumerate(extents[kept:], kept):
                start, size = self._append_posts([without_texts(results.read_posts(extent), self._unswept)])
                size = folder.TO_THE_END if extent.posts[1] == folder.TO_THE_END else size
                draft.append(INDEX, [structs.replace(extent, posts=(start, size))])
                if settled and place < unsettled:
                    settled |= {name: draft.length(name) for name in (POSTS, INDEX)}
            self._revision = secrets.token_hex(4)
            self._write_summary(draft.path, summary)
            self._commit()
        self._forget_marks()

    def _forget_marks(self) -> None:
        self._unswept, self._unlisted, self._must_edit = set(), [], False
        (self.results.path / DELETED).unlink(missing_ok=True)

    def _write_summary(self, path: Path, summary: Summary) -> None:
        write_document(
            path / SUMMARY, structs.replace(summary, revision=f"{self._identity}.{self._revision}")
        )

    def _settle(self) -> None:
        if self._settled is None:
            self._revise()
            self._settled = {name: self._draft.length(name) for name in _BY_WINDOW}

    def _revise(self) -> None:
        """Write the windows again from the first that late posts have changed, since its lines may grow."""
        draft = self._draft
        if self._revised:
            settled = self.results.extents(until=draft.length(INDEX))
            moved = list(dropwhile(lambda extent: extent.window not in self._revised, settled))
            draft.cut(INDEX, len(json.Encoder().encode_lines(settled[: -len(moved)])))
            draft.cut(WINDOWS, moved[0].document[0])
            draft.cut(TOPICS, moved[0].topics[0])
            draft.cut(THEMES, moved[0].themes[0])
            for extent in moved:
                if extent.window is not None:
                    window = self._revised.get(extent.window) or self.results.read_window(extent)
                    extent = structs.replace(
                        extent,
                        document=draft.append(WINDOWS, [window]),
                        topics=self._append_rows(window, "topics"),
                        themes=self._append_rows(window, "themes"),
                    )
                draft.append(INDEX, [extent])
            self._revised, self._revision = {}, secrets.token_hex(4)
        draft.append(INDEX, self._late)
        self._late = []

    def _append_window(self, window: Window, posts: Iterable[Posts]) -> None:
        rows = {name: self._append_rows(window, name) for name in folder.FLAT}
        document = self._draft.append(WINDOWS, [window])
        extent = Extent(window.start, document, self._append_posts(posts), rows["topics"], rows["themes"])
        self._draft.append(INDEX, [extent])

    def _append_rows(self, window: Window, name: str) -> tuple[int, int]:
        return self._draft.append(
            f"{name}.jsonl", ({"window": window.window, **row} for row in window.rows(name))
        )

    def _append_posts(self, parts: Iterable[Posts]) -> tuple[int, int]:
        start = self._draft.length(POSTS)
        for part in parts:
            for posts in part.iter_slices(BLOCK_POSTS):
                _as_written(posts).sink_ndjson(self._draft.file(POSTS))
                self._draft.file(POSTS).flush()
        return start, self._draft.length(POSTS) - start


def _as_written(posts: Posts) -> pl.LazyFrame:
    starts = np.unique(posts["window"].to_numpy())
    names = np.datetime_as_string(starts.astype("M8[s]"), timezone="UTC").tolist()
    window = pl.lit(names[0]) if len(names) == 1 else pl.col("window").replace_strict(starts, names)
    return posts.lazy().with_columns(window=window, created_at=_CREATED_AT).select(folder.WRITTEN.names())


def _is_among(action: Action, steering: Sequence[Action]) -> bool:
    """As it is, or since undone."""
    return action in steering or structs.replace(action, undone=True) in steering
