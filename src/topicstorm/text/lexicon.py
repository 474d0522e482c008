"""A cache in columns: each distinct piece of text is tokenized once, and each token analysed once."""

import secrets
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.core.arrays import flatten
from topicstorm.posts import HASHTAG, KIND_MASK, stable_hashes
from topicstorm.text.languages import ENGLISH, LANGUAGES, votes
from topicstorm.text.terms import Entry, analyse
from topicstorm.text.tokens import fold, tokenize

Indices = NDArray[np.intp]

MAX_BYTES = 64 << 20  # Roughly. Past this, the cleaner starts a new lexicon.
_SLOT_BITS = 18
_BYTES_A_STRING = 80
_BYTES_A_STEP = 50_000  # Each addition leaves a buffer that every later batch of words refers to.


class _Pool:
    """Numbers strings in order of arrival."""

    def __init__(self) -> None:
        self._alive = pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        self._count = 0
        self.bytes = 0
        self._seed = secrets.randbits(63)  # So that nobody can write two strings with one hash.
        # Polars' pool is slow to search, so most strings are found here first, by a 64-bit hash.
        self._hashes, self._numbers = (
            np.zeros(1 << _SLOT_BITS, np.uint64),
            np.zeros(1 << _SLOT_BITS, np.int32),
        )

    def number(self, strings: pl.Series) -> tuple[Indices, pl.Series]:
        """Their numbers, and the string behind each new number."""
        hashes = strings.hash(self._seed).to_numpy() | np.uint64(1)  # An empty slot holds 0.
        slots = (hashes >> np.uint64(64 - _SLOT_BITS)).view(np.intp)
        numbers, missed = self._numbers.take(slots), np.flatnonzero(self._hashes.take(slots) != hashes)
        numbers[missed], new = self._look_up(strings.gather(missed))
        self._hashes[slots[missed]], self._numbers[slots[missed]] = hashes[missed], numbers[missed]
        return numbers.astype(np.intp), new

    def _look_up(self, strings: pl.Series) -> tuple[Indices, pl.Series]:
        codes = strings.cast(self._alive.dtype).to_physical().to_numpy().astype(np.intp)
        unseen = np.flatnonzero(codes >= self._count)
        examples = np.zeros(codes[unseen].max(initial=self._count - 1) + 1 - self._count, np.uint32)
        examples[codes[unseen] - self._count] = unseen
        new = strings.gather(examples)
        self._count += len(new)
        self.bytes += int(new.str.len_bytes().sum()) + _BYTES_A_STRING * len(new)
        return codes, new


class _Lists:
    """Where each of many lists lies, when they are laid end to end."""

    def __init__(self) -> None:
        self._starts, self._sizes = np.zeros(0, np.intp), np.zeros(0, np.intp)
        self._end = 0

    def add(self, sizes: Indices) -> Indices:
        """Returns the new lists' numbers."""
        first = len(self._sizes)
        self._starts = np.append(self._starts, self._end + np.cumsum(sizes) - sizes)
        self._sizes = np.append(self._sizes, sizes)
        self._end += int(sizes.sum())
        return np.arange(first, len(self._sizes))

    def expand(self, lists: Indices, offsets: Indices) -> tuple[Indices, Indices]:
        """The positions of these lists' items, and where each of `offsets` into `lists` then falls."""
        sizes = self._sizes.take(lists)
        ends = np.zeros(len(lists) + 1, np.intp)
        np.cumsum(sizes, out=ends[1:])
        positions = np.repeat(self._starts.take(lists) - ends[:-1], sizes)
        positions += np.arange(len(positions))
        return positions, ends[offsets]


class Lexicon:
    """Its numbers depend on what it has seen. What they stand for never does."""

    def __init__(self) -> None:
        self._pieces, self._tokens = _Pool(), _Pool()
        self._piece_lists, self._analyses = _Lists(), _Lists()
        self._piece_tokens = np.zeros(0, np.intp)
        self._steps = 0

        # By token.
        self.votes = np.zeros(0, np.uint64)
        self.fingerprints = np.zeros(0, np.uint64)
        self._spellings: list[str] = []
        self._in_english = np.zeros(0, np.intp)
        self._in_others: dict[int, int] = {}

        # By entry.
        self.terms = np.zeros(0, np.uint64)
        self.words = pl.Series(dtype=pl.String)
        self.hashtags = pl.Series(dtype=pl.String)

    def is_full(self) -> bool:
        entries = _BYTES_A_STRING * (len(self.terms) + len(self._in_others))
        return self._pieces.bytes + 2 * self._tokens.bytes + entries + _BYTES_A_STEP * self._steps > MAX_BYTES

    def tokens(self, pieces: pl.Series, offsets: Indices) -> tuple[Indices, Indices]:
        """From each post's pieces of text to its tokens. `offsets` mark where posts start."""
        numbers, new = self._pieces.number(pieces)
        if len(new):
            spellings, ends = flatten(tokenize(new))
            tokens, new_tokens = self._tokens.number(spellings)
            self._piece_lists.add(np.diff(ends))
            self._piece_tokens = np.append(self._piece_tokens, tokens)
            self._learn(new_tokens.to_list())
        positions, offsets = self._piece_lists.expand(numbers, offsets)
        return self._piece_tokens.take(positions), offsets

    def entries(self, tokens: Indices, offsets: Indices, languages: Indices) -> tuple[Indices, Indices]:
        """From each post's tokens to what they stand for in its language."""
        analyses = self._in_english.take(tokens)
        if languages.any():
            sizes, is_foreign = np.diff(offsets), languages != ENGLISH
            foreign = np.flatnonzero(np.repeat(is_foreign, sizes))
            pairs = tokens[foreign] * len(LANGUAGES) + np.repeat(languages[is_foreign], sizes[is_foreign])
            distinct, which = np.unique(pairs, return_inverse=True)
            analyses[foreign] = self._foreign_analyses(distinct.tolist())[which]
        return self._analyses.expand(analyses, offsets)

    def _learn(self, spellings: list[str]) -> None:
        folded = list(map(fold, spellings))
        counted = np.array([word != "rt" and not word.isdigit() for word in folded], bool)
        self.fingerprints = np.append(self.fingerprints, stable_hashes(folded) * counted)
        self.votes = np.append(self.votes, np.fromiter(map(votes, folded), np.uint64))
        self._spellings += spellings
        self._in_english = np.append(
            self._in_english, self._store([analyse(token, ENGLISH) for token in spellings])
        )

    def _foreign_analyses(self, pairs: list[int]) -> Indices:
        new = [pair for pair in pairs if pair not in self._in_others]
        found = [analyse(self._spellings[pair // len(LANGUAGES)], pair % len(LANGUAGES)) for pair in new]
        self._in_others.update(zip(new, self._store(found).tolist(), strict=True))
        return np.fromiter(map(self._in_others.__getitem__, pairs), np.intp)

    def _store(self, analyses: list[list[Entry]]) -> Indices:
        if entries := list(chain.from_iterable(analyses)):
            words = [word for word, _ in entries]
            tags = [fold(word[1:]) if term & KIND_MASK == HASHTAG else None for word, term in entries]
            self.terms = np.append(self.terms, np.array([term for _, term in entries], np.uint64))
            self.words = pl.concat([self.words, pl.Series(words, dtype=pl.String)], rechunk=True)
            self.hashtags = pl.concat([self.hashtags, pl.Series(tags, dtype=pl.String)], rechunk=True)
            self._steps += 1
        return self._analyses.add(np.fromiter(map(len, analyses), np.intp))
