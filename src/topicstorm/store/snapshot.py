"""A task's results as Redis held them at one moment."""

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.posts import Posts
from topicstorm.results import Rejection, Summary, TaskError, Window
from topicstorm.store.base import Results
from topicstorm.store.packing import Fields, unpack_unmined, unpack_window


@dataclass
class Snapshot(Results):
    """Its posts stay packed until they are asked for."""

    held_summary: Summary
    documents: dict[int, Window]  # Oldest first.
    window_posts: dict[int, Fields]
    unmined: list[list[bytes]]
    held_rejections: list[Rejection]
    held_errors: list[TaskError]
    held_deletions: Set[str]
    actions: list[Action]

    def summary(self) -> Summary:
        return self.held_summary

    def span(self) -> tuple[int, int] | None:
        return (min(self.documents), max(self.documents)) if self.documents else None

    def rejections(self) -> Iterator[Rejection]:
        return iter(self.held_rejections)

    def errors(self) -> list[TaskError]:
        return self.held_errors

    def deleted(self) -> Set[str]:
        return self.held_deletions

    def steering(self) -> list[Action]:
        return self.actions

    def _windows(self, after: float, before: float) -> list[Window]:
        return [window for start, window in self.documents.items() if after < start < before]

    def _window(self, start: int) -> Window | None:
        return self.documents.get(start)

    def _posts(self, window: int) -> Posts:
        document = self.documents.get(window)
        return unpack_window(self.window_posts.get(window, {}), document.topic_themes if document else {})

    def _unmined_posts(self) -> Iterator[Posts]:
        return (unpack_unmined(batches) for batches in self.unmined if batches)

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        raise UsageError("A snapshot cannot be steered. Steer its task.")


@dataclass
class Moment:
    """A snapshot of the latest windows, without the late posts that lie elsewhere, and how to find those."""

    snapshot: Snapshot
    kept: list[bytes]  # The keys of posts.
    late_batches: int
    queued: int  # Late posts that await their topics.
    windows: int  # All that Redis holds.
    pending: set[int]  # The windows that have posts and no final report.

    @property
    def provisional(self) -> set[int]:
        return self.pending & self.snapshot.documents.keys()
