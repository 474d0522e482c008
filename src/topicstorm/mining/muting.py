"""Taking a task's muted words and hashtags out of posts."""

import numpy as np
import polars as pl

from topicstorm.core.arrays import flatten, nest
from topicstorm.core.plugins import load_component
from topicstorm.mining.matrix import Terms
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
    given = flatten(_cleaned(task, [" ".join(words)])["terms"])[0]
    stems = pl.concat([given, tokens.filter(folded.is_in(words + tags))["terms"]])
    muted = pl.col("terms").is_in(stems.implode())
    is_tag = folded.str.starts_with("#")
    tokens = tokens.with_columns(run=(is_tag | (pl.col("row").diff() != 0)).fill_null(True).cum_sum())
    inside = folded.first().str.contains(folded, literal=True).cum_min()
    piece = ((muted & is_tag).first() & inside).over("run")
    kept = tokens.filter(~muted, ~piece)
    return posts.with_columns(nest(kept.select("terms", "words"), kept["row"].to_numpy(), len(posts)))


def muted_terms(posts: Posts, unmuted: Posts) -> Terms:
    """Those that `without_muted` took out of every one of the posts."""
    before, after = (flatten(some["terms"])[0].to_numpy() for some in (posts, unmuted))
    return np.asarray(np.setdiff1d(before, after), np.uint64)


def say_muted(task: Task, texts: list[str]) -> list[bool]:
    """Whether each text has a word or hashtag that is muted."""
    posts = _cleaned(task, texts)
    return (without_muted(task, posts)["terms"].list.len() < posts["terms"].list.len()).to_list()


def _cleaned(task: Task, texts: list[str]) -> Posts:
    posts = pl.from_dicts([{"id": "", "time": 0, "text": text} for text in texts], READ)
    cleaned: Posts = load_component("cleaner", task.cleaner)(posts)
    return cleaned
