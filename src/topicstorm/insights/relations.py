"""Each topic's association keyword sets, and the topics that they tie together."""

from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np

from topicstorm.insights.documents import Documents
from topicstorm.insights.keyword_sets import Indices, Level, association_sets
from topicstorm.mining.matrix import first_of_each
from topicstorm.results import KeywordSet, Relation
from topicstorm.text.tokens import fold

SHOWN_SETS = 6
READ_SETS = 50  # Of each size in each topic, to choose those from.
LEAST_LIFT = 6  # A word ties topics only if they use it this many times as often as the others do.
MAX_SHARERS = 30
TOPIC_RELATIONS = 8


class _Tie(NamedTuple):
    support: float  # Of the keyword in its topic.
    confidence: float  # Of the best set that holds it.


def relate(documents: Documents, ids: list[str]) -> tuple[list[KeywordSet], list[Relation]]:
    # Keywords with the very same documents are searched as one, so a template costs no more than a word.
    twins: dict[tuple[int, bytes], list[int]] = defaultdict(list)
    topics = documents.topics.tolist()
    for keyword, topic in enumerate(topics):
        twins[topic, documents.bits[keyword].tobytes()].append(keyword)
    groups = list(twins.values())
    leaders = np.array([group[0] for group in groups], np.intp)
    owners = documents.topics[leaders]
    if not (levels := association_sets(documents.bits[leaders], owners, np.maximum(documents.sizes, 1))):
        return [], []
    relations, tying = _relations(documents, ids, _ties(levels, groups))

    shown: list[list[KeywordSet]] = [[] for _ in ids]
    for support, keywords, confidence in _largest_sets(levels, groups, owners):
        own = shown[topic := topics[keywords[0]]]
        # A set through which its topic is related is shown too, so that the graph holds that relation.
        if len(own) < SHOWN_SETS or not tying.isdisjoint(keywords):
            tying.difference_update(keywords)
            words = [documents.spellings[keyword] for keyword in keywords]
            own.append(KeywordSet(topic=ids[topic], words=words, support=support, confidence=confidence))
    return [found for own in shown for found in own], relations


def _largest_sets(
    levels: list[Level], groups: list[list[int]], owners: Indices
) -> list[tuple[float, list[int], float]]:
    """The support, keywords and confidence of the sets that no other holds, best supported first."""
    found: list[tuple[float, list[int], float]] = []
    for members, support, confidence, largest in levels:
        best = np.flatnonzero(largest)
        best = best[np.argsort(-support[best], kind="stable")]
        best = best[first_of_each(owners[members[best, 0]], READ_SETS)]
        keywords = ([word for group in row for word in groups[group]] for row in members[best].tolist())
        found += zip(
            support[best].round(3).tolist(),
            map(sorted, keywords),
            confidence[best].round(3).tolist(),
            strict=True,
        )
    return sorted(found, key=lambda one: (-one[0], one[1]))


def _ties(levels: list[Level], groups: list[list[int]]) -> dict[int, _Tie]:
    """For each keyword that is in a set."""
    best = np.array([float(len(group) > 1) for group in groups])
    for pairs in levels[1:2]:  # A keyword's best set is a pair, since confidence only falls as a set grows.
        np.maximum.at(best, pairs.members, pairs.confidence[:, None])
    confidence = best.tolist()
    return {
        keyword: _Tie(support, confidence[group] or 1.0)
        for (group,), support in zip(levels[0].members.tolist(), levels[0].support.tolist(), strict=True)
        for keyword in groups[group]
    }


def _relations(
    documents: Documents, ids: list[str], ties: dict[int, _Tie]
) -> tuple[list[Relation], set[int]]:
    """Each topic's strongest relations, and the keywords that lead them."""
    sizes, topics, elsewhere = (a.tolist() for a in (documents.sizes, documents.topics, documents.elsewhere))
    # By spelling, since each language stems a name in its own way. Each topic has its best supported form.
    sharers: dict[str, dict[int, int]] = defaultdict(dict)
    for keyword in sorted(ties, key=lambda keyword: ties[keyword].support):
        support, topic = ties[keyword].support, topics[keyword]
        # Less a standard error, since three texts of twenty can share a word by chance.
        if support - (support / sizes[topic]) ** 0.5 >= LEAST_LIFT * elsewhere[keyword]:
            sharers[fold(documents.spellings[keyword]).removeprefix("#")][topic] = keyword
    # A word that most topics use, such as the one that the posts were collected by, says nothing of any two.
    most = min(max(3, len(ids) // 2), MAX_SHARERS)
    shared: dict[tuple[int, int], list[tuple[float, int, int]]] = defaultdict(list)
    for keywords in sharers.values():
        for one, other in combinations(sorted(keywords.values()) if len(keywords) <= most else (), 2):
            support = min(ties[one].support, ties[other].support)
            shared[topics[one], topics[other]].append((support, one, other))

    relations, tying = [], set[int]()
    places: Counter[int] = Counter()
    for pair in sorted(shared, key=lambda pair: (-sum(link[0] for link in shared[pair]), pair)):
        if min(places[pair[0]], places[pair[1]]) < TOPIC_RELATIONS:
            places.update(pair)
            links = sorted(shared[pair], key=lambda link: (-link[0], link[1]))
            support, one, other = links[0]
            tying.update((one, other))
            relations.append(
                Relation(
                    topics=(ids[pair[0]], ids[pair[1]]),
                    words=[documents.spellings[keyword] for _, keyword, _ in links],
                    support=round(support, 3),
                    confidence=round(min(ties[one].confidence, ties[other].confidence), 3),
                )
            )
    return relations, tying
