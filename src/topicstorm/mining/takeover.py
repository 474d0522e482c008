"""A story that takes over the stream."""

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.corpus import Corpus

HEADLINE, SUPPORTING = 0.35, 0.1  # The shares of the texts that use its leading word, and its others.
FIRST_SHARE, GROWTH = 0.25, 1.5
LEAST_TEXTS = 150


def surplus_texts(corpus: Corpus) -> NDArray[np.uint64]:
    """The fingerprints to leave out of training, so that such a story is a part of the sample.

    As most of the sample, its words would pass for the stream's background, and it would fall into shards.
    It may grow from window to window, so a story that stays does become the background, and shows its parts.
    """
    shares, earlier = corpus.shares, corpus.earlier_shares
    sudden = shares > GROWTH * earlier
    if not earlier.any() or not (leading := sudden & (shares > HEADLINE)).any():
        return np.zeros(0, np.uint64)
    telling = np.flatnonzero(corpus.counts @ (sudden & (shares > SUPPORTING)).astype(np.float32))
    others = len(corpus.posts) - len(telling)
    allowed = max(FIRST_SHARE, GROWTH * float(earlier[leading].max()))
    kept = max(LEAST_TEXTS, int(others * allowed / (1 - allowed))) if others >= LEAST_TEXTS else len(telling)
    return np.asarray(corpus.posts["fingerprint"].to_numpy()[telling[kept:]])
