"""The terms that a window is mined on, and what their spellings say about them."""

import numpy as np
import polars as pl
from msgspec import Struct, field

from topicstorm.core.arrays import first_of_runs, flatten, unflatten
from topicstorm.mining.matrix import Floats, Terms, find_terms
from topicstorm.posts import EMOJI, HASHTAG, KIND_MASK, Posts

MAX_VOCABULARY = 30_000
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


def choose_vocabulary(posts: Posts, earlier: Terms) -> tuple[pl.DataFrame, Aliases]:
    """A row for each `term`, in order, with its commonest spelling as a `word`, its `uses`, and how many of
    them have `capitals`. Of terms that are spelled alike, one of the `earlier` ones stands for the rest.
    """
    tokens = pl.DataFrame({"term": flatten(posts["terms"])[0], "word": flatten(posts["words"])[0]})
    words = tokens.group_by("term", "word").len("uses").sort("term", "uses", "word")
    words = words.with_columns(folded=pl.col("word").str.to_lowercase())
    terms, uses = words["term"].to_numpy(), words["uses"].to_numpy()
    starts = np.flatnonzero(first_of_runs(terms))
    spelled = words[np.append(starts[1:], len(terms)) - 1].with_columns(
        uses=np.add.reduceat(uses, starts),
        capitals=np.add.reduceat(uses * (words["word"] != words["folded"]).to_numpy(), starts),
    )
    aliases = Aliases()
    if (is_shared := spelled["folded"].is_duplicated()).any():
        alike = spelled.filter(is_shared)
        alike = alike.with_columns(known=find_terms(earlier, alike["term"].to_numpy()) >= 0)
        alike = alike.sort("known", "uses", "term", descending=True).with_columns(
            pl.col("uses", "capitals").sum().over("folded"), meaning=pl.col("term").first().over("folded")
        )
        others = alike.filter(pl.col("term") != pl.col("meaning")).sort("term")
        aliases = Aliases(others["term"].to_numpy(), others["meaning"].to_numpy())
        leaders = alike.filter(pl.col("term") == pl.col("meaning")).select(spelled.columns)
        spelled = pl.concat([spelled.filter(~is_shared), leaders], how="vertical_relaxed").sort("term")
    if len(spelled) > MAX_VOCABULARY:
        spelled = spelled.top_k(MAX_VOCABULARY, by=["uses", "term"]).sort("term")
    return spelled, aliases


def salience(terms: pl.DataFrame) -> Floats:
    """How much each term's kind says about a post's story. A name nearly always has a capital."""
    capitalised = terms["capitals"].to_numpy() / (terms["uses"].to_numpy() + 1)
    weights: Floats = np.interp(capitalised, [0.5, 0.9], [1, NAME_WEIGHT]).astype(np.float32)
    kinds = terms["term"].to_numpy() & KIND_MASK
    weights[kinds == HASHTAG] = HASHTAG_WEIGHT
    weights[kinds == EMOJI] = EMOJI_WEIGHT
    return weights
