"""Where a story is over-represented: its share of one group's posts against its share of the others'."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from topicstorm.brief.chance import is_beyond_chance, rise_in_deviations
from topicstorm.brief.document import Leaning
from topicstorm.brief.period import Period
from topicstorm.brief.wording import one_line, times
from topicstorm.results import MAX_GROUPS, OTHER, Topic, Window

LEAST_RATIO = 1.3


def find_leanings(period: Period) -> list[Leaning]:
    """The clearest first."""
    totals = group_totals(period.windows)
    tests = len(period.lives) * sum(map(len, totals.values()))
    found = [one for column, values in totals.items() for one in _in_column(period, column, values, tests)]
    return [leaning for _, leaning in sorted(found, key=lambda one: -one[0])]


def group_totals(holders: Sequence[Window] | Sequence[Topic]) -> dict[str, dict[str, int]]:
    """Largest first, and within the limit on a column's values."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for holder in holders:
        for column, values in holder.groups.items():
            counts[column].update(values)
    totals = {}
    for column, values in counts.items():
        ranked = sorted(values.keys() - {OTHER}, key=lambda value: (-values[value], value))
        totals[column] = {value: values[value] for value in ranked[:MAX_GROUPS]}
        if rest := values.total() - sum(totals[column].values()):
            totals[column][OTHER] = rest
    return totals


def _in_column(
    period: Period, column: str, totals: dict[str, int], tests: int
) -> Iterator[tuple[float, Leaning]]:
    """A story is judged in the windows that have it, since elsewhere its posts went uncounted.

    Floods are left out. One in a group would make every story seem commoner in the others.
    """
    values = list(totals)
    places = {value: place for place, value in enumerate(values)}

    def add(row: list[int], counts: dict[str, int], sign: int = 1) -> None:
        for value, posts in counts.items():
            row[places.get(value, -1)] += sign * posts

    members = {topic: [0] * len(values) for topic in period.lives}
    rows = {}
    for window in period.windows:
        add(row := [0] * len(values), window.groups.get(column, {}))
        for flood in window.floods:
            add(row, flood.groups.get(column, {}), -1)
            if flood.topic in members:
                add(members[flood.topic], flood.groups.get(column, {}), -1)
        rows[window.window] = np.array(row)
    for topic, life in period.lives.items():
        for one in life.topics:
            add(members[topic], one.groups.get(column, {}))
        counts = np.maximum(members[topic], 0)
        bases = np.maximum(np.sum([rows[window.window] for window in life.windows], axis=0), counts)
        others, other_bases = counts.sum() - counts, bases.sum() - bases
        # Copies of a text are one observation, and a sample is worth less than the counts scaled up from it.
        weight = sum(
            one.posts * one.copies / window.sampled
            for one, window in zip(life.topics, life.windows, strict=True)
        ) / max(life.posts, 1)
        for place in np.flatnonzero(counts * other_bases > LEAST_RATIO * others * bases):
            table = [int(cells[place]) for cells in (counts, bases, others, other_bases)]
            deviations = rise_in_deviations(*(cell / max(weight, 1) for cell in table))
            if place < MAX_GROUPS and is_beyond_chance(deviations, tests):
                yield deviations, _leaning(topic, life.name, column, values[place], *table)


def _leaning(
    topic: str, name: str, column: str, value: str, posts: int, base: int, others: int, others_base: int
) -> Leaning:
    share, others_share = posts / base, others / others_base
    ratio = share / others_share if others else None
    degree = f"{times(ratio)} as common" if ratio else "found only"
    return Leaning(
        topic=topic,
        name=one_line(name),
        column=column,
        value=value,
        posts=posts,
        share=share,
        others_share=others_share,
        ratio=ratio,
        text=one_line(f"{degree} where {column} is {value}"),
    )
