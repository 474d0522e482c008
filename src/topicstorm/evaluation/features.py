"""The feature sets that Gupta and Hewett compare: each is the same posts with other terms."""

from collections.abc import Collection

import polars as pl

from topicstorm.classify.classifier import Classifier
from topicstorm.classify.seeds import mark_seeds
from topicstorm.engine.admission import clean_posts
from topicstorm.posts import HASHTAG, KIND_MASK, READ, Posts
from topicstorm.settings import Ontology, Task
from topicstorm.text.tokens import fold

WORDS_AND_HASHTAGS, WORDS_AND_HYBRID = "words and hashtags", "words and hybrid hashtags"
SEEDS_PER_CLASS = 10
_LEAST_SEED_TEXTS = 3
_HASHTAG = r"\B[#＃]\w+"


def feature_sets(task: Task, posts: Posts, hybrid: Collection[str]) -> dict[str, Posts]:
    """`hybrid` is the hybrid set: folded hashtags, without "#"."""
    untagged = posts.with_columns(pl.col("text").str.replace_all(_HASHTAG, " ")).select(READ.names())
    words = clean_posts(task, untagged)["terms"].to_list()
    tags = [
        {term: fold(word[1:]) for term, word in zip(*post, strict=True) if term & KIND_MASK == HASHTAG}
        for post in posts.select("terms", "words").rows()
    ]
    chosen = [[term for term, name in post.items() if name in hybrid] for post in tags]

    def made_of(*parts: list[list[int]] | list[dict[int, str]]) -> Posts:
        terms = [[term for part in post for term in part] for post in zip(*parts, strict=True)]
        # The classifier would find mentions in the text, and words inside the hashtags.
        return posts.with_columns(
            pl.Series("terms", terms, pl.List(pl.UInt64)), pl.col("hashtags").list.head(0), text=pl.lit("")
        )

    return {
        "words only": made_of(words),
        "hashtags only": made_of(tags),
        "hybrid hashtags only": made_of(chosen),
        WORDS_AND_HASHTAGS: made_of(words, tags),
        WORDS_AND_HYBRID: made_of(words, chosen),
        "all that run uses": posts,
    }


def hybrid_set(task: Task, posts: Posts) -> set[str]:
    """The ontology's own hashtags, and those that these posts correlate with its seeds."""
    classifier = Classifier(task)
    classifier.classify(mark_seeds(posts, task.ontology))
    seeds = {fold(seed[1:]) for seeds in task.ontology.values() for seed in seeds if seed.startswith("#")}
    return seeds | {found.hashtag for found in classifier.figures().hybrid_hashtags}


def derive_ontology(posts: Posts) -> Ontology:
    """For want of an ontology: the words and hashtags most correlated with each label."""
    uses = posts.select("label", "terms", "words", size=pl.len().over("label") / pl.len()).with_row_index()
    uses = uses.explode("terms", "words").drop_nulls().unique(["index", "terms"], maintain_order=True)
    counts = uses.group_by("label", "size", "terms").agg(pl.col("words").min(), both=pl.len() / len(posts))
    both, size, used = pl.col("both"), pl.col("size"), pl.col("both").sum().over("terms")
    best = (
        counts.with_columns(correlation=(both - size * used) / (used * (1 - used)).sqrt())
        .filter(both >= _LEAST_SEED_TEXTS / len(posts), pl.col("correlation").fill_nan(0) > 0)
        .sort("correlation", "words", descending=True)
        .group_by("label")
        .agg(pl.col("words").head(SEEDS_PER_CLASS))
    )
    return dict(sorted(best.rows()))
