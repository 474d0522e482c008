"""What a tracker is given. A tracker is a function `(task, comparison)` that returns its links."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.keywords import Keywords
from topicstorm.mining.matrix import Floats, Terms, distinct, inverse_frequency, look_up
from topicstorm.mining.model import TopicModel

# For each linked pair (a topic's row in `before`, a topic's row in `after`), how alike they are.
Links = dict[tuple[int, int], float]


@dataclass(frozen=True)
class Comparison:
    """Two windows' topics over the same terms: the share of each topic's posts that use each."""

    before: csr_array
    after: csr_array
    idf: Floats  # Over both windows.
    # From a miner that remembers its stories: the pairs of which the second follows from the first.
    descent: list[tuple[int, int]] | None = None


def compare(earlier: Keywords, vocabulary: Terms, shares: Floats, model: TopicModel) -> Comparison:
    """`vocabulary` and `shares` are those of the window before the model's."""
    terms = distinct(np.append(earlier.terms, model.keywords.terms))
    pooled = (look_up(vocabulary, shares, terms) + look_up(model.vocabulary, model.shares, terms)) / 2
    idf = inverse_frequency(np.maximum(pooled, 1 / model.texts))
    return Comparison(earlier.over(terms), model.keywords.over(terms), idf, model.descent)
