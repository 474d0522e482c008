"""Which groups of texts are stories, and which are chatter or crumbs."""

import numpy as np

from topicstorm.mining.groups import Groups
from topicstorm.mining.matrix import TINY, Floats, Mask, row_numbers, with_values

# Texts of random words fall into groups too, which mostly keep under 0.4 of their ties and save under 1.3.
OWN_TIES, SAVING = 0.5, 1.4
ROOMY = 25  # A group of fewer texts has no room for all their ties, so less is asked of it.
PRIOR_TEXTS = 10  # A group's word rates are drawn towards the stream's, as by this many ordinary texts.
# The share of its texts that use its commonest word of its own. More is asked once there are stories.
LEAD, LATER_LEAD = 0.25, 0.3
LEAST_COHESION = 0.2
LEAST_TEXTS = 5
LEAST_WORTH = 0.8  # Its texts times the cube of its cohesion: 7 texts at 0.5, or 30 at 0.3.
EXPLAINED = 0.8  # The standing stories fit its texts by less than this share of its own fit.
CRUMB = 0.35  # Of the median topic's size.


def are_new_stories(groups: Groups) -> Mask:
    """A story's texts hold together and share a word. Unless it has just burst out, it must also be worth
    adding to those that stand, which keeps the topics of a steady stream steady.
    """
    if not len(groups):
        return np.zeros(0, bool)
    scene, texts, sizes = groups.scene, groups.profiles.sizes, groups.won.among(groups.scene.now).sizes
    leads = _leads(groups) / scene.reliance_on_words
    least_ties = OWN_TIES * np.sqrt(np.minimum(texts / ROOMY, 1))
    is_apart = (_own_ties(groups) >= least_ties) & (_savings(groups) >= SAVING)
    is_worthy = is_story = is_apart & (leads >= LEAD) & (groups.cohesion >= LEAST_COHESION) & (sizes > 1)
    if scene.stories.live:
        is_story = is_story & (texts >= LEAST_TEXTS) & (leads >= LATER_LEAD)
        is_novel = groups.clusters.means(scene.standing_fits.max(axis=1)) < EXPLAINED * groups.cohesion
        is_worthy = is_story & is_novel & (texts * groups.cohesion**3 >= LEAST_WORTH)
    if is_worthy.any():
        is_worthy = is_worthy & (sizes >= CRUMB * np.median(np.append(sizes[is_worthy], scene.stories.sizes)))
    return np.asarray(is_worthy | is_story & groups.are_bursts)


def _own_ties(groups: Groups) -> Floats:
    """The share of its ties that stay inside a group, beyond what its size accounts for."""
    degrees = groups.ties.sum(axis=1) + TINY
    expected = groups.profiles.sizes / len(groups.scene.space)
    return np.asarray((groups.ties.diagonal() / degrees - expected) / (1 - expected + TINY))


def _leads(groups: Groups) -> Floats:
    uses = groups.profiles.uses
    rates = (uses.data - 1) / np.maximum(groups.profiles.sizes - 1, 1)[row_numbers(uses)]
    is_own = rates > 1.2 * groups.scene.space.background.shares[uses.indices]
    return np.asarray(with_values(uses, rates * is_own).max(axis=1).toarray())


def _savings(groups: Groups) -> Floats:
    """What knowing a text's group saves in coding its words, over the cost of saying which texts are in it.

    Texts that share only one word save just what they cost.
    """
    space, uses, sizes = groups.scene.space, groups.profiles.uses, groups.profiles.sizes
    rows = row_numbers(uses)
    # Each use is predicted from the other texts, or a word used once would count as evidence.
    usual = np.maximum(space.texts_using[uses.indices] - 1, 0.5) / len(space)
    inside = (uses.data - 1 + PRIOR_TEXTS * usual) / (sizes[rows] - 1 + PRIOR_TEXTS)
    savings = np.bincount(rows, np.maximum(uses.data * np.log(inside / usual), 0), len(sizes))
    return np.asarray(savings / (sizes * np.log(len(space) / np.maximum(sizes, 1)) + TINY), np.float32)
