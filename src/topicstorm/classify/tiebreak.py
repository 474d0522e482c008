"""Breaking Naive Bayes's near ties by what a post means, which static word vectors tell.

A post's vector costs more than all the rest of its classification. So only near ties and a bounded number of
examples get one, and no post does while the labels show that it does not help.
"""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.classify.classes import Flags, Indices, Reals
from topicstorm.classify.counts import TAUGHT_HALF_LIFE, Floats
from topicstorm.classify.discriminant import DIMENSIONS, Discriminant, Moments, Vectors
from topicstorm.core.arrays import ranks
from topicstorm.text.vectors import word_vectors

EXAMPLES_PER_CLASS = 250  # More are taken as these fade.
MAX_SEEDS = 1000
MAX_CHARACTERS = 1000
_LENGTH = 127  # Of a post's vector, which then fits in bytes.

_NEAR_TIE = 0.5  # In log odds.
_DISCRIMINANT_WEIGHT = 0.12
_SEED_WEIGHT = 2.0
_SEED_SHARPNESS = 10.0  # How much a class's nearest seeds count for more than its others.
_SEED_EXAMPLES = 3.0  # What a seed's own vector counts for.

# Labels give credit for each answer that was put right, and take it for each that was spoiled.
_MAX_CREDIT = 20.0
_TOLERATED_LOSS = 1 / 2000  # Of labelled posts. Credit returns at this rate, so that a rest ends.


class Meaning(Struct, frozen=True):
    """What has been learned of the classes' vectors, and of their worth."""

    moments: Moments = field(default_factory=Moments.blank)
    credit: float = _MAX_CREDIT

    def after(self, examples: "Examples", classes: Indices) -> "Meaning":
        """`classes` gives this model's class for each of those in `examples`."""
        ours = classes[examples.classes]
        moments = self.moments.widened(classes.max() + 1).faded(examples.keep)
        return Meaning(
            moments.added(examples.vectors[ours >= 0], ours[ours >= 0]),
            min(self.credit + examples.credit, _MAX_CREDIT),
        )


class Examples(Struct):
    """A lesson's addition to a `Meaning`."""

    vectors: Vectors
    classes: NDArray[np.int16]
    keep: float  # The share of earlier examples that remains.
    credit: float


class Ties(NamedTuple):
    posts: Indices  # Within a step.
    vectors: Vectors


class Embedder:
    """The vectors of a task's posts and seeds. Nothing is loaded until one is needed."""

    def __init__(self, seeds: Mapping[str, int], rejected_hashtags: Collection[str]) -> None:
        """`seeds` gives each seed's class. The hashtags have their "#"."""
        classes = np.fromiter(seeds.values(), np.intp)
        kept = np.argsort(ranks(classes), kind="stable")[:MAX_SEEDS]  # The first few of every class.
        self._seeds, self.seed_classes = pl.Series(list(seeds), dtype=pl.String)[kept], classes[kept]
        rejected = [rf"(?i:{re.escape(tag)})\b\s?" for tag in rejected_hashtags]
        # Polars would compile this anew for each few posts.
        self._noise = re.compile("|".join([*rejected, r"https?://\S*", r"@\w+\s?", "#"]))

    def embed(self, texts: pl.Series) -> Vectors:
        """Function words stay, since they tell intents and moods apart. A bare link's vector is zero."""
        plain = [self._noise.sub("", text[:MAX_CHARACTERS]).strip() for text in texts.to_list()]
        vectors = word_vectors(plain)[:, :DIMENSIONS]
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        return np.asarray(np.rint(vectors * (_LENGTH / np.maximum(lengths, 1))[:, None]), np.int8)

    @cached_property
    def seed_vectors(self) -> Vectors:
        return self.embed(self._seeds)


