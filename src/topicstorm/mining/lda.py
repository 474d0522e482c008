"""The default miner: texts go to the stories that stand or are new, and online LDA learns their words."""

from dataclasses import replace

import numpy as np

from topicstorm.mining.cast import Cast, gather_cast
from topicstorm.mining.census import TYPICAL, typical_texts
from topicstorm.mining.corpus import Corpus, Told
from topicstorm.mining.groups import find_groups
from topicstorm.mining.matrix import Clusters, Floats, Mask, row_numbers, with_values
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene
from topicstorm.mining.space import Space, assign
from topicstorm.mining.variational import expected_sources
from topicstorm.settings import Task

ALPHA = 0.1
BETA = 0.05
E_STEP_ROUNDS = 2
# A story learns at most this many texts' worth from a window, over its age, and forgets nothing.
# So neither one large window nor a long chain of small steps can make it into another story.
WINDOW_WEIGHT = 50
# A window tells a story if this share of the texts that it draws are typical of it, beyond a few strays.
TYPICAL_SHARE, STRAYS = 0.25, 3
# No more typical texts than strays are too few if they are under these shares of its usual, or of the window.
REMNANT, SLIVER = 0.03, 0.001
FEW = 15  # The texts of a small story.
FILLING = 0.1  # Of the window.
STANDING = 2  # To take the place of a story in a given count, another must be this many times as large.
RETURNING = 3  # The typical texts that wake a dormant one.


def mine(task: Task, corpus: Corpus) -> Told:
    scene, space = corpus.scene, corpus.scene.space
    cast = gather_cast(find_groups(scene, task.topics), task.topics)
    prior = cast.memory.resized(np.minimum(cast.memory.sizes, WINDOW_WEIGHT))
    fits = space.fits(prior + space.profiles(cast.founders), cast.founders)
    is_present, is_doubted = _roll_call(scene, cast, fits)
    if task.topics:
        is_present = _make_up(task.topics, scene, cast, fits, is_present)
    bars = np.where(is_present, cast.cohesion, np.inf)

    # Each story leans towards this window's texts, which are then assigned again: twice, with no past.
    may_teach = scene.is_now | (cast.founders.labels >= 0)
    members = assign(fits, bars, cast.hints).where(may_teach)
    for _ in range(1 if scene.stories.live else 2):
        centres = prior + space.profiles(members)
        fits = space.fits(centres, members)
        members = assign(fits, np.where(centres.sizes > 0, bars, np.inf), cast.hints).where(may_teach)

    is_topic = members.among(scene.now).sizes > 0
    topics = np.flatnonzero(is_topic)
    members, memory, fits = members.keep(is_topic), cast.memory.take(topics), fits[:, topics]
    lesson = _learn_words(task, space, prior.take(topics), members)
    candidates = [cast.candidates[topic] for topic in topics]
    ages = np.array([scene.stories.ages[one.memories].max(initial=0) for one in candidates], np.int64)
    step = (np.minimum(lesson.sizes, WINDOW_WEIGHT) / (1 + ages)).astype(np.float32)
    cohesion = (memory.sizes * cast.cohesion[topics] + step * members.means(members.own(fits))) / (
        memory.sizes + step
    )
    stories = scene.stories.succeeded_by(
        memory + lesson.resized(step),
        vocabulary=scene.vocabulary,
        weights=space.weights,
        cohesion=cohesion,
        ages=ages + 1,
        origins=np.array([one.origin for one in candidates], np.intp),
        sizes=members.among(scene.now).sizes,
        doubted=is_doubted[topics],
        forgotten=[story for one in candidates for story in one.memories[1:]],
    )
    descent = [(source, topic) for topic, one in enumerate(candidates) for source in one.sources]
    return Told(members.where(scene.is_now), fits, centres.take(topics), stories, descent)


def _roll_call(scene: Scene, cast: Cast, fits: Floats) -> tuple[Mask, Mask]:
    """Which stories the window tells, and which of those it gives the benefit of the doubt.

    A story that has ended still draws some strays, but few of them are typical of it.
    """
    members = assign(fits, np.where(cast.is_spare, np.inf, cast.cohesion), cast.hints)
    fit, now, before = members.own(fits), members.among(scene.now), members.among(scene.before)
    drawn, typical = now.sizes, typical_texts(members, fit, cast.cohesion).among(scene.now).sizes
    expected = before.sizes * len(scene.posts) / max(len(before.labels), 1)
    least = np.clip(np.maximum(REMNANT * expected, SLIVER * len(scene.posts)), 1, STRAYS)
    is_told = typical >= np.maximum(TYPICAL_SHARE * (drawn - STRAYS), least)
    # One that fills the stream becomes the background, so that even its earlier texts fit it poorly.
    fits_as_well = now.means(fit[scene.now]) >= TYPICAL * before.means(fit[scene.before])
    is_told |= cast.is_live & fits_as_well & (drawn >= max(FILLING * len(scene.posts), FEW))
    was_doubted = np.array([scene.stories.doubted[one.sources].all() for one in cast.candidates], bool)
    # A small story may have no typical text in one window by chance, but hardly in two.
    is_doubted = ~is_told & ~was_doubted & (np.maximum(expected, drawn) < FEW)
    is_founded = cast.memory.sizes == 0
    is_present = is_founded | is_doubted | is_told & (cast.is_live | (typical >= RETURNING))
    return is_present & ~cast.is_spare, is_doubted & ~is_founded


def _make_up(count: int, scene: Scene, cast: Cast, fits: Floats, is_present: Mask) -> Mask:
    """The largest of the stories that are told, then of the spare groups, then of the other stories."""
    drawn = assign(fits, cast.cohesion, cast.hints).among(scene.now).sizes
    order = np.lexsort(
        (-drawn * np.where(cast.is_live, STANDING, 1), ~cast.is_spare, ~is_present, drawn == 0)
    )
    return np.isin(np.arange(len(order)), order[:count])


def _learn_words(task: Task, space: Space, prior: Profiles, members: Clusters) -> Profiles:
    """The members' profiles, with only those uses of terms that LDA puts down to the story.

    Each text is a mixture of its story and of the stream at large, which takes up the everyday words.
    """
    found = space.profiles(members)
    if not members.total:
        return found
    rows = np.flatnonzero(members.labels >= 0)
    counts, members = space.counts[rows], members.among(rows)
    topics, beta = prior.uses + found.uses, task.beta or BETA
    owners, terms = members.labels[row_numbers(counts)], counts.indices
    words = np.stack([topics.toarray()[owners, terms], space.texts_using[terms]]) + np.float32(beta)
    totals = np.stack([topics.sum(axis=1)[owners], np.full(len(terms), space.counts.nnz, np.float32)])
    totals += beta * np.count_nonzero(space.texts_using)
    sources = expected_sources(counts, words, totals, task.alpha or ALPHA, E_STEP_ROUNDS)
    return replace(found, uses=members.membership @ with_values(counts, sources[0]))
