"""The stories that mining remembers from window to window."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.mining.keywords import Keywords, pick_keywords
from topicstorm.mining.matrix import Floats, Mask, Terms
from topicstorm.mining.profiles import Profiles

STORY_TERMS = 100
MAX_DORMANT = 300


class Stories(Struct, frozen=True):
    """A row for each: the last window's topics in their order, then the dormant, latest first."""

    terms: Keywords = field(default_factory=Keywords)
    meanings: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # The mean of its texts'.
    weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # The texts that it has learned.
    cohesion: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # How well they fitted it.
    ages: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # In windows that told it.
    keys: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # Never used again.
    # For the last window's topics alone.
    sizes: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    doubted: Mask = field(default_factory=lambda: np.zeros(0, bool))  # It had no typical text.
    issued: int = 0

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def live(self) -> int:
        return len(self.sizes)

    def profiles(self, vocabulary: Terms, dimensions: int) -> Profiles:
        meanings = self.meanings.reshape(len(self), dimensions)
        single = Profiles(self.terms.over(vocabulary), meanings, np.ones(len(self), np.float32))
        return single.resized(self.weights)

    def succeeded_by(
        self,
        topics: Profiles,
        *,
        vocabulary: Terms,
        weights: Floats,
        cohesion: NDArray[np.floating],
        ages: NDArray[np.int64],
        origins: NDArray[np.intp],
        sizes: NDArray[np.int64],
        doubted: Mask,
        forgotten: list[int],
    ) -> "Stories":
        """With these topics live. Each carries on the story in its row of `origins`, or is new if that is -1.

        The other stories become dormant, unless they are `forgotten`.
        """
        rates = topics.rates
        terms = pick_keywords(vocabulary, rates, rates.data * weights[rates.indices], STORY_TERMS)
        meanings = topics.meanings / topics.sizes[:, None]
        is_new = origins < 0
        keys = np.where(is_new, self.issued + np.cumsum(is_new), np.append(self.keys, 0)[origins])
        dormant = np.setdiff1d(np.arange(len(self)), [*origins, *forgotten])[:MAX_DORMANT]
        return Stories(
            terms=terms.followed_by(self.terms.take(dormant)) if len(dormant) else terms,
            meanings=np.vstack([meanings, self.meanings[dormant]]) if len(dormant) else meanings,
            weights=np.append(topics.sizes, self.weights[dormant]),
            cohesion=np.append(cohesion, self.cohesion[dormant]).astype(np.float32),
            ages=np.append(ages, self.ages[dormant]),
            keys=np.append(keys, self.keys[dormant]),
            sizes=sizes,
            doubted=doubted,
            issued=self.issued + int(is_new.sum()),
        )
