"""The interface to one task's results. Dashboards and exports use nothing else."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import chain
from math import inf
from types import TracebackType
from typing import TYPE_CHECKING, Self

import polars as pl
from msgspec.structs import replace

from topicstorm.core.errors import UsageError
from topicstorm.engine.edits import EDITED, with_edits
from topicstorm.engine.steering import MAX_ACTIONS, Action
from topicstorm.posts import ACCOUNT, STORED, Posts
from topicstorm.results import FORMAT_VERSION, Rejection, Summary, TaskError, Window

if TYPE_CHECKING:
    from topicstorm.store.checkpoint import Checkpoint


class Results(ABC):
    """Reads one task's results, which may still be growing."""

    @abstractmethod
    def summary(self) -> Summary: ...

    def snapshot(self) -> "Results":
        """The results of one moment, for a reader that needs its answers to agree with one another."""
        return self

    def windows(self, after: int | None = None, before: int | None = None) -> list[Window]:
        """The closed windows, oldest first: all, or those that start after `after` and before `before`."""
        deleted, bounds = (
            self.deleted(),
            (-inf if after is None else after, inf if before is None else before),
        )
        return [without_examples(window, deleted) for window in self._windows(*bounds)]

    def window(self, start: int) -> Window | None:
        """The closed window that starts at `start`, if it is kept."""
        window = self._window(start)
        return window and without_examples(window, self.deleted())

    @abstractmethod
    def span(self) -> tuple[int, int] | None:
        """The starts of the first and last closed windows that are kept."""

    def posts(self, window: int | None = None) -> Posts:
        """The posts of the closed window that starts at `window`, or by default every post that is kept."""
        if window is None:
            closed = [self.posts(closed.start) for closed in self._windows(-inf, inf)]
            return pl.concat([STORED.to_frame(), *closed, *self.unmined_posts()])
        return without_texts(self._posts(window), self.deleted())

    def unmined_posts(self) -> Iterator[Posts]:
        """Late posts, and those of open windows. None has a topic."""
        deleted = self.deleted()
        return (without_texts(posts, deleted) for posts in self._unmined_posts())

    @abstractmethod
    def rejections(self) -> Iterator[Rejection]:
        """Oldest first."""

    @abstractmethod
    def errors(self) -> list[TaskError]:
        """Oldest first."""

    @abstractmethod
    def deleted(self) -> Set[str]:
        """The ids of deleted posts whose text is hidden and not yet erased, and the marks of edits."""

    @abstractmethod
    def steering(self) -> list[Action]: ...

    def steer(self, action: Action, unless: Callable[[list[Action]], bool] = lambda _: False) -> int | None:
        """Its position. None if `unless` holds of the actions so far, which nobody can change meanwhile."""
        position = None

        def add(actions: list[Action]) -> None:
            nonlocal position
            position = None if unless(actions) else len(actions)
            if position is None:
                return
            if len(actions) >= MAX_ACTIONS:
                raise UsageError(f"This task has had its {MAX_ACTIONS:,} steering actions. Start a new task.")
            actions.append(action)

        self._edit_steering(add)
        return position

    def undo(self, position: int) -> None:
        def mark(actions: list[Action]) -> None:
            if not 0 <= position < len(actions):
                raise UsageError(f"There is no steering action {position}.")
            actions[position] = replace(actions[position], undone=True)

        self._edit_steering(mark)

    @abstractmethod
    def _windows(self, after: float, before: float) -> list[Window]: ...

    @abstractmethod
    def _window(self, start: int) -> Window | None: ...

    @abstractmethod
    def _posts(self, window: int) -> Posts: ...

    @abstractmethod
    def _unmined_posts(self) -> Iterator[Posts]: ...

    @abstractmethod
    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None: ...


