"""Sets of texts, each summed up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from topicstorm.mining.matrix import TINY, Floats, scale_rows


@dataclass(frozen=True)
class Profiles:
    """A row for each set."""

    uses: csr_array  # How many of its texts use each term.
    meanings: Floats  # The sum of theirs.
    sizes: Floats

    def __len__(self) -> int:
        return len(self.sizes)

    def __add__(self, others: "Profiles") -> "Profiles":
        return Profiles(self.uses + others.uses, self.meanings + others.meanings, self.sizes + others.sizes)

    @property
    def rates(self) -> csr_array:
        """The share of its texts that use each term."""
        return scale_rows(self.uses, 1 / (self.sizes + TINY))

    def take(self, rows: NDArray[np.intp] | slice) -> "Profiles":
        return Profiles(self.uses[rows], self.meanings[rows], self.sizes[rows])

    def summed(self, membership: csr_array) -> "Profiles":
        """A row for each row of `membership`, which marks the sets that it takes in."""
        return Profiles(membership @ self.uses, membership @ self.meanings, membership @ self.sizes)

    def followed_by(self, others: "Profiles") -> "Profiles":
        return Profiles(
            vstack([self.uses, others.uses], "csr"),
            np.vstack([self.meanings, others.meanings]),
            np.append(self.sizes, others.sizes),
        )

    def resized(self, sizes: Floats) -> "Profiles":
        """As if from so many texts."""
        factors = (sizes / (self.sizes + TINY)).astype(np.float32)
        return Profiles(
            scale_rows(self.uses, factors), self.meanings * factors[:, None], self.sizes * factors
        )
