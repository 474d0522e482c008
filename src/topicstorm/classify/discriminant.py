"""Online linear discriminant analysis of what posts mean: a Gaussian for each class, of one covariance."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.classify.classes import Indices, Reals

DIMENSIONS = 128
Vectors = NDArray[np.int8]

_SHRINKAGE = 0.5  # The least share of the covariance that is taken to be spherical.
_SPHERICAL_EXAMPLES = 500  # With this many examples, half of the rest is too.
_AVERAGE_EXAMPLES = 2  # A class starts as this many examples at the mean of all.


@dataclass
class Discriminant:
    weights: Reals  # By class, by dimension.
    biases: Reals
    separation: float  # The squared Mahalanobis distance of a typical class from the mean of all.

    def log_likelihoods(self, vectors: Vectors) -> Reals:
        """By class, by post, up to a constant for each post."""
        found: Reals = self.weights @ vectors.T + self.biases[:, None]
        return found


class Moments(Struct, frozen=True):
    """All that is kept of the examples. Their arrays are never changed, so they can be shared."""

    counts: NDArray[np.float64]  # By class.
    sums: NDArray[np.float64]  # By class, by dimension.
    products: NDArray[np.float64]  # The sum of the outer products, over all classes.

    @classmethod
    def blank(cls) -> "Moments":
        return cls(np.zeros(0), np.zeros((0, DIMENSIONS)), np.zeros((DIMENSIONS, DIMENSIONS)))

    def widened(self, classes: int) -> "Moments":
        if (more := classes - len(self.counts)) <= 0:
            return self
        return Moments(np.pad(self.counts, (0, more)), np.pad(self.sums, ((0, more), (0, 0))), self.products)

    def faded(self, keep: float) -> "Moments":
        return Moments(self.counts * keep, self.sums * keep, self.products * keep)

    def added(self, vectors: Vectors, classes: Indices, weight: float = 1) -> "Moments":
        examples, members = vectors.astype(float), np.arange(len(self.counts))[:, None] == classes
        return Moments(
            self.counts + weight * members.sum(1),
            self.sums + weight * (members @ examples),
            self.products + weight * (examples.T @ examples),
        )

    def fit(self) -> Discriminant:
        counts, total = self.counts[:, None], self.counts.sum() + 1e-9
        centre = self.sums.sum(0) / total
        offsets = (self.sums - counts * centre) / (counts + _AVERAGE_EXAMPLES)
        within = self.products - (self.sums / np.maximum(counts, 1e-9)).T @ self.sums
        trust = (1 - _SHRINKAGE) * total / (total + _SPHERICAL_EXAMPLES)
        variance = (np.trace(self.products) / total - centre @ centre + 1) / DIMENSIONS
        covariance = trust / total * within + (1 - trust) * variance * np.eye(DIMENSIONS)
        weights = np.linalg.solve(covariance, offsets.T).T
        distances = (weights * offsets).sum(1)
        separation = max(float(distances @ self.counts / total), 1)
        return Discriminant(weights, -weights @ centre - distances / 2, separation)
