"""Whether the posts bear out a change, and by how much."""

import math

import numpy as np
from msgspec.structs import replace

from topicstorm.mining.census import Census, Counts, chance_of_rise
from topicstorm.mining.joining import LEADING
from topicstorm.mining.model import TopicModel
from topicstorm.results import Event, Evidence, Surge, Window

FALSE_ALARMS = 0.01  # The share of the windows of an unchanging stream that may have one, by Bonferroni.
TIMES = 3  # A birth's share must be this many times what it was, and a death's this many times less.
SURGE_TIMES, STILL = 1.5, 0.9  # The second is of its share in the window before, for a surge to go on.
LEAST_RISE = 0.25  # In the share of posts that tell two stories at once.
MAX_STRENGTH = 300  # A float holds no smaller chance.


def weigh_events(
    model: TopicModel, earlier_ids: list[str], ids: list[str], events: list[Event]
) -> list[Event]:
    """With their evidence. `earlier_ids` are the last window's topics, and `ids` the model's."""
    rows = [{topic: row for row, topic in enumerate(side)} for side in (earlier_ids, ids)]

    def weighed(event: Event) -> Event:
        if event.kind == "continuation" or not model.census.texts[0]:
            return replace(event, notable=False)
        sources, targets = [rows[0][one] for one in event.sources], [rows[1][one] for one in event.targets]
        census, topics = (
            (model.census, targets) if event.kind in ("birth", "split") else (model.earlier_census, sources)
        )
        if len(topics) == 1:
            evidence, notable = _of_share(model, census, topics[0], TIMES, rising=event.kind == "birth")
        else:
            evidence, notable = _of_overlap(model, census, topics, rising=event.kind == "merge")
        return replace(event, notable=notable, evidence=evidence)

    return list(map(weighed, events))


def weigh_surges(
    model: TopicModel, ids: list[str], window: Window, earlier: list[Surge], new_words: dict[str, list[str]]
) -> list[Surge]:
    """Those of the window's whose share of the posts has risen: a topic can also swell by taking posts from
    others. One of the `earlier` window's goes on for as long as its story keeps growing.
    """
    if not model.census.texts[0]:
        return []
    found = {}
    for surge in window.surges:
        evidence, notable = _of_share(model, model.census, ids.index(surge.topic), SURGE_TIMES, rising=True)
        if notable:
            found[surge.topic] = replace(surge, evidence=evidence)
    topics = {topic.topic: topic for topic in window.topics}
    for surge in earlier:
        if surge.evidence and surge.topic in topics and surge.topic not in found:
            observed = round((getattr(topics[surge.topic], surge.measure) or 0) / window.sampled)
            (among, of), (last, now) = model.census.texts, model.census.members[ids.index(surge.topic)]
            if observed > surge.observed and now / of >= STILL * max(last / among, surge.evidence.now):
                counts = np.array([round(surge.evidence.before * among), now])
                totals = np.array([among, of])
                evidence = _of_counts(counts, totals, "of posts", rising=True, when="before it began")
                found[surge.topic] = replace(surge, observed=observed, evidence=evidence)
    return [replace(surge, words=new_words[topic]) for topic, surge in found.items()]


def rank_changes(window: Window) -> Window:
    """By how many posts have changed. Deaths come last, since what arrives is more often the news."""
    sizes = {topic.topic: topic.posts for topic in window.topics}

    def order(change: Surge | Event) -> tuple[bool, float]:
        moved = abs(change.evidence.now - change.evidence.before) if change.evidence else 0
        if isinstance(change, Event) and change.kind in ("merge", "split"):
            return False, -moved * sum(sizes[topic] for topic in change.targets)
        return isinstance(change, Event) and change.kind == "death", -moved * window.posts

    for rank, change in enumerate(sorted(window.changes, key=order), 1):
        change.rank = rank
    return window


def _of_share(
    model: TopicModel, census: Census, topic: int, times: float, *, rising: bool
) -> tuple[Evidence, bool]:
    """The texts that tell it decide: strays can swell a topic, and its posts can go on inside another."""

    def is_notable(evidence: Evidence) -> bool:
        low, high = (evidence.before, evidence.now) if rising else (evidence.now, evidence.before)
        return high >= times * low and _is_sure(model, evidence)

    tests = [census.telling[topic]]
    if rising and model.keywords.rates[topic, 0] >= LEADING:
        # Earlier texts fit a story that only resembles theirs, but they lack its leading word.
        tests.append(model.leading[topic])
    of_members, *others = (
        _of_counts(counts, np.array(census.texts), "of posts", rising=rising)
        for counts in (census.members[topic], *tests)
    )
    if shown := list(filter(is_notable, others)):
        return of_members if is_notable(of_members) else shown[0], True
    return of_members, False


def _of_overlap(
    model: TopicModel, census: Census, topics: list[int], *, rising: bool
) -> tuple[Evidence, bool]:
    both = census.shared[np.isin(census.shared[:, :2], topics).all(axis=1), 2:].sum(axis=0)
    evidence = _of_counts(
        both, census.lately[topics].sum(axis=0), "of their posts told both stories", rising=rising
    )
    return evidence, abs(evidence.now - evidence.before) >= LEAST_RISE and _is_sure(model, evidence)


def _of_counts(counts: Counts, totals: Counts, what: str, *, rising: bool, when: str = "before") -> Evidence:
    """Each is a pair: before, and now."""
    low, high = (0, 1) if rising else (1, 0)
    chance = float(chance_of_rise(counts[low], totals[low], counts[high], totals[high]))
    before, now = (counts / np.maximum(totals, 1)).round(4).tolist()
    return Evidence(
        before=before,
        now=now,
        text=f"{_percent(before)} {what} {when}, {_percent(now)} now",
        strength=abs(round(math.log10(max(chance, 10.0**-MAX_STRENGTH)), 1)),
    )


def _is_sure(model: TopicModel, evidence: Evidence) -> bool:
    tests = 2 * (len(model) + len(model.earlier_census.members))
    return evidence.strength > math.log10(tests / FALSE_ALARMS)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or not share else f"{max(share, 0.001):.1%}"
