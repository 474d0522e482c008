"""The hashtags stage."""

import polars as pl

from topicstorm.posts import Posts
from topicstorm.settings import Ontology


def mark_seeds(posts: Posts, ontology: Ontology) -> Posts:
    """Add `seeded`: the class whose seed hashtag a post holds."""
    owners = {
        seed[1:].casefold(): name for name, seeds in ontology.items() for seed in seeds if seed[0] == "#"
    }
    owner = pl.element().replace_strict(owners, default=None, return_dtype=pl.String)
    return posts.with_columns(seeded=pl.col("hashtags").list.eval(owner).list.drop_nulls().list.first())
