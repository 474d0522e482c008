"""The stories that may be a window's topics: those that stand, return, merge, split or are new."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from topicstorm.mining.discovery import match_groups, place_groups
from topicstorm.mining.groups import Groups
from topicstorm.mining.matrix import UNASSIGNED, Clusters, Floats, Labels, Mask
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.regrouping import find_regroupings
from topicstorm.mining.vetting import are_new_stories

TWINS = 0.6  # Two stories that have grown this alike are one.


class Candidate(NamedTuple):
    memories: list[int]  # The remembered stories that it is made of. With none, its groups' texts found it.
    sources: list[int]  # The last window's topics that it follows from.
    groups: list[int]
    origin: int  # The remembered story whose key it has, or -1.
    is_spare: bool = False  # It is no story, and only makes up a count that was given.


@dataclass(frozen=True)
class Cast:
    candidates: list[Candidate]
    memory: Profiles  # What is remembered of each.
    founders: Clusters  # The texts that found the others.
    cohesion: Floats
    hints: Labels  # For each text, the one that its group tells.

    @property
    def is_live(self) -> Mask:
        return np.array([bool(one.sources) for one in self.candidates], bool)

    @property
    def is_spare(self) -> Mask:
        return np.array([one.is_spare for one in self.candidates], bool)


def gather_cast(groups: Groups, wanted: int | None) -> Cast:
    """If no story stands, the groups have been joined to the `wanted` count, and each is one topic."""
    scene = groups.scene
    if wanted and not scene.stories.live:
        told = enumerate(match_groups(groups).tolist())
        return _assemble(
            groups, [Candidate([story] if story >= 0 else [], [], [group], story) for group, story in told]
        )
    regroupings = find_regroupings(groups)
    matches = match_groups(groups) if regroupings else np.zeros(0, np.intp)
    candidates = [
        Candidate([], stories, [group], int(matches[group]) if matches[group] >= scene.stories.live else -1)
        for stories, parts in regroupings
        for group in parts
    ]
    taken = {story for one in candidates for story in (*one.sources, one.origin)}
    is_free = ~np.isin(np.arange(len(groups)), [group for one in candidates for group in one.groups])
    return _assemble(groups, candidates + _found(groups, is_free, taken, with_spares=bool(wanted)))


def _found(groups: Groups, is_free: Mask, taken: set[int], *, with_spares: bool) -> list[Candidate]:
    scene = groups.scene
    places, others = place_groups(groups)
    places, others = np.where(is_free, places, UNASSIGNED), others.where(is_free)
    sets = {story: [story] for story in sorted({*range(scene.stories.live), *places.tolist()} - {-1} - taken)}
    live = scene.remembered.take(slice(scene.stories.live))
    for one, other in np.argwhere(np.triu(scene.space.likeness(live, live), 1) > TWINS).tolist():
        if len(sets.get(one, [])) == len(sets.get(other, [])) == 1:
            sets[one] += sets.pop(other)
    told = places.tolist()
    standing = [
        _carried_on(groups, stories, [group for group, story in enumerate(told) if story in stories])
        for stories in sets.values()
    ]
    return standing + [
        Candidate([], [], np.flatnonzero(others.labels == story).tolist(), -1, is_spare=not is_new)
        for story, is_new in enumerate(are_new_stories(groups.regrouped(others)))
        if is_new or with_spares
    ]


def _carried_on(groups: Groups, stories: list[int], parts: list[int]) -> Candidate:
    return Candidate(
        stories, [story for story in stories if story < groups.scene.stories.live], parts, stories[0]
    )


def _assemble(groups: Groups, candidates: list[Candidate]) -> Cast:
    scene = groups.scene
    by_group, by_story = np.full(len(groups), UNASSIGNED), np.full(len(scene.stories), UNASSIGNED, np.int32)
    for number, candidate in enumerate(candidates):
        by_group[candidate.groups], by_story[candidate.memories] = number, number
    hinted, memories = groups.clusters.renamed(by_group, len(candidates)), Clusters(by_story, len(candidates))
    # The pool's texts tell a new story too, but they are from before a merge or a split.
    is_founded = np.array([*(not one.memories for one in candidates), False])
    is_new = np.array([*(not one.memories and not one.sources for one in candidates), False])
    founders = hinted.where(is_new[hinted.labels] | is_founded[hinted.labels] & scene.is_now)
    cohesion = memories.means(scene.stories.cohesion) + founders.means(groups.clusters.own(groups.fits))
    return Cast(candidates, scene.remembered.summed(memories.membership), founders, cohesion, hinted.labels)
