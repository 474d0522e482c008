"""Placing new posts among topics that are known only by their posts. It needs no mining state."""

import numpy as np

from topicstorm.mining.background import find_background
from topicstorm.mining.matrix import UNASSIGNED, Clusters, Floats, Labels, count_terms
from topicstorm.mining.meanings import term_vectors, text_meanings
from topicstorm.mining.scene import WORD_SHARE
from topicstorm.mining.space import Space, assign
from topicstorm.mining.vocabulary import choose_vocabulary, salience
from topicstorm.posts import Posts

CHUNK = 16_384  # Posts that are scored at once.


class Placer:
    def __init__(self, known: Posts, members: Clusters) -> None:
        """`known` are cleaned posts, with at least one term among them, and `members` their topics."""
        spelled, self._aliases = choose_vocabulary(known, np.zeros(0, np.uint64))
        vocabulary = spelled["term"].to_numpy()
        self._vectors = term_vectors(vocabulary, spelled["word"].to_list())
        counts = count_terms(self._aliases.resolve(known["terms"]), vocabulary)
        meanings = text_meanings(counts, self._vectors)
        self._background = find_background(vocabulary, salience(spelled), counts, meanings, None)
        space = Space(counts, meanings, self._background, WORD_SHARE)
        self._profiles = space.profiles(members)
        self._cohesion = members.means(members.own(space.fits(self._profiles, members)))

    def place(self, posts: Posts, odds: Floats, kinds: Labels) -> tuple[Labels, Floats]:
        """Each post's topic or -1, and its fit or NaN. The row of `odds` for its kind weighs each topic."""
        labels, fits = np.full(len(posts), UNASSIGNED, np.int32), np.zeros(len(posts), np.float32)
        for start in range(0, len(posts), CHUNK):
            rows = slice(start, start + CHUNK)
            counts = count_terms(self._aliases.resolve(posts["terms"][rows]), self._background.vocabulary)
            space = Space(counts, text_meanings(counts, self._vectors), self._background, WORD_SHARE)
            scores = space.fits(self._profiles)
            nearest = assign(scores * odds[kinds[rows]], self._cohesion)
            labels[rows], fits[rows] = nearest.labels, nearest.own(scores)
        return labels, np.where(labels >= 0, fits.clip(0, 1), np.float32(np.nan))
