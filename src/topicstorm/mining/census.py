"""One set of topics, counted among the texts before a window and among the window's own.

The same model is applied to both, so a difference lies in the posts and not in the clustering.
"""

import numpy as np
from msgspec import Struct, field
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

from topicstorm.mining.matrix import Clusters, Floats, Mask
from topicstorm.mining.scene import Scene
from topicstorm.mining.space import assign

# A text is typical of a topic if it fits by this share of how well the topic's texts do, and by this much.
TYPICAL, LEAST_TYPICAL = 0.85, 0.23
TELLING = 0.55  # It tells a topic, perhaps beside another, if it fits by this share.
BOTH = 0.4  # It tells two topics at once if it fits the second by this share of the first.

Counts = NDArray[np.int64]


class Census(Struct, frozen=True):
    """Each figure is a pair: before, and now."""

    texts: tuple[int, int] = (0, 0)
    members: Counts = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # A row for each topic.
    # The texts that fit it well, whichever topic they have.
    telling: Counts = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    # Two stories may merge in one window and split in the next, so these two go by the last window alone.
    lately: Counts = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    # A row for two topics, the lower first, and the pair of counts of the texts that tell both.
    shared: Counts = field(default_factory=lambda: np.zeros((0, 4), np.int64))


def take_census(scene: Scene, fits: Floats, cohesion: Floats) -> Census:
    best = assign(fits, cohesion)
    texts = len(fits[scene.before]), len(fits[scene.now])
    if not best.total:
        return Census(texts)
    fit, others = best.own(fits), fits.copy()
    others[np.arange(len(fits)), best.labels] = 0
    second = others.argmax(axis=1)
    tells_both = (best.labels >= 0) & (others[np.arange(len(fits)), second] >= BOTH * fit)
    pairs = np.minimum(best.labels, second) * best.total + np.maximum(best.labels, second)
    distinct, numbers = np.unique(pairs, return_inverse=True)
    shared = Clusters(numbers.astype(np.int32), len(distinct)).where(tells_both)
    tells = fits >= np.maximum(TELLING * cohesion, LEAST_TYPICAL)

    def counted(clusters: Clusters, before: slice) -> Counts:
        return np.column_stack([clusters.among(before).sizes, clusters.among(scene.now).sizes])

    return Census(
        texts=texts,
        members=counted(best, scene.before),
        telling=np.column_stack([tells[scene.before].sum(axis=0), tells[scene.now].sum(axis=0)]),
        lately=counted(best, scene.last),
        shared=np.column_stack([*np.divmod(distinct, best.total), counted(shared, scene.last)]),
    )


def typical_texts(clusters: Clusters, fit: Floats, cohesion: Floats) -> Clusters:
    return clusters.where(fit >= np.append(np.maximum(TYPICAL * cohesion, LEAST_TYPICAL), 0)[clusters.labels])


def chance_of_rise(before: ArrayLike, among: ArrayLike, now: ArrayLike, of: ArrayLike) -> NDArray[np.float64]:
    """How often so many of these texts would be from now, if their share were the same on both sides.

    It is a one-sided binomial test, with `before` texts `among` so many, and `now` `of` so many.
    """
    share = np.divide(of, np.maximum(np.add(among, of), 1))
    return np.where(np.greater(now, 0), betainc(np.maximum(now, 1), np.add(before, 1), share), 1)


def has_risen(before: Counts, among: int, now: Counts, of: int, *, times: float, chance: float) -> Mask:
    return np.asarray(
        (now * among >= times * before * of) & (chance_of_rise(before, among, now, of) < chance)
    )
