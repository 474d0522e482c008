"""Stories that merge or split: posts begin to tell two at once, or cease to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.census import BOTH, chance_of_rise
from topicstorm.mining.groups import Groups
from topicstorm.mining.joining import has_own_lead, leading_terms
from topicstorm.mining.matrix import Floats, Mask

LEAST_TEXTS = 8
PART = 0.3  # Of a story's cohesion.
CHANCE = 1e-4
LEAST_RISE = 0.3  # In the share of their texts that tell both.


class Regrouping(NamedTuple):
    stories: list[int]  # Of the last window,
    groups: list[int]  # which these take the place of.


class _Leads(NamedTuple):
    """The rates of the groups' and the last window's topics' leading words."""

    of_groups: Floats
    of_stories: Floats

    @classmethod
    def of(cls, groups: Groups) -> "_Leads":
        sides = groups.profiles, groups.scene.remembered.take(slice(groups.scene.stories.live))
        terms = np.union1d(*map(leading_terms, sides))
        return cls(*(side.rates[:, terms].toarray() for side in sides))

    def are_new(self, groups: NDArray[np.intp], stories: NDArray[np.intp]) -> Mask:
        """A merge or a split brings no new leading word. A group with one is a new story."""
        return has_own_lead(self.of_groups[groups], self.of_stories[stories].sum(axis=0)[None])[:, 0]

    def are_kept(self, group: int, stories: NDArray[np.intp]) -> bool:
        """Nor does a merge lose one. Veterans Day resembles the Marines' birthday, but has no Marines."""
        return not has_own_lead(self.of_stories[stories], self.of_groups[[group]]).any()


def find_regroupings(groups: Groups) -> list[Regrouping]:
    scene = groups.scene
    current = groups.clusters.where(scene.is_now)
    is_large = scene.standing.among(scene.last).sizes >= LEAST_TEXTS
    if not is_large.any() or not len(groups):
        return []
    # How well each group's texts fit each story, where they might be a part of it or it a part of them.
    likeness = current.membership @ scene.standing_fits / np.maximum(current.sizes, 1)[:, None]
    is_part = likeness >= PART * scene.stories.cohesion[: scene.stories.live]
    likeness *= is_part & (current.sizes >= LEAST_TEXTS)[:, None]

    found: list[Regrouping] = []
    leads = _Leads.of(groups)
    for change in (*_merges(groups, leads, likeness * is_large), *_splits(groups, leads, likeness, is_large)):
        if not any(set(a) & set(b) for other in found for a, b in zip(change, other, strict=True)):
            found.append(change)
    return found


def _merges(groups: Groups, leads: _Leads, likeness: Floats) -> Iterator[Regrouping]:
    """Two stories whose nearest group is the same one."""
    scene = groups.scene
    nearest = np.where(likeness.any(axis=0), likeness.argmax(axis=0), -1)
    for group in np.flatnonzero(np.bincount(nearest + 1)[1:] > 1):
        stories = np.flatnonzero(nearest == group)
        pair = stories[np.argsort(-likeness[group, stories] * scene.stories.sizes[stories] ** 0.25)[:2]]
        both, theirs = (
            _tell_both(scene.standing_fits[:, pair], scene.stories.cohesion[pair]),
            np.isin(scene.standing.labels, pair),
        )
        inside = scene.is_now & (groups.clusters.labels == group)
        grouped = scene.is_now & (groups.clusters.labels >= 0)  # A large window's graph has only some texts.
        holds_them = all(
            2 * np.count_nonzero(own & inside) + LEAST_TEXTS > np.count_nonzero(own & grouped)
            for own in (scene.standing.labels == story for story in pair)
        )
        is_told = holds_them and _is_commoner(both[inside], both[scene.last][theirs[scene.last]])
        if is_told and leads.are_kept(int(group), pair) and not leads.are_new(np.array([group]), pair):
            yield Regrouping(pair.tolist(), [int(group)])


def _splits(groups: Groups, leads: _Leads, likeness: Floats, is_large: Mask) -> Iterator[Regrouping]:
    """Two groups whose nearest story is the same one."""
    scene = groups.scene
    sizes = groups.clusters.among(scene.now).sizes
    nearest = np.where(likeness.any(axis=1), likeness.argmax(axis=1), -1)
    for story in np.flatnonzero((np.bincount(nearest + 1, minlength=len(is_large) + 1)[1:] > 1) & is_large):
        parts = np.flatnonzero(nearest == story)
        parts = parts[~leads.are_new(parts, np.array([story]))]
        if len(parts) < 2:
            continue
        pair = parts[np.argsort(-sizes[parts], kind="stable")[:2]]
        both, own = _tell_both(groups.fits[:, pair], groups.cohesion[pair]), scene.standing.labels == story
        # Its own texts count too: any story can be cut in two parts whose best texts differ.
        now = scene.is_now & (own | np.isin(groups.clusters.labels, pair))
        if _is_commoner(both[scene.last][own[scene.last]], both[now]):
            yield Regrouping([int(story)], pair.tolist())


def _tell_both(fits: Floats, cohesion: Floats) -> Mask:
    """A text that fits neither also fits both alike."""
    return np.asarray((fits.min(axis=1) >= BOTH * fits.max(axis=1)) & (fits >= PART * cohesion).all(axis=1))


def _is_commoner(marks: Mask, others: Mask) -> bool:
    chance = chance_of_rise(others.sum(), len(others), marks.sum(), len(marks))
    return bool(chance < CHANCE and marks.mean() - others.mean() >= LEAST_RISE)
