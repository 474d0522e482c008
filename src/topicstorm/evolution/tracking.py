"""Permanent ids and events, from a tracker's links."""

from collections import defaultdict

import numpy as np
from msgspec import Struct, field

from topicstorm.core.plugins import load_component
from topicstorm.evolution.comparison import Links, compare
from topicstorm.mining.keywords import Keywords
from topicstorm.mining.matrix import Floats, Terms, cosines
from topicstorm.mining.model import TopicModel
from topicstorm.mining.stories import MAX_DORMANT
from topicstorm.results import Event, EventKind
from topicstorm.settings import Task

RETURNING = 0.5  # The cosine at which a birth is a dormant story again.


class TrackerState(Struct, frozen=True):
    ids: list[str] = []  # The last window's topics.
    keywords: Keywords = field(default_factory=Keywords)
    sizes: list[int] = []
    vocabulary: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))
    shares: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    dormant_ids: list[str] = []  # Topics that have ended, latest first.
    dormant: Keywords = field(default_factory=Keywords)
    issued: int = 0
    keys: dict[str, int] = {}  # The miner's own for each of these stories, where it remembers them.


def track(task: Task, state: TrackerState, model: TopicModel) -> tuple[TrackerState, list[str], list[Event]]:
    """The next state, the permanent id of each of the model's topics, and what changed."""
    links: Links = {}
    if state.ids and len(model):
        comparison = compare(state.keywords, state.vocabulary, state.shares, model)
        links = load_component("tracker", task.tracker)(task, comparison)
    sizes = model.sizes.tolist()
    named = _pass_ids_on(state, links, sizes)
    returned = _find_returning(state, model, [topic for topic in range(len(model)) if topic not in named])
    named |= returned
    fresh = sorted(set(range(len(model))) - named.keys(), key=lambda topic: (-sizes[topic], topic))
    named |= {topic: f"t{number}" for number, topic in enumerate(fresh, state.issued + 1)}
    ids = [named[topic] for topic in range(len(model))]

    earlier_ids = state.ids + state.dormant_ids
    dormant = np.flatnonzero(~np.isin(earlier_ids, ids))[:MAX_DORMANT]
    dormant_ids = [earlier_ids[place] for place in dormant]
    keys = state.keys | dict(zip(ids, model.keys, strict=False))
    following = TrackerState(
        ids=ids,
        keywords=model.keywords,
        sizes=sizes,
        vocabulary=model.vocabulary,
        shares=model.shares,
        dormant_ids=dormant_ids,
        dormant=state.keywords.followed_by(state.dormant).take(dormant),
        issued=state.issued + len(fresh),
        keys={topic: keys[topic] for topic in ids + dormant_ids if topic in keys},
    )
    return following, ids, _events(links, state.ids, ids, set(returned))


def _pass_ids_on(state: TrackerState, links: Links, sizes: list[int]) -> dict[int, str]:
    """An id follows its link. In a merge or a split, the largest part's does."""
    named: dict[int, str] = {}
    passed: set[int] = set()
    for earlier, later in sorted(links, key=lambda pair: (-state.sizes[pair[0]], -sizes[pair[1]], pair)):
        if later not in named and earlier not in passed:
            named[later] = state.ids[earlier]
            passed.add(earlier)
    return named


def _find_returning(state: TrackerState, model: TopicModel, unnamed: list[int]) -> dict[int, str]:
    """The births and branches that are a dormant story again.

    One that the miner does not remember goes by its words: each must be the other's best match.
    """
    by_key = {state.keys[topic]: topic for topic in reversed(state.dormant_ids) if topic in state.keys}
    returned = {
        topic: by_key[key] for topic, key in enumerate(model.keys) if topic in unnamed and key in by_key
    }
    keyless = np.flatnonzero([topic not in state.keys for topic in state.dormant_ids])
    if not unnamed or not len(keyless):
        return returned
    comparison = compare(state.dormant.take(keyless), state.vocabulary, state.shares, model)
    likeness = cosines(comparison.before, comparison.after, comparison.idf)
    matches = likeness.argmax(axis=0)
    return {
        topic: state.dormant_ids[keyless[match]]
        for topic in unnamed
        if likeness[match := matches[topic], topic] >= RETURNING and likeness[match].argmax() == topic
    } | returned


def _events(links: Links, before: list[str], after: list[str], returned: set[int]) -> list[Event]:
    targets: dict[int, list[int]] = defaultdict(list)
    sources: dict[int, list[int]] = defaultdict(list)
    for earlier, later in sorted(links):
        targets[earlier].append(later)
        sources[later].append(earlier)

    def event(kind: EventKind, olds: list[int], news: list[int]) -> Event:
        weakest = min((links[old, new] for old in olds for new in news), default=None)
        return Event(
            kind=kind,
            sources=[before[old] for old in olds],
            targets=[after[new] for new in news],
            similarity=weakest and round(min(weakest, 1), 3),
            returning=kind == "birth" and news[0] in returned,
        )

    lone = [(old, new) for old, new in sorted(links) if len(targets[old]) == len(sources[new]) == 1]
    return [
        *(event("birth", [], [new]) for new in range(len(after)) if new not in sources),
        *(event("continuation", [old], [new]) for old, new in lone),
        *(event("merge", olds, [new]) for new, olds in sources.items() if len(olds) > 1),
        *(event("split", [old], news) for old, news in targets.items() if len(news) > 1),
        *(event("death", [old], []) for old in range(len(before)) if old not in targets),
    ]
