"""A window's texts in groups, each of which tells one story, found with no regard to the stories' centres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.census import has_risen
from topicstorm.mining.communities import find_communities
from topicstorm.mining.joining import as_clusters, join
from topicstorm.mining.matrix import Clusters, Floats, Mask
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene
from topicstorm.mining.space import assign

# The graph's cost is the square of its texts. Later windows only have to show what is new.
FIRST_GRAPH, LATER_GRAPH, POOLED_GRAPH, LEAST_GRAPH = 6000, 2500, 2000, 200
STORY_TEXTS, GIVEN_TEXTS = 25, 75  # For each story, and for each topic of a count that is given.
WEAK_FIT = 0.45
BURST_TIMES, BURST_CHANCE = 3, 0.01
# How much closer two communities must be to join, if their texts belong to different stories.
STRANGERS = 1.3


@dataclass(frozen=True)
class Groups:
    scene: Scene
    clusters: Clusters
    ties: Floats  # Between each two, in the graph of nearest neighbours.

    def __len__(self) -> int:
        return self.clusters.total

    @cached_property
    def profiles(self) -> Profiles:
        return self.scene.space.profiles(self.clusters)

    @cached_property
    def fits(self) -> Floats:
        return self.scene.space.fits(self.profiles, self.clusters)

    @cached_property
    def cohesion(self) -> Floats:
        return self.clusters.means(self.clusters.own(self.fits))

    @cached_property
    def won(self) -> Clusters:
        """The texts that fit a group better than they fit any of the last window's topics."""
        best = assign(self.fits, self.cohesion)
        return best.where(best.own(self.fits) > self.scene.standing.own(self.scene.standing_fits))

    @cached_property
    def are_bursts(self) -> Mask:
        """Whether such texts were much rarer before this window."""
        before, now = self.won.among(self.scene.before), self.won.among(self.scene.now)
        texts = len(before.labels), len(now.labels)
        return has_risen(before.sizes, texts[0], now.sizes, texts[1], times=BURST_TIMES, chance=BURST_CHANCE)

    def regrouped(self, parts: Clusters) -> "Groups":
        """`parts` gives each of these groups its place among the new ones."""
        members = parts.membership
        return Groups(self.scene, self.clusters.renamed(*parts), members @ (members @ self.ties).T)


def find_groups(scene: Scene, wanted: int | None) -> Groups:
    groups = Groups(scene, *find_communities(scene.space, _graph_texts(scene, wanted), wanted))
    owners = np.zeros(len(groups), np.intp)
    if scene.stories.live and len(groups):
        standing = scene.standing
        by_story = Clusters(standing.labels + 1, standing.total + 1).membership
        owners = np.where(
            groups.are_bursts, -1, (groups.clusters.membership @ by_story.T).toarray().argmax(axis=1)
        )
    # The first joining shows which terms tell stories apart, and the second leans on those.
    for _ in range(2):
        bars = np.where(owners[:, None] == owners, np.float32(1), np.float32(STRANGERS))
        roots = join(scene, groups.profiles, groups.ties, bars, wanted=None if scene.stories.live else wanted)
        groups, owners = groups.regrouped(as_clusters(roots)), owners[np.unique(roots)]
    return groups


def _graph_texts(scene: Scene, topics: int | None) -> NDArray[np.intp]:
    """The window's texts and, if its stories have few each, those of the pool that none has fitted well."""
    texts, live = len(scene.posts), scene.stories.live
    wanted = max(min(STORY_TEXTS * live, 3 * texts, POOLED_GRAPH), LEAST_GRAPH)
    if texts >= wanted:
        later = np.clip(GIVEN_TEXTS * topics, LATER_GRAPH // 2, LATER_GRAPH) if topics else LATER_GRAPH
        return np.arange(min(texts, later if live else FIRST_GRAPH))
    fits = np.maximum(scene.pool.fits, scene.standing.own(scene.standing_fits)[texts:])
    worst = np.argsort(fits, kind="stable")[: wanted - texts]
    return np.append(np.arange(texts), texts + worst[fits[worst] < WEAK_FIT])
