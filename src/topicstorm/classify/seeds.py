"""Which of an ontology's seeds each post holds: the work of the hashtags stage."""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import polars as pl

from topicstorm.core.arrays import flatten, nest
from topicstorm.posts import READ, Posts
from topicstorm.settings import Ontology
from topicstorm.text.clean import clean
from topicstorm.text.tokens import fold

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Seeds:
    """An ontology's seeds, ready to be found. A hashtag is folded; words stay as they were written."""

    def __init__(self, ontology: Ontology) -> None:
        self.owners: dict[str, list[str]] = {}
        for name, seeds in ontology.items():
            for seed in seeds:
                self.owners.setdefault(fold(seed) if seed.startswith("#") else seed, []).append(name)
        written = [seed for seeds in ontology.values() for seed in seeds]
        as_posts = pl.DataFrame({"text": written}, {"text": pl.String}).match_to_schema(
            READ, missing_columns="insert"
        )
        self.terms: dict[str, list[int]] = {
            fold(seed) if seed.startswith("#") else seed: terms
            for seed, terms in zip(
                written, clean(as_posts)["terms"].to_list() if written else [], strict=True
            )
        }
        self._hashtags = [seed[1:] for seed in self.owners if seed.startswith("#")]
        phrases = [seed for seed in self.owners if not seed.startswith("#")]
        self._spellings = pl.DataFrame(
            {"lower": [seed.lower() for seed in phrases], "seeds": phrases},
            {"lower": pl.String, "seeds": pl.String},
        )
        self._patterns = {seed: self._pattern(seed) for seed in phrases}
        # Without its stop words, "not good" would mean "good": such a seed is found only as written.
        stemmed = [seed for seed in phrases if len(self.terms[seed]) >= max(len(seed.split()), 1)]
        self._lengths = {len(self.terms[seed]) for seed in stemmed}
        keys = [_runs(np.array(self.terms[seed], np.uint64), len(self.terms[seed]))[0] for seed in stemmed]
        self._stems = pl.DataFrame(
            {"run": np.array(keys, np.uint64), "seeds": pl.Series(stemmed, dtype=pl.String)}
        )

    def _pattern(self, seed: str) -> str:
        unspaced = unicodedata.east_asian_width(seed[0]) == "W"
        any_case = "" if seed.isupper() and not self.terms[seed] else "(?i)"  # "IT" is not "it".
        # The seed comes first, so that the search can skip ahead to it.
        edges = "" if unspaced else rf"(?!\w)(?<![\w@/].{{{len(seed)}}})"
        return f"{any_case}{re.escape(seed)}{edges}"

    def find(self, posts: Posts) -> pl.DataFrame:
        """Each (row, seed), in order."""
        tags = posts.select(seeds="hashtags").with_row_index("row").explode("seeds")
        found = [tags.filter(pl.col("seeds").is_in(self._hashtags)).with_columns(seeds="#" + pl.col("seeds"))]
        if self._patterns:
            found += self._by_stem(posts["terms"])
            found.append(self._by_spelling(posts["text"], pl.concat(found)))
        return pl.concat(found).unique().sort("row", "seeds")

    def _by_stem(self, lists: pl.Series) -> list[pl.DataFrame]:
        terms, offsets = flatten(lists)
        rows = np.repeat(np.arange(len(lists), dtype=np.uint32), np.diff(offsets))
        found = []
        for length in self._lengths:
            runs = _runs(terms.to_numpy(), length)
            starts = rows[: len(runs)]
            whole = pl.DataFrame({"row": starts, "run": runs}).filter(starts == rows[length - 1 :])
            found.append(whole.join(self._stems, "run").drop("run"))
        return found

    def _by_spelling(self, texts: pl.Series, found: pl.DataFrame) -> pl.DataFrame:
        """Finds seeds with stop words, and those that a post's language stems in another way."""
        spellings = self._spellings["lower"].unique().to_list()
        inside = texts.str.to_lowercase().str.extract_many(spellings, overlapping=True)
        likely = inside.to_frame("lower").with_row_index("row").explode("lower").drop_nulls().unique()
        likely = likely.join(self._spellings, "lower").drop("lower").join(found, ["row", "seeds"], "anti")
        pairs = zip(likely["seeds"], texts.gather(likely["row"]), strict=True)
        held = [_compiled(self._patterns[seed]).search(text) is not None for seed, text in pairs]
        return likely.filter(pl.Series(held, dtype=pl.Boolean))


_compiled = lru_cache(20_000)(re.compile)


def _runs(terms: np.ndarray, length: int) -> np.ndarray:
    """One key for each run of `length` terms."""
    count = max(len(terms) - length + 1, 0)
    keys = terms[:count]
    for step in range(1, length):
        keys = keys * _MIX + terms[step : step + count]
    return keys


def seeds_of(ontology: Ontology) -> Seeds:
    return _cached_seeds(tuple((name, tuple(seeds)) for name, seeds in ontology.items()))


@lru_cache(8)
def _cached_seeds(ontology: tuple[tuple[str, tuple[str, ...]], ...]) -> Seeds:
    return Seeds({name: list(seeds) for name, seeds in ontology})


def mark_seeds(posts: Posts, ontology: Ontology) -> Posts:
    """With an ontology, add `seeds`: those that each post holds."""
    if not ontology:
        return posts
    found = seeds_of(ontology).find(posts)
    return posts.with_columns(nest(found.drop("row"), found["row"].to_numpy(), len(posts)))
