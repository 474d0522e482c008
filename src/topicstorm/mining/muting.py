"""Taking a task's muted words and hashtags out of posts."""

import numpy as np
import polars as pl

from topicstorm.core.arrays import flatten, nest
from topicstorm.core.plugins import load_component
from topicstorm.posts import READ, Posts
from topicstorm.settings import Task
from topicstorm.text.tokens import fold


def muted_hashtags(task: Task) -> list[str]:
    """As in a post's `hashtags` column. Muting a word mutes its hashtag too."""
    return [fold(entry).strip().removeprefix("#") for entry in task.muted]


def without_muted(task: Task, posts: Posts) -> Posts:
    """A word goes in all of its forms. A hashtag goes with the words that it was split into."""
    if not task.muted or posts.is_empty():
        return posts
    words = [word for entry in task.muted if not (word := fold(entry).strip()).startswith("#")]
    tags = [f"#{tag}" for tag in muted_hashtags(task)]
    terms, offsets = flatten(posts["terms"])
    rows = np.repeat(np.arange(len(posts)), np.diff(offsets))
    tokens = pl.DataFrame({"terms": terms, "words": flatten(posts["words"])[0], "row": rows})

    folded = pl.col("words").str.normalize("NFKC").str.to_lowercase()
    # The cleaner alone knows a word's stem, and that depends on the language of the post that uses it.
    stems = pl.concat([_terms_of(task, words), tokens.filter(folded.is_in(words + tags))["terms"]])
    muted = pl.col("terms").is_in(stems.implode())
    is_tag = folded.str.starts_with("#")
    tokens = tokens.with_columns(run=(is_tag | (pl.col("row").diff() != 0)).fill_null(True).cum_sum())
    inside = folded.first().str.contains(folded, literal=True).cum_min()
    piece = ((muted & is_tag).first() & inside).over("run")
    kept = tokens.filter(~muted, ~piece)
    return posts.with_columns(nest(kept.select("terms", "words"), kept["row"].to_numpy(), len(posts)))


def _terms_of(task: Task, words: list[str]) -> pl.Series:
    post = pl.from_dicts([{"id": "", "time": 0, "text": " ".join(words)}], READ)
    return flatten(load_component("cleaner", task.cleaner)(post)["terms"])[0]
