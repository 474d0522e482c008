"""The latest texts before a window. New stories are sought among them too, and changes are tested on them."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.background import Background
from topicstorm.mining.matrix import Floats, Terms, find_terms
from topicstorm.mining.meanings import Meanings
from topicstorm.mining.space import Space

POOL_TEXTS, POOL_WINDOWS = 2000, 3  # The lesser of these, but enough to compare a window with.
POOL_USES = 100_000  # Of terms, so that long articles do not swell it.
LEAST_BEFORE = 1000


class Pool(Struct, frozen=True):
    """A row for each text, the latest window's first. It holds terms, and no post's text."""

    background: Background = field(default_factory=Background)
    salience: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    columns: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    starts: NDArray[np.int32] = field(default_factory=lambda: np.zeros(1, np.int32))
    meanings: Meanings = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    fits: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # To the topic it had, or 0.
    latest: int = 0  # The texts of the latest window.

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def vocabulary(self) -> Terms:
        return self.background.vocabulary

    @property
    def before(self) -> int:
        """How many of them a window is compared with: the last window's, and more if that was small."""
        return min(len(self), max(self.latest, LEAST_BEFORE))

    def counts(self, vocabulary: Terms) -> csr_array:
        columns = find_terms(vocabulary, self.vocabulary)[self.columns]
        kept = np.flatnonzero(columns >= 0)
        starts = np.searchsorted(kept, self.starts).astype(np.int32)
        return csr_array(
            (np.ones(len(kept), np.float32), columns[kept], starts), (len(self), len(vocabulary))
        )


def fill_pool(space: Space, salience: Floats, meanings: Meanings, fits: Floats, latest: int) -> Pool:
    """From the first of the space's texts, of which the `latest` are one window's."""
    counts = space.counts
    wanted = min(POOL_TEXTS, max(POOL_WINDOWS * latest, LEAST_BEFORE))
    texts = min(wanted, int(np.searchsorted(counts.indptr, POOL_USES, "right")) - 1)
    columns = counts.indices[: counts.indptr[texts]]
    used = np.bincount(columns, minlength=len(salience)) > 0
    return Pool(
        background=space.background.only(used),
        salience=salience[used],
        columns=(np.cumsum(used, dtype=np.int32) - 1)[columns],
        starts=counts.indptr[: texts + 1].astype(np.int32),
        meanings=meanings[:texts].copy(),
        fits=fits[:texts],
        latest=min(latest, texts),
    )
