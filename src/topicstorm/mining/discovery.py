"""Which of a window's groups tell a story that is remembered, and which a new one."""

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.groups import Groups
from topicstorm.mining.joining import are_rivals, as_clusters, has_own_lead, join, leading_terms
from topicstorm.mining.matrix import Clusters, Mask
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene
from topicstorm.mining.vocabulary import HASHTAG_WEIGHT

SAME_STORY = 0.62  # The likeness at which a group is a remembered story.
LENIENT = 0.5  # The closeness that joins a group which has been there all along, or two that burst together.


def place_groups(groups: Groups) -> tuple[NDArray[np.intp], Clusters]:
    """For each group, the remembered story that it tells, or -1; and the other groups, joined by story."""
    scene, known = groups.scene, len(groups.scene.stories)
    if not known or not len(groups):
        return np.full(len(groups), -1), as_clusters(np.arange(len(groups)))
    bursts = groups.are_bursts
    rivals = np.zeros((len(groups), known + len(groups)), bool)
    rivals[bursts, :known] = _only_resemble(scene, groups.profiles.take(np.flatnonzero(bursts)))
    likeness = scene.space.likeness(groups.profiles, scene.remembered) * ~rivals[:, :known]
    places = np.where(
        likeness.max(axis=1) > SAME_STORY, likeness.argmax(axis=1), known + np.arange(len(groups))
    )

    units, firsts = np.unique(places, return_index=True)
    parts = as_clusters(places)
    is_known = units < known
    is_burst = bursts[firsts] & ~is_known
    is_lenient = np.outer(~is_known & ~is_burst, is_known) | np.outer(is_burst, is_burst)
    bars = np.where(is_lenient | is_lenient.T, np.float32(LENIENT), np.float32(1))
    apart = rivals[np.ix_(firsts, units)]
    bars[apart | apart.T] = np.inf
    ties = groups.regrouped(parts).ties
    roots = join(scene, groups.profiles.summed(parts.membership), ties, bars, fixed=is_known)
    places = units[roots][parts.labels]
    others = as_clusters(places)
    return np.where(places < known, places, -1), others.keep(np.unique(places) >= known)


def _only_resemble(scene: Scene, bursts: Profiles) -> Mask:
    """For each burst and each remembered story: would the burst take the id of a story that it is not?

    It would if either is led by a name that the other lacks, as the Navy's birthday is among birthdays.
    """
    leads = np.union1d(leading_terms(bursts), leading_terms(scene.remembered))
    new, old = (side.rates[:, leads].toarray() for side in (bursts, scene.remembered))
    is_name = scene.salience[leads] >= HASHTAG_WEIGHT
    new_names, old_names = new[:, is_name], old[:, is_name]
    return are_rivals(new, old) | has_own_lead(new_names, old_names) | has_own_lead(old_names, new_names).T


def match_groups(groups: Groups) -> NDArray[np.intp]:
    """For each group, the remembered story that is its best match and whose best match it is, or -1."""
    scene = groups.scene
    if not len(scene.stories) or not len(groups):
        return np.full(len(groups), -1)
    likeness = scene.space.likeness(groups.profiles, scene.remembered)
    best = likeness.argmax(axis=1)
    is_mutual = likeness.argmax(axis=0)[best] == np.arange(len(groups))
    return np.where(is_mutual & (likeness.max(axis=1) > SAME_STORY), best, -1)
