"""Giving every post of a mined window its topic. Several processes share the window's slices."""

from topicstorm.posts import UNANSWERED
from topicstorm.spans import window_index
from topicstorm.store import retention
from topicstorm.stream.ledger import Ledger, View
from topicstorm.stream.ledger.inboxes import MinedWindow, read_inbox
from topicstorm.stream.ledger.mined import Attempt, MinedWindows
from topicstorm.stream.turns import for_one_turn
from topicstorm.windows.report import tally


class Assigner:
    def __init__(self, ledger: Ledger, index: int = 0, count: int = 1) -> None:
        """It is number `index` of `count` assigners."""
        self._ledger, self._windows, self._index, self._count = ledger, MinedWindows(ledger), index, count
        self._finished: set[tuple[object, Attempt]] = set()

    def step(self) -> bool:
        """Say whether it finished its share of a window."""
        view, attempts = self._ledger.view(), self._windows.attempts()
        self._finished &= {(view.era, attempt) for attempt in attempts}
        due = [attempt for attempt in attempts if (view.era, attempt) not in self._finished]
        for attempt in for_one_turn(due):
            mined, done = self._windows.read(attempt)
            turn = window_index(view.task, attempt.start)  # So that small windows go to each in turn.
            for index in range(len(mined.slices)):
                if (index + turn) % self._count == self._index and index not in done:
                    self._assign(view, attempt, mined, index)
            self._finished.add((view.era, attempt))
        return bool(due)

    def _assign(self, view: View, attempt: Attempt, mined: MinedWindow, index: int) -> None:
        posts = retention.halve(read_inbox(self._ledger, attempt.start, *mined.slices[index]), mined.halvings)
        tallied = tally(mined.model, posts)
        found = tallied.drop(*posts.columns, "quote", strict=False)
        kept = retention.halve(posts.select(UNANSWERED).hstack(found), mined.stored_halvings)
        self._windows.store_slice(view, attempt, index, kept, tallied)