class Writer(ABC):
    """Writes one run's results, in a `with` block. Earlier results stay whole if the input is unusable."""

    results: Results  # What has been written so far.
    checkpoint: "Checkpoint | None" = None  # Committed with the results, so that a later run can carry on.
    resumed = False  # It adds to earlier results,
    replaced = False  # or takes their place.

    @abstractmethod
    def add_window(self, window: Window, posts: Iterable[Posts]) -> None:
        """It replaces a provisional window of the same start."""

    def add_late(self, start: int, posts: Posts) -> None:
        """Store a closed window's late posts with it, and add them to its volumes."""
        self.add_unmined(posts)

    def add_provisional(self, window: Window, posts: Iterable[Posts]) -> None:
        """A window that more posts may reopen."""
        self.add_window(window, posts)

    def add_waiting(self, posts: Iterable[Posts], *, first: bool) -> None:  # noqa: B027
        """Posts with no topic yet, for a store that holds every post. `first` since the last `withdraw`."""

    def withdraw(self) -> None:  # noqa: B027
        """Let go of the provisional windows and the waiting posts. Those that remain are added again."""

    @abstractmethod
    def add_unmined(self, posts: Posts) -> None: ...

    @abstractmethod
    def add_rejections(self, rejections: Iterable[Rejection]) -> None: ...

    @abstractmethod
    def delete(self, ids: Sequence[str]) -> None:
        """Hide the text of these posts, if they were written. `sweep` erases it."""

    @abstractmethod
    def sweep(self) -> None: ...

    @abstractmethod
    def save_summary(self, summary: Summary) -> None: ...

    def commit(self, summary: Summary) -> None:
        """Make everything that was written last, with this summary."""
        self.save_summary(summary)

    @abstractmethod
    def close(self, succeeded: bool) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(succeeded=error is None)


def copy_results(results: Results, writer: Writer) -> Summary:
    results = results.snapshot()
    summary = results.summary()
    for window in results.windows():
        writer.add_window(window, [results.posts(window.start)])
    for posts in results.unmined_posts():
        writer.add_unmined(posts)
    writer.add_rejections(results.rejections())
    for action in results.steering():
        writer.results.steer(action)
    writer.save_summary(summary)
    return summary


def are_deleted(posts: Posts, deleted: Set[str]) -> pl.Series | None:
    """None if none is."""
    if not deleted:
        return None
    authors = posts["author"].drop_nulls().unique().to_list() if "author" in posts else []
    accounts = [author for author in authors if ACCOUNT + author in deleted]
    if deleted.isdisjoint(ids := posts["id"].to_list()) and not accounts:
        return None
    gone = pl.Series([post in deleted for post in ids])
    return gone | posts["author"].is_in(accounts).fill_null(False) if accounts else gone


def deleted_ids(parts: Iterable[Posts], deleted: Set[str]) -> set[str]:
    """The ids of those of these posts that are deleted, or whose account is."""
    marked = ((posts, are_deleted(posts, deleted)) for posts in parts)
    return {post for posts, gone in marked if gone is not None for post in posts["id"].filter(gone)}


def without_texts(posts: Posts, deleted: Set[str]) -> Posts:
    """Without what was deleted, or replaced by an edit. `posts` itself if nothing was."""
    posts = with_edits(posts, deleted)
    if (gone := are_deleted(posts, deleted)) is None:
        return posts
    erased = [name for name in ("text", "author") if name in posts]
    # Blanked first, since Arrow keeps the bytes of a string under its null.
    blanked = posts.with_columns(pl.when(~gone).then(pl.col(erased)).otherwise(pl.lit("")))
    return blanked.with_columns(pl.when(~gone).then(pl.col(erased)))


def without_examples(window: Window, deleted: Set[str]) -> Window:
    """`window` itself if it quotes no deleted or edited post, and names no author by one."""
    if not deleted:
        return window
    quoted = [flood.example for flood in window.floods]
    cited = (post for one in window.topics for post in (one.headline, *one.examples, *one.top_authors))
    # A Bluesky post's id holds its account.
    ids = {
        post.id: re.sub("^at://([^/]+)/.*", rf"{ACCOUNT}\1", post.id) for post in chain(quoted, cited) if post
    }
    if not (
        deleted := {id for id, account in ids.items() if not deleted.isdisjoint((id, account, EDITED + id))}
    ):
        return window
    floods = [
        replace(flood, example=None) if flood.example and flood.example.id in deleted else flood
        for flood in window.floods
    ]
    topics = [
        replace(
            topic,
            examples=[post for post in topic.examples if post.id not in deleted],
            top_authors=[author for author in topic.top_authors if author.id not in deleted],
            headline=None if topic.headline and topic.headline.id in deleted else topic.headline,
        )
        for topic in window.topics
    ]
    return replace(window, topics=topics, floods=floods)


def require_known_format(found: int, place: str) -> None:
    if found != FORMAT_VERSION:
        raise UsageError(
            f"{place} is in format {found}, and this release reads {FORMAT_VERSION}. Upgrade it."
        )
