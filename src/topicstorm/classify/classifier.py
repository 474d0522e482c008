"""The classification stage."""

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray
from scipy import sparse

from topicstorm.posts import Posts, flatten
from topicstorm.results import ClassFigures
from topicstorm.settings import Task

CLASSIFIERS = ("complement", "multinomial")
ROWS = 1 << 15


class Lesson(Struct):
    """What one batch taught."""

    classes: list[str]
    counts: NDArray[np.float32]


class ClassifierState(Lesson):
    """Everything learned so far."""


class Classifier:
    def __init__(self, task: Task, state: ClassifierState | None = None) -> None:
        self.counts: dict[str, NDArray[np.float32]] = {}
        if state:
            self.absorb(state)

    def classify(self, posts: Posts) -> tuple[Posts, Lesson]:
        terms, offsets = flatten(posts["terms"])
        rows = (terms.to_numpy() >> 2) % ROWS
        uses = sparse.csr_array((np.ones(len(rows), np.float32), rows, offsets), (len(posts), ROWS))
        found = pl.Series([None] * len(posts), dtype=pl.String)
        if self.counts:
            counts = self.state().counts
            others = counts.sum(0) - counts + 1
            scores = uses @ -np.log(others / others.sum(1, keepdims=True)).T
            found = pl.Series(list(self.counts)).gather(scores.argmax(1))
        labels = posts["label"].fill_null(posts["seeded"])
        names = labels.drop_nulls().unique().to_list()
        taught = [labels.eq_missing(name).to_numpy() @ uses for name in names]
        lesson = Lesson(names, np.array(taught, np.float32))
        self.absorb(lesson)
        return posts.with_columns(found.alias("class"), confidence=pl.lit(None, pl.Float32)), lesson

    def absorb(self, lesson: Lesson) -> None:
        for name, counts in zip(lesson.classes, lesson.counts, strict=True):
            self.counts[name] = self.counts.get(name, 0) + counts

    def state(self) -> ClassifierState:
        return ClassifierState(list(self.counts), np.array(list(self.counts.values()), np.float32))

    def figures(self) -> ClassFigures:
        return ClassFigures()
