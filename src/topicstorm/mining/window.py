"""Mining one window, on a bounded sample of its posts."""

import numpy as np
from msgspec import Struct, field

from topicstorm.components import load_component
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.keywords import Keywords
from topicstorm.mining.matrix import Floats, Terms, cosines, count_terms, find_terms, look_up
from topicstorm.mining.model import TopicModel, build_model
from topicstorm.mining.muting import without_muted
from topicstorm.posts import Posts, flatten
from topicstorm.settings import Task

SAMPLE_SIZE = 6000
MIN_TEXTS = 20
MAX_VOCABULARY = 20_000
MAX_DORMANT = 50
SUPERSEDED = 0.3  # An earlier topic with this cosine to a new one is no longer needed as a seed.


class MiningState(Struct, frozen=True):
    known: Keywords = field(default_factory=Keywords)  # The last window's topics, then the dormant.
    live: int = 0  # How many are the last window's.
    vocabulary: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))
    shares: Floats = field(default_factory=lambda: np.zeros(0, np.float32))


def draw_sample(posts: Posts) -> Posts:
    """The earliest post of each of the lowest fingerprints. Parts' samples combine into the whole's."""
    order = posts.select("fingerprint", "time", "id").with_row_index().sort("fingerprint", "time", "id")
    return posts[order.filter(order["fingerprint"].is_first_distinct())["index"].head(SAMPLE_SIZE)]


def mine_window(task: Task, state: MiningState, sample: Posts) -> tuple[MiningState, TopicModel | None]:
    """The next state and the window's topics, or None where it has too few texts to tell."""
    corpus = build_corpus(task, state, sample)
    if len(corpus.posts) < MIN_TEXTS or not len(corpus.vocabulary):
        return state, None
    topics = np.asarray(load_component("miner", task.miner)(task, corpus), np.float32)
    model = build_model(corpus, topics)
    likeness = cosines(corpus.known, model.keywords.over(corpus.vocabulary), corpus.idf)
    dormant = np.flatnonzero(likeness.max(axis=1, initial=0) < SUPERSEDED)[:MAX_DORMANT]
    known = model.keywords.followed_by(state.known.take(dormant))
    return MiningState(known, len(model), corpus.vocabulary, corpus.shares), model


def build_corpus(task: Task, state: MiningState, sample: Posts) -> Corpus:
    posts = without_muted(task, sample)
    posts = posts.filter(posts["terms"].list.len() > 0)
    vocabulary = _choose_vocabulary(posts, state.known)
    counts = count_terms(posts["terms"], vocabulary)
    return Corpus(
        posts=posts,
        vocabulary=vocabulary,
        counts=counts,
        shares=(np.bincount(counts.indices, minlength=len(vocabulary)) / len(posts)).astype(np.float32),
        earlier_shares=look_up(state.vocabulary, state.shares, vocabulary),
        known=state.known.over(vocabulary),
        live=state.live,
    )


def _choose_vocabulary(posts: Posts, known: Keywords) -> Terms:
    """Terms that are used twice, or once where an earlier topic has them: no other ties posts together."""
    terms, uses = np.unique(flatten(posts["terms"])[0].to_numpy(), return_counts=True)
    remembered = find_terms(terms, known.terms.ravel())
    uses[remembered[remembered >= 0]] += 1
    commonest = np.argsort(-uses, kind="stable")[: min(MAX_VOCABULARY, np.count_nonzero(uses > 1))]
    return terms[np.sort(commonest)]
