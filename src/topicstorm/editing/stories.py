"""A window in which some stories are joined into one, and others are hidden."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from topicstorm.core.counting import add_groups, by_size
from topicstorm.engine.steering import Edits
from topicstorm.insights.forecasts import forecast_direction
from topicstorm.insights.trends import SPAN, directions
from topicstorm.results import Event, EventKind, Forecast, Relation, Surge, Theme, Topic, Trend, Window

Item = TypeVar("Item")
Volumes = dict[str, int]  # Posts by story.


def joined_volumes(window: Window, edits: Edits) -> Volumes:
    """Of the stories that have had another joined to them."""
    joined = set(edits.stories.values())
    stories = _by_story(window.topics, edits, lambda topic: topic.topic)
    return {story: sum(part.posts for part in parts) for story, parts in stories.items() if story in joined}


def regrouped(window: Window, edits: Edits, earlier: Sequence[Volumes]) -> Window:
    """`earlier` has the `joined_volumes` of the mined windows before this one, oldest first."""
    joined = set(edits.stories.values())
    touched = joined.union(edits.stories)
    named = (topic.topic for topic in window.topics), *(event.sources for event in window.events)
    if touched.isdisjoint(chain(*named)):
        return window
    stories = _by_story(window.topics, edits, lambda topic: topic.topic)
    topics = [_topic(story, parts, edits) for story, parts in stories.items()]
    topics.sort(key=lambda topic: -topic.posts)
    trends = {trend.topic: trend for trend in window.trends} | {
        topic.topic: _trend(topic, window, earlier)
        for topic in topics
        if topic.topic in joined and window.trends
    }
    surges = _by_story(window.surges, edits, lambda surge: surge.topic)
    forecasts = _by_story(window.forecasts, edits, lambda forecast: forecast.topic)
    posts = {topic.topic: topic.posts for topic in topics}
    edited = replace(
        window,
        assigned=window.assigned - sum(topic.posts for topic in window.topics) + sum(posts.values()),
        topics=topics,
        themes=_themes(window.themes, topics),
        events=list(_events(window.events, edits, touched)),
        trends=[trends[topic.topic] for topic in topics] if window.trends else [],
        surges=[replace(min(parts, key=_rank), topic=story) for story, parts in surges.items()],
        forecasts=[_forecast(story, parts, posts[story]) for story, parts in forecasts.items()],
        keyword_sets=[
            replace(one, topic=story) for one in window.keyword_sets if (story := edits.story(one.topic))
        ],
        relations=_relations(window.relations, edits),
        floods=[
            replace(flood, topic=flood.topic and edits.story(flood.topic))
            for flood in window.floods
            if flood.topic is None or edits.story(flood.topic)
        ],
    )
    for rank, change in enumerate(edited.changes, 1):  # Each is a copy, made above.
        change.rank = change.rank and rank
    return edited


def _by_story(items: Iterable[Item], edits: Edits, topic_of: Callable[[Item], str]) -> dict[str, list[Item]]:
    stories: dict[str, list[Item]] = {}
    for item in items:
        if story := edits.story(topic_of(item)):
            stories.setdefault(story, []).append(item)
    return stories


def _rank(change: Event | Surge) -> float:
    return change.rank or math.inf


def _topic(story: str, parts: list[Topic], edits: Edits) -> Topic:
    """`parts` come largest first."""
    own = next((part for part in parts if part.topic == story), None)
    topic = own or replace(parts[0], topic=story, name=edits.joined_names.get(story, parts[0].name))
    if len(parts) == 1:
        return topic
    posts, flag = sum(part.posts for part in parts), parts[0].flag
    return replace(
        topic,
        words=_in_turn([part.words for part in parts]),
        phrases=_in_turn([part.phrases for part in parts]),
        hashtags=_in_turn([part.hashtags for part in parts]),
        examples=_in_turn([part.examples for part in parts]),
        headline=parts[0].headline,
        posts=posts,
        texts=sum(part.texts for part in parts),
        classes=by_size(sum((Counter(part.classes) for part in parts), Counter[str]())),
        groups=reduce(add_groups, (part.groups for part in parts)),
        copies=round(sum(part.copies * part.posts for part in parts) / max(posts, 1), 2),
        flag=flag if 2 * sum(part.posts for part in parts if part.flag == flag) > posts else None,
        # One author may be in several parts, so these cannot be told from the parts' own.
        authors=None,
        top_authors=[],
        concentration=None,
    )


def _in_turn(lists: list[list[Item]]) -> list[Item]:
    """The best of each, then the second best of each, and so on, to the length of the longest."""
    taken: list[Item] = []
    for item in chain.from_iterable(zip_longest(*lists)):
        if item is not None and item not in taken:
            taken.append(item)
    return taken[: max(map(len, lists))]


def _themes(themes: list[Theme], topics: list[Topic]) -> list[Theme]:
    refilled = [
        replace(theme, topics=[topic.topic for topic in under], posts=sum(topic.posts for topic in under))
        for theme in themes
        if (under := [topic for topic in topics if topic.theme == theme.theme])
    ]
    return sorted(refilled, key=lambda theme: -theme.posts)


def _trend(topic: Topic, window: Window, earlier: Sequence[Volumes]) -> Trend:
    past = [volumes.get(topic.topic, 0) for volumes in earlier[-SPAN:]]
    whole = np.array([(past if window.partial else [*past, topic.posts])[-SPAN:]], np.float32)
    return Trend(
        topic=topic.topic,
        share=round(topic.posts / window.posts, 4),
        change=round(topic.posts / past[-1] - 1, 3) if past and past[-1] and not window.partial else None,
        direction=directions(whole)[0],
    )


def _forecast(story: str, parts: list[Forecast], now: int) -> Forecast:
    if len(parts) == 1:
        return replace(parts[0], topic=story)
    posts, low, high = np.sum([(part.posts, part.low, part.high) for part in parts], axis=0).tolist()
    return Forecast(topic=story, direction=forecast_direction(now, posts), posts=posts, low=low, high=high)


def _relations(relations: list[Relation], edits: Edits) -> list[Relation]:
    strongest: dict[frozenset[str], Relation] = {}
    for relation in relations:
        one, other = map(edits.story, relation.topics)
        if one and other and one != other:
            strongest.setdefault(frozenset((one, other)), replace(relation, topics=(one, other)))
    return list(strongest.values())


def _events(events: list[Event], edits: Edits, touched: set[str | None]) -> Iterator[Event]:
    """Events that now share a story become one, so that one part's end and another's birth are no news."""
    groups: list[tuple[set[str], list[Event]]] = []
    for event in events:
        if touched.isdisjoint(event.sources + event.targets):
            yield replace(event)
            continue
        sources, targets = (_stories(ids, edits) for ids in (event.sources, event.targets))
        if stories := {*sources, *targets}:
            met = [group for group in groups if group[0] & stories]
            groups = [group for group in groups if not group[0] & stories]
            members = [one for _, some in met for one in some]
            members.append(replace(event, sources=sources, targets=targets))
            groups.append((stories.union(*(ids for ids, _ in met)), members))
    for _, members in groups:
        yield from members if len(members) == 1 and members[0] in events else _united(members)


def _stories(topics: Iterable[str], edits: Edits) -> list[str]:
    return list(dict.fromkeys(filter(None, map(edits.story, topics))))


def _united(events: list[Event]) -> list[Event]:
    sources = list(dict.fromkeys(id for event in events for id in event.sources))
    targets = list(dict.fromkeys(id for event in events for id in event.targets))
    if set(sources) == set(targets):
        return [Event(kind="continuation", sources=[story], targets=[story]) for story in sources]
    kind: EventKind = (
        "birth" if not sources else "death" if not targets else "merge" if len(sources) > 1 else "split"
    )
    if len(sources) == len(targets) == 1:  # All that linked them is hidden.
        return [
            Event(kind="death", sources=sources, targets=[], notable=False),
            Event(kind="birth", sources=[], targets=targets, notable=False),
        ]
    alike = sorted((e for e in events if e.kind == kind), key=lambda event: (not event.notable, _rank(event)))
    if not alike:
        return [Event(kind=kind, sources=sources, targets=targets, notable=False)]
    return [replace(alike[0], sources=sources, targets=targets)]