class TieBreaker:
    """Works through one batch, and leaves the model as it was."""

    def __init__(self, meaning: Meaning, embedder: Embedder, texts: pl.Series, classes: int) -> None:
        self._embedder, self._texts = embedder, texts
        self._moments = meaning.moments.widened(classes)
        self._credit = self._first_credit = meaning.credit
        self._discriminant: Discriminant | None = None
        self._vectors: list[Vectors] = []
        self._classes: list[Indices] = []
        self._keep, self._taught = 1.0, 0

    def find_ties(self, start: int, scores: Floats) -> Ties | None:
        """Of Naive Bayes's scores by class, by post from `start` on."""
        if self._credit < 0:
            return None
        tied = np.flatnonzero(np.count_nonzero(scores > scores.max(0) - _NEAR_TIE, axis=0) > 1)
        if not len(tied):
            return None
        vectors = self._embedder.embed(self._texts[start + tied])
        telling = vectors.any(1)
        return Ties(tied[telling], vectors[telling])

    def rescore(self, ties: Ties, scores: Floats, sizes: Reals) -> Floats:
        """`sizes` counts each class's posts."""
        discriminant = self._discriminant = self._discriminant or self._fit()
        opinions = discriminant.log_likelihoods(ties.vectors) + np.log(sizes + 1)[:, None]
        # Classes that lie far apart give large likelihood ratios, which would drown the words' evidence.
        opinions *= _DISCRIMINANT_WEIGHT / np.sqrt(discriminant.separation)
        if len(self._embedder.seed_classes):
            opinions += _SEED_WEIGHT * self._seed_similarities(ties.vectors)
        rescored = scores.copy()
        rescored[:, ties.posts] += opinions
        return rescored

    def judge_relevance(self, ties: Ties, answers: Indices, relevant: Flags) -> Flags:
        """Overrule `relevant`: a tied post belongs if it is nearer to its class's mean than to the origin."""
        classes = answers[ties.posts]
        counts, sums = self._moments.counts[classes], self._moments.sums[classes]
        nearer = 2 * counts * (ties.vectors * sums).sum(1) > (sums * sums).sum(1)
        judged = relevant.copy()
        judged[ties.posts] = np.where(counts > 0, nearer, relevant[ties.posts])
        return judged

    def review(self, was_right: Flags, is_right: Flags) -> None:
        """Of labelled posts: whether the answer was right before `rescore`, and after."""
        gain = int(is_right.sum()) - int(was_right.sum()) + _TOLERATED_LOSS * len(is_right)
        self._credit = min(self._credit + gain, _MAX_CREDIT)

    def learn(self, posts: Indices, classes: Indices) -> None:
        """Take those taught posts as examples whose class has room for them."""
        self._taught += len(posts)
        room = EXAMPLES_PER_CLASS - self._moments.counts
        if self._credit < 0 or not (room[classes] >= 1).any():
            return
        wanted = ranks(classes.astype(np.int16)) + 1 <= room[classes]
        vectors = self._embedder.embed(self._texts[posts[wanted]])
        telling = vectors.any(1)
        self._vectors.append(vectors[telling])
        self._classes.append(classes[wanted][telling])
        self._moments, self._discriminant = self._moments.added(self._vectors[-1], self._classes[-1]), None

    def forget(self, keep: float) -> None:
        """The batch's own examples are dropped from its lesson, which has no weight for each."""
        self._moments, self._discriminant = self._moments.faded(keep), None
        self._vectors, self._classes, self._keep = [], [], self._keep * keep

    def examples(self) -> Examples | None:
        if not self._taught and self._credit == self._first_credit:
            return None
        return Examples(
            np.concatenate([np.empty((0, DIMENSIONS), np.int8), *self._vectors]),
            np.concatenate([np.empty(0, np.int16), *self._classes], dtype=np.int16),
            self._keep * 0.5 ** (self._taught / TAUGHT_HALF_LIFE),
            self._credit - self._first_credit,
        )

    def _fit(self) -> Discriminant:
        moments, embedder = self._moments, self._embedder
        if len(embedder.seed_classes):
            moments = moments.added(embedder.seed_vectors, embedder.seed_classes, _SEED_EXAMPLES)
        return moments.fit()

    def _seed_similarities(self, vectors: Vectors) -> Reals:
        """By class, by post: a soft maximum of the cosines to its seeds. A class with none gets the mean."""
        cosines = self._embedder.seed_vectors.astype(np.float32) @ vectors.T / _LENGTH**2
        owns = np.arange(len(self._moments.counts))[:, None] == self._embedder.seed_classes
        seeded = owns.any(1)
        nearest = np.log(owns[seeded] @ np.exp(_SEED_SHARPNESS * cosines)) / _SEED_SHARPNESS
        similarities = np.zeros((len(owns), len(vectors)))
        similarities[seeded] = nearest - nearest.mean(0)
        return similarities
