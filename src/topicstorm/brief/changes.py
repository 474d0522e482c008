"""What is new, grew and ended in a period. Each rests on evidence from the posts."""

import math
from collections.abc import Iterator
from statistics import fmean, variance
from typing import Literal, NamedTuple

from topicstorm.brief.chance import is_beyond_chance, rise_in_deviations
from topicstorm.brief.period import Life, Period
from topicstorm.brief.wording import listed, named, one_line, percent
from topicstorm.results import Event, Surge, Window
from topicstorm.settings import Task
from topicstorm.spans import format_start

Kind = Literal["new", "grew", "ended", "regrouped"]

GROWTH = 2  # How many times its share in the period before a story must have, to grow with no surge.
LEAST_WINDOWS = 3  # In each period, to tell growth from the story's usual swings,
SWINGS = 2  # and how many of their standard errors it must exceed.


class Change(NamedTuple):
    kind: Kind
    topic: str
    window: Window | None  # Where it showed. None for growth through the period.
    posts: float  # About how many it moved in a window.
    text: str


def find_changes(task: Task, period: Period, before: Period) -> list[Change]:
    """A story's largest of each kind, largest first."""
    found = list(_growth(period, before))
    last = before.mined[-1] if before.mined else None
    for earlier, window in zip([last, *period.mined], period.mined, strict=False):
        for change in window.changes:
            # Everything is born in the first window, which is no news without evidence.
            if earlier or change.evidence:
                found += _told(change, earlier, window, format_start(task, window.start), period, before)
    largest: dict[tuple[Kind, str], Change] = {}
    for one in sorted(found, key=lambda one: -one.posts):
        largest.setdefault((one.kind, one.topic), one)
    # A new story's surge is a part of its arrival.
    return [one for one in largest.values() if one.kind != "grew" or ("new", one.topic) not in largest]


def _told(
    change: Event | Surge, earlier: Window | None, window: Window, when: str, period: Period, before: Period
) -> Iterator[Change]:
    def told(kind: Kind, topic: str, verb: str, more: str = "") -> Change:
        if change.evidence:
            figures = f": {change.evidence.text}"
        elif isinstance(change, Surge):
            figures = f": {change.observed:,} {change.measure} against a usual {change.baseline:,.0f}"
        else:
            figures = ""
        life = period.lives.get(topic) or before.lives[topic]
        posts: float = life.topics[life.peak].posts
        if kind == "grew" and change.evidence:
            posts = (change.evidence.now - change.evidence.before) * window.posts
        return Change(kind, topic, window, posts, one_line(f"{verb} {when}{figures}{more}."))

    def names(side: Window | None, ids: list[str], own: str) -> str:
        topics = side.topics if side else []
        return listed([named(topic.name) for topic in topics if topic.topic in ids and topic.topic != own])

    if isinstance(change, Surge):
        yield told(
            "grew", change.topic, "Surged", f"; new words: {', '.join(change.words)}" * bool(change.words)
        )
    elif change.kind == "birth":
        topic = change.targets[0]
        is_new = topic not in before.lives and period.lives[topic].windows[0] is window
        verb = "Appeared" if is_new and not change.returning else "Came back"
        yield told("new" if is_new else "grew", topic, verb)
    elif change.kind == "death":
        life = period.lives.get(topic := change.sources[0])
        if (life and life.windows[-1].window < window.window) or (not life and topic in before.lives):
            yield told("ended", topic, "Gone by")
    elif change.kind == "merge":
        topic = change.targets[0]
        yield told("regrouped", topic, f"Merged with {names(earlier, change.sources, topic) or 'another'} on")
    elif (topic := change.sources[0]) in period.lives:
        yield told("regrouped", topic, f"Split from {names(window, change.targets, topic) or 'another'} on")


def _growth(period: Period, before: Period) -> Iterator[Change]:
    """Of the stories that took over no other's posts, in the windows that have them."""
    merged = {
        topic
        for window in (*before.mined[1:], *period.mined)
        for event in window.events
        if event.kind == "merge"
        for topic in event.targets
    }
    for topic, life in period.lives.items():
        earlier = before.lives.get(topic)
        if not earlier or topic in merged or min(len(earlier.topics), len(life.topics)) < LEAST_WINDOWS:
            continue
        was, now = earlier.posts / before.posts, life.posts / period.posts
        lows, highs = _shares(earlier), _shares(life)
        if now < GROWTH * was or fmean(highs) < GROWTH * fmean(lows):
            continue
        swing = math.sqrt(variance(lows) / len(lows) + variance(highs) / len(highs))
        by_texts = rise_in_deviations(*_texts(life), *_texts(earlier))
        if is_beyond_chance(by_texts, len(period.lives)) and fmean(highs) - fmean(lows) > SWINGS * swing:
            text = f"Grew from {percent(was)} of posts in the period before to {percent(now)}."
            yield Change("grew", topic, None, (now - was) * period.posts / len(period.mined), text)


def _shares(life: Life) -> list[float]:
    return [
        topic.texts / max(window.texts, 1) for topic, window in zip(life.topics, life.windows, strict=True)
    ]


def _texts(life: Life) -> tuple[int, int]:
    return sum(topic.texts for topic in life.topics), sum(window.texts for window in life.windows)
