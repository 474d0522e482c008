"""A window's topics, and which of them a post belongs to."""

from functools import lru_cache

import numpy as np
import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from topicstorm.mining.background import Background
from topicstorm.mining.census import Census, Counts, take_census
from topicstorm.mining.corpus import Told
from topicstorm.mining.keywords import Keywords, pick_keywords
from topicstorm.mining.matrix import (
    UNASSIGNED,
    Floats,
    Labels,
    Mask,
    Terms,
    distinct,
    find_terms,
    row_numbers,
)
from topicstorm.mining.meanings import term_vectors
from topicstorm.mining.placing import Placer, shown_fits
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import ENCODER_SHARE, WORD_SHARE, Scene
from topicstorm.mining.vocabulary import Aliases
from topicstorm.posts import Posts
from topicstorm.text.vectors import DIMENSIONS

CENTRE_TERMS = 300
RISEN = 3  # Times its earlier share: a keyword that is newly said.
OWN_POWER = 0.25  # Of the share of a word's uses that are the topic's. Every holiday is "happy".
STAPLE = 0.15  # Of a story's texts, less a standard error.


def _none(*shape: int) -> Floats:
    return np.zeros((0, *shape), np.float32)


class Centres(Struct, frozen=True):
    """What places a post from outside the sample. It needs no encoder."""

    terms: Keywords
    meanings: Floats  # A row for each topic: the mean of its texts'.
    mean: Floats  # Of all texts.
    cohesion: Floats
    spellings: str  # Of the model's vocabulary, a line each.


class Sampled(Struct, frozen=True):
    """The answers of the texts that were mined."""

    fingerprints: Terms = field(default_factory=lambda: np.zeros(0, np.uint64))  # Ascending.
    labels: Labels = field(default_factory=lambda: np.zeros(0, np.int32))
    fits: Floats = field(default_factory=_none)


class TopicModel(Struct, frozen=True):
    """Format 1 has the fields down to `activity`."""

    vocabulary: Terms
    aliases: Aliases
    shares: Floats  # The share of the sample's texts that use each term.
    emphasis: Floats  # How much each term counts.
    keywords: Keywords
    sizes: Labels  # Each topic's texts in the sample,
    texts: int  # and all of the sample's.
    activity: list[list[float]] = []  # Each topic's, where the miner gives TimedTopics.
    placing: Centres | None = None
    sampled: Sampled = field(default_factory=Sampled)
    meanings: Floats = field(default_factory=lambda: _none(0))  # Each story's mean, and last the stream's.
    # From a miner that remembers: each topic's story, and each earlier topic with one that follows from it.
    keys: list[int] = []
    descent: list[tuple[int, int]] | None = None
    census: Census = field(default_factory=Census)  # Of these topics,
    earlier_census: Census = field(default_factory=Census)  # and of the last window's.
    # For each topic, the texts before and now that use its first keyword.
    leading: Counts = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    # For each keyword: is it newly said, and do enough of the story's texts use it for it to name the story?
    risen: Mask = field(default_factory=lambda: np.zeros((0, 0), bool))
    staple: Mask = field(default_factory=lambda: np.zeros((0, 0), bool))

    def __len__(self) -> int:
        return len(self.sizes)


def assign_topics(model: TopicModel, posts: Posts) -> tuple[Labels, Floats]:
    """Each post's topic or -1, and how well it fits or NaN. They depend on the model and that post alone."""
    places = find_terms(model.sampled.fingerprints, posts["fingerprint"].to_numpy())
    labels = np.append(model.sampled.labels, np.int32(UNASSIGNED))[places]
    fits = np.append(model.sampled.fits, np.float32(0))[places]
    others = np.flatnonzero((places < 0) & (posts["terms"].list.len().to_numpy() > 0))
    if len(model) and len(others):
        labels[others], fits[others] = _placer(model).place(posts["terms"].gather(others).to_frame())
    return labels, shown_fits(labels, fits)


def _placer(model: TopicModel) -> Placer:
    if (centres := model.placing) is None:  # Format 1 knows words alone.
        nothing = np.zeros((len(model), DIMENSIONS), np.float32)
        centres = Centres(
            model.keywords, nothing, nothing[0], nothing[:, 0], "\n" * (len(model.vocabulary) - 1)
        )
    vectors = _vectors(model.vocabulary.tobytes(), centres.spellings)
    profiles = Profiles(
        centres.terms.over(model.vocabulary), centres.meanings, np.ones(len(model), np.float32)
    )
    background = Background(model.vocabulary, model.shares, model.emphasis, centres.mean)
    word_share = WORD_SHARE if model.placing else 1
    return Placer(model.aliases, background, vectors, profiles, centres.cohesion, word_share)


