"""Generated posts about chosen stories, and the mining stages run over them a window at a time."""

import random
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.support import cleaned
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.mining.model import TopicModel
from topicstorm.mining.stories import Stories
from topicstorm.mining.window import MiningState, draw_sample, mine_window
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.sources.generated import STORIES
from topicstorm.windows.report import ReportState, report_window, tally

_rng = random.Random(0)
EVERYDAY = [
    "".join(_rng.choice("bdfgklmprtvz") + _rng.choice("aiou") for _ in range(3)) + "k" for _ in range(400)
]


def tell(plot, count=80, seed=0):
    """Texts about a story of the demo's, or about several joined by "+"."""
    rng = random.Random(f"{plot}{seed}")

    def text():
        told = [rng.choice(EVERYDAY)]
        for name in plot.split("+"):
            words = STORIES[name].words.split()
            told += dict.fromkeys(rng.choices(words, [1 / (rank + 2) for rank in range(len(words))], k=5))
        rng.shuffle(told)
        return " and ".join(told).replace("_", " ")

    return [text() for _ in range(count)]


def stories(plots, count=80, seed=0):
    return [text for plot in plots.split() for text in tell(plot, count, seed)]


def schedule(*windows):
    return [stories(plots, seed=seed) for seed, plots in enumerate(windows)]


def chatter(count, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.sample(EVERYDAY, 4)) for _ in range(count)]


def as_posts(texts, window=0):
    start = window * Task().window_seconds * 1000
    return cleaned(*texts).with_columns(pl.col("time") + start, pl.lit(None, pl.String).alias("class"))


class Mined(NamedTuple):
    window: Window
    assigned: list[str | None]  # Each post's topic.
    model: TopicModel
    stories: Stories

    @property
    def topics(self):
        return self.window.topics

    @property
    def events(self):
        return self.window.events

    @property
    def changes(self):
        return sorted(event.kind for event in self.events if event.kind != "continuation")

    @property
    def news(self):
        return sorted(event.kind for event in self.events if event.notable)

    def about(self, word):
        (found,) = (topic for topic in self.topics if word.lower() in " ".join(topic.words).lower())
        return found


def mine(windows, *, stored=False, **settings):
    """A Mined for each list of texts, or None for a thin one. `stored` passes all state through bytes."""
    task, mining, reporting = Task(**settings), MiningState(), ReportState()
    results = []
    for number, texts in enumerate(windows):
        posts = as_posts(texts, number)
        mining, model = mine_window(task, mining, sample := draw_sample(posts))
        if model is None:
            results.append(None)
            continue
        if stored:
            mining, reporting, model = (
                unpack_state(pack_state(x), type(x)) for x in (mining, reporting, model)
            )
        tallied, start = tally(model, posts), number * task.window_seconds
        reporting, window, ids = report_window(
            task, reporting, start, model, sample, tallied, provisional=False
        )
        assigned = np.array([*ids, None])[tallied["assignment"].to_numpy()].tolist()
        results.append(Mined(window, assigned, model, mining.stories))
    return results
