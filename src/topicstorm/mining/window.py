"""Mining one window, on a bounded sample of its posts."""

from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import Struct, field

from topicstorm.core.arrays import first_of_runs
from topicstorm.core.plugins import load_component
from topicstorm.mining.afresh import tell_afresh
from topicstorm.mining.corpus import Corpus, Told
from topicstorm.mining.keywords import Keywords
from topicstorm.mining.matrix import best_fits, weigh
from topicstorm.mining.model import TopicModel, build_model
from topicstorm.mining.pool import Pool
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene, set_scene
from topicstorm.mining.stories import Stories
from topicstorm.posts import Posts
from topicstorm.settings import Task

SAMPLE_SIZE = 6000
MIN_TEXTS, FEWEST_TEXTS = 20, 5
LULL = 0.2  # Of the usual volume.


class MiningState(Struct, frozen=True):
    stories: Stories = field(default_factory=Stories)
    pool: Pool = field(default_factory=Pool)
    texts: int = 0  # In the last window that was mined, halved for each thin one since.
    known: Keywords = field(default_factory=Keywords)  # Format 1's stories,
    live: int = 0  # of which so many are the last window's.


Mined = tuple[MiningState, TopicModel | None]


def draw_sample(posts: Posts) -> Posts:
    """The earliest post of each of the lowest fingerprints. Parts' samples combine into the whole's."""
    order = posts.select(pl.arg_sort_by("fingerprint", "time", "id")).to_series().to_numpy()
    return posts[order[first_of_runs(posts["fingerprint"].to_numpy()[order])][:SAMPLE_SIZE]]


def mine_window(task: Task, state: MiningState, sample: Posts) -> Mined:
    """The next state and the window's topics, or None where it has too few texts to tell."""
    if (scene := set_scene(task, state.pool, state.stories, sample)) is None:
        return state, None
    corpus = Corpus(_with_format_1_stories(scene, state) if state.live else scene)
    if _is_thin(state, corpus):
        pool = scene.next_pool(np.zeros(len(scene.posts), np.float32))
        return MiningState(state.stories, pool, state.texts // 2, state.known, state.live), None
    found = load_component("miner", task.miner)(task, corpus)
    told = found if isinstance(found, Told) else tell_afresh(corpus, found)
    model = build_model(corpus.scene, told)
    return MiningState(told.stories, corpus.scene.next_pool(model.sampled.fits), len(scene.posts)), model


def _is_thin(state: MiningState, corpus: Corpus) -> bool:
    """A few texts are mined along with the pool, unless they are a lull in which no story could show."""
    texts = len(corpus.posts)
    if texts < MIN_TEXTS and (texts < max(FEWEST_TEXTS, LULL * state.texts) or len(state.pool) < MIN_TEXTS):
        return True
    return not len(corpus.vocabulary)


def _with_format_1_stories(scene: Scene, state: MiningState) -> Scene:
    """Those have words alone. They take their meanings from the window's texts that use them."""
    space, terms = scene.space, state.known.take(slice(state.live))
    rates = terms.over(scene.vocabulary)
    members = best_fits((weigh(scene.counts, space.weights) @ weigh(rates, space.weights).T).toarray(), 0.15)
    found = space.profiles(members)
    meanings = (found.meanings + space.mean) / (found.sizes[:, None] + 1)
    fits = space.fits(Profiles(rates, meanings, np.ones(state.live, np.float32)))
    # One that has just ended still draws strays, but they use few of its words. No text can fit it by 1.
    is_told = (found.sizes > 2) & (3 * found.rates.minimum(rates).sum(axis=1) >= rates.sum(axis=1))
    stories = Stories(
        terms=terms,
        meanings=meanings,
        weights=found.sizes + 2,
        cohesion=np.where(is_told, members.means(members.own(fits)), np.float32(1)),
        ages=np.zeros(state.live, np.int64),
        keys=np.arange(1, state.live + 1),
        sizes=members.sizes,
        doubted=np.zeros(state.live, bool),
        issued=state.live,
    )
    return replace(scene, stories=stories)
