"""Topics and classes for posts that a run has not seen. Both are learned from the posts that it stored, so
any results can predict, with their steering, and nothing of them changes.
"""

from functools import cached_property

import numpy as np
import polars as pl

from topicstorm.classify.classifier import Classifier
from topicstorm.classify.seeds import mark_seeds
from topicstorm.engine.admission import clean_posts
from topicstorm.engine.engine import Engine
from topicstorm.mining.matrix import Clusters
from topicstorm.mining.muting import without_muted
from topicstorm.mining.placing import Placer
from topicstorm.posts import ANSWERS, READ, Posts
from topicstorm.results import Window
from topicstorm.store.base import Results

# A stretch is the run of windows whose posts make one model. It ends once it has this many texts or topics.
STRETCH_TEXTS, STRETCH_TOPICS = 12_000, 200
WINDOW_TEXTS = 8000
ABSENT_ODDS = 0.7  # Of a topic that the post's own window, or the nearest, does not have.
TEACHING_POSTS, TEACHING_BATCH = 200_000, 20_000


class Predictor:
    def __init__(self, results: Results, windows: list[Window]) -> None:
        self._results, self._summary = results, results.summary()
        self._engine = Engine(self._summary.task)
        self._engine.steer(results.steering(), results.posts)
        self._task, self._windows = self._engine.task, windows
        self._mined = [window for window in windows if window.topics]
        self._stretches = _stretches(self._mined)
        self._models: dict[int, tuple[Placer, list[str]] | None] = {}

    def predict(self, posts: Posts) -> pl.DataFrame:
        """The ANSWERS, `class` and `confidence` of cleaned posts. A null `window` is the latest."""
        classes = self._classifier.predict(posts)
        return self._topics(posts).hstack(classes.select("class", "confidence"))

    def _topics(self, posts: Posts) -> pl.DataFrame:
        answers = ANSWERS.to_frame().clear(len(posts))
        if not self._mined:
            return answers
        starts = np.array([window.start for window in self._mined])
        nearest = (starts.searchsorted(posts["window"].fill_null(starts[-1]), "right") - 1).clip(0)
        posts = without_muted(self._task, posts)
        for number, stretch in enumerate(self._stretches):
            rows = np.flatnonzero((nearest >= stretch.start) & (nearest < stretch.stop))
            if len(rows):
                found = self._place(number, posts.select("terms")[rows], nearest[rows] - stretch.start)
                answers = pl.DataFrame([column.scatter(rows, found[column.name]) for column in answers])
        return answers

    def _place(self, number: int, posts: Posts, nearest: np.ndarray) -> pl.DataFrame:
        windows = self._mined[self._stretches[number]]
        if number not in self._models:
            self._models[number] = self._learn(windows)
        if (model := self._models[number]) is None:
            return ANSWERS.to_frame().clear(len(posts))
        placer, ids = model
        present = np.array([np.isin(ids, [topic.topic for topic in window.topics]) for window in windows])
        labels, fits = placer.place(posts, np.where(present, 1, ABSENT_ODDS).astype(np.float32), nearest)
        latest = {topic: theme for window in windows for topic, theme in window.topic_themes.items()}
        themes = [window.topic_themes for window in windows]
        table = [own.get(topic, latest.get(topic)) for own in themes for topic in [*ids, None]]  # type: ignore[arg-type]
        labels = labels % (len(ids) + 1)
        return pl.DataFrame(
            {
                "topic": pl.Series([*ids, None], dtype=pl.String).gather(labels),
                "theme": pl.Series(table, dtype=pl.String).gather(nearest * (len(ids) + 1) + labels),
                "fit": pl.Series(fits, nan_to_null=True).cast(pl.Float64).round(3),
            }
        )

    def _learn(self, windows: list[Window]) -> tuple[Placer, list[str]] | None:
        """None if too many of their posts were deleted."""
        samples = []
        for window in windows:
            posts = self._readable(window).unique("text", keep="last", maintain_order=True)
            samples.append(posts.gather_every(max(-(-len(posts) // WINDOW_TEXTS), 1)))
        known = without_muted(self._task, self._cleaned(stored := pl.concat(samples)))
        known = known.with_columns(stored["topic"]).filter(pl.col("terms").list.len() > 0)
        known = known.unique("fingerprint", keep="last", maintain_order=True)
        if not (ids := known["topic"].drop_nulls().unique(maintain_order=True).to_list()):
            return None
        labels = known["topic"].replace_strict(ids, range(len(ids)), default=-1, return_dtype=pl.Int32)
        return Placer.from_posts(known, Clusters(labels.to_numpy(), len(ids))), ids

    @cached_property
    def _classifier(self) -> Classifier:
        """Taught again from the latest posts that can teach: the labelled ones, or with an ontology, all."""
        parts: list[Posts] = []
        for window in reversed(
            self._windows if self._task.ontology or self._summary.classes.labelled else []
        ):
            if sum(map(len, parts)) >= TEACHING_POSTS:
                break
            posts = self._readable(window)
            parts.append(posts if self._task.ontology else posts.drop_nulls("label"))
        classifier = self._engine.classifier
        for posts in pl.concat(parts[::-1]).tail(TEACHING_POSTS).iter_slices(TEACHING_BATCH) if parts else ():
            classifier.classify(mark_seeds(self._cleaned(posts), self._task.ontology))
        return classifier

    def _readable(self, window: Window) -> Posts:
        return self._results.posts(window.start).drop_nulls("text")

    def _cleaned(self, stored: Posts) -> Posts:
        return clean_posts(self._task, stored.with_columns(tag=pl.lit(None, pl.String)).select(*READ))


def _stretches(windows: list[Window]) -> list[slice]:
    """Counted back from the end, so that a small last window is helped by those before it."""
    stretches, stop, texts, topics = [], len(windows), 0, set[str]()
    for first in reversed(range(stop)):
        texts += min(windows[first].texts, WINDOW_TEXTS)
        topics.update(topic.topic for topic in windows[first].topics)
        if texts >= STRETCH_TEXTS or len(topics) >= STRETCH_TOPICS or first == 0:
            stretches.append(slice(first, stop))
            stop, texts, topics = first, 0, set()
    return stretches
