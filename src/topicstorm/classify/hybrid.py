"""Hybrid hashtags: those that the stream correlates with an ontology's seeds (Gupta and Hewett).

A seed's most correlated hashtags are *ontology-driven*. Each of those adds the hashtags most correlated
with it. The correlation is Pearson's, of occurrence over distinct texts, with counts that fade.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.classify.features import Keys, Uses, locate
from topicstorm.core.arrays import first_of_runs
from topicstorm.posts import stable_hashes
from topicstorm.results import HybridHashtag

PER_SOURCE = 5  # The paper's k.
PER_CLASS = 50
MAX_PAIRS = 150_000
MAX_PER_POST = 8  # A post with more hashtags than this is fishing for readers, and relates none of them.
HALF_LIFE = 20_000  # Distinct texts.

_LEAST_TEXTS = 3.0
_LEAST_CORRELATION = 0.05
_LEAST_DEVIATIONS = 5.0  # Above what chance would give.
_LEAST_LOYALTY = 0.9  # The share of a hashtag's ties that are to one class.
_LEAST_OVERLAP = 0.1  # The share of a hashtag's texts that hold its source.


class Pairs(Struct):
    """How many texts hold both of two names. A name paired with itself counts its own texts."""

    keys: Keys
    counts: NDArray[np.float32]
    hashtags: list[str]
    texts: float


class HybridState(Struct):
    merged: Pairs
    pending: list[Pairs]


def _ids(names: Iterable[str]) -> Keys:
    return stable_hashes(names) >> np.uint64(32)


def count_pairs(hashtags: Uses, seeds: Uses, fresh: NDArray[np.bool_]) -> Pairs:
    rows = np.concatenate([hashtags.rows, seeds.rows])
    ids = np.concatenate([_ids(hashtags.names)[hashtags.codes], _ids(seeds.names)[seeds.codes]])
    counted = fresh & (np.bincount(hashtags.rows, minlength=len(fresh)) <= MAX_PER_POST)
    uses = np.sort((rows.view(np.uint64) << 32 | ids)[counted[rows]])
    uses = uses[first_of_runs(uses)]
    posts, ids = uses >> 32, uses & np.uint64(0xFFFFFFFF)
    pairs = [ids << 32 | ids]
    for apart in range(1, 2 * MAX_PER_POST):
        if not len(first := np.flatnonzero(posts[:-apart] == posts[apart:])):
            break
        pairs.append(ids[first] << 32 | ids[first + apart])
    keys, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return Pairs(keys, counts.astype(np.float32), sorted(hashtags.names), float(fresh.sum()))


class Hybrids:
    def __init__(
        self, owners: Mapping[str, str], rejected: Collection[str], state: HybridState | None
    ) -> None:
        """`owners` gives each seed's class."""
        self._owners, self._rejected = owners, set(rejected)
        self._merged = (
            state.merged if state else Pairs(np.empty(0, np.uint64), np.empty(0, np.float32), [], 0)
        )
        self._pending = list(state.pending) if state else []
        self._names = dict(zip(_ids(self._merged.hashtags).tolist(), self._merged.hashtags, strict=True))
        self.chosen = self._choose()

    def state(self) -> HybridState:
        return HybridState(self._merged, list(self._pending))

    def absorb(self, pairs: Pairs) -> None:
        self._pending.append(pairs)
        texts = sum(part.texts for part in self._pending)
        if texts >= self._merged.texts / 8 or len(self._pending) >= 200:
            self._merge(texts)
            self.chosen = self._choose()

    def _merge(self, texts: float) -> None:
        keep = 0.5 ** (texts / HALF_LIFE)
        keys = np.concatenate([part.keys for part in (self._merged, *self._pending)])
        counts = np.concatenate([self._merged.counts * keep, *(part.counts for part in self._pending)])
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(first_of_runs(keys[order]))
        keys, counts = keys[order[starts]], np.add.reduceat(counts[order], starts)
        # A name's count is at least that of its pairs, so no pair outlives its names.
        floor = np.partition(counts, -MAX_PAIRS)[-MAX_PAIRS] if len(counts) > MAX_PAIRS else 0
        kept = counts > max(floor, 0.25)
        keys, counts = keys[kept], counts[kept]
        arrived = list({name for part in self._pending for name in part.hashtags})
        names = self._names | dict(zip(_ids(arrived).tolist(), arrived, strict=True))
        alive = (keys >> 32)[keys >> 32 == keys & np.uint64(0xFFFFFFFF)]
        self._names = {key: names[key] for key in alive.tolist() if key in names}
        self._merged = Pairs(keys, counts, list(self._names.values()), self._merged.texts * keep + texts)
        self._pending = []

    def _choose(self) -> dict[str, HybridHashtag]:
        """By hashtag, with its "#"."""
        chosen: dict[str, HybridHashtag] = {}
        sizes: Counter[str] = Counter()
        sources = dict(self._owners)
        for _ in ("ontology-driven", "correlated with those"):
            added: Counter[str] = Counter()
            for correlation, source, hashtag in self._candidates(sources):
                label, parent = sources[source], chosen.get(source)
                taken = hashtag in sources or hashtag in chosen or hashtag[1:] in self._rejected
                if taken or added[source] >= PER_SOURCE or sizes[label] >= PER_CLASS:
                    continue
                if len(sources) > len(self._owners) and not parent:
                    continue  # The seeds have had their turn.
                added[source] += 1
                sizes[label] += 1
                chosen[hashtag] = HybridHashtag(
                    hashtag=hashtag[1:],
                    label=label,
                    seed=parent.seed if parent else source,
                    via=parent.hashtag if parent else None,
                    correlation=round(correlation, 3),
                )
            sources |= {hashtag: found.label for hashtag, found in chosen.items()}
        return chosen

    def _candidates(self, sources: Mapping[str, str]) -> list[tuple[float, str, str]]:
        """(correlation, source, hashtag), strongest first, for hashtags that keep to one class's sources."""
        keys, counts, texts = self._merged.keys, self._merged.counts, self._merged.texts
        names = dict(sorted(zip(_ids(sources).tolist(), sources, strict=True)))
        source_ids = np.array(list(names), np.uint64)
        low, high = keys >> 32, keys & np.uint64(0xFFFFFFFF)
        paired = (low != high) & (counts > 0.5)
        ours, theirs = np.append(low[paired], high[paired]), np.append(high[paired], low[paired])
        places, is_source = locate(source_ids, ours)
        if not is_source.any():
            return []
        ours, theirs, both = ours[is_source], theirs[is_source], np.tile(counts[paired], 2)[is_source]
        first, second = (counts[np.searchsorted(keys, ids << 32 | ids)] / texts for ids in (ours, theirs))
        spread = np.sqrt(np.maximum(first * (1 - first) * second * (1 - second), 1e-18))
        correlation = np.minimum((both / texts - first * second) / spread, 1)

        labels = np.unique([sources[name] for name in names.values()], return_inverse=True)[1]
        tag = np.unique(theirs, return_inverse=True)[1]
        tie = np.unique(tag * len(labels) + labels[places[is_source]], return_inverse=True)[1]
        loyalty = np.bincount(tie, both)[tie] / np.bincount(tag, both)[tag]
        good = (
            (both >= _LEAST_TEXTS)
            & (both >= _LEAST_OVERLAP * second * texts)
            & (correlation >= max(_LEAST_CORRELATION, _LEAST_DEVIATIONS / np.sqrt(texts)))
            & (loyalty >= _LEAST_LOYALTY)
        )
        found = zip(correlation[good].tolist(), ours[good].tolist(), theirs[good].tolist(), strict=True)
        return sorted(
            (
                (value, names[source], self._names[other])
                for value, source, other in found
                if other in self._names
            ),
            reverse=True,
        )
