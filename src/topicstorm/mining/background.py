"""What the stream's texts are usually like. A text is known by how it differs from that."""

import numpy as np
from msgspec import Struct, field
from scipy.sparse import csr_array

from topicstorm.mining.matrix import Floats, Mask, Terms, inverse_frequency, look_up
from topicstorm.mining.meanings import Meanings

# A term's usual share may rise to the first at once, and then by the second in each window.
FIRST_SHARE, GROWTH = 0.1, 1.3
MEAN_RATE = 0.3


class Background(Struct, frozen=True):
    vocabulary: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))
    shares: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # Of the texts, using each term.
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # How much each term counts.
    mean: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # Of their meanings.

    def only(self, kept: Mask) -> "Background":
        return Background(self.vocabulary[kept], self.shares[kept], self.weights[kept], self.mean)


def find_background(
    vocabulary: Terms, salience: Floats, counts: csr_array, meanings: Meanings, earlier: Background | None
) -> Background:
    """It follows the stream slowly. A story that suddenly fills the window would otherwise pass for the
    background and fall into shards. One that stays does become the background, and shows its parts.
    """
    texts_using = np.bincount(counts.indices, minlength=len(vocabulary))
    shares = (np.maximum(texts_using, 1) / len(meanings)).astype(np.float32)
    known = max(np.count_nonzero(meanings.any(axis=1)), 1)
    mean = (meanings.sum(axis=0, dtype=np.int32) / known).astype(np.float32)
    if earlier is not None:
        common = np.flatnonzero(shares > FIRST_SHARE)
        most = GROWTH * look_up(earlier.vocabulary, earlier.shares, vocabulary[common])
        shares[common] = np.clip(most, FIRST_SHARE, shares[common])
        mean = earlier.mean + np.float32(MEAN_RATE) * (mean - earlier.mean)
    return Background(vocabulary, shares, inverse_frequency(shares) * salience, mean)
