"""Figures that were worked out for coming windows, kept until their outcomes are known."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.insights.history import Floats, History

HORIZON = 14
AHEAD = np.arange(1, HORIZON + 1)


class Cases(NamedTuple):
    ahead: NDArray[np.int64]  # How many windows before its outcome each was worked out.
    figures: Floats  # A row for each case.
    outcomes: Floats  # The posts that came: 0 for a topic that has ended.


class Pending(Struct, frozen=True):
    """A row for each topic of each of the latest windows, earliest first."""

    ids: list[str] = []
    made: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # That window's index.
    figures: Floats = field(default_factory=lambda: np.zeros((0, HORIZON, 0), np.float32))

    def due(self, history: History) -> Cases | None:
        """Those for the latest window of `history`."""
        rows = np.flatnonzero((self.made < history.index) & (self.made >= history.index - HORIZON))
        if not len(rows):
            return None
        ahead = history.index - self.made[rows]
        posts = dict(zip(history.ids, history.posts[:, -1].tolist(), strict=True))
        outcomes = np.array([posts.get(topic, 0) for topic in self.ids], np.float32)[rows]
        return Cases(ahead, self.figures[rows, ahead - 1], outcomes)

    def added(self, history: History, figures: Floats) -> "Pending":
        """With the figures of each live topic, for each horizon."""
        first = int(np.searchsorted(self.made, history.index - HORIZON, "right"))
        return Pending(
            self.ids[first:] + history.ids[: history.live],
            np.concatenate([self.made[first:], np.full(history.live, history.index)]),
            np.concatenate([self.figures[first:], figures]) if self.ids else figures,
        )
