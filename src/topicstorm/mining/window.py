"""Mining one window, on a bounded sample of its posts."""

import numpy as np
import polars as pl
from msgspec import Struct, field

from topicstorm.core.arrays import first_of_runs
from topicstorm.core.plugins import load_component
from topicstorm.mining.collection import are_collection_terms, find_collection_words
from topicstorm.mining.corpus import Corpus, TimedTopics
from topicstorm.mining.keywords import Keywords
from topicstorm.mining.matrix import Floats, Terms, cosines, count_terms, look_up
from topicstorm.mining.model import TopicModel, build_model
from topicstorm.mining.muting import without_muted
from topicstorm.mining.pruning import prune_vocabulary
from topicstorm.mining.takeover import surplus_texts
from topicstorm.mining.vocabulary import choose_vocabulary, salience
from topicstorm.posts import Posts
from topicstorm.settings import Task

SAMPLE_SIZE = 6000
MIN_TEXTS = 20
LULL = 0.2  # Of the usual volume.
TEXTS_PER_TOPIC = 15
MAX_DORMANT = 50
SUPERSEDED = 0.3  # An earlier topic with this cosine to a new one is no longer needed as a seed.


class MiningState(Struct, frozen=True):
    known: Keywords = field(default_factory=Keywords)  # The last window's topics, then the dormant.
    live: int = 0  # How many are the last window's.
    vocabulary: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))
    shares: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    collection_words: list[str] | None = None  # None until a window has been mined.
    texts: int = 0  # In the last window that was mined,
    number: int = 0  # and how many windows after the epoch that was.


def draw_sample(posts: Posts) -> Posts:
    """The earliest post of each of the lowest fingerprints. Parts' samples combine into the whole's."""
    order = posts.select(pl.arg_sort_by("fingerprint", "time", "id")).to_series().to_numpy()
    return posts[order[first_of_runs(posts["fingerprint"].to_numpy()[order])][:SAMPLE_SIZE]]


def mine_window(task: Task, state: MiningState, sample: Posts) -> tuple[MiningState, TopicModel | None]:
    """The next state and the window's topics, or None where it has too few texts to tell."""
    if len(sample) < MIN_TEXTS:
        return state, None
    corpus = build_corpus(task, state, sample)
    if len(corpus.posts) < MIN_TEXTS or not len(corpus.vocabulary):
        return state, None
    number = int(sample["time"].to_numpy().max()) // (1000 * task.window_seconds)
    # In a sudden lull the topics could not show themselves. If it lasts, it becomes the usual volume.
    usual = state.texts * 0.5 ** max(number - state.number - 1, 0)
    if len(corpus.posts) < min(LULL * usual, TEXTS_PER_TOPIC * state.live):
        return state, None
    if len(surplus := surplus_texts(corpus)):
        corpus = build_corpus(task, state, sample.filter(~np.isin(sample["fingerprint"], surplus)))
    found = load_component("miner", task.miner)(task, corpus)
    topics, activity = found if isinstance(found, TimedTopics) else (found, None)
    model = build_model(corpus, np.asarray(topics, np.float32), activity)
    likeness = cosines(corpus.known, model.keywords.over(corpus.vocabulary), corpus.idf)
    dormant = np.flatnonzero(likeness.max(axis=1, initial=0) < SUPERSEDED)[:MAX_DORMANT]
    following = MiningState(
        known=model.keywords.followed_by(state.known.take(dormant)),
        live=len(model),
        vocabulary=corpus.vocabulary,
        shares=corpus.shares,
        collection_words=corpus.collection_words,
        texts=len(corpus.posts),
        number=number,
    )
    return following, model


def build_corpus(task: Task, state: MiningState, sample: Posts) -> Corpus:
    posts = without_muted(task, sample)
    posts = posts.filter(posts["terms"].list.len() > 0)
    terms, aliases = choose_vocabulary(posts, state.vocabulary, state.known.terms.ravel())
    posts = posts.with_columns(aliases.resolve(posts["terms"]))
    terms = prune_vocabulary(task, posts["terms"], terms)
    counts = count_terms(posts["terms"], terms["term"].to_numpy())
    collection_words = find_collection_words(terms["spelling"], counts, state.collection_words)
    if collection_words:
        telling = np.flatnonzero(~are_collection_terms(collection_words, terms["spelling"], counts))
        terms, counts = terms[telling], counts[:, telling]
    vocabulary = terms["term"].to_numpy()
    return Corpus(
        posts=posts,
        vocabulary=vocabulary,
        aliases=aliases,
        salience=salience(terms),
        collection_words=collection_words,
        counts=counts,
        shares=(np.bincount(counts.indices, minlength=len(vocabulary)) / len(posts)).astype(np.float32),
        earlier_shares=look_up(state.vocabulary, state.shares, vocabulary),
        known=state.known.over(vocabulary),
        live=state.live,
    )
