"""Each topic's posts in the latest windows."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.results import Window
from topicstorm.settings import DAY, Task
from topicstorm.spans import window_index

Floats = NDArray[np.float32]

MAX_SEASON = 288
MIN_DEPTH, MAX_DEPTH = 42, 300
MAX_DORMANT = 100


def season_of(window_seconds: int) -> int:
    """The windows in a week of days, or in a day of shorter ones. 1 where there is no season."""
    season, rest = divmod(7 * DAY if window_seconds == DAY else DAY, window_seconds)
    return season if not rest and season <= MAX_SEASON else 1


class Roster(NamedTuple):
    """The topics to remember: a window's own, in its order, then the latest to have ended."""

    ids: list[str]
    earlier_rows: NDArray[np.intp]  # -1 for a new topic.

    def carry(self, earlier: Floats, fill: float | Floats) -> Floats:
        """An array with a row for each earlier topic, as one with a row for each of these."""
        blank = np.full((1, *earlier.shape[1:]), fill, np.float32)
        return np.concatenate([earlier, blank])[self.earlier_rows]


def call_roster(earlier: list[str], window: Window) -> Roster:
    live = [topic.topic for topic in window.topics]
    ids = list(dict.fromkeys(live + earlier))[: len(live) + MAX_DORMANT]
    rows = {topic: row for row, topic in enumerate(earlier)}
    return Roster(ids, np.array([rows.get(topic, -1) for topic in ids], np.intp))


class History(Struct, frozen=True):
    """A column for each window, the latest last. An absent topic has 0 posts; a gap in the stream has NaN."""

    index: int = 0  # The latest window's, counted from the epoch.
    season: int = 1
    ids: list[str] = []
    live: int = 0  # How many of them, from the top, the latest window has.
    posts: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    totals: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def extended(self, window: Window, task: Task) -> "History":
        index, season = window_index(task, window.start), season_of(task.window_seconds)
        depth = min(max(4 * season, MIN_DEPTH), MAX_DEPTH)
        roster = call_roster(self.ids, window)
        posts = np.full((len(roster.ids), depth), np.nan, np.float32)
        totals = np.full(depth, np.nan, np.float32)
        if len(self.totals) and 0 < (step := index - self.index) < depth:
            totals[:-step] = self.totals[step:]
            posts[:, :-step] = roster.carry(self.posts, self.totals * 0)[:, step:]
        totals[-1], posts[:, -1] = window.posts, 0
        posts[: len(window.topics), -1] = [topic.posts for topic in window.topics]
        return History(index, season, roster.ids, len(window.topics), posts, totals)

    def a_season_before(self, ahead: NDArray[np.int64]) -> NDArray[np.int64]:
        """For windows this far ahead, the latest column that lies a whole number of seasons earlier."""
        return len(self.totals) - 1 - (-ahead % self.season)
