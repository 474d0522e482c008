"""What the classifier sees of a batch: a sparse matrix of posts by terms."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicstorm.classify.classes import Indices
from topicstorm.core.arrays import factorize, first_of_runs, flatten, ranks
from topicstorm.posts import Posts, stable_hashes

Keys = NDArray[np.uint64]

_ROW_BITS = np.uint64(24)  # A term's key is the rest of its hash, so that one sort orders (term, post) pairs.
_ROW_MASK = np.uint64((1 << 24) - 1)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_EARLY_USES = 3
_PIECE_LETTERS = range(12, 3, -1)


def term_keys(terms: Iterable[int]) -> Keys:
    return np.fromiter(terms, np.uint64) >> _ROW_BITS


def text_keys(texts: Iterable[str]) -> Keys:
    """The keys of stems, and of folded hashtags with their "#"."""
    return stable_hashes(texts) >> _ROW_BITS


def locate(ordered: Keys, keys: Keys) -> tuple[Indices, NDArray[np.bool_]]:
    """Where each key is or belongs in an ascending array, and whether it is there."""
    places = np.searchsorted(ordered, keys)
    return places, ordered.take(places, mode="clip") == keys if len(ordered) else np.zeros(len(keys), bool)


@dataclass
class Uses:
    """The strings in a list column, one entry for each use."""

    rows: Indices
    codes: NDArray[np.uint32]
    names: list[str]

    @classmethod
    def of(cls, lists: pl.Series, prefix: str = "") -> "Uses":
        values, offsets = flatten(lists)
        codes, names = factorize(values)
        return cls(_rows(offsets), codes, [prefix + name for name in names])


@dataclass
class Features:
    """Post i uses keys[columns[offsets[i]:offsets[i + 1]]]."""

    keys: Keys  # Ascending.
    columns: NDArray[np.int32]
    offsets: NDArray[np.int32]
    rows: Indices  # The post of each entry in `columns`.

    @classmethod
    def of_pairs(cls, pairs: Keys, count: int) -> "Features":
        keys = pairs >> _ROW_BITS
        starts = np.flatnonzero(first_of_runs(keys))
        rows = (pairs & _ROW_MASK).astype(np.int32)
        ends = np.append(starts, len(pairs)).astype(np.int32)
        uses = sparse.csc_array((np.ones(len(rows), bool), rows, ends), (count, len(starts))).tocsr()
        return cls(keys[starts], uses.indices, uses.indptr, _rows(uses.indptr))


def _rows(offsets: NDArray[np.integer]) -> Indices:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def _pairs(keys: Keys, rows: Indices) -> Keys:
    return np.asarray(keys << _ROW_BITS | rows.view(np.uint64))


def _term_pairs(lists: pl.Series) -> Keys:
    terms, offsets = flatten(lists)
    return _pairs(terms.to_numpy() >> _ROW_BITS, _rows(offsets))


def counted_terms(posts: Posts) -> Features:
    """The published form's features: each use of a term counts."""
    return Features.of_pairs(np.sort(_term_pairs(posts["terms"])), len(posts))


def present_terms(posts: Posts, hashtags: Uses, known: Keys, ignored: Keys) -> Features:
    """Each post's distinct terms and mentions, and the words inside hashtags that are not yet `known`."""
    pairs = np.sort(np.concatenate([_term_pairs(posts["terms"]), _mention_pairs(posts["text"])]))
    if len(ignored):
        pairs = pairs[~locate(ignored, pairs >> _ROW_BITS)[1]]
    if len(pieces := _piece_pairs(hashtags, known, pairs)):
        pairs = np.insert(pairs, np.searchsorted(pairs, pieces), pieces)
    return Features.of_pairs(pairs[first_of_runs(pairs)], len(posts))


def _mention_pairs(texts: pl.Series) -> Keys:
    """Who is addressed says little about a topic, but much about a class: a team, an airline, a shop."""
    mentions, offsets = flatten(texts.str.extract_all("@[A-Za-z0-9_]{1,15}"))
    padded = mentions.str.pad_end(16).str.join().item().lower().encode()
    halves = np.frombuffer(padded, "<u8").reshape(-1, 2)
    mixed = halves[:, 0] * _MIX
    return _pairs(((mixed ^ mixed >> 32) + halves[:, 1]) * _MIX >> _ROW_BITS, _rows(offsets))


def _piece_pairs(hashtags: Uses, known: Keys, pairs: Keys) -> Keys:
    """The longest stem in use that starts a new hashtag, and the longest that ends it: #prayforboston."""
    unseen = np.flatnonzero(~locate(known, text_keys(hashtags.names))[1])
    tags = [hashtags.names[code][1:] for code in unseen.tolist()]
    pieces, ends = [], []
    for position, tag in enumerate(tags):
        lengths = _PIECE_LETTERS[max(13 - len(tag), 0) :]
        bare = tag.rstrip("0123456789").removesuffix("s")
        pieces += [tag[:length] for length in lengths] + [bare[-length:] for length in lengths]
        ends += [2 * position] * len(lengths) + [2 * position + 1] * len(lengths)
    keys = text_keys(pieces)
    in_use = locate(known, keys)[1] | locate(pairs >> _ROW_BITS, keys)[1]
    end = np.array(ends, np.intp)[in_use]
    longest = first_of_runs(end)
    found = np.zeros((len(hashtags.names), 2), np.uint64)
    found[unseen[end[longest] // 2], end[longest] % 2] = keys[in_use][longest]
    # After a few uses a hashtag speaks for itself, however the stream is cut into batches.
    early = np.flatnonzero(found[hashtags.codes].any(1))
    early = early[ranks(hashtags.codes[early]) < _EARLY_USES]
    used = found[hashtags.codes[early]].ravel()
    return np.sort(_pairs(used, np.repeat(hashtags.rows[early], 2))[used > 0])
