"""Placing posts among topics that were found without them."""

from dataclasses import dataclass

import numpy as np

from topicstorm.mining.background import Background, find_background
from topicstorm.mining.matrix import UNASSIGNED, Clusters, Floats, Labels, count_terms
from topicstorm.mining.meanings import term_vectors, text_meanings
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import WORD_SHARE
from topicstorm.mining.space import Space, assign
from topicstorm.mining.vocabulary import Aliases, choose_vocabulary, salience
from topicstorm.posts import Posts

CHUNK = 4096  # Posts that are scored at once.


def shown_fits(labels: Labels, fits: Floats) -> Floats:
    """From 0 to 1, or NaN for a post with no topic."""
    return np.where(labels >= 0, fits.clip(0, 1), np.float32(np.nan))


@dataclass(frozen=True)
class Placer:
    aliases: Aliases
    background: Background
    vectors: Floats  # Of the background's vocabulary.
    profiles: Profiles
    cohesion: Floats
    word_share: float = WORD_SHARE

    @classmethod
    def from_posts(cls, known: Posts, members: Clusters) -> "Placer":
        """`known` are cleaned posts, with at least one term among them, and `members` their topics."""
        spelled, aliases = choose_vocabulary(known, np.zeros(0, np.uint64))
        vocabulary = spelled["term"].to_numpy()
        vectors = term_vectors(vocabulary, spelled["word"].to_list())
        counts = count_terms(aliases.resolve(known["terms"]), vocabulary)
        meanings = text_meanings(counts, vectors)
        background = find_background(vocabulary, salience(spelled), counts, meanings, None)
        space = Space(counts, meanings, background, WORD_SHARE)
        profiles = space.profiles(members)
        cohesion = members.means(members.own(space.fits(profiles, members)))
        return cls(aliases, background, vectors, profiles, cohesion)

    def place(
        self, posts: Posts, odds: Floats | None = None, kinds: Labels | None = None
    ) -> tuple[Labels, Floats]:
        """Each post's topic or -1, and its fit or NaN. The row of `odds` for its kind weighs each topic."""
        labels, fits = np.full(len(posts), UNASSIGNED, np.int32), np.zeros(len(posts), np.float32)
        for start in range(0, len(posts), CHUNK):
            rows = slice(start, start + CHUNK)
            counts = count_terms(self.aliases.resolve(posts["terms"][rows]), self.background.vocabulary)
            space = Space(counts, text_meanings(counts, self.vectors), self.background, self.word_share)
            scores = space.fits(self.profiles)
            weighed = scores if odds is None or kinds is None else scores * odds[kinds[rows]]
            nearest = assign(weighed, self.cohesion)
            labels[rows], fits[rows] = nearest.labels, nearest.own(scores)
        return labels, shown_fits(labels, fits)
