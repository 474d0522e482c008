"""A window's texts beside the pool's and the remembered stories, all in one space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from topicstorm.mining.background import find_background
from topicstorm.mining.copies import are_surplus_copies
from topicstorm.mining.matrix import (
    Clusters,
    Floats,
    Mask,
    Terms,
    count_terms,
    distinct,
    find_terms,
)
from topicstorm.mining.meanings import UNIT, Meanings, as_meanings, term_vectors, text_meanings
from topicstorm.mining.muting import muted_terms, without_muted
from topicstorm.mining.pool import Pool, fill_pool
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.pruning import prune_vocabulary
from topicstorm.mining.space import Space, assign
from topicstorm.mining.stories import Stories
from topicstorm.mining.vocabulary import Aliases, choose_vocabulary, salience
from topicstorm.posts import Posts
from topicstorm.settings import Task
from topicstorm.text.encoder import load_encoder
from topicstorm.text.tokens import plain_words

SETTLED = 100  # With so many texts in the pool, the stream has a background.
WORD_SHARE = 0.45  # Of a likeness. The rest is meaning.
ENCODED_WORD_SHARE, ENCODER_SHARE = 0.25, 0.75  # The second is of the meaning.


@dataclass(frozen=True)
class Scene:
    """The rows of `counts` and `meanings` are the window's `posts`, then the pool's texts."""

    posts: Posts
    spelled: pl.DataFrame  # The window's own terms, as `choose_vocabulary` gives them.
    aliases: Aliases  # Already resolved in `posts`.
    vocabulary: Terms  # The window's, the pool's and the stories'.
    salience: Floats
    counts: csr_array
    meanings: Meanings
    word_share: float
    pool: Pool
    stories: Stories

    @property
    def now(self) -> slice:
        return slice(0, len(self.posts))

    @property
    def before(self) -> slice:
        """The rows that the window is compared with."""
        return slice(len(self.posts), len(self.posts) + self.pool.before)

    @property
    def last(self) -> slice:
        """The last window's rows."""
        return slice(len(self.posts), len(self.posts) + self.pool.latest)

    @property
    def reliance_on_words(self) -> float:
        """1, or less where an encoder says more of what texts have in common."""
        return self.word_share / WORD_SHARE

    @cached_property
    def is_now(self) -> Mask:
        return np.arange(len(self.meanings)) < len(self.posts)

    @cached_property
    def space(self) -> Space:
        earlier = self.pool.background if len(self.pool) >= SETTLED else None
        background = find_background(self.vocabulary, self.salience, self.counts, self.meanings, earlier)
        return Space(self.counts, self.meanings, background, self.word_share)

    @cached_property
    def remembered(self) -> Profiles:
        return self.stories.profiles(self.vocabulary, self.meanings.shape[1])

    @cached_property
    def standing_fits(self) -> Floats:
        """How well each text fits each of the last window's topics."""
        return self.space.fits(self.remembered.take(slice(self.stories.live)))

    @cached_property
    def standing(self) -> Clusters:
        """The texts, by the last window's topics."""
        return assign(self.standing_fits, self.stories.cohesion[: self.stories.live])

    def next_pool(self, fits: Floats) -> Pool:
        """Given how well each of the window's texts fits its topic."""
        return fill_pool(
            self.space, self.salience, self.meanings, np.append(fits, self.pool.fits), len(self.posts)
        )


def set_scene(task: Task, pool: Pool, stories: Stories, sample: Posts) -> Scene | None:
    """None if no text has a term."""
    posts = without_muted(task, sample)
    if not posts["terms"].list.len().sum():
        return None
    muted = muted_terms(sample, posts) if task.muted else None
    spelled, aliases = choose_vocabulary(posts, pool.vocabulary)
    posts = posts.with_columns(aliases.resolve(posts["terms"]))
    spelled = prune_vocabulary(task, posts["terms"], spelled)
    own = spelled["term"].to_numpy()
    counts = count_terms(posts["terms"], own)
    kept = np.flatnonzero((np.diff(counts.indptr) > 0) & ~are_surplus_copies(counts, own))
    if not len(kept):
        return None
    if len(kept) < len(posts):
        posts, counts = posts[kept], counts[kept]
    meanings = _meanings(task, posts, counts, term_vectors(own, spelled["word"].to_list()))

    vocabulary = distinct(np.concatenate([own, pool.vocabulary, stories.terms.terms.ravel()]))
    if muted is not None:
        vocabulary = np.setdiff1d(vocabulary, muted)
    columns = find_terms(vocabulary, own)
    saliences = np.ones(len(vocabulary) + 1, np.float32)
    saliences[find_terms(vocabulary, pool.vocabulary)] = pool.salience
    saliences[columns] = salience(spelled)
    counts = csr_array((counts.data, columns[counts.indices], counts.indptr), (len(posts), len(vocabulary)))
    return Scene(
        posts=posts,
        spelled=spelled,
        aliases=aliases,
        vocabulary=vocabulary,
        salience=saliences[:-1],
        counts=vstack([counts, pool.counts(vocabulary)], "csr"),
        meanings=np.vstack([meanings, pool.meanings]) if len(pool) else meanings,
        word_share=ENCODED_WORD_SHARE if task.encoder else WORD_SHARE,
        pool=pool,
        stories=stories,
    )


def _meanings(task: Task, posts: Posts, counts: csr_array, vectors: Floats) -> Meanings:
    """From their words' vectors, followed by the encoder's if there is one."""
    if task.encoder is None:
        return text_meanings(counts, vectors)
    encoded = np.asarray(load_encoder(task.encoder).encode(plain_words(posts["text"]).to_list()), np.float32)
    static = text_meanings(counts, vectors, UNIT * (1 - ENCODER_SHARE) ** 0.5)
    return np.hstack([static, as_meanings(encoded, UNIT * ENCODER_SHARE**0.5)])
