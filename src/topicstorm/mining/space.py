"""Texts as points: how alike two are is a blend of the cosine of their words and that of their meanings."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.background import Background
from topicstorm.mining.matrix import (
    TINY,
    Clusters,
    Floats,
    Labels,
    best_fits,
    row_sums,
    scale_rows,
    with_values,
)
from topicstorm.mining.meanings import UNIT, Meanings, lengths_of, meaning_cosines, rounded
from topicstorm.mining.profiles import Profiles

# A text belongs to a topic only if it fits this well, and by this share of how well the topic's texts do.
LEAST_FIT, LEAST_SHARE = 0.14, 0.33
# Where a text's nearest neighbours tell a story, this is added to its fit, and this share of that is enough.
HINT, HINTED_SHARE = 0.1, 0.5
LEAST_COMMON = 0.02  # A set of unrelated texts has none, and would seem like any other.
MATCHING_WORDS = 0.7  # The weight of words in whether two sets tell one story. Stories of a kind mean alike.
_DENSE_TERMS = 32


class Space:
    def __init__(
        self, counts: csr_array, meanings: Meanings, background: Background, word_share: float
    ) -> None:
        self.counts, self.background, self.word_share = counts, background, word_share
        self.weights, self.mean = weights, mean = background.weights, background.mean
        self._meanings = meanings.astype(np.float32)
        self._meanings[~meanings.any(axis=1)] = mean
        centred, weighed = self._meanings - mean, weights[counts.indices]
        self._lengths = np.sqrt(row_sums(counts, weighed * weighed)), lengths_of(centred)
        self._words = scale_rows(with_values(counts, weighed), 1 / (self._lengths[0] + TINY))
        self._directions = rounded(centred)

    def __len__(self) -> int:
        return len(self._meanings)

    @cached_property
    def texts_using(self) -> Floats:
        return np.bincount(self.counts.indices, minlength=len(self.weights)).astype(np.float32)

    def profiles(self, clusters: Clusters) -> Profiles:
        members = clusters.membership
        return Profiles(members @ self.counts, members @ self._meanings, clusters.sizes.astype(np.float32))

    def fits(self, profiles: Profiles, members: Clusters | None = None) -> Floats:
        """How well each text fits each profile.

        One that is among a profile's `members` is left out of it. In texts this short, its likeness to itself
        would hold it in place.
        """
        words = with_values(profiles.uses, profiles.uses.data * self.weights[profiles.uses.indices])
        meanings = self._centred(profiles)
        lengths = np.sqrt(row_sums(words, words.data**2)), lengths_of(meanings)
        shares = np.float32(self.word_share), np.float32(1 - self.word_share)
        by_words = self._words @ scale_rows(words, shares[0] / (lengths[0] + TINY)).T.toarray(order="C")
        by_meaning = self._directions @ rounded(meanings).T
        by_meaning *= shares[1] / UNIT**2
        if members is not None:
            rows = np.flatnonzero(members.labels >= 0)
            homes = members.labels[rows]
            for fits, share, wholes, parts in zip(
                (by_words, by_meaning), shares, lengths, self._lengths, strict=True
            ):
                whole, part = wholes[homes], parts[rows]
                dot = fits[rows, homes] / (share + TINY) * whole
                rest = np.maximum(
                    whole**2 - 2 * dot * part + part**2, 0.25 * profiles.sizes[homes] * part**2 + TINY
                )
                fits[rows, homes] = share * (dot - part) / np.sqrt(rest)
        by_words += by_meaning
        return np.asarray(by_words)

    def likeness(self, first: Profiles, second: Profiles) -> Floats:
        """About 1 for two sets of texts of one story, however few, and 0 for unrelated ones."""
        weights, sides = np.square(self.weights), (first, second)
        word_lengths = [common_length(*self.word_squares(side, weights), side.sizes) for side in sides]
        by_words = self.word_products(first, second, weights) / np.outer(*word_lengths)
        meanings, inflations = [self._centred(side) for side in sides], []
        for side, length in zip(sides, map(lengths_of, meanings), strict=True):
            offset = np.einsum("ij,j->i", side.meanings, self.mean)
            apart = side.sizes * (UNIT**2 + np.square(self.mean).sum()) - 2 * offset
            inflations.append(length / common_length(length**2, apart, side.sizes))
        by_meaning = meaning_cosines(*meanings) * np.outer(*inflations)
        return np.asarray(MATCHING_WORDS * by_words + (1 - MATCHING_WORDS) * by_meaning, np.float32)

    def word_products(self, first: Profiles, second: Profiles, weights: Floats) -> Floats:
        """The weighed dot products of their uses of terms, beyond what the background accounts for."""
        usual = self.background.shares * weights
        products = (
            with_values(first.uses, first.uses.data * weights[first.uses.indices]) @ second.uses.T
        ).toarray()
        expected = first.sizes * (usual * self.background.shares).sum() - first.uses @ usual
        return np.asarray(
            products + np.outer(expected, second.sizes) - np.outer(first.sizes, second.uses @ usual)
        )

    def word_squares(self, sets: Profiles, weights: Floats) -> tuple[Floats, Floats]:
        """That product for each set with itself, and its sum over the set's texts, each with itself."""
        uses, usual = sets.uses, self.background.shares * weights
        excess = sets.sizes * (usual * self.background.shares).sum() - 2 * (uses @ usual)
        return row_sums(
            uses, uses.data**2 * weights[uses.indices]
        ) + sets.sizes * excess, uses @ weights + excess

    def similarities(self, rows: NDArray[np.intp], step: int) -> Iterator[Floats]:
        """Between each two of these texts: a column for each of the next `step`, and a row for all so far."""
        words, scale = self._words[rows], UNIT**2 / (1 - self.word_share)
        words.data *= np.float32((self.word_share * scale) ** 0.5)
        # The commonest terms tie most pairs, so a dense product is the quicker for them.
        commonest = np.argsort(-np.bincount(words.indices), kind="stable")[:_DENSE_TERMS]
        points = np.hstack([self._directions[rows], np.rint(words[:, commonest].toarray())])
        words.data[np.isin(words.indices, commonest)] = 0
        words.eliminate_zeros()
        for start in range(0, len(rows), step):
            end = start + step
            block = points[:end] @ points[start:end].T
            block += (words[:end] @ words[start:end].T).toarray()
            block /= scale
            yield block

    def _centred(self, profiles: Profiles) -> Floats:
        return profiles.meanings - profiles.sizes[:, None] * self.mean


def common_length(squares: Floats, apart: Floats, sizes: Floats) -> Floats:
    """The length of a sum of vectors that is due to what they have in common, and not to chance.

    `squares` is its squared length, and `apart` the sum of the vectors' own.
    """
    common = (squares - apart) * sizes / np.maximum(sizes - 1, 1)
    return np.asarray(np.sqrt(np.maximum(common, LEAST_COMMON * np.abs(apart) * sizes)) + 1e-6)


def assign(fits: Floats, cohesion: Floats, hints: Labels | None = None) -> Clusters:
    """Each text's best topic, of those that it fits well enough. `cohesion` is each topic's usual fit."""
    least = np.clip(LEAST_FIT, LEAST_SHARE * cohesion, 2 * LEAST_SHARE * cohesion)
    scores = fits * (fits >= least)
    if hints is not None:
        rows = np.flatnonzero(hints >= 0)
        hinted = fits[rows, hints[rows]]
        scores[rows, hints[rows]] = (hinted + HINT) * (hinted >= HINTED_SHARE * least[hints[rows]])
    return best_fits(scores, 0)
