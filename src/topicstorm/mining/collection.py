"""The words that a whole stream was collected by, which tell none of its stories from another."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

COMMON = 0.15  # Of the posts: only a term as common as this is looked at.
EVERYWHERE, STILL_EVERYWHERE = 0.7, 0.5
MAX_WORDS = 20
MIN_LETTERS = 3


def find_collection_words(spellings: pl.Series, counts: csr_array, earlier: list[str] | None) -> list[str]:
    """Those that most posts of every window so far have used, alone or inside a hashtag.

    `earlier` is None for the first window. A story that later takes over the stream keeps its words.
    """
    if not len(spellings):
        return []
    if earlier is None:
        shares = counts.mean(axis=0)
        commonest = np.argsort(-shares, kind="stable")[: min(MAX_WORDS, np.count_nonzero(shares > COMMON))]
        bare = spellings.gather(commonest).str.strip_prefix("#")
        candidates, least = sorted({word for word in bare if len(word) >= MIN_LETTERS}), EVERYWHERE
    else:
        candidates, least = earlier, STILL_EVERYWHERE

    def share(word: str) -> float:
        holders = spellings.str.contains(f"^(?:#.*)?{pl.escape_regex(word)}").to_numpy()
        return float(np.mean(counts @ holders.astype(np.float32) > 0))

    return [word for word in candidates if share(word) >= least]


def are_collection_terms(words: list[str], spellings: pl.Series, counts: csr_array) -> NDArray[np.bool_]:
    """The words, hashtags that add nothing to them (#MayweatherVsMcGregor), and pieces cut from those."""
    if not words:
        return np.zeros(len(spellings), bool)
    word = f"(?:{'|'.join(map(pl.escape_regex, words))})"
    whole = spellings.str.contains(rf"^(?:{word}\w?|#{word}(?:\w{{0,3}}{word})*\w{{0,2}})$").to_numpy()
    inside = np.array([spelling in " ".join(words) for spelling in spellings], bool)
    return np.asarray(whole | inside & (counts.mean(axis=0) > COMMON))
