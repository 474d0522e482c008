"""Surges: far more voices on a topic than its own past and the time of day lead one to expect.

Arrays have a row for each topic and a column for each of MEASURES.
"""

from typing import Final

import numpy as np
from msgspec import Struct, field

from topicstorm.insights.history import Floats, call_roster
from topicstorm.results import Surge, Window
from topicstorm.settings import DAY, Task
from topicstorm.spans import wall_seconds

MEASURES: Final = ("texts", "authors")
SLOTS = 96  # Of a day. Windows of a day have a slot for each day of the week.
PRIOR_WINDOWS = 3
LEAST_SCORE = 4.0
LEAST_RATIO = 1.6
MORE_AUTHORS = 1.2  # More texts from no more authors than this are a few loud accounts.
MAX_TIDE = 1.5  # Where the time of day is known, a rise of the whole stream explains no more than this.
RATE = 0.3  # How much of a new count a level takes up.
WOBBLE_WINDOWS = 20
MAX_WOBBLE = 0.02  # A story that often surges still does so.
CHANCE = 1.25  # The variance of a count about an estimated mean, in units of that mean.


def _none(*shape: int) -> Floats:
    return np.zeros((0, *shape), np.float32)


class Baselines(Struct, frozen=True):
    ids: list[str] = []
    windows: Floats = field(default_factory=lambda: _none(1))  # In which the topic was seen.
    level: Floats = field(default_factory=lambda: _none(2))  # Its recent count.
    rhythm: Floats = field(default_factory=lambda: _none(SLOTS, 2))  # Its usual count in each slot, or 0.
    lift: Floats = field(default_factory=lambda: _none(2))  # Its recent count against its usual one.
    wobble: Floats = field(default_factory=lambda: _none(2))  # Its relative variance beyond chance.


def find_surges(before: Baselines, window: Window, task: Task) -> tuple[Baselines, list[Surge]]:
    roster = call_roster(before.ids, window)
    after = Baselines(
        ids=roster.ids,
        windows=roster.carry(before.windows, 0),
        level=roster.carry(before.level, 0),
        rhythm=roster.carry(before.rhythm, 0),
        lift=roster.carry(before.lift, 1),
        wobble=roster.carry(before.wobble, 0),
    )
    if not (live := len(window.topics)):
        return after, []
    born = _follow_lineage(before, after, window)[:, None]
    # Views of the window's own topics, through which `after` is updated.
    windows, level, lift, wobble = (a[:live] for a in (after.windows, after.level, after.lift, after.wobble))
    usual = after.rhythm[:live, _slot(wall_seconds(task, window.start), task.window_seconds)]
    counts = np.array([(topic.texts, topic.authors or 0) for topic in window.topics]) / window.sampled
    comparable = (level > 0) & (counts > 0) & ~born

    tide = _tide(counts, level, comparable)
    in_rhythm = usual * lift
    blended = np.maximum(in_rhythm, np.sqrt(in_rhythm * level * np.minimum(tide, MAX_TIDE)))
    expected = np.where(comparable, np.where(usual > 0, blended, level * tide), np.maximum(counts, 1))
    # A young topic is taken to wobble as its elders do.
    evidence = np.clip(windows - 1, 0, WOBBLE_WINDOWS)
    pooled = (evidence * wobble).sum(axis=0) / max(evidence.sum(), 1)
    shrunk = (evidence * wobble + PRIOR_WINDOWS * pooled) / (evidence + PRIOR_WINDOWS)
    variance = CHANCE + expected * np.clip(shrunk, 0, MAX_WOBBLE)
    excess = 2 * (np.sqrt(counts) - np.sqrt(expected))  # On this scale, chance is alike at every volume.
    scores = excess / np.sqrt(variance)
    high = (scores >= LEAST_SCORE) & (counts >= LEAST_RATIO * expected)
    few_authors = comparable[:, 1] & (counts[:, 1] < MORE_AUTHORS * expected[:, 1])
    surges = [
        Surge(
            topic=window.topics[row].topic,
            measure=MEASURES[column := int(high[row, 1])],
            observed=round(counts[row, column]),
            baseline=round(float(expected[row, column]), 1),
            score=round(float(scores[row, column]), 1),
        )
        for row in np.flatnonzero(high[:, 0] & ~few_authors)
    ]

    # A surge is learned from only in part, so that it does not hide the next one.
    squared = np.minimum(excess**2, 9 * variance)
    wobble += comparable * ((squared - CHANCE) / expected - wobble) / (evidence + 1)
    level[:] = np.where(comparable, (1 - RATE) * level * tide + RATE * counts, counts)
    surprise = np.clip(counts / np.maximum(usual, 1), lift / 4, 4 * lift)
    lift[:] = np.where(comparable & (usual > 0), lift ** (1 - RATE) * surprise**RATE, 1)
    usual[:] = np.where(usual > 0, (1 - RATE) * usual + RATE * counts, counts)
    windows += 1
    return after, sorted(surges, key=lambda surge: -surge.score)


def _slot(start: int, window_seconds: int) -> int:
    if window_seconds >= DAY:
        return start // DAY % 7 if window_seconds == DAY else 0
    return start % DAY * SLOTS // DAY


def _tide(counts: Floats, level: Floats, comparable: np.ndarray) -> Floats:
    """How the stream as a whole has moved: the median topic's count against its level."""
    tide = np.ones(len(MEASURES), np.float32)
    for column, rows in enumerate(comparable.T):
        if len(ratios := np.sort(counts[rows, column] / level[rows, column])) >= 3:
            tide[column] = (ratios[len(ratios) // 2] + ratios[(len(ratios) - 1) // 2]) / 2
    return tide


def _follow_lineage(before: Baselines, after: Baselines, window: Window) -> np.ndarray:
    """A merger is expected to be as large as its parts, and a branch as its share. Marks the births."""
    rows = {topic.topic: row for row, topic in enumerate(window.topics)}
    born = np.zeros(len(rows), bool)
    for event in window.events:
        targets = [rows[topic] for topic in event.targets]
        if event.kind == "birth":
            born[targets] = True
        elif event.kind in ("merge", "split"):
            sources = [row for row, topic in enumerate(before.ids) if topic in event.sources]
            sizes = np.array([window.topics[row].texts + 1 for row in targets])
            level = np.outer(sizes / sizes.sum(), before.level[sources].sum(axis=0))
            after.rhythm[targets] *= (level / np.maximum(after.level[targets], 1))[:, None]
            after.level[targets] = level
    return born
