"""Counts by name, kept largest first."""

from collections import Counter
from collections.abc import Mapping

Groups = dict[str, dict[str, int]]  # Posts by column and value.


def by_size(counts: Mapping[str, int], sampled: float = 1) -> dict[str, int]:
    """Scaled up, if they are of a `sampled` share of the posts."""
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {name: round(posts / sampled) for name, posts in ranked}


def add_groups(groups: Groups, more: Groups) -> Groups:
    return {
        column: by_size(Counter(groups.get(column, {})) + Counter(more.get(column, {})))
        for column in groups | more
    }
