"""Topics in a form that outlasts a window's vocabulary."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import Floats, Terms, find_terms, row_numbers

KEYWORDS = 50


class Keywords(Struct, frozen=True):
    """A row for each topic: its most telling terms, best first, and the share of its posts that use each.

    A term is a hash and no place in a table, so forgetting one shifts no other. Rows are padded with rate 0.
    """

    terms: Terms = field(default_factory=lambda: np.zeros((0, KEYWORDS), np.uint64))
    rates: Floats = field(default_factory=lambda: np.zeros((0, KEYWORDS), np.float32))

    def __len__(self) -> int:
        return len(self.terms)

    def take(self, rows: NDArray[np.intp] | slice) -> "Keywords":
        return Keywords(self.terms[rows], self.rates[rows])

    def followed_by(self, others: "Keywords") -> "Keywords":
        return Keywords(np.vstack([self.terms, others.terms]), np.vstack([self.rates, others.rates]))

    def over(self, vocabulary: Terms) -> csr_array:
        """The rates with a column for each term of the vocabulary."""
        columns = find_terms(vocabulary, self.terms.ravel())
        kept = np.flatnonzero((columns >= 0) & (self.rates.ravel() > 0))
        starts = np.searchsorted(kept, np.arange(len(self) + 1) * self.terms.shape[1]).astype(np.int32)
        return csr_array((self.rates.ravel()[kept], columns[kept], starts), (len(self), len(vocabulary)))


def pick_keywords(vocabulary: Terms, rates: csr_array, scores: Floats, width: int = KEYWORDS) -> Keywords:
    """Each row's terms with the highest scores above 0. `scores` lies as `rates.data` does."""
    rows = row_numbers(rates)
    # One sort of whole numbers, by row, falling score and column. Positive floats order as their bits do.
    falling = ~np.maximum(scores, 0).astype(np.float32).view(np.uint32)
    order = np.argsort(
        rows.astype(np.uint64) << 52 | falling.astype(np.uint64) << 20 | rates.indices.astype(np.uint64)
    )
    ranks = np.arange(len(order)) - rates.indptr[rows]
    kept = (ranks < width) & (scores[order] > 0)
    shape = (rates.shape[0], width)
    keywords = Keywords(np.zeros(shape, np.uint64), np.zeros(shape, np.float32))
    keywords.terms[rows[kept], ranks[kept]] = vocabulary[rates.indices[order[kept]]]
    keywords.rates[rows[kept], ranks[kept]] = rates.data[order[kept]]
    return keywords
