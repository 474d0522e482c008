"""How coherent and how different from each other the topics of a window are."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec import Struct
from scipy import sparse

from topicstorm.posts import Posts
from topicstorm.results import Window

TOP_WORDS = 10
_EPSILON = 1e-12  # As in gensim, whose figures these equal.


class TopicScores(Struct, kw_only=True):
    """Of one window, or as `window` None, the mean of all."""

    window: str | None
    topics: float
    coverage: float  # The share of posts that have a topic.
    coherence: float  # The mean NPMI of pairs of a topic's top words: -1 never together, 0 chance, 1 always.
    diversity: float  # The share of the topics' top words that are distinct.


def score_topics(window: Window, posts: Posts) -> TopicScores | None:
    """`posts` are the window's, cleaned. None where no topic has two words."""
    texts = posts.unique("fingerprint", keep="first", maintain_order=True)
    uses = texts.select("terms", "words").with_row_index("text").explode("terms", "words").drop_nulls()
    shown = {word.lower() for topic in window.topics for word in topic.words[:TOP_WORDS]}
    spelled = uses.group_by(pl.col("words").str.to_lowercase(), "terms").len().sort("len", "terms")
    # A word stands for its stem. In a mixed stream it may have several, and the commonest wins.
    terms = dict(spelled.filter(pl.col("words").is_in(shown)).select("words", "terms").rows())
    topics = [
        list(dict.fromkeys(terms[word] for word in map(str.lower, topic.words[:TOP_WORDS]) if word in terms))
        for topic in window.topics
    ]
    if not (paired := [topic for topic in topics if len(topic) > 1]):
        return None
    vocabulary = np.unique(np.array(list(terms.values()), np.uint64))
    uses = uses.filter(np.isin(uses["terms"].to_numpy(), vocabulary)).unique(["text", "terms"])
    places = uses["text"].to_numpy(), np.searchsorted(vocabulary, uses["terms"].to_numpy())
    presence = sparse.csc_array((np.ones(len(uses)), places), (len(texts), len(vocabulary)))
    columns = (np.searchsorted(vocabulary, np.array(topic, np.uint64)) for topic in paired)
    return TopicScores(
        window=window.window.isoformat(),
        topics=len(topics),
        coverage=window.assigned / window.posts,
        coherence=float(np.mean([_coherence(presence[:, topic]) for topic in columns])),
        diversity=len({term for topic in topics for term in topic}) / sum(map(len, topics)),
    )


def mean_scores(windows: Sequence[TopicScores]) -> TopicScores:
    fields = ("topics", "coverage", "coherence", "diversity")
    means = {name: float(np.mean([getattr(scores, name) for scores in windows])) for name in fields}
    return TopicScores(window=None, **means)


def _coherence(presence: sparse.csc_array) -> float:
    joint = (presence.T @ presence).toarray() / presence.shape[0]
    first, second = np.triu_indices(len(joint), 1)
    together, chance = joint[first, second] + _EPSILON, joint[first, first] * joint[second, second]
    return float(np.mean(np.where(together < 1, np.log(together / chance) / -np.log(together), 1)))
