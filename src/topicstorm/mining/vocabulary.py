"""The terms that a window is mined on, and what their spellings say about them."""

import numpy as np
import polars as pl
from msgspec import Struct, field

from topicstorm.core.arrays import flatten, unflatten
from topicstorm.mining.matrix import Floats, Terms, find_terms
from topicstorm.posts import EMOJI, HASHTAG, KIND_MASK, Posts

MAX_VOCABULARY = 20_000
# Two earthquakes share their common nouns, and one earthquake told in two languages shares only its names.
NAME_WEIGHT, HASHTAG_WEIGHT, EMOJI_WEIGHT = 1.5, 1.25, 0.5


class Aliases(Struct, frozen=True):
    """Terms that stand for another. Spanish and English stem "Guatemala" differently, but it is one word."""

    terms: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))
    meanings: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))

    def resolve(self, terms: pl.Series) -> pl.Series:
        """`terms` holds a list for each post."""
        if not len(self.terms):
            return terms
        values, offsets = flatten(terms)
        resolved = values.to_numpy(writable=True)
        places = find_terms(self.terms, resolved)
        aliased = np.flatnonzero(places >= 0)
        resolved[aliased] = self.meanings[places[aliased]]
        return unflatten(pl.Series(terms.name, resolved), offsets)


def choose_vocabulary(posts: Posts, earlier: Terms, remembered: Terms) -> tuple[pl.DataFrame, Aliases]:
    """A row for each `term`, in order, with its `spelling`, its `uses` and how many of them have `capitals`.

    A term must be used twice, or once where it is `remembered`: no other ties posts together.
    Of terms that are spelled alike, one that the `earlier` vocabulary has stands for the rest.
    """
    tokens = pl.DataFrame({"term": flatten(posts["terms"])[0], "word": flatten(posts["words"])[0]})
    words = (
        tokens.group_by("term", "word").len("uses").with_columns(spelling=pl.col("word").str.to_lowercase())
    )
    terms = words.group_by("term").agg(
        pl.col("spelling").sort_by("uses", "spelling").last(),
        pl.col("uses").sum(),
        capitals=(pl.col("uses") * (pl.col("word") != pl.col("spelling"))).sum(),
    )
    terms = terms.sort(pl.col("term").is_in(pl.Series(earlier).implode()), "uses", "term", descending=True)
    terms = terms.with_columns(meaning=pl.col("term").first().over("spelling"))
    others = terms.filter(pl.col("term") != pl.col("meaning")).sort("term")
    terms = terms.group_by(term="meaning").agg(pl.col("spelling").first(), pl.col("uses", "capitals").sum())
    terms = terms.filter((pl.col("uses") > 1) | pl.col("term").is_in(pl.Series(remembered).implode()))
    commonest = terms.top_k(MAX_VOCABULARY, by=["uses", "term"]).sort("term")
    return commonest, Aliases(others["term"].to_numpy(), others["meaning"].to_numpy())


def salience(terms: pl.DataFrame) -> Floats:
    """How much each term's kind says about a post's story. A name nearly always has a capital."""
    capitalised = terms["capitals"].to_numpy() / (terms["uses"].to_numpy() + 1)
    weights: Floats = np.interp(capitalised, [0.5, 0.9], [1, NAME_WEIGHT]).astype(np.float32)
    kinds = terms["term"].to_numpy() & KIND_MASK
    weights[kinds == HASHTAG] = HASHTAG_WEIGHT
    weights[kinds == EMOJI] = EMOJI_WEIGHT
    return weights
