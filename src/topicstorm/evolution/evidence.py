"""Whether the posts bear out a change, and by how much."""

import math

import numpy as np
from msgspec.structs import replace

from topicstorm.mining.census import Census, Counts, chance_of_rise
from topicstorm.mining.model import TopicModel
from topicstorm.results import Event, Evidence, Surge, Window

FALSE_ALARMS = 0.01  # The share of the windows of an unchanging stream that may have one, by Bonferroni.
TIMES = 3  # A birth's share must be this many times what it was, and a death's this many times less.
SURGE_TIMES = 1.5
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
    model: TopicModel, ids: list[str], surges: list[Surge], new_words: dict[str, list[str]]
) -> list[Surge]:
    """Those whose share of the posts has risen. A topic can also swell by taking over the posts of others."""
    if not model.census.texts[0]:
        return []
    weighed = [
        _of_share(model, model.census, ids.index(surge.topic), SURGE_TIMES, rising=True) for surge in surges
    ]
    return [
        replace(surge, evidence=evidence, words=new_words[surge.topic])
        for surge, (evidence, notable) in zip(surges, weighed, strict=True)
        if notable
    ]


def rank_changes(window: Window) -> Window:
    """By the strength of their evidence. Deaths come last, since what arrives is more often the news."""

    def order(change: Surge | Event) -> tuple[bool, float]:
        is_death = isinstance(change, Event) and change.kind == "death"
        return is_death, -change.evidence.strength if change.evidence else 0

    for rank, change in enumerate(sorted(window.changes, key=order), 1):
        change.rank = rank
    return window


def _of_share(
    model: TopicModel, census: Census, topic: int, times: float, *, rising: bool
) -> tuple[Evidence, bool]:
    """Strays can hide a change in a topic's share, so its typical texts are tested too."""
    found = []
    for counts in (census.members[topic], census.typical[topic]):
        (before, now), strength = _shares(counts, np.array(census.texts), rising=rising)
        is_large = now >= times * before if rising else before >= times * now
        text = f"{_percent(before)} of posts before, {_percent(now)} now"
        found.append(
            (
                Evidence(before=before, now=now, text=text, strength=strength),
                is_large and _is_sure(model, strength),
            )
        )
    (of_all, is_plain), (of_typical, is_hidden) = found
    # A story whose posts remain, but inside another, has not ended.
    has_gone = of_all.before >= SURGE_TIMES * of_all.now
    return (of_typical, True) if is_hidden and not is_plain and (rising or has_gone) else (of_all, is_plain)


def _of_overlap(
    model: TopicModel, census: Census, topics: list[int], *, rising: bool
) -> tuple[Evidence, bool]:
    both = census.shared[np.isin(census.shared[:, :2], topics).all(axis=1), 2:].sum(axis=0)
    (before, now), strength = _shares(both, census.lately[topics].sum(axis=0), rising=rising)
    text = f"{_percent(before)} of their posts told both stories before, {_percent(now)} now"
    is_large = (now - before if rising else before - now) >= LEAST_RISE
    return Evidence(before=before, now=now, text=text, strength=strength), is_large and _is_sure(
        model, strength
    )


def _shares(counts: Counts, totals: Counts, *, rising: bool) -> tuple[list[float], float]:
    """Before and now, and the strength of the evidence for their difference."""
    low, high = (0, 1) if rising else (1, 0)
    chance = float(chance_of_rise(counts[low], totals[low], counts[high], totals[high]))
    strength = round(-math.log10(max(chance, 10.0**-MAX_STRENGTH)), 1) + 0.0
    return (counts / np.maximum(totals, 1)).round(4).tolist(), strength


def _is_sure(model: TopicModel, strength: float) -> bool:
    tests = 2 * (len(model) + len(model.earlier_census.members))
    return strength > math.log10(tests / FALSE_ALARMS)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or not share else f"{max(share, 0.001):.1%}"