@lru_cache(maxsize=1)  # A large window's posts are assigned in parts.
def _vectors(vocabulary: bytes, spellings: str) -> Floats:
    return term_vectors(np.frombuffer(vocabulary, np.uint64), spellings.split("\n"))


def build_model(scene: Scene, told: Told) -> TopicModel:
    space, members, live = scene.space, told.members, told.members.total
    texts, cohesion = len(scene.posts), told.stories.cohesion[:live]
    now, before = (scene.counts[rows].sum(axis=0) for rows in (scene.now, scene.before))
    story_uses = told.centres.uses.toarray()
    centres, keywords = _centres(scene, told), _keywords(scene, told, story_uses, now)
    # A word that only one text uses is not kept, since that post may yet be deleted.
    spelled = scene.spelled.filter(now[find_terms(scene.vocabulary, scene.spelled["term"].to_numpy())] > 1)
    own = spelled["term"].to_numpy()
    vocabulary = distinct(np.concatenate([own, centres.terms.terms.ravel(), keywords.terms.ravel()]))
    columns = find_terms(scene.vocabulary, vocabulary)
    spellings = spelled["word"].append(pl.Series([""])).gather(find_terms(own, vocabulary))
    terms = find_terms(scene.vocabulary, keywords.terms.ravel()).reshape(keywords.terms.shape)
    uses = np.take_along_axis(story_uses, terms, axis=1)
    return TopicModel(
        vocabulary=vocabulary,
        aliases=scene.aliases,
        shares=(now[columns] / texts).astype(np.float32),
        emphasis=space.weights[columns],
        keywords=keywords,
        sizes=members.sizes.astype(np.int32),
        texts=texts,
        activity=told.activity,
        placing=replace(centres, spellings=spellings.str.join("\n").item()),
        sampled=Sampled(
            scene.posts["fingerprint"].to_numpy(),
            members.labels[scene.now],
            members.own(told.fits)[scene.now],
        ),
        meanings=np.vstack([told.stories.meanings[:live], space.mean]),
        keys=[] if told.descent is None else told.stories.keys[:live].tolist(),
        descent=told.descent,
        census=take_census(scene, told.fits, cohesion),
        earlier_census=take_census(scene, scene.standing_fits, scene.stories.cohesion[: scene.stories.live]),
        leading=np.column_stack([before[terms[:, 0]], now[terms[:, 0]]]).astype(np.int64),
        staple=uses - np.sqrt(uses) >= np.maximum(STAPLE * told.centres.sizes[:, None], 1),
        risen=now[terms] * (scene.before.stop - texts) > RISEN * (before[terms] + 1) * texts,
    )


def _keywords(scene: Scene, told: Told, story_uses: Floats, window_uses: Floats) -> Keywords:
    """The terms that this window's texts use, in the order of how much they say of the whole story."""
    rates = scene.space.profiles(told.members).rates
    rows = row_numbers(rates)
    sizes, uses = told.centres.sizes[rows], story_uses[rows, rates.indices]
    # One use less, or any word of a small story would seem to be one of its own.
    usual = np.maximum(uses - 0.9, 0.01) / sizes
    # The 1.05 lets a topic that holds every post still have keywords.
    lift = 1.05 * (uses + 0.01) / sizes * len(scene.space) / scene.space.texts_using[rates.indices]
    own = rates.data * told.members.sizes[rows] / window_uses[rates.indices]
    return pick_keywords(
        scene.vocabulary, rates, usual * np.log(lift) * scene.salience[rates.indices] * own**OWN_POWER
    )


def _centres(scene: Scene, told: Told) -> Centres:
    space, rates = scene.space, told.centres.rates
    terms = pick_keywords(scene.vocabulary, rates, rates.data * space.weights[rates.indices], CENTRE_TERMS)
    means = np.vstack([told.centres.meanings / told.centres.sizes[:, None], space.mean])[:, :DIMENSIONS]
    cohesion = told.stories.cohesion[: len(terms)]
    if scene.meanings.shape[1] > DIMENSIONS:
        means /= (1 - ENCODER_SHARE) ** 0.5
    return Centres(terms, means[:-1], means[-1], cohesion, "")
